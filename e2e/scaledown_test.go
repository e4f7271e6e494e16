//go:build e2e

package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestShardsConsolidateWithoutBuyingBack(t *testing.T) {
	s := newStory(t, group("a", ownShard, startingWith(3)), group("b", ownShard, startingWith(3)), group("c", ownShard, startingWith(2)))
	// Each node's pod fits on any other, so every replica would like to drain onto the others' nodes.
	s.place(1, app("web"), "*")
	s.pause() // Or the first replica to start would plan it all.
	s.start(3, briskScaleDown, "--max-drain-parallelism=8")
	s.resume()
	s.settles(nodes("*").is(2), running("web").is(8), bought("*").is(0), ended("web").equals(evicted("web").measure))
}

func TestProtectedPodsKeepTheirNodesUntouched(t *testing.T) {
	var groups []sim.GroupConfig
	for _, name := range []string{"kept-budget", "kept-bare", "kept-annotated", "kept-storage", "kept-node", "kept-no-room", "movable", "waived"} {
		groups = append(groups, group(name, startingWith(1)))
	}
	s := newStory(t, groups...)
	small := cpu("200m")
	s.place(1, app("kept-budget", small), "kept-budget")
	s.budget("kept-budget", 0)
	s.placeBare(app("kept-bare", small), "kept-bare")
	s.place(1, app("kept-annotated", small, annotated(safeToEvict, "false")), "kept-annotated")
	s.place(1, app("kept-storage", small, withLocalStorage), "kept-storage")
	s.annotate(s.nodesOf("kept-node")[0], scaleDownDisabled)
	// A drain that cannot finish is not started, although the other pod here could move.
	s.place(1, app("kept-no-room", small, onPool("kept-no-room")), "kept-no-room")
	s.place(1, app("kept-company", small), "kept-no-room")
	s.place(1, app("movable", small), "movable")
	s.place(1, app("waived", small, withLocalStorage, annotated(safeToEvict, "true")), "waived")
	s.start(3, briskScaleDown, "--max-drain-parallelism=8")

	s.settles(removed("movable").is(1), removed("waived").is(1), running("*").is(8), everMarked("kept-*").is(0), ended("kept-*").is(0))

	expect.NoError(s.t, s.Client.PolicyV1().PodDisruptionBudgets(s.Namespace).Delete(s.ctx, "kept-budget", metav1.DeleteOptions{}))
	s.until(removed("kept-budget").is(1), running("*").is(8), removed("*").is(3), bought("*").is(0))
}

func TestSoftTaintsComeAndGoWithNeed(t *testing.T) {
	s := newStory(t, group("idle", startingWith(3)))
	s.start(3)
	s.until(tainted("idle", softTaint).is(3))

	s.deploy(2, app("web", wholeNode))
	s.until(running("web").is(2), tainted("idle", softTaint).is(1))
	s.scale("web", 3)
	s.until(running("web").is(3), marked("idle").is(0), bought("*").is(0), everCordoned("*").is(0))
}

func TestADrainTakesItsStepsInOrderThroughAHandover(t *testing.T) {
	s := newStory(t, group("old", ownShard, startingWith(1)), group("home", ownShard, startingWith(1), minSize(1)))
	small := cpu("200m")
	s.place(1, app("minor", small), "old")
	s.place(1, app("major", small, s.priority(1000)), "old")
	s.daemonSet(app("agent", small, onPool("old")))
	s.daemonSet(app("exempt", small, onPool("old"), annotated("cluster-autoscaler.kubernetes.io/enable-ds-eviction", "false")))
	s.until(running("*").is(4))
	old := s.nodesOf("old")[0]
	s.annotate(old, delayDeletion)
	s.start(3, briskScaleDown, "--drain-priority-config=1000:20,0:10", "--node-deletion-delay-timeout=1h")

	s.until(inOrder(everTainted("old", drainTaint), evicted("minor")), inOrder(everCordoned("old"), evicted("minor")))
	s.until(inOrder(ended("minor"), evicted("major")), givenGrace("minor", 10).is(1), givenGrace("major", 20).is(1))

	s.stop(s.holderOf("old"))
	s.settles(sharedOut, everOn("home", "m*").is(2), tainted("old", drainTaint).is(1), size("old").is(1))

	s.unannotate(old, delayDeletion)
	s.until(inOrder(ended("major"), evicted("agent"), deleted("old")), evicted("exempt").is(0))
}

func TestAPodThatSlipsPastTheTaintKeepsItsNode(t *testing.T) {
	s := newStory(t, group("empty", startingWith(1)))
	node := s.nodesOf("empty")[0]
	s.annotate(node, delayDeletion)
	s.start(3, briskScaleDown, "--node-deletion-delay-timeout=1h")
	s.until(tainted("empty", drainTaint).is(1))

	// This is how a binding lands that the scheduler decided just before the taint.
	s.placeBare(app("late"), "empty")
	s.unannotate(node, delayDeletion)
	s.settles(marked("empty").is(0), running("late").is(1), size("empty").is(1))
}

func TestExpendablePodsNeitherAddNorHoldNodes(t *testing.T) {
	s := newStory(t, group("batch", startingWith(1)))
	s.place(1, app("filler", wholeNode, s.priority(-100)), "batch")
	s.start(3, briskScaleDown, "--scale-down-utilization-threshold=1", "--cordon-node-before-terminating=false")
	s.settles(removed("batch").is(1), evicted("filler").is(1), pending("filler").is(1), bought("*").is(0), everCordoned("*").is(0))
}

func TestShrinkingKeepsSimilarGroupsBalancedDownToTheClusterFloor(t *testing.T) {
	inZone := func(name string, nodes int) sim.GroupConfig {
		return group(name, ownShard, inPool("web"), zone(name), startingWith(nodes))
	}
	s := newStory(t, inZone("a", 2), inZone("b", 5), inZone("c", 3))
	s.pause()
	s.start(3, briskScaleDown, "--balance-similar-node-groups", "--balancing-label="+poolLabel, "--cores-total=24:100")
	s.resume()
	s.settles(removed("a").is(0), removed("b").is(3), removed("c").is(1), bought("*").is(0))
}
