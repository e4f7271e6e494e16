//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// teams is a story in which four teams each have a group, a shard and an app of their own.
type teams struct {
	*story
	each int
}

func newTeams(t *testing.T, flags string) *teams {
	s := newStory(t, group("a", ownShard, slowBoot), group("b", ownShard, slowBoot), group("c", ownShard, slowBoot), group("d", ownShard, slowBoot))
	for _, g := range s.groups {
		s.deploy(0, app(g.Name, wholeNode, onPool(g.Name)))
	}
	s.start(3, flags)
	return &teams{story: s}
}

// grow has every team ask for one more node.
func (s *teams) grow() {
	s.each++
	for _, g := range s.groups {
		s.scale(g.Name, s.each)
	}
}

func (s *teams) boughtOnce() fact {
	var facts []fact
	for _, g := range s.groups {
		facts = append(facts, bought(g.Name).is(s.each))
	}
	return func(s *story) error { return s.check(facts) }
}

func (s *teams) finish() {
	s.t.Helper()
	s.finishBooting()
	s.settles(running("*").is(s.each*len(s.groups)), s.boughtOnce())
}

func (s *teams) follower() *harness.Replica {
	coordinator := s.coordinator()
	return s.awake[slices.IndexFunc(s.awake, func(r *harness.Replica) bool { return r != coordinator })]
}

func TestCrashesLoseNoPurchase(t *testing.T) {
	s := newTeams(t, shortLeases)
	s.grow()
	s.until(s.boughtOnce())

	s.grow()
	s.kill(s.follower())
	s.until(s.boughtOnce(), sharedOut)

	s.grow()
	s.kill(s.coordinator())
	s.until(s.boughtOnce(), sharedOut)
	s.finish()
}

func TestAFrozenReplicaBuysNothingAgainOnWaking(t *testing.T) {
	s := newTeams(t, shortLeases)
	s.grow()
	s.until(s.boughtOnce())

	sleeper := s.coordinator()
	s.grow()
	s.freeze(sleeper)
	s.until(s.boughtOnce(), sharedOut)

	s.thaw(sleeper)
	s.grow()
	s.until(s.boughtOnce(), sharedOut)
	s.finish()
}

func TestAPoliteStopAndAJoinWaitForNoLease(t *testing.T) {
	s := newTeams(t, endlessLeases)
	s.grow()
	s.until(s.boughtOnce())

	s.grow()
	s.stop(s.coordinator())
	s.until(s.boughtOnce(), sharedOut)

	s.join()
	s.grow()
	s.until(s.boughtOnce(), sharedOut)

	s.grow()
	s.stop(s.follower())
	s.until(s.boughtOnce(), sharedOut)
	s.finish()
}

func TestReplicasComeAndGoUnderLoad(t *testing.T) {
	const steps = 8
	web := func(name string) sim.GroupConfig { return group(name, ownShard, inPool("web"), slowBoot) }
	s := newStory(t, web("a"), web("b"), web("c"), web("d"), group("old", ownShard, startingWith(steps)))
	s.deploy(0, app("web", wholeNode, onPool("web")))
	s.place(1, app("leaving", wholeNode, onPool("old")), "old")
	s.start(1, endlessLeases, briskScaleDown)

	// Each change meets pods that fit four shards, and a node that is on its way out.
	done := 0
	underLoad := func(change func()) {
		t.Helper()
		done++
		s.scale("web", 2*done)
		s.scale("leaving", steps-done)
		change()
		s.until(bought("*").is(2*done), everTainted("old", drainTaint).atLeast(done-1))
	}
	for range 4 {
		underLoad(s.join)
	}
	s.until(sharedOut, metric("shardscaler_members").is(5*5))
	for range 3 {
		underLoad(func() { s.stop(s.awake[len(s.awake)-1]) })
	}
	s.until(sharedOut, metric("shardscaler_members").is(2*2))
	underLoad(func() { s.restartAll(syscall.SIGTERM) })

	s.finishBooting()
	s.settles(sharedOut, running("web").is(2*steps), bought("*").is(2*steps), removed("old").is(steps), evicted("*").is(0))
}

func TestOneReplicaAloneDoesEverything(t *testing.T) {
	// With an election, there is a Lease for the member, the coordinator and each shard.
	for elect, wantLeases := range map[bool]int{true: 4, false: 0} {
		t.Run(fmt.Sprint("leader-elect=", elect), func(t *testing.T) {
			s := newStory(t, group("pinned", ownShard), group("hashed"))
			s.start(1, briskScaleDown, fmt.Sprint("--leader-elect=", elect))

			s.deploy(8, app("a", onPool("pinned")))
			s.deploy(4, app("b", onPool("hashed")))
			s.until(running("*").is(12), bought("*").is(3), leases.is(wantLeases))
			s.scale("a", 0)
			s.until(removed("pinned").is(2), nodes("hashed").is(1), bought("*").is(3))
			s.stop(s.awake...)
		})
	}
}

var leases = measure{name: "Leases", read: func(s *story) (int, error) {
	list, err := s.Client.CoordinationV1().Leases(s.Namespace).List(s.ctx, metav1.ListOptions{})
	return len(list.Items), err
}}

func TestMetricsAddUpAcrossReplicas(t *testing.T) {
	s := newStory(t, group("a", ownShard, maxSize(2)), group("b", ownShard, startingWith(1)), group("c", ownShard))
	s.start(3)
	s.deploy(3, app("web", wholeNode, onPool("a")))
	s.until(metric("cluster_autoscaler_scaled_up_nodes_total").is(2), metric("shardscaler_ordered_nodes_total").is(2))

	gauges := []fact{
		healthy, onlyTheCoordinatorHas("cluster_autoscaler_nodes_count"), onlyTheCoordinatorHas("cluster_autoscaler_unschedulable_pods_count"),
		metric("cluster_autoscaler_cluster_safe_to_autoscale").is(1),
		metric("cluster_autoscaler_nodes_count", `state="ready"`).is(3),
		metric("cluster_autoscaler_unschedulable_pods_count").is(1),
		metric("cluster_autoscaler_unneeded_nodes_count").is(1),
		metric("shardscaler_group_wanted_nodes").is(3),
		metric("shardscaler_shard_groups").is(3),
	}
	s.until(gauges...)
	s.stop(s.coordinator())
	s.until(gauges...)
}

func healthy(s *story) error {
	for _, r := range s.awake {
		if _, err := get(r, "/health-check"); err != nil {
			return err
		}
	}
	return nil
}

func onlyTheCoordinatorHas(gauge string) fact {
	return func(s *story) error {
		all, err := s.scrapeAll()
		for r, m := range all {
			if m.has(gauge) != coordinating(m) {
				return fmt.Errorf("%s has %s: %t, but coordinates: %t", r.Name, gauge, m.has(gauge), coordinating(m))
			}
		}
		return err
	}
}
