//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestModesComeFromShardsAndLabels(t *testing.T) {
	cases := []struct {
		name, shard, label string
		bought, removed    int
	}{
		{"undeclared", "other", "", 1, 1},
		{"up", "green", "", 1, 0},
		{"down", "blue", "", 0, 1},
		{"paused", "frozen", "", 0, 0},
		{"label-wins", "blue", "up-only", 1, 0},
		{"pause-wins", "frozen", "both", 0, 0},
		{"label-alone", "other", "paused", 0, 0},
	}
	// Each case has a group that should grow, and one that should shrink.
	var groups []sim.GroupConfig
	var outcome []fact
	for _, c := range cases {
		groups = append(groups, group(c.name+"-wanted", inShard(c.shard), inMode(c.label)), group(c.name+"-idle", inShard(c.shard), inMode(c.label), startingWith(1)))
		outcome = append(outcome, bought(c.name+"-wanted").is(c.bought), removed(c.name+"-idle").is(c.removed))
	}
	s := newStory(t, groups...)
	for _, c := range cases {
		s.deploy(1, app(c.name, onPool(c.name+"-wanted")))
	}
	s.configure("shards: {blue: {mode: down-only}, green: {mode: up-only}, frozen: {mode: paused}}")
	s.start(3, briskScaleDown)
	s.settles(outcome...)

	s.configure("shards: {}")
	s.until(running("*").is(6), removed("*").is(5))
	s.editGroup("label-alone-wanted", inMode("both"))
	s.editGroup("label-alone-idle", inMode("down-only"))
	s.until(running("*").is(7), bought("*").is(7), removed("*").is(6), nodes("label-wins-idle").is(1))
}

func TestRepinningLosesNothing(t *testing.T) {
	const shards = "shards: {blue: {mode: up-only, replica: 0}, green: {replica: 1}}"
	s := newStory(t, group("web", inShard("blue"), slowBoot))
	s.configure(shards)
	s.start(3, briskScaleDown)
	s.deploy(8, app("web"))
	s.until(heldBy("shardscaler-0", "web"), bought("web").is(2))

	s.configure(shards, "groups: [{match: web, shard: green}]")
	s.scale("web", 12)
	s.until(heldBy("shardscaler-1", "web"), bought("web").is(3))
	s.finishBooting()
	s.settles(running("web").is(12), bought("web").is(3))

	// It has green's mode now.
	s.scale("web", 0)
	s.until(removed("web").is(3), bought("web").is(3))
}

func TestBlueShrinksThroughAStormOnGreen(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprint("replicas=", replicas), func(t *testing.T) {
			inZone := func(name string) sim.GroupConfig {
				return group("green-"+name, inShard("green"), inPool("green"), zone(name), slowBoot)
			}
			s := newStory(t, group("blue", ownShard, startingWith(4)), inZone("a"), inZone("b"), inZone("c"))
			s.place(3, app("leaving"), "blue")
			s.place(1, app("staying", onPool("blue")), "blue")
			s.configure("shards: {blue: {mode: down-only}, green: {mode: up-only}}")
			s.start(replicas, briskScaleDown, "--max-drain-parallelism=3")

			storm := 120
			s.deploy(storm, app("storm", cpu("200m"), onPool("green"), spreadOverThreeZones))
			s.until(bought("green-*").atLeast(1))

			// Green's machines never boot and its pods keep coming, so the storm outlasts blue's drains.
			s.scale("leaving", 0)
			s.until(removed("blue").is(3), running("staying").is(4), func(s *story) error {
				storm = min(storm+2, 600)
				s.scale("storm", storm)
				return nil
			})
			s.until(bought("blue").is(0), bought("green-*").atLeast(storm/20))
		})
	}
}

const evacuateBlue = "shards: {blue: {mode: evacuate}, green: {mode: up-only}}"

func TestEvacuationBuysFirstAndMovesEachPodOnce(t *testing.T) {
	s := newStory(t, group("blue", ownShard, startingWith(4)), group("green", ownShard, slowBoot))
	// Blue is too busy to be unneeded, but has room that would tempt the scheduler.
	s.place(3, app("web"), "blue")
	s.budget("web", 2)
	s.start(3)

	s.configure(evacuateBlue)
	s.settles(bought("green").is(3), evicted("web").is(0), everMarked("blue").is(0))

	s.finishBooting()
	s.until(nodes("blue").is(0), running("web").is(12))
	s.until(evicted("web").is(12), created("web").is(24), everOn("blue", "web").is(12), bought("green").is(3), bought("blue").is(0))
	s.until(inOrder(registered("green"), everTainted("blue", fenceTaint), evicted("web")))
	s.until(event("EvacuationProgress", "until about"), event("EvacuationDone", "all 4 nodes are gone"))
}

func TestEvacuationOutlivesItsHolder(t *testing.T) {
	s := newStory(t, group("blue", ownShard, startingWith(3)), group("green", ownShard, slowBoot))
	s.place(3, app("web"), "blue")
	s.start(3, shortLeases)

	s.configure(evacuateBlue)
	s.until(bought("green").is(3))
	s.kill(s.holderOf("blue"))
	s.finishBooting()
	s.until(evicted("web").atLeast(1))
	s.stop(s.holderOf("blue"))

	s.until(nodes("blue").is(0), running("web").is(9))
	s.settles(evicted("web").is(9), everOn("blue", "web").is(9), bought("green").is(3))
}

func TestEvacuationNamesItsBlockersAndCanBePausedAndReversed(t *testing.T) {
	s := newStory(t, group("blue", ownShard, startingWith(3)), group("green", ownShard))
	s.place(3, app("web"), "blue")
	s.placeBare(app("pet", cpu("100m")), "blue")
	held := s.nodesOf("blue")[1]
	s.annotate(held, scaleDownDisabled)
	s.start(3)
	progress := func(done, left, blocked int) []fact {
		nodes := func(state string) measure { return metric("shardscaler_evacuation_nodes", `state="`+state+`"`) }
		return []fact{nodes("done").is(done), nodes("left").is(left), nodes("blocked").is(blocked), removed("blue").is(done), evicted("*").is(3 * done)}
	}

	s.configure(evacuateBlue)
	s.until(progress(1, 2, 2)...)
	s.until(tainted("blue", fenceTaint).is(2))
	s.until(event("EvacuationBlocked", "/pet has no controller"), event("EvacuationBlocked", held+": it is annotated"))

	s.configure("shards: {blue: {mode: paused}, green: {mode: up-only}}")
	s.unannotate(held, scaleDownDisabled)
	s.settles(evicted("*").is(3), bought("green").is(1), tainted("blue", fenceTaint).is(2))

	s.configure(evacuateBlue)
	s.until(progress(2, 1, 1)...)

	s.configure("shards: {blue: {mode: both}}")
	s.until(marked("blue").is(0))
	s.deploy(1, app("returning", cpu("100m"), onPool("blue")))
	s.until(running("*").is(11), everOn("blue", "web").is(9), bought("blue").is(0))
}
