package disrupt

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// step describes the next step of a drain.
func (c *cluster) step(drain ledger.Drain, awaitCreation bool) string {
	step := NextStep(c.view("me"), drain, StepOptions{Rules: c.options.Rules, RetryFor: 2 * time.Minute, AwaitCreation: awaitCreation})
	var names []string
	for _, pod := range step.Evict {
		names = append(names, pod.Name)
	}
	switch {
	case step.Done:
		return "done"
	case step.DeleteNode:
		return "delete the Node, and evict " + strings.Join(names, " ")
	case step.Obstacle != nil:
		return blockedBy(step.Obstacle.Reason, step.Timeout)
	case len(names) == 0:
		return "wait"
	}
	return "evict " + strings.Join(names, " ")
}

func blockedBy(cause reason.Reason, timeout time.Duration) string {
	return fmt.Sprintf("fail in %s: %s", timeout, cause)
}

func (c *cluster) expectStep(when string, drain ledger.Drain, want string) {
	c.Helper()
	expect(c, when, c.step(drain, true), want)
}

func TestPodsWithAmpleRoomGoAtOnceAndTheNodeStaysUntilTheyAreBound(t *testing.T) {
	c := newCluster(t)
	pods := c.pods(2, c.addIn("x", "a"), 1)
	room := c.fill("room", "a", 4)
	drain := c.evicting()
	c.expectStep("at first", drain, "evict web-0 web-1")

	c.delete(pods[0])
	c.delete(pods[1])
	c.expectStep("before the controller has acted", drain, "wait")
	expect(t, "if it never does", c.step(drain, false), "done")

	first, second := c.recreate(pods[0]), c.recreate(pods[1])
	c.editPod(first, moveTo(room))
	c.expectStep("untried", drain, blockedBy(reason.ReplacementUntried, untriedTimeout))
	c.editPod(second, unschedulable)
	c.expectStep("refused", drain, blockedBy(reason.ReplacementRefused, schedulerRetryTimeout))
	thief := c.pod(room, 3, app("thief"))
	c.expectStep("room was taken", drain, blockedBy(reason.NoRoom, schedulerRetryTimeout))
	c.delete(thief)
	c.editPod(second, moveTo(room))
	c.expectStep("bound", drain, "done")
}

func TestAPodWithLittleChoiceGoesFirstAndAlone(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("x", "a")
	c.pod(node, 1)
	picky := c.pod(node, 1, app("picky"), pinnedTo("b"))
	c.fill("a", "a", 1)
	c.fill("b", "a", 1)
	drain := c.evicting()
	c.expectStep("at first", drain, "evict web-1")
	replacement := c.recreate(picky)
	c.expectStep("until it is bound", drain, blockedBy(reason.ReplacementUntried, untriedTimeout))
	c.editPod(replacement, moveTo("b-0"))
	c.expectStep("then", drain, "evict web-0")
}

func TestNoPodIsAssuredBetweenTheEndOfAControllersOnlyPodAndItsReplacement(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("x", "a")
	c.pod(node, 1)
	picky := c.pod(node, 1, app("picky"), pinnedTo("b"))
	slow := c.pod(node, 1, app("slow"))
	c.fill("a", "a", 3)
	c.fill("b", "a", 1)
	drain := c.evicting()
	c.expectStep("at first", drain, "evict web-1")
	c.delete(picky)
	c.expectStep("while nothing shows what room it needs", drain, "wait")
	expect(t, "if it is never made", c.step(drain, false), "evict web-0 web-2")
	c.editPod(slow, func(pod *simulator.Pod) { pod.DeletionTime = c.now.Add(time.Hour) })
	c.expectStep("while another pod takes long to end", drain, "evict web-0")
}

func TestFollowersAreNotEvictedOnceTheirRoomIsGone(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("x", "a")
	c.pods(2, node, 1, near("leader", host))
	leader := c.pod(node, 1, app("leader"))
	room := c.fill("room", "a", 4)
	drain := c.evicting()
	c.expectStep("at first", drain, "evict web-2")
	c.editPod(c.recreate(leader), moveTo(room))
	c.expectStep("the leader has moved", drain, "evict web-0 web-1")
	c.pod(room, 3, app("thief"))
	c.expectStep("its host is full", drain, blockedBy(reason.MayStrand, 2*time.Minute))
}

func TestPodsThatCanOnlyMoveTogetherGoLast(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("x", "a")
	pair := c.pods(2, node, 1, near("web", zoneLabel))
	plain := c.pod(node, 1, app("plain"))
	room := c.fill("room", "b", 4)
	drain := c.evicting()
	c.expectStep("at first", drain, "evict web-2")
	c.editPod(c.recreate(plain), moveTo(room))
	c.setPDB(1)
	c.expectStep("the PDB has shrunk", drain, blockedBy(reason.MovesTogether, 2*time.Minute))
	c.setPDB(2)
	c.expectStep("it allows both", drain, "evict web-0 web-1")
	c.editPod(c.recreate(pair[0]), unschedulable)
	c.expectStep("one eviction failed", drain, "evict web-1")
	expect(t, "cancelled", nodesOf(c.pass().Cancel), "")
}

func TestASpreadOverHostsWaitsForTheNodesDeletionAndBuysNothing(t *testing.T) {
	m := model{cluster: newCluster(t)}
	pod := m.pod(m.addIn("x", "a"), 1, spreadOver(host))
	m.pod(m.fill("room", "a", 4), 1, spreadOver(host))
	drain := m.evicting()
	m.expectStep("at first", drain, "evict web-0")
	m.editPod(m.recreate(pod), unschedulable)
	m.expectStep("unschedulable", drain, "done")

	bought := func() int {
		m.buy(m.view("me"))
		return m.shared.Unstarted("x") + m.shared.Unstarted("room")
	}
	expect(t, "cancelled and bought", []int{len(m.pass().Cancel), bought()}, []int{0, 0})
	m.shared.Drains.Entries[0].Phase = ledger.Deleting
	expect(t, "bought during the deletion", bought(), 0)

	record := m.record("x")
	m.shared.Drains.Entries, record.Target, record.Instances, record.Deleted = nil, 0, nil, map[string]time.Time{"x-0": m.now}
	expect(t, "bought while the Node lingers", bought(), 0)
	m.wait(time.Hour)
	expect(t, "bought if it never goes", bought(), 1)
}

func TestTheOlderOfTwoDrainsGetsContestedRoom(t *testing.T) {
	c := newCluster(t)
	c.add("x", 2, 2)
	c.fill("room", "a", 2)
	roomy := c.fill("room", "a", 2)
	older := c.evicting()
	younger := c.shared.Drains.Entries[1]
	c.expectStep("with room for both", younger, "evict web-0")
	c.pod(roomy, 2, app("thief"))
	c.expectStep("the older", older, "evict web-1")
	c.expectStep("the younger", younger, "wait")
}

func TestAReplacementThatComesBackCostsTheNodeObject(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("x", "a")
	pod := c.pod(node, 1, tolerant)
	room := c.fill("room", "a", 4)
	drain := c.evicting()
	c.expectStep("at first", drain, "evict web-0")
	c.editPod(c.recreate(pod), func(p *simulator.Pod) { p.Node = node })
	c.expectStep("it came back", drain, "delete the Node, and evict web-2")
	c.pod(room, 4, app("thief"))
	c.expectStep("and has nowhere else", drain, blockedBy(reason.MayStrand, 2*time.Minute))
	expect(t, "cancelled", nodesOf(c.pass().Cancel), node)
}

func TestADrainGoesOnWhileFollowersWaitForTheirLeader(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("x", "a")
	leader := c.pod(node, 1, app("leader"))
	c.pod(node, 1, near("leader", host))
	c.fill("room", "a", 4)
	c.evicting()
	c.delete(leader)
	expect(t, "cancelled before it is replaced", nodesOf(c.pass().Cancel), "")
	c.recreate(leader)
	expect(t, "cancelled before it is bound", nodesOf(c.pass().Cancel), "")
}

func TestFollowersLeaveWithALeaderThatCameBack(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("x", "a")
	leader := c.pod(node, 1, app("leader"), tolerant)
	follower := c.pod(node, 1, near("leader", host))
	c.fill("room", "a", 4)
	drain := c.evicting()
	returned := c.recreate(leader)
	c.editPod(returned, func(p *simulator.Pod) { p.Node = node })
	c.expectStep("it came back", drain, "evict "+follower.Name)
	c.editPod(c.recreate(follower), unschedulable)
	c.expectStep("the follower waits", drain, "delete the Node, and evict "+returned.Name)
}

func TestAReturnedPodNeedsNoRoomIfItsPredecessorHadNone(t *testing.T) {
	for name, prepare := range map[string]func(*cluster) *simulator.Pod{
		"expendable": func(c *cluster) *simulator.Pod {
			return c.pod(c.add("x", 0), 1, tolerant, func(p *corev1.Pod) { p.Spec.Priority = new(int32(-100)) })
		},
		"half built": func(c *cluster) *simulator.Pod {
			pod := c.pod(c.add("x", 0), 1, tolerant)
			wholeOnly(c, "x")
			c.record("x").HalfBuilt = c.now
			return pod
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			pod := prepare(c)
			drain := c.evicting()
			c.wait(time.Second)
			c.editPod(c.recreate(pod), moveTo("x-0"))
			c.expectStep("it came back", drain, "delete the Node, and evict web-1")
			expect(t, "cancelled", nodesOf(c.pass().Cancel), "")
		})
	}
}

func TestATolerantPodFromAnotherDrainLeavesWithTheNode(t *testing.T) {
	c := newCluster(t)
	node := c.addIn("x", "a")
	pod := c.pod(node, 1)
	room := c.fill("room", "a", 4)
	drain := c.evicting()
	c.wait(time.Second)
	c.editPod(c.recreate(pod), moveTo(room))
	c.editPod(c.pod(node, 2, app("other"), tolerant), func(p *simulator.Pod) { p.Created = c.now })
	c.expectStep("with room for it", drain, "delete the Node, and evict web-3")
	c.pod(room, 3, app("thief"))
	expect(t, "cancelled without", nodesOf(c.pass().Cancel), node)
}
