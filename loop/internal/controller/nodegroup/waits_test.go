package nodegroup

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// awaiting has bought one instance, b, which has no Node yet.
func awaiting(t *testing.T) *script {
	s := newScript(t, "a")
	s.cloud.Target = 2
	s.instance("b", provider.Creating)
	s.want("target 2")
	return s
}

func (s *script) replace(old, next string) {
	s.instance(old, "")
	s.cluster.DeleteNode(old)
	s.instance(next, provider.Creating)
}

func TestAReplacedInstanceDoesNotRestartTheWait(t *testing.T) {
	for name, replace := range map[string]func(*script){
		"between two readings": func(s *script) { s.replace("b", "c") },
		"after a slow deletion": func(s *script) {
			s.instance("b", provider.Deleting)
			s.after(0, "target 2")
			s.replace("b", "c")
		},
		"by nothing": func(s *script) { s.instance("b", ""); s.group.Min = 2 },
		"after it registered under another ID": func(s *script) {
			s.replace("b", "b2")
			s.register("b2", false)
			s.after(0, "target 2")
			s.replace("b2", "c")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := awaiting(t)
			s.after(10*time.Minute, "target 2")
			replace(s)
			s.after(0, "target 2")
			s.after(5*time.Minute, "target 2")
			s.want("target 2, timeout, backed off 5m0s")
			expect.Equivalent(t, "lost", s.record.GivenUp(), 1)
		})
	}
}

func TestTheReplacementOfALateInstanceIsLateToo(t *testing.T) {
	s := awaiting(t)
	s.after(16*time.Minute, "target 2, timeout, backed off 5m0s")
	s.replace("b", "c")
	s.want("target 2, timeout, backed off 5m0s")
	expect.Equivalent(t, "lost", s.record.GivenUp(), 1)
	s.register("c", true)
	s.want("target 2, backed off 5m0s")
	expect.Equivalent(t, "lost", s.record.GivenUp(), 0)
}

func TestAnInstanceGetsItsFullTimeUnlessItReplacesALateOne(t *testing.T) {
	t.Run("beside one that has just registered", func(t *testing.T) {
		s := awaiting(t)
		s.replace("b", "b2")
		s.register("b2", true)
		s.cloud.Target = 3
		s.after(14*time.Minute, "target 3")
		s.instance("c", provider.Creating)
		s.want("target 3")
		s.after(15*time.Minute, "target 3")
	})
	t.Run("in place of a node that was usable", func(t *testing.T) {
		s := newScript(t, "a")
		s.replace("a", "b")
		s.after(time.Hour, "target 1")
		s.after(15*time.Minute, "target 1")
	})
	t.Run("in place of a launch that failed", func(t *testing.T) {
		s := awaiting(t)
		s.instance("b", provider.Creating, &provider.Failure{OutOfStock: true})
		s.want("target 2, outOfStock, backed off 5m0s")
		s.replace("b", "c")
		s.after(time.Hour, "target 2")
		expect.Equivalent(t, "lost", s.record.GivenUp(), 0)
	})
}

func (s *script) upcoming() int {
	state := &ledger.State{Assignment: &shard.Assignment{Groups: []shard.Group{s.group}}, Records: map[string]*ledger.Record{"g": s.record}}
	inputs := view.Inputs{Shared: state, Cluster: s.cluster.Snapshot(), Live: &config.Live{}}
	return view.Build(inputs, view.Options{Group: s.options.Group, Health: s.options.Health}, s.now).Group("g").Upcoming
}

func TestAReplacementThatWaitsForADeletionIsNeitherUpcomingNorLate(t *testing.T) {
	s := newScript(t, "a", "b")
	s.instance("b", provider.Deleting)
	s.cloud.Stalled = 1
	s.want("target 2")
	expect.Equivalent(t, "upcoming while it is drained", s.upcoming(), 0)
	s.after(time.Hour, "target 2")

	s.order(1)
	s.want("target 3, call 2>3")
	expect.Equivalent(t, "upcoming after a purchase", s.upcoming(), 1)
	s.cloud.Target, s.cloud.Stalled = 3, 0
	s.instance("b", "")
	s.want("target 3, grown")
	expect.Equivalent(t, "upcoming once it is gone", s.upcoming(), 2)
}
