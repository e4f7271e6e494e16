package commands

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/loop/config"
)

func planRequests(t *testing.T, manifests string, flags ...string) string {
	t.Helper()
	return runWithFlags(t, "plan CLUSTER --groups GROUPS --add - "+strings.Join(flags, " "), manifests, func(o config.Options) (config.Options, error) {
		o.Demand.Requests.Enabled = true
		return o, nil
	})
}

// requestManifest has a request and its template, whose pods need a node of the group large each.
func requestManifest(name, count, moreSpec string) string {
	return fmt.Sprintf(`
---
apiVersion: v1
kind: PodTemplate
metadata: {name: %[1]s}
template:
  spec:
    tolerations: [{operator: Exists}]
    containers: [{name: c, resources: {requests: {cpu: 15}}}]
    %[3]s
---
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata: {name: %[1]s}
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  podSets: [{count: %[2]s, podTemplateRef: {name: %[1]s}}]
`, name, count, moreSpec)
}

func TestRequestsGoByTheirPriorityClasses(t *testing.T) {
	const classes = `
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: 10}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 100, globalDefault: true}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}`
	for _, c := range []struct{ a, b, served string }{
		{"", "priorityClassName: high", "b"},
		{"priorityClassName: low", "", "b"},
		{"priority: 2000", "priorityClassName: high", "a"},
		{"priorityClassName: unknown", "priorityClassName: low", "b"},
	} {
		manifests := classes + requestManifest("a", "3", c.a) + requestManifest("b", "3", c.b)
		expect(t, planRequests(t, manifests), "Would buy 3 nodes", "for ProvisioningRequest default/"+c.served)
	}
}

func TestAFieldOfTheWrongTypeIsNamed(t *testing.T) {
	for _, count := range []string{`"2"`, "1.5"} {
		expect(t, planRequests(t, requestManifest("a", count, "")), "Would buy 0 nodes", "podSets.count must be a whole number")
	}
}

func TestATemplateThatTheAPIServerWouldRefuseIsNotPlanned(t *testing.T) {
	for spec, fault := range map[string]string{
		"nodeSelektor: {pool: large}":   `unknown field "template.spec.nodeSelektor"`,
		"overhead: {cpu: -1}":           "template.spec.overhead[cpu]: Invalid value",
		"overhead: {cpu: 7 cores}":      "overhead[cpu] must be a quantity",
		`overhead: {cpu: "1e-9999999"}`: "is not a usable amount",
	} {
		expect(t, planRequests(t, requestManifest("a", "1", spec)), "error:", "PodTemplate", fault)
	}
}

func TestASimulationNamesTheRequestsThatGetNoRoom(t *testing.T) {
	got := planRequests(t, requestManifest("fits", "2", "")+requestManifest("vast", "50", ""), "--until-rest")
	expect(t, got, "Would buy 2 nodes", "default/vast provisioningRequest noRoom 49 of 50 pods would have no room")
	if strings.Contains(got, "default/fits") {
		t.Errorf("a request that has room is listed:\n%s", got)
	}
}
