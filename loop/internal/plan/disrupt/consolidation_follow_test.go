package disrupt

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// newPricedCluster has the groups dear and cheap, which both replace nodes.
func newPricedCluster(t *testing.T) *cluster {
	c := newCluster(t)
	c.group("cheap")
	c.group("dear")
	c.configure(`groups: [{match: dear, hourlyPrice: 4, consolidation: replace}, {match: cheap, hourlyPrice: 1, consolidation: replace}]`)
	return c
}

func oneCheapNode() []ledger.Purchase { return []ledger.Purchase{{Group: "cheap", Count: 1}} }

func savingOn(dearNodes int) ledger.Saving {
	return ledger.Saving{OldPrice: 4 * float64(dearNodes), NewPrice: 1}
}

// startAndOrder stores a replacement of dear nodes with one cheap node, and its order.
func (c *cluster) startAndOrder(nodes ...string) {
	started := ledger.Replacement{Reason: ledger.Cheaper, Nodes: nodes, WaitingSince: c.now, Buy: oneCheapNode(), Saving: savingOn(len(nodes))}
	newPlanner(c.view("me"), c.options).noteStartingPoint(started.Buy)
	c.shared.Drains.SetReplacements("dear", []ledger.Replacement{started})
	c.shared.Orders.Add(c.record("cheap"), 1, c.now)
}

func (c *cluster) deliverCheapNode() (name string) {
	c.wait(time.Minute)
	c.record("cheap").Applied++
	name = c.add("cheap", 0)
	c.editNode(name, func(n *simulator.Node) { n.Created, n.ReadySince = c.now, c.now })
	return name
}

func (c *cluster) proposesAnything() bool {
	byShard := Propose(c.view("me"), nil, c.options)
	return len(slices.Concat(slices.Collect(maps.Values(byShard))...)) > 0
}

func TestAnOlderNodeDoesNotPassForTheRoomOfACancelledOrder(t *testing.T) {
	c := newPricedCluster(t)
	c.add("cheap", 2)
	c.startAndOrder(c.add("dear", 6))
	expect(t, "abandoned while the order stands", c.pass().Abandoned, nil)

	c.record("cheap").CancelUnstarted(1)
	expect(t, "abandoned", c.pass().Abandoned, []Abandoned{{Nodes: []string{"dear-0"}, Why: reason.RoomFailed}})
}

func TestAPurchaseIsRememberedIfAllItsNodesHaveToStay(t *testing.T) {
	for _, delivered := range []bool{false, true} {
		c := newPricedCluster(t)
		c.startAndOrder(c.add("dear", 6))
		if delivered {
			c.deliverCheapNode()
		}
		c.pod("dear-0", 1, safeToEvict("false"))

		expect(t, "abandoned", c.pass().Abandoned, []Abandoned{{Nodes: []string{"dear-0"}, Why: reason.NodesStay, InVain: true}})
		expect(t, "backed off", c.shared.Drains.NodeBackoff["dear-0"].Active(c.now), true)
	}
}

func TestTheBackoffGrowsWhenEachTryOnlyExchangesANode(t *testing.T) {
	c := newPricedCluster(t)
	stays := c.add("cheap", 6)
	for _, want := range []time.Duration{15 * time.Minute / 2, 15 * time.Minute, 30 * time.Minute, time.Hour} {
		heir := c.deliverCheapNode()
		c.pod(heir, 6)
		halfDone := ledger.Replacement{Reason: ledger.Cheaper, Nodes: []string{stays}, Tainted: true, Buy: oneCheapNode(), Saving: savingOn(1)}
		halfDone.OldPrice = 2
		c.shared.Drains.SetReplacements("cheap", []ledger.Replacement{halfDone})
		c.pass()
		expect(t, "back-off", c.shared.Drains.NodeBackoff[stays].Length.Duration, want)
		expect(t, "the new node is backed off", c.shared.Drains.NodeBackoff[heir].Active(c.now), false)
		stays = heir
	}
}

func TestAPodThatTheSchedulerRefusesTheOpenNodeDoesNotEndItsReplacement(t *testing.T) {
	c := newPricedCluster(t)
	c.startAndOrder(c.add("dear", 6))
	refused := c.pod("", 1, pinnedTo("dear"))
	c.record("dear").ShapeBackoffs = map[string]ledger.ShapeBackoff{refused.Shape.Fingerprint(): {Lasting: true}}
	expect(t, "abandoned", c.pass().Abandoned, nil)

	c.deliverCheapNode()
	c.pass()
	expect(t, "drains", nodesOf(c.pass().Admit), "dear-0")
}

func TestSwitchingTheOptionOffCancelsOnlyADrainThatIsNotEvicting(t *testing.T) {
	for phase, cancelled := range map[ledger.Phase]string{ledger.Tainting: "dear-0", ledger.Evicting: ""} {
		c := newPricedCluster(t)
		c.startAndOrder(c.add("dear", 6))
		c.deliverCheapNode()
		c.pass()
		c.pass()
		c.shared.Drains.Entries[0].Phase = phase

		c.configure("")
		expect(t, "cancelled while "+string(phase), nodesOf(c.pass().Cancel), cancelled)
	}
}

func TestAPendingPodHoldsAProposalUpOnlyWhileScaleUpMayBuyForIt(t *testing.T) {
	c := newPricedCluster(t)
	nodes := []ledger.ProposedNode{{Name: c.add("dear", 6), Since: c.now.Add(-unneededTime)}}
	c.shared.Drains.SetProposals("dear", []ledger.Proposal{{Nodes: nodes, Buy: oneCheapNode(), Saving: savingOn(1)}})
	c.editPod(c.pod("", 7), func(p *simulator.Pod) { p.Created = c.now })
	expect(t, "started beside a new pod", c.pass().Started != nil, false)

	c.wait(orderTimeout)
	c.record("dear").Target++
	expect(t, "started while a node is upcoming", c.pass().Started != nil, false)

	c.record("dear").Target--
	expect(t, "started when nothing is bought", c.pass().Started != nil, true)
}

func TestAGroupWhoseNewNodeIsUnlikeItsTemplateIsNotTriedForTheNextNode(t *testing.T) {
	c := newPricedCluster(t)
	needsDisk := func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"disk": "true"} }
	for _, group := range []string{"cheap", "dear"} {
		c.record(group).Description.Template.Labels["disk"] = "true"
	}
	c.pod(c.add("cheap", 0), 9, needsDisk)
	c.pod(c.add("dear", 0), 6, needsDisk)
	c.pod(c.add("dear", 0), 7, needsDisk)
	expect(t, "proposed at first", c.proposesAnything(), true)

	c.startAndOrder("dear-0")
	c.editNode(c.deliverCheapNode(), func(n *simulator.Node) { n.Labels = map[string]string{"pool": "cheap"} })
	want := Abandoned{Nodes: []string{"dear-0"}, Why: reason.RoomTaken, InVain: true, UnlikeTemplate: []string{"cheap"}}
	expect(t, "abandoned", c.pass().Abandoned, []Abandoned{want})

	c.removeNode("cheap", "cheap-1")
	expect(t, "proposed during the back-off", c.proposesAnything(), false)
	c.now = c.shared.Drains.GroupBackoff["cheap"].Until
	expect(t, "proposed after it", c.proposesAnything(), true)
}

func TestAReplacementWaitsForItsOwnNodeBehindOneThatOtherPodsTake(t *testing.T) {
	c := newPricedCluster(t)
	c.startAndOrder(c.add("dear", 6))
	c.shared.Orders.Add(c.record("cheap"), 1, c.now)
	c.pod(c.deliverCheapNode(), 8)
	expect(t, "abandoned", c.pass().Abandoned, nil)

	c.deliverCheapNode()
	c.pass()
	expect(t, "drains", nodesOf(c.pass().Admit), "dear-0")
}

func TestNoNodeIsProposedWhosePodPendingPodsWouldFollow(t *testing.T) {
	c := newPricedCluster(t)
	c.pod(c.add("dear", 6), 1, func(p *corev1.Pod) { p.Labels = map[string]string{"app": "leader"} })
	expect(t, "proposed without a follower", c.proposesAnything(), true)

	c.editNode("dear-0", func(n *simulator.Node) { n.Labels = map[string]string{corev1.LabelHostname: n.Name} })
	c.pod("", 5, func(p *corev1.Pod) {
		leader := corev1.PodAffinityTerm{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "leader"}},
		}
		p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{leader}}}
	})
	expect(t, "proposed with one", c.proposesAnything(), false)
}

func TestANodeThatNoProposalCanHaveGoesIfItsPodsFitElsewhere(t *testing.T) {
	c := newCluster(t)
	c.add("mixed", 2)
	unlisted := c.add("mixed", 1)
	c.record("mixed").Description.Template.Labels[corev1.LabelInstanceTypeStable] = "listed"
	c.editNode(unlisted, func(n *simulator.Node) { n.Labels = map[string]string{corev1.LabelInstanceTypeStable: "unlisted"} })
	c.pod("mixed-0", 1, safeToEvict("false"))
	c.configure(`{prices: {listed: 1}, groups: [{match: mixed, consolidation: replace}]}`)
	expect(t, "proposed", c.proposesAnything(), false)

	c.pass()
	c.wait(unneededTime)
	expect(t, "drains", nodesOf(c.pass().Admit), unlisted)
}

func TestNothingIsBoughtForAProposedNodeThatHasBecomeEmpty(t *testing.T) {
	c := newPricedCluster(t)
	nodes := []ledger.ProposedNode{{Name: c.add("dear", 0), Since: c.now.Add(-unneededTime)}}
	c.shared.Drains.SetProposals("dear", []ledger.Proposal{{Nodes: nodes, Buy: oneCheapNode(), Saving: savingOn(1)}})
	expect(t, "started", c.pass().Started, nil)

	c.wait(unneededTime)
	expect(t, "drains", nodesOf(c.pass().Admit), "dear-0")
}

func TestAStoredReplacementWithoutAReasonTouchesNoNode(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0)
	full := c.add("a", 9)
	c.shared.Drains.SetReplacements("a", []ledger.Replacement{{Nodes: []string{full}, Tainted: true}})
	v := c.view("me")
	expect(t, "tainted", v.WantsEvacuationTaint(v.Node(full)), false)
	expect(t, "drains", nodesOf(c.pass().Admit), "")
	expect(t, "stored replacements", len(c.shared.Drains.Replacements), 0)
}

func TestAReplacementKeepsItsUnitWhenPricesAppear(t *testing.T) {
	c := newPricedCluster(t)
	c.startAndOrder(c.add("dear", 6), c.add("dear", 6))
	v := c.view("me")
	weight := v.NodePrice(v.Node("dear-0")).In(view.Weight)
	stored := &c.shared.Drains.Replacements["dear"][0]
	stored.Relative, stored.OldPrice = true, 2*weight

	c.pod("dear-0", 1, safeToEvict("false"))
	expect(t, "abandoned", c.pass().Abandoned, nil)
	expect(t, "old price", c.shared.Drains.Replacements["dear"][0].OldPrice, weight)
}

func TestANodeThatIsLeftHalfwayGetsOneMoreTry(t *testing.T) {
	c := newPricedCluster(t)
	left := c.add("dear", 6)
	c.add("cheap", 6)
	for _, want := range []bool{false, true} {
		halfway := ledger.Replacement{Reason: ledger.Cheaper, Nodes: []string{left}, Buy: oneCheapNode(), Saving: savingOn(1), Tainted: true}
		c.shared.Drains.SetReplacements("dear", []ledger.Replacement{halfway})
		expect(t, "abandoned", c.pass().Abandoned, []Abandoned{{Nodes: []string{left}, Why: reason.RoomTaken, InVain: true, Halfway: true, Heirs: []string{"cheap-0"}}})
		expect(t, "backed off", c.shared.Drains.NodeBackoff[left].Active(c.now), want)
	}
}

func TestANodeThatCannotBeTaintedHoldsUpOnlyItsOwnReplacement(t *testing.T) {
	c := newPricedCluster(t)
	c.add("dear", 6, 6, 6)
	c.editNode("dear-0", func(n *simulator.Node) { n.Taints = []corev1.Taint{{Key: view.EvacuationTaint}} })
	c.editNode("dear-1", func(n *simulator.Node) { n.Taints = []corev1.Taint{{Key: view.EvacuationTaint}} })
	c.shared.Drains.SetReplacements("cheap", []ledger.Replacement{{Reason: ledger.Cheaper, Nodes: []string{"dear-0"}, Tainted: true}})
	c.shared.Drains.SetReplacements("dear", []ledger.Replacement{{Reason: ledger.Cheaper, Nodes: []string{"dear-1", "dear-2"}, Tainted: true}})
	v := c.view("me")
	expect(t, "the other replacement may evict", v.ReplacedNodesTainted(v.Node("dear-0")), true)
	expect(t, "its own may evict", v.ReplacedNodesTainted(v.Node("dear-1")), false)
}
