package buffers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
)

// writeStatuses returns a line for each status that is written.
func (r *fixture) writeStatuses(t *testing.T, keepsRoom bool) (lines []string) {
	t.Helper()
	r.written = nil
	expect.NoError(t, WriteStatuses(t.Context(), expect.Must(optional.NewClient(r.config())), r.buffers, keepsRoom))
	for _, body := range r.written {
		var buffer struct{ Status status }
		expect.NoError(t, json.Unmarshal(body, &buffer))
		var parts []string
		if s := buffer.Status; s.PodTemplateRef != nil {
			parts = append(parts, fmt.Sprintf("%s@%d", s.PodTemplateRef.Name, *s.PodTemplateGeneration))
		}
		if replicas := buffer.Status.Replicas; replicas != nil {
			parts = append(parts, fmt.Sprint(*replicas))
		}
		for _, c := range buffer.Status.Conditions {
			parts = append(parts, fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason))
		}
		lines = append(lines, strings.Join(parts, " "))
	}
	return lines
}

// store makes the last update the only buffer that the server has.
func (r *fixture) store() {
	r.pages[listPath] = "{kind: CapacityBufferList, items: [" + string(r.written[len(r.written)-1]) + "]}"
}

func quotas(items ...string) string {
	return "{kind: ResourceQuotaList, items: [{kind: ResourceQuota, metadata: {name: q}, " +
		strings.Join(items, "}, {kind: ResourceQuota, metadata: {name: other}, ") + "}]}"
}

const (
	isReady   = "ReadyForProvisioning=True/AttributesSetSuccessfully "
	injected  = "Provisioning=True/FakePodsInjected "
	unlimited = "LimitedByQuotas=False/ResourceQuotasAllocated"
	limited   = "LimitedByQuotas=True/ResourceQuotasAllocated"
	notReady  = "ReadyForProvisioning=False/error Provisioning=False/NotReadyForProvisioning"
)

func TestEachBuffersStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.after(func() {
			r.pages[quotasPath] = quotas("status: {hard: {requests.cpu: 21}, used: {requests.cpu: 4}}")
			r.install(threePods, "{scalableRef: {apiGroup: apps, kind: Deployment, name: d}, percentage: 100}", threePods,
				"{podTemplateRef: {name: gone}, replicas: 1}", "{podTemplateRef: {name: t}, provisioningStrategy: standby}")
		})
		r.expect(t, 2, 3, 5, 0)
		expect.Equal(t, "statuses", r.writeStatuses(t, true), []string{
			"t@7 3 " + isReady + injected + unlimited,
			"5 " + isReady + injected + limited,
			"t@7 0 " + isReady + "Provisioning=False/BufferIsEmpty " + limited,
			notReady,
		})
		expect.Equal(t, "the quota is named", strings.Contains(string(r.written[1]), "5 of 11 replicas fit the ResourceQuotas q"), true)
		expect.Equal(t, "the cause is named", strings.Contains(string(r.written[3]), "cannot be used: podTemplateRef"), true)
	})
}

func TestAStatusIsWrittenOnlyWhenItChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.after(func() { r.install(threePods) })
		expect.Equal(t, "writes at first", len(r.writeStatuses(t, true)), 1)
		r.after(r.store)
		expect.Equal(t, "at rest", r.writeStatuses(t, true), nil)
		expect.Equal(t, "without room", r.writeStatuses(t, false), []string{"t@7 3 " + isReady + unlimited})
		r.after(func() { r.failures[quotasPath] = http.StatusServiceUnavailable })
		r.expect(t, 1, 3)
		expect.Equal(t, "in an outage", r.writeStatuses(t, true), nil)
		r.after(func() { r.failures[quotasPath] = http.StatusForbidden })
		r.expect(t, 2, 3)
		expect.Equal(t, "without the quotas", r.writeStatuses(t, true),
			[]string{"t@7 3 " + isReady + injected + "LimitedByQuotas=Unknown/ResourceQuotasAllocated"})
		r.after(func() { delete(r.pages, templatePath) })
		expect.Equal(t, "without its template", r.writeStatuses(t, true), []string{notReady})
	})
}

func TestWhichResourceQuotasBoundABuffer(t *testing.T) {
	const twoPods = "status: {hard: {cpu: 4500m}}"
	class := func(operator string) string {
		return "spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: " + operator + "}]}}, " + twoPods
	}
	for page, want := range map[string]int{
		quotas(twoPods): 2,
		quotas(twoPods, "status: {hard: {requests.memory: 2Gi}, used: {requests.memory: 1}}"): 1,
		quotas("status: {hard: {cpu: 4}, used: {cpu: 9}}"):                                    0,
		quotas("status: {hard: {pods: 0, limits.cpu: 0, requests.a.io/gpu: 0, services: 0}}"): 3,
		quotas("spec: {scopes: [NotTerminating, NotBestEffort]}, " + twoPods):                 2,
		quotas("spec: {scopes: [Terminating]}, " + twoPods):                                   3,
		quotas("spec: {scopes: [BestEffort]}, " + twoPods):                                    3,
		quotas(class("In, values: [high]")):                                                   3,
		quotas(class("NotIn, values: [high]")):                                                2,
		quotas(class("Exists")):                                                               3,
		quotas(class("DoesNotExist")):                                                         2,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t)
			r.after(func() { r.install(threePods); r.pages[quotasPath] = page })
			expect.Equal(t, page, r.rules[0].Count, want)
		})
	}
}
