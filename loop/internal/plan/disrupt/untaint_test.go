package disrupt

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// taint does the taint controller's work.
func (c *cluster) taint() {
	v := c.view("me")
	for i := range v.Nodes {
		node := v.Nodes[i]
		c.editNode(node.Name, func(n *simulator.Node) {
			n.Taints = nil
			if node.Drain != nil {
				n.Taints = append(n.Taints, corev1.Taint{Key: view.DrainTaint, Effect: corev1.TaintEffectNoSchedule})
			}
			if v.WantsEvacuationTaint(node) {
				n.Taints = append(n.Taints, corev1.Taint{Key: view.EvacuationTaint, Effect: corev1.TaintEffectNoSchedule})
			}
		})
	}
}

// untaintedNodes plans, and returns the nodes that blue's evacuation leaves without its taint.
func (c *cluster) untaintedNodes() string {
	c.pass()
	c.taint()
	return strings.Join(slices.Sorted(maps.Keys(c.shared.Drains.Evacuations["blue"].Untainted)), " ")
}

func TestADrainIsCancelledInsteadOfBuyingANode(t *testing.T) {
	m := model{cluster: newCluster(t)}
	m.add("a", 0, 0)
	m.evicting()
	m.taint()
	m.pod("", 8)
	m.buy(m.view("me"))
	expect(t, "bought", m.shared.Unstarted("a"), 0)
	expect(t, "cancelled", nodesOf(m.pass().Cancel), "a-0")
	m.buy(m.view("me"))
	expect(t, "bought before the taint is lifted", m.shared.Unstarted("a"), 0)

	m.shared.Drains.Entries[0].Phase = ledger.Deleting
	m.pod("", 8)
	m.buy(m.view("me"))
	expect(t, "bought when it is too late", m.shared.Unstarted("a"), 1)
}

// confined has evacuated all of blue but for a node whose one pod fits only there.
func confined(t *testing.T) (*cluster, *simulator.Pod) {
	c := newCluster(t)
	pod := c.pod(c.add("blue", 0), 1, app("db"), pinnedTo("blue"))
	c.workloads.Replicas["db"] = 1
	c.add("blue", 8)
	c.add("green", 0)
	c.group("blue").Mode, c.group("green").Mode = shard.Evacuate, shard.UpOnly
	c.pass()
	c.finish()
	c.untaintedNodes()
	expect(t, "tainted", view.HasTaint(c.host("blue-0").Taints, view.EvacuationTaint), true)
	return c, pod
}

func TestAnEvacuationTakesBackAPodThatFitsNowhereElse(t *testing.T) {
	for _, mode := range []shard.Mode{shard.Evacuate, shard.Paused} {
		t.Run(string(mode), func(t *testing.T) {
			c, pod := confined(t)
			c.group("blue").Mode = mode
			replacement := c.recreate(pod)
			c.editPod(replacement, unschedulable)
			expect(t, "open", c.untaintedNodes(), "blue-0")
			expect(t, "open until it is bound", c.untaintedNodes(), "blue-0")
			c.editPod(replacement, moveTo("blue-0"))
			c.untaintedNodes()
			c.wait(releaseDelay)
			expect(t, "open afterwards", c.untaintedNodes(), "")
			expect(t, "drains", nodesOf(c.shared.Drains.Entries), "")
		})
	}
}

func TestAnEvacuationStaysClosedToAPodThatHasSomewhereElse(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*cluster)
		want   string
	}{
		"a node can be bought":   {func(*cluster) {}, ""},
		"a node is on its way":   {func(c *cluster) { c.group("green").Max, c.record("green").Target = 2, 2 }, ""},
		"green is at its max":    {func(c *cluster) { c.group("green").Max = 1 }, "blue-0"},
		"green is backed off":    {func(c *cluster) { c.record("green").Backoff.Until = c.now.Add(time.Hour) }, "blue-0"},
		"the cluster is at most": {func(c *cluster) { c.options.Limits = view.Limits{{Measure: view.NodeCount, Max: 2}} }, "blue-0"},
		"the scheduler refuses green's room": {func(c *cluster) {
			c.add("green", 0)
			c.shared.Drains.BackOffOwner("new", c.now)
		}, "blue-0"},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := confined(t)
			c.pod("", 8, app("new"))
			test.change(c)
			expect(t, "open", c.untaintedNodes(), test.want)
		})
	}
}

func TestAnEvacuationTakesBackAPodThatIsNotModelled(t *testing.T) {
	c, _ := confined(t)
	c.pod("", 8, app("gang"), func(p *corev1.Pod) { p.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{} })
	expect(t, "without room in green", c.untaintedNodes(), "blue-0")
	c.add("green", 0)
	c.untaintedNodes()
	c.wait(releaseDelay)
	expect(t, "with room", c.untaintedNodes(), "")
}

func TestAnEvacuationKeepsTheNodeOfAPodThatIsRestarting(t *testing.T) {
	c, pod := confined(t)
	c.delete(pod)
	c.pass()
	c.wait(time.Hour)
	expect(t, "while its controller lacks it", c.pass().Kept["blue-0"].Reason, reason.PodRestarting)
	c.workloads.Replicas["db"] = 0
	expect(t, "while a successor may come", c.pass().Kept["blue-0"].Reason, reason.PodRestarting)
	c.wait(releaseDelay)
	expect(t, "afterwards", nodesOf(c.pass().Admit), "blue-0")

	c.taint()
	c.pod("", 1, app("late"), pinnedTo("blue"))
	expect(t, "cancelled for a late one", nodesOf(c.pass().Cancel), "blue-0")
}

func TestAnEvacuationBuysWherePodsCanFollowEachOther(t *testing.T) {
	for name, test := range map[string]struct {
		allowed int
		want    string
	}{"one by one": {1, "green-near"}, "together": {3, "green-far"}} {
		t.Run(name, func(t *testing.T) {
			m := model{cluster: newCluster(t)}
			m.pods(3, m.addIn("blue", "a"), 1, near("web", zoneLabel))
			m.setPDB(test.allowed)
			m.group("blue").Mode = shard.Evacuate
			m.record("green-far").Description.Template.Labels[zoneLabel] = "b"
			m.record("green-near").Description.Template.Labels[zoneLabel] = "a"
			m.pass()
			m.buy(m.view("me"))
			m.deliver()
			expect(t, "bought in all and there", []int{m.bought, m.record(test.want).Target}, []int{1, 1})
			expect(t, "admitted", nodesOf(m.pass().Admit), "blue-0")
		})
	}
}

func TestANodeWhosePodsCannotFollowEachOtherHoldsUpNoOther(t *testing.T) {
	c := newCluster(t)
	c.pods(3, c.addIn("blue", "a"), 1, near("web", zoneLabel))
	c.pod(c.addIn("blue", "a"), 1, app("plain"))
	c.addIn("green", "b")
	c.setPDB(1)
	c.group("blue").Mode, c.group("green").Mode, c.options.MaxRemovals = shard.Evacuate, shard.UpOnly, 1
	expect(t, "cause", c.pass().Kept["blue-0"].Blocker.Reason, reason.MovesTogether)
	expect(t, "admitted", nodesOf(c.pass().Admit), "blue-1")
}

func TestAnEvacuationPrefersBuyingToLeavingPodsDown(t *testing.T) {
	c := newCluster(t)
	c.pod(c.addIn("blue", "a"), 1, spreadOver(host))
	c.pod(c.addIn("green", "a"), 1, spreadOver(host))
	c.group("blue").Mode, c.group("green").Mode = shard.Evacuate, shard.UpOnly
	expect(t, "while a node may be ordered", nodesOf(c.pass().Admit), "")
	c.wait(orderTimeout)
	expect(t, "when none is", nodesOf(c.pass().Admit), "blue-0")
}

func TestNoDrainIsCancelledForAPodThatAReplacementWillKeepOff(t *testing.T) {
	c := newCluster(t)
	pod := c.pod(c.addIn("x", "a"), 1, apart(zoneLabel))
	c.fill("room", "a", 4)
	c.evicting()
	c.taint()
	c.pod("", 1, apart(zoneLabel))
	c.editPod(c.recreate(pod), unschedulable)
	expect(t, "cancelled", nodesOf(c.pass().Cancel), "")
}

func TestNoDrainIsCancelledForAPodThatDidNotUseItsNode(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0)
	c.record("a").ShapeBackoffs = map[string]ledger.ShapeBackoff{c.pod("", 9).Shape.Fingerprint(): {Lasting: true}}
	c.evicting()
	c.taint()
	expect(t, "cancelled", nodesOf(c.pass().Cancel), "")
}

func TestTheRoomOfAnEvictedDaemonSetPodCancelsNoDrain(t *testing.T) {
	c := newCluster(t)
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "agent", UID: "agent"}}
	set.Spec.Template.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cores(3)}}}
	c.objects.SetDaemonSet(interner.DaemonSet(set))
	agent := c.pod(c.add("a", 0), 3, app("agent"), daemon)
	c.evicting()
	c.pod("", 8)
	c.terminate(agent)
	expect(t, "while it ends", nodesOf(c.pass().Cancel), "")
	c.delete(agent)
	expect(t, "once it is gone", nodesOf(c.pass().Cancel), "")
	c.pod("", 7)
	expect(t, "for a pod that fits beside it", nodesOf(c.pass().Cancel), "a-0")
}

func TestAReplacementWhoseShapeIsBackedOffElsewhereCancelsNoDrain(t *testing.T) {
	c := newCluster(t)
	pod := c.pod(c.addIn("x", "a"), 1, spreadOver(host))
	c.pod(c.fill("room", "a", 4), 1, spreadOver(host))
	c.record("other").ShapeBackoffs = map[string]ledger.ShapeBackoff{pod.Shape.Fingerprint(): {Lasting: true}}
	c.evicting()
	c.editPod(c.recreate(pod), unschedulable)
	expect(t, "cancelled", nodesOf(c.pass().Cancel), "")
}

func TestAPodWhoseNodeIsOnItsWayCancelsNoDrainThatIsEvicting(t *testing.T) {
	c := newCluster(t)
	pod := c.pod(c.add("a", 0), 3)
	c.add("room", 7)
	c.evicting()
	c.terminate(pod)
	c.editPod(c.pod("", 9), func(p *simulator.Pod) { p.Created = c.now })
	c.record("room").Target++
	expect(t, "with a node on its way", nodesOf(c.pass().Cancel), "")
	c.record("room").Target--
	expect(t, "without", nodesOf(c.pass().Cancel), "a-0")
}

func TestRoomThatEvictionsFreeIsGivenAwayOnlyOnceTheReplacementsAreBound(t *testing.T) {
	c := newCluster(t)
	pod := c.pod(c.add("a", 0), 3)
	c.add("room", 7)
	c.pod("", 9)
	c.evicting()
	replacement := c.recreate(pod)
	expect(t, "while the replacement is pending", nodesOf(c.pass().Cancel), "")
	c.editPod(replacement, moveTo("room-0"))
	expect(t, "once it is bound", nodesOf(c.pass().Cancel), "a-0")
}

func TestAPodThatIsPendingForGoodRetainsNoNodeThatItDoesNotFit(t *testing.T) {
	c, pod := confined(t)
	c.delete(pod)
	c.editPod(c.pod("", 11, app("db"), pinnedTo("blue")), func(p *simulator.Pod) { p.Created = c.now })
	c.workloads.Replicas["db"] = 1
	expect(t, "at first", c.pass().Kept["blue-0"].Reason, reason.PodRestarting)
	c.wait(untriedTimeout)
	c.pass()
	c.wait(time.Minute)
	expect(t, "in the end", nodesOf(c.pass().Admit), "blue-0")
}
