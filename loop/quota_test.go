package loop_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// installed is an optional API that the cluster serves.
type installed struct {
	dynamic.ResourceInterface
	kind schema.GroupVersionKind
}

// install serves the API in its oldest version.
func (c *cluster) install(api *optional.API) installed {
	i := c.served(api, api.Versions[len(api.Versions)-1])
	c.server.Install(i.kind, api.Resource)
	return i
}

// served returns the objects of one version. They are in the default namespace, if they have one.
func (c *cluster) served(api *optional.API, version string) installed {
	kind := schema.GroupVersionKind{Group: api.Group, Version: version, Kind: api.Kind}
	objects := dynamic.NewForConfigOrDie(c.server.Config()).Resource(kind.GroupVersion().WithResource(api.Resource))
	if api.Namespaced {
		return installed{objects.Namespace("default"), kind}
	}
	return installed{objects, kind}
}

func (i installed) create(name, spec string) {
	object := &optional.Object{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, "{metadata: {name: %s}, spec: %s}", name, spec), &object.Object); err != nil {
		panic(err)
	}
	object.SetGroupVersionKind(i.kind)
	expect.Must(i.Create(context.Background(), object, metav1.CreateOptions{}))
}

// status returns a part of an object's status as text.
func (i installed) status(name string, path ...string) string {
	object := expect.Must(i.Get(context.Background(), name, metav1.GetOptions{}))
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, append([]string{"status"}, path...)...)
	return fmt.Sprint(value)
}

// explainer answers as the commands would, from a snapshot that has been through a file.
func (c *cluster) explainer() *explain.Explainer {
	taken := expect.Must(snapshot.Cluster{API: c.server.Config(), Client: c.api, StateNamespace: namespace}.Take(c.t.Context(), snapshot.Whole))
	var file strings.Builder
	expect.NoError(c.t, taken.Write(&file))
	read := &snapshot.Snapshot{}
	expect.NoError(c.t, read.Read(snapshot.File{Text: strings.NewReader(file.String())}))
	return expect.Must(explain.Open(read))
}

func wantIn(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("want %q in %v", part, got)
		}
	}
}

// addPending makes pods that need a node each from one group. Edit may be nil.
func (c *cluster) addPending(name string, count int, group string, edit func(*corev1.Pod)) {
	pods := c.api.CoreV1().Pods("default")
	for i := range count {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(name, "-", i)}}
		pod.Spec.NodeSelector = map[string]string{provider.ShardLabel: group}
		pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("3")}}}}
		if edit != nil {
			edit(pod)
		}
		pod = expect.Must(pods.Create(c.t.Context(), pod, metav1.CreateOptions{}))
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		expect.Must(pods.UpdateStatus(c.t.Context(), pod, metav1.UpdateOptions{}))
	}
}

const onAAndB = "selector: {matchExpressions: [{key: " + provider.ShardLabel + ", operator: In, values: [a, b]}]}"

func TestAQuotaHoldsAcrossReplicas(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 1), group("b", 0), group("c", 0)}, func(t *testing.T, c *cluster) {
		c.options.Limits.CapacityQuotas = true
		quotas := c.install(optional.CapacityQuotas)
		quotas.create("red", "{"+onAAndB+", limits: {resources: {cpu: 22, memory: 1Ti}}}")
		quotas.create("broken", "{limits: {resources: {nodes: few}}}")
		c.start(3)
		for _, name := range []string{"a", "b", "c"} {
			c.addPending(name, 7, name, nil)
		}
		pass(time.Minute)
		c.wantBought(4)
		expect.Equal(t, "bought outside the quota", c.stats("c").Bought, 7)
		expect.Equal(t, "used", quotas.status("red", "used", "resources"), "map[cpu:20 memory:80Gi]")
		wantIn(t, quotas.status("red", "conditions"), "ValidationSucceeded", "ReconciliationSucceeded")
		wantIn(t, quotas.status("broken", "conditions"), "ValidationFailed", `spec.limits.resources[nodes] is "few"`)

		e := c.explainer()
		wantIn(t, e.Status().Problems, "CapacityQuota broken is not enforced")
		wantIn(t, e.Status().Quotas, "{red [a b] [{cpu 20 22 has no room for another node}")
		wantIn(t, e.Plan().Unserved, "would pass the limit on cpu in CapacityQuota red")
		wantIn(t, expect.Must(e.Pod("default", "b-6")).Groups, "quotaAtMaximum")

		c.takeWrites("", true)
		pass(time.Minute)
		expect.Equal(t, "writes at rest", len(c.takeWrites("capacityquotas", true)), 0)
		expect.NoError(t, quotas.Delete(t.Context(), "red", metav1.DeleteOptions{}))
		pass(time.Minute)
		c.wantBought(13)
	})
}

func TestAQuotaBoundsMinimumSizes(t *testing.T) {
	groups := []sim.GroupConfig{group("a", 0), group("b", 0)}
	groups[0].Min, groups[1].Min = 3, 3
	inCluster(t, groups, func(_ *testing.T, c *cluster) {
		c.options.Limits.CapacityQuotas, c.options.ScaleUp.EnforceMinSize = true, true
		c.install(optional.CapacityQuotas).create("all", "{limits: {resources: {nodes: 4}}}")
		c.start(2)
		pass(time.Minute)
		c.wantBought(4)
	})
}

func TestAMissingCRDIsOneProblemUntilItIsInstalled(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		c.options.Limits.CapacityQuotas = true
		c.start(2)
		c.demand(1)
		pass(5 * time.Second)
		c.wantBought(1)
		expect.Equal(t, "problems", c.explainer().Status().Problems, []string{
			"--capacity-quotas-enabled is set, but the cluster does not serve capacityquotas.autoscaling.x-k8s.io: install its CustomResourceDefinition",
		})
		code, _ := c.replicas[0].get("/readyz")
		expect.Equal(t, "readiness", code, http.StatusOK)

		c.install(optional.CapacityQuotas).create("all", "{limits: {resources: {nodes: 2}}}")
		pass(5 * time.Second)
		expect.Equal(t, "problems once it is installed", len(c.explainer().Status().Problems), 0)
		c.demand(5)
		pass(time.Minute)
		c.wantBought(2)
	})
}

func TestAScarceLimitGoesToHigherPrioritiesWhoeverPlansThem(t *testing.T) {
	for _, high := range []string{"a", "b"} {
		for _, limit := range []string{"quota", "flag"} {
			for _, expander := range []string{"least-waste", "price"} {
				t.Run(high+" "+limit+" "+expander, func(t *testing.T) {
					inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
						c.options.ScaleUp.Expanders = expander
						if limit == "quota" {
							c.options.Limits.CapacityQuotas = true
							c.install(optional.CapacityQuotas).create("all", "{limits: {resources: {nodes: 5}}}")
						} else {
							c.options.Limits.MaxNodes = 5
						}
						c.options.Demand.NewPodDelay = 10 * time.Second // All become demand at one moment.
						c.start(2)
						low := map[string]string{"a": "b", "b": "a"}[high]
						withPriority := func(priority int32) func(*corev1.Pod) { return func(pod *corev1.Pod) { pod.Spec.Priority = &priority } }
						c.addPending("first", 3, high, withPriority(30))
						c.addPending("second", 1, low, withPriority(20))
						c.addPending("third", 4, high, withPriority(10))
						c.addPending("last", 9, low, nil)
						pass(time.Minute)
						expect.Equal(t, "bought", []int{c.stats(high).Bought, c.stats(low).Bought}, []int{4, 1})
					})
				})
			}
		}
	}
}

func TestPodsThatNothingCanServeHoldNoLimit(t *testing.T) {
	groups := []sim.GroupConfig{group("a", 0), group("b", 0)}
	groups[0].Max = 1
	inCluster(t, groups, func(t *testing.T, c *cluster) {
		c.options.Limits.MaxNodes, c.options.Demand.NewPodDelay = 4, 10*time.Second
		c.start(2)
		c.addPending("high", 9, "a", func(pod *corev1.Pod) { pod.Spec.Priority = new(int32(10)) })
		c.addPending("low", 9, "b", nil)
		pass(time.Minute)
		expect.Equal(t, "bought", []int{c.stats("a").Bought, c.stats("b").Bought}, []int{1, 3})
	})
}
