//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/shardscaler/shardscaler/e2e/internal/apiproxy"
	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// quickRetries has a call that got no answer given up, and made again, within seconds.
const quickRetries = "--settle-time=8s --initial-node-group-backoff-duration=1s --max-node-group-backoff-duration=1s --scale-down-delay-after-failure=0s"

// midway is a story that stands still with one replica in the middle of five things. Of two purchases and
// two deletions, one each has not reached the cloud, and one has but is not answered. A drain has evicted one pod of two.
type midway struct {
	*story
	holder *harness.Replica
	traps  []*apiproxy.Trap
}

func catchMidway(t *testing.T) *midway {
	busy := func(name string, with ...groupOption) sim.GroupConfig {
		return group(name, append(with, inShard("busy"))...)
	}
	s := &midway{story: newStory(t,
		busy("buy-unsent"), busy("buy-unanswered"), busy("go-unsent", startingWith(1)), busy("go-unanswered", startingWith(1)),
		busy("go-drained", inPool("web"), startingWith(1)), group("home", ownShard, inPool("web"), startingWith(1), minSize(1)),
	)}
	for _, name := range []string{"web-first", "web-second"} {
		s.place(1, app(name, cpu("200m"), onPool("web")), "go-drained")
	}
	leaving := s.nodesOf("go-*")
	for _, node := range leaving {
		s.annotate(node, scaleDownDisabled)
	}
	s.useProxy()
	s.start(3, shortLeases, briskScaleDown, quickRetries)

	// A call to the simulated cloud is a write to the group's ConfigMap.
	for suffix, moment := range map[string]apiproxy.Moment{"unsent": apiproxy.Unsent, "unanswered": apiproxy.Unanswered} {
		s.traps = append(s.traps, s.proxy.Trap(moment, "^PUT .*/shardscaler-sim-buy-"+suffix), s.proxy.Trap(moment, "^PUT .*/shardscaler-sim-go-"+suffix))
	}
	s.traps = append(s.traps, s.proxy.Trap(apiproxy.Unsent, "/pods/web-second-.*/eviction"))
	for _, node := range leaving {
		s.unannotate(node, scaleDownDisabled)
	}
	s.until(everTainted("go-*", drainTaint).is(3), evicted("web-first").is(1))
	for _, name := range []string{"buy-unsent", "buy-unanswered"} {
		s.deploy(1, app(name, wholeNode, onPool(name)))
	}
	s.until(s.allCaught, bought("buy-unsent").is(0), bought("buy-unanswered").is(1), size("go-unsent").is(1), size("go-unanswered").is(0), evicted("web-second").is(0))
	s.holder = s.theOne(holdingShard("busy"))
	return s
}

func (s *midway) allCaught(*story) error {
	if i := slices.IndexFunc(s.traps, func(trap *apiproxy.Trap) bool { return !trap.Sprung() }); i >= 0 {
		return fmt.Errorf("no write has matched %s", s.traps[i])
	}
	return nil
}

// allDoneOnce is the end that the five things would have had without a fault.
func allDoneOnce(s *story) error {
	return s.check([]fact{
		bought("buy-unsent").is(1), bought("buy-unanswered").is(1), bought("*").is(2), removed("*").is(3), nodes("*").is(3), marked("*").is(0),
		running("*").is(4), evicted("*").is(2), created("*").is(6),
	})
}

// carryOn has the replicas that are awake finish the work. Only then do the writes that were caught arrive.
func (s *midway) carryOn() {
	s.t.Helper()
	for _, trap := range s.traps {
		trap.Disarm()
	}
	s.until(sharedOut, allDoneOnce)
	for _, trap := range s.traps {
		trap.Release()
	}
}

func TestAKilledHoldersWorkIsDoneOnce(t *testing.T) {
	s := catchMidway(t)
	s.kill(s.holder)
	s.carryOn()
	s.settles(allDoneOnce)
}

func TestAFrozenHolderRepeatsNothingOnWaking(t *testing.T) {
	s := catchMidway(t)
	s.freeze(s.holder)
	s.carryOn()
	s.thaw(s.holder)
	s.settles(sharedOut, allDoneOnce)
}

func TestACutOffHolderLetsGoAndComesBack(t *testing.T) {
	s := catchMidway(t)
	mend := s.links[s.holder].Cut()
	s.until(holdsNothing(s.holder))
	s.awake = slices.DeleteFunc(s.awake, func(r *harness.Replica) bool { return r == s.holder })
	s.carryOn()

	mend()
	s.awake = append(s.awake, s.holder)
	s.settles(sharedOut, allDoneOnce, healthy)
}

func TestWorkOutlivesTheCrashOfAllReplicas(t *testing.T) {
	s := catchMidway(t)
	s.restartAll(syscall.SIGKILL)
	s.carryOn()
	s.settles(allDoneOnce)
}

func TestWorkOutlivesARestartOfTheAPIServer(t *testing.T) {
	s := newStory(t, group("new", ownShard, slowBoot), group("old", ownShard, startingWith(1)))
	s.deploy(1, app("web", wholeNode, onPool("new")))
	old := s.nodesOf("old")[0]
	s.annotate(old, delayDeletion)
	s.start(3, shortLeases, briskScaleDown, "--node-deletion-delay-timeout=1h")
	s.until(bought("new").is(1), tainted("old", drainTaint).is(1))

	restart := s.StopAPIServer()
	for _, r := range s.awake {
		s.until(holdsNothing(r))
	}
	restart()

	s.scale("web", 2)
	s.until(sharedOut, bought("new").is(2), tainted("old", drainTaint).is(1))
	s.unannotate(old, delayDeletion)
	s.finishBooting()
	s.settles(running("web").is(2), bought("*").is(2), removed("*").is(1), marked("*").is(0), healthy)
}

// holdsNothing is true when, by its own account, the replica has no shard and does not coordinate.
func holdsNothing(r *harness.Replica) fact {
	return func(s *story) error {
		all, err := s.scrapeAll()
		if m := all[r]; err == nil && (coordinating(m) || m.has("shardscaler_shard_groups")) {
			return fmt.Errorf("%s still has %d groups, and coordinates: %t", r.Name, m.sum("shardscaler_shard_groups"), coordinating(m))
		}
		return err
	}
}
