package commands

import (
	"fmt"
	"testing"
)

func TestPlanningAPodGroupFromItsManifests(t *testing.T) {
	gang := func(members int) string {
		return fmt.Sprintf(`
{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: train}, spec: {schedulingPolicy: {gang: {minCount: %d}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: %[1]d
  template:
    spec:
      schedulingGroup: {podGroupName: train}
      nodeSelector: {pool: general}
      containers: [{name: c, resources: {requests: {cpu: 3800m}}}]
`, members)
	}
	const line = "plan CLUSTER --groups GROUPS --add -"
	expect(t, run(t, line, gang(3)), "Would buy 3 nodes", "3 on new ones", "for PodGroup default/train", "provisioning")
	expect(t, run(t, line, gang(300)), "Would buy 0 nodes", "300 unserved", "noRoom", "of 300 pods would have no room")
	expect(t, run(t, line+" --until-rest -o json", gang(3)), `"bought": 3`, `"pendingPods": 0`)
	expect(t, run(t, line+" --until-rest -o json", gang(300)), `"bought": 0`, `"pendingPods": 300`, "of 300 pods would have no room")
}

func TestAQuotaWithoutItsFlagIsNoted(t *testing.T) {
	const quota = "{apiVersion: autoscaling.x-k8s.io/v1alpha1, kind: CapacityQuota, metadata: {name: q}, spec: {limits: {resources: {nodes: 1}}}}"
	expect(t, run(t, "plan CLUSTER --groups GROUPS --add -", quota), "play no part: CapacityQuota without --capacity-quotas-enabled (1)")
}

func TestAMisspeltFieldOfACustomResourceIsAnError(t *testing.T) {
	const (
		podGroup = "apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup"
		quota    = "apiVersion: autoscaling.x-k8s.io/v1alpha1, kind: CapacityQuota"
		request  = "apiVersion: autoscaling.x-k8s.io/v1, kind: ProvisioningRequest"
	)
	for _, c := range []struct{ kind, fields, want string }{
		{podGroup, "spec: {minMembers: 4}", `PodGroup a: unknown field "spec.minMembers" (did you mean minMember?)`},
		{podGroup, "Spec: {minMember: 4}", "(did you mean spec?)"},
		{podGroup, "spec: {minMember: 4, minResources: {cpu: 1}, queue: q}", "Would buy"},
		{quota, "spec: {selecter: {}}", "(did you mean selector?)"},
		{quota, "spec: {selector: {matchLabel: {team: red}}}", "(did you mean matchLabels?)"},
		{quota, "spec: {selector: {matchLabels: {limit: spec}}}", "Would buy"},
		{request, `spec: {parameters: {noretry: "true"}}`, "(did you mean noRetry?)"},
	} {
		expect(t, run(t, "plan CLUSTER --groups GROUPS --add -", "---\n{"+c.kind+", metadata: {name: a}, "+c.fields+"}"), c.want)
	}
}
