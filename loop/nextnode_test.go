package loop_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// untilSampled is long enough for a new node to mature, and for its holder to store it.
const untilSampled = 90 * time.Second

var handMade = map[string]string{"special": "yes"}

func (c *cluster) changeNode(name string, change func(*corev1.Node)) {
	nodes := c.api.CoreV1().Nodes()
	node := expect.Must(nodes.Get(c.t.Context(), name, metav1.GetOptions{}))
	change(node)
	status := node.Status
	node = expect.Must(nodes.Update(c.t.Context(), node, metav1.UpdateOptions{}))
	node.Status = status
	expect.Must(nodes.UpdateStatus(c.t.Context(), node, metav1.UpdateOptions{}))
}

func labelByHand(node *corev1.Node) { node.Labels["special"] = "yes" }

func taintByHand(node *corev1.Node) {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "quarantine", Effect: corev1.TaintEffectNoSchedule})
}

func (c *cluster) newestNode() string {
	return slices.MaxFunc(c.nodes(), func(a, b corev1.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).Name
}

// hurry makes nodes go, and back-offs end, within seconds.
func (c *cluster) hurry() {
	c.options.Group.ScaleDownUnneededTime.Value, c.options.Group.ScaleDownDelayAfterAdd.Value = untilSampled, 0
	c.options.Provider.Backoff.Initial, c.options.Provider.Backoff.Max = 10*time.Second, 20*time.Second
}

// redescribed is a provider whose templates can be edited apart from its machines.
type redescribed struct {
	provider.Provider
	edit *atomic.Pointer[func(*provider.Description)]
}

func (r redescribed) Describe(ctx context.Context, group string) (provider.Description, error) {
	description, err := r.Provider.Describe(ctx, group)
	if edit := r.edit.Load(); edit != nil {
		(*edit)(&description)
	}
	return description, err
}

// redescribe must be called before the replicas start. Its result sets the edit.
func (c *cluster) redescribe() func(func(*provider.Description)) {
	var edit atomic.Pointer[func(*provider.Description)]
	c.wrap = func(p provider.Provider) provider.Provider { return redescribed{p, &edit} }
	return func(next func(*provider.Description)) { edit.Store(&next) }
}

func sixteenCores(d *provider.Description) {
	d.Template.Status.Capacity["cpu"], d.Template.Status.Allocatable["cpu"] = resource.MustParse("16"), resource.MustParse("16")
}

func TestAGroupAtZeroRemembersItsNode(t *testing.T) {
	for name, test := range map[string]struct {
		before, atZero func(*provider.Description)
		bought         int
	}{
		"beside the provider's template": {bought: 1},
		"from a provider without any":    {before: func(d *provider.Description) { d.Template = nil }, bought: 1},
		"until the template changes":     {atZero: sixteenCores},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, []sim.GroupConfig{group("a", 1)}, func(t *testing.T, c *cluster) {
				describeAs := c.redescribe()
				if test.before != nil {
					describeAs(test.before)
				}
				c.hurry()
				c.start(1)
				c.changeNode(c.newestNode(), labelByHand)
				pass(3 * time.Minute)
				expect.Equal(t, "size", c.stats("a").Size, 0)
				if test.atZero != nil {
					describeAs(test.atZero)
				}
				c.replicas[0].stop()
				c.start(2)
				pass(time.Minute)
				c.addPod("3", "", handMade)
				pass(10 * time.Second)
				expect.Equal(t, "bought", c.stats("a").Bought, test.bought)
			})
		})
	}
}

func TestAnOldNodeIsNotStoredOnceTheTemplateHasChanged(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 1)}, func(t *testing.T, c *cluster) {
		describeAs := c.redescribe()
		c.start(1)
		c.addPod("3", c.newestNode(), nil)
		pass(untilSampled)
		expect.Equal(t, "has a sample", c.state().Records["a"].Description.Sample != nil, true)
		c.takeWrites("", true)
		pass(time.Minute)
		expect.Equal(t, "idle writes", len(c.takeWrites("shardscaler-group-", true)), 0)
		describeAs(sixteenCores)
		pass(time.Minute)
		expect.Equal(t, "sample", c.state().Records["a"].Description.Sample, nil)
	})
}

func TestAPurchaseThatDidNotHelpIsNotRepeated(t *testing.T) {
	for name, intruder := range map[string]bool{"the new node stays empty": false, "another pod lands on it": true} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, []sim.GroupConfig{group("a", 1)}, func(t *testing.T, c *cluster) {
				c.hurry()
				c.start(3)
				labelled := c.newestNode()
				c.changeNode(labelled, labelByHand)
				c.addPod("3", labelled, handMade)
				pass(untilSampled)
				c.addPod("3", "", handMade)
				if intruder {
					// Bound ahead, so that the node is never seen empty.
					c.addPod("2", labelled[:len(labelled)-1]+"2", nil)
				}
				pass(10 * time.Minute)
				expect.Equal(t, "bought", c.stats("a").Bought, 1)
				expect.Equal(t, "the new node is still there", len(c.nodes()) == 2, intruder)
			})
		})
	}
}

func TestOneNodeIsTriedPastAHandMadeTaint(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 1), group("b", 1)}, func(_ *testing.T, c *cluster) {
		c.start(3)
		for _, node := range c.nodes() {
			c.changeNode(node.Name, taintByHand)
			c.addPod("3", node.Name, nil)
		}
		pass(untilSampled)
		c.demand(5)
		pass(50 * time.Second)
		c.wantBought(1)
		pass(untilSampled) // By now the new node is its group's sample.
		c.wantBought(5)
	})
}

func TestAFailedTrialIsRememberedUntilTheTemplateChanges(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 1)}, func(t *testing.T, c *cluster) {
		describeAs := c.redescribe()
		describeAs(sixteenCores)
		c.hurry()
		c.start(3)
		c.addPod("3", c.newestNode(), nil)
		pass(untilSampled)
		c.addPod("10", "", nil)
		c.addPod("10", "", nil)
		pass(5 * time.Minute)
		c.holder("a").crash()
		pass(5 * time.Minute)
		expect.Equal(t, "bought, and size", []int{c.stats("a").Bought, c.stats("a").Size}, []int{1, 1})
		describeAs(func(d *provider.Description) {
			sixteenCores(d)
			d.Template.Labels["image"] = "2"
		})
		pass(5 * time.Minute)
		expect.Equal(t, "bought", c.stats("a").Bought, 2)
	})
}

// addAgent makes a DaemonSet that declares some CPU, and returns its pods' owner.
func (c *cluster) addAgent(cpu string) metav1.OwnerReference {
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "agent"}}
	set.Spec.Template.Spec = asking(corev1.ResourceList{"cpu": resource.MustParse(cpu)})
	set = expect.Must(c.api.AppsV1().DaemonSets("default").Create(c.t.Context(), set, metav1.CreateOptions{}))
	return *metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
}

func asking(requests corev1.ResourceList) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Resources: corev1.ResourceRequirements{Requests: requests}}}}
}

func TestOverheadComesFromRealPods(t *testing.T) {
	custom := metav1.OwnerReference{APIVersion: "apps.kruise.io/v1alpha1", Kind: "DaemonSet", Name: "custom", UID: "custom", Controller: new(true)}
	for name, test := range map[string]struct{ custom, atZero bool }{
		"of a DaemonSet": {}, "of a custom controller": {custom: true},
		"of a DaemonSet, at zero": {atZero: true}, "of a custom controller, at zero": {custom: true, atZero: true},
	} {
		t.Run(name, func(t *testing.T) {
			groups := []sim.GroupConfig{group("a", 1), group("b", 0)}
			groups[1].CPU, groups[1].Memory = "16", "64Gi"
			inCluster(t, groups, func(t *testing.T, c *cluster) {
				owner := custom
				if !test.custom {
					owner = c.addAgent("0")
				}
				c.hurry()
				c.start(2)
				pod := &corev1.Pod{Spec: asking(corev1.ResourceList{"cpu": resource.MustParse("1500m")})}
				pod.Name, pod.OwnerReferences, pod.Spec.NodeName = "agent", []metav1.OwnerReference{owner}, c.newestNode()
				pod.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
				expect.Must(c.api.CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{}))
				if test.atZero {
					pass(untilSampled - 10*time.Second)
					expect.NoError(t, c.cloud.Apply(t.Context(), "a", provider.Change{From: 1, To: 0, Delete: []provider.InstanceToDelete{{ID: c.nodes()[0].Spec.ProviderID}}}))
				} else {
					c.addPod("2", c.newestNode(), nil)
				}
				pass(untilSampled)
				c.demand(1)
				pass(10 * time.Second)
				expect.Equal(t, "bought", []int{c.stats("a").Bought, c.stats("b").Bought}, []int{0, 1})
			})
		})
	}
}

func TestADaemonSetThatDoesNotFitBlocksNoGroup(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(_ *testing.T, c *cluster) {
		c.addAgent("6")
		c.start(2)
		c.demand(2)
		pass(10 * time.Second)
		c.wantBought(2)
	})
}

func TestAWellKnownStartupTaintNeedsNoFlag(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(_ *testing.T, c *cluster) {
		c.start(2)
		c.demand(1)
		pass(30 * time.Second)
		c.changeNode(c.newestNode(), func(node *corev1.Node) {
			node.Spec.Taints = []corev1.Taint{{Key: "node.cilium.io/agent-not-ready", Effect: corev1.TaintEffectNoSchedule}}
		})
		pass(3 * time.Minute)
		c.wantBought(1)
	})
}

func TestALateDevicePluginBuysNothingTwice(t *testing.T) {
	inCluster(t, twoEmptyGroups, func(t *testing.T, c *cluster) {
		fpga := corev1.ResourceList{"example.com/fpga": resource.MustParse("1")}
		c.redescribe()(func(d *provider.Description) {
			d.Template.Status.Allocatable["example.com/fpga"] = fpga["example.com/fpga"]
		})
		c.start(2)
		for range 4 {
			pods := c.api.CoreV1().Pods("default")
			pod := expect.Must(pods.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "fpga-"}, Spec: asking(fpga)}, metav1.CreateOptions{}))
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
			expect.Must(pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{}))
		}
		pass(5 * time.Minute)
		c.wantBought(4)
	})
}

type describeCounter struct {
	provider.Provider
	calls *atomic.Int32
}

func (c describeCounter) Describe(ctx context.Context, group string) (provider.Description, error) {
	c.calls.Add(1)
	time.Sleep(time.Millisecond)
	return c.Provider.Describe(ctx, group)
}

func TestAnIdleGroupIsDescribedEveryTenSeconds(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 0)}, func(t *testing.T, c *cluster) {
		var calls atomic.Int32
		c.wrap = func(cloud provider.Provider) provider.Provider { return describeCounter{cloud, &calls} }
		c.start(1)
		calls.Store(0)
		pass(time.Minute)
		expect.Equal(t, "calls in a minute", calls.Load(), 6)
	})
}
