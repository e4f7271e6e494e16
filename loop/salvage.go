package loop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// salvager builds views, and contains a panic to the records and nodes that cause it.
// Every replica has the same inputs, so one that ended the process would end them all.
type salvager struct {
	// build is pure, and so panics again on the same arguments.
	build  func(view.Inputs, time.Time) *view.View
	report func(error)

	// cause is the panic of the builds that are failing, whose stack is logged once.
	cause error
	// good gave a view at goodAt.
	good   view.Inputs
	goodAt time.Time
}

func (s *salvager) view(in view.Inputs, now time.Time) *view.View {
	if v := s.try(in, now); v != nil {
		s.cause = nil
		return v
	}
	if s.cause == nil {
		s.cause = recovery.Do(func() error { s.build(in, now); return nil })
	}
	if v := s.try(s.replaceNodes(s.replaceRecords(in, now), now), now); v != nil {
		return v
	}

	// No single object is at fault. To work in flight, an old view is like a watch that lags.
	s.report(fmt.Errorf("cannot build the view of the cluster: %w", s.cause))
	if s.goodAt.IsZero() {
		s.good = view.Inputs{Shared: &ledger.State{}, Cluster: &simulator.Snapshot{}, Live: in.Live}
	}
	v := s.build(s.good, s.goodAt)
	v.Now = now
	v.Halted = "the view of the cluster cannot be built, which is a bug in shardscaler"
	return v
}

// try returns nil after a panic.
func (s *salvager) try(in view.Inputs, now time.Time) (v *view.View) {
	if !panics(func() { v = s.build(in, now) }) {
		s.good, s.goodAt = in, now
	}
	return v
}

// replaceRecords puts in stand-ins for the records that panic even without any node.
func (s *salvager) replaceRecords(in view.Inputs, now time.Time) view.Inputs {
	if in.Shared.Assignment == nil {
		return in
	}
	culprits := findCulprits(in.Shared.Assignment.Groups, func(groups []shard.Group) {
		part := withNodes(in, nil)
		part.Shared = new(*in.Shared)
		part.Shared.Assignment = &shard.Assignment{Groups: groups}
		s.build(part, now)
	})
	shared := *in.Shared
	shared.Records = maps.Clone(shared.Records)
	for _, g := range culprits {
		if record := cmp.Or(shared.Records[g.ID], shared.DeletedRecords[g.ID]); record != nil {
			shared.Records[g.ID] = view.StandInRecord(record)
			s.report(fmt.Errorf("cannot read the record of group %s, which is not scaled: %w", g.ID, s.cause))
		}
	}
	in.Shared = &shared
	return in
}

// replaceNodes puts in stand-ins for the nodes that panic, be it for themselves or for a pod.
func (s *salvager) replaceNodes(in view.Inputs, now time.Time) view.Inputs {
	buildWith := func(nodes []*simulator.NodeInfo) { s.build(withNodes(in, nodes), now) }
	if panics(func() { buildWith(nil) }) {
		return in
	}
	nodes := slices.Clone(in.Cluster.Nodes)
	for _, node := range findCulprits(in.Cluster.Nodes, buildWith) {
		i, _ := in.Cluster.Index(node.Name)
		nodes[i] = &simulator.NodeInfo{Node: view.StandInNode(node.Node)}
		s.report(fmt.Errorf("cannot read node %s, which is kept and not counted on: %w", node.Name, s.cause))
	}
	return withNodes(in, nodes)
}

func withNodes(in view.Inputs, nodes []*simulator.NodeInfo) view.Inputs {
	in.Cluster = new(*in.Cluster)
	in.Cluster.Nodes = nodes
	return in
}

// panics says whether work does, and logs nothing. It is for looking into a panic that is already known.
func panics(work func()) (panicked bool) {
	defer func() { panicked = recover() != nil }()
	work()
	return false
}

// findCulprits returns the parts on which work panics even alone. It bisects, so k of n parts cost O(k log n) calls.
func findCulprits[Part any](parts []Part, work func([]Part)) []Part {
	if len(parts) == 0 || !panics(func() { work(parts) }) {
		return nil
	}
	if len(parts) == 1 {
		return parts
	}
	half := len(parts) / 2
	return slices.Concat(findCulprits(parts[:half], work), findCulprits(parts[half:], work))
}
