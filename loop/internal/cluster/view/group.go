package view

import (
	"cmp"
	"time"

	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// slowCall is the age at which an operation makes its group Unresponsive.
	slowCall = 10 * time.Second
	// maxGroupSize is four times Kubernetes' limit. Planners simulate each upcoming node, so an absurd size must not reach them.
	maxGroupSize = 20000
)

// summary is what a group and its nodes add to the cluster's figures.
type summary struct {
	total, totalAfterDrains Totals
	ready, unready          int
	// until is when the group must be derived again even if nothing changes, or zero.
	until time.Time
}

func (s *summary) expired(now time.Time) bool { return !s.until.IsZero() && !now.Before(s.until) }

// recordOf falls back on the last known copy of a lost record, or its upcoming nodes would be bought again elsewhere.
func recordOf(shared *ledger.State, id string) *ledger.Record {
	if record := cmp.Or(shared.Records[id], shared.DeletedRecords[id]); record != nil {
		return record
	}
	return &ledger.Record{Group: id}
}

func (v *View) newGroup(assigned shard.Group) *Group {
	record, unstarted := recordOf(v.Shared, assigned.ID), v.Shared.Unstarted(assigned.ID)
	options := v.Live.Group(assigned.ID, v.options.Group, record.Description.Options)
	return &Group{
		ID: assigned.ID, Shard: assigned.Shard, Min: min(assigned.Min, maxGroupSize), Max: min(assigned.Max, maxGroupSize),
		Mode:         v.Live.Mode(assigned),
		Holder:       v.holders[assigned.Shard],
		Held:         v.held[assigned.Shard],
		Options:      options,
		Record:       record,
		Wanted:       max(0, record.Target+unstarted),
		AllOrNothing: options.ZeroOrMaxNodeScaling.Value,
		HalfBuilt:    options.ZeroOrMaxNodeScaling.Value && !record.HalfBuilt.IsZero() && unstarted == 0,
	}
}

func (v *View) newUngrouped() *Group {
	return &Group{Record: &ledger.Record{}, Options: v.options.Group}
}

// orUngrouped returns the group, or else the one that stands in for the nodes of no group.
func (v *View) orUngrouped(g *Group) *Group { return cmp.Or(g, v.ungrouped) }

// classifyNodes gives each node its state and its drain.
func (u *update) classifyNodes() {
	drains := map[string]*ledger.Drain{}
	for _, drain := range u.Drains().Entries {
		drains[drain.Node] = &drain
	}
	for key := range u.deriving {
		g := u.orUngrouped(key)
		expected := newExpectation(g.Record, g.Options)
		for _, i := range g.Nodes {
			node := u.Nodes[i]
			node.State = expected.stateOf(node.NodeInfo, u.options.Health, u.Now)
			if node.State != Ready && u.publishesGPUs(node.Name) {
				node.State = expected.withoutGPUs().stateOf(node.NodeInfo, u.options.Health, u.Now)
			}
			// A drain for another instance was for an earlier node of the same name.
			if drain := drains[node.Name]; drain != nil && drain.Instance == node.ProviderID {
				node.Drain = drain
			}
			if node.Drain != nil || node.Deleting || HasTaint(node.Taints, DrainTaint) || g.Record.Removes(node.ProviderID) {
				node.State = Removing
			}
		}
	}
}

// summarize counts the group's registered nodes. Their states must be final.
func (v *View) summarize(g *Group) {
	s := summary{total: Totals{}, totalAfterDrains: Totals{}, until: v.nextDeadline(g)}
	for _, i := range g.Nodes {
		node := v.Nodes[i]
		totals := s.totalAfterDrains
		switch node.State {
		case Ready:
			s.ready++
		case Unready:
			s.unready++
		case Removing:
			totals = s.total
		case Starting:
		}
		totals.addNode(node.Node, g.Record.Description.GPULabel)
	}
	s.total.Add(s.totalAfterDrains, 1)
	g.summary = s
}

// countNodes compares a group's nodes with its target. A deleted instance's Node may
// outlive it; counting that as delivered, or a duplicate Node, would hide an upcoming node,
// which would then be bought again.
func (v *View) countNodes(g *Group) {
	g.PerNode = Totals{NodeCount: 1}
	if g.Template != nil {
		g.PerNode = g.TotalsOf(g.Template.Node)
	}
	var registered, starting, removing int
	for _, i := range g.Nodes {
		node := v.Nodes[i]
		if _, deleted := g.Record.Deleted[node.ProviderID]; deleted || node.DuplicateProviderID && v.NodeOf(node.ProviderID) != node {
			continue
		}
		registered++
		if node.State == Starting || node.State == Unready {
			g.summary.total.addHiddenGPUs(g.PerNode, g.TotalsOf(node.Node))
		}
		switch node.State {
		case Starting:
			if !node.Interrupted() {
				starting++
			}
		case Removing:
			removing++
			// An instance that was deleted into a warm pool comes back with the taint of its drain.
			if g.Record.Upcoming[node.ProviderID].Resumed {
				starting++
			}
		case Ready, Unready:
		}
	}
	if g.Mode != shard.Evacuate && !g.HalfBuilt {
		g.Upcoming = min(max(0, g.Wanted-g.Record.GivenUp()-(registered-starting)), maxGroupSize)
	}
	g.Staying = max(0, min(registered, g.Record.Target)-removing)
	g.unregistered = max(0, g.Wanted-registered)
	g.summary.total.Add(g.PerNode, g.unregistered)
}

func (v *View) whyScaleUpBlocked(g *Group) string {
	switch record := g.Record; {
	case !g.Mode.Grows():
		return "mode is " + string(g.Mode)
	case v.Shared.Records[g.ID] == nil && v.refusalCause() != "":
		return "its record cannot be stored: " + v.refusalCause()
	case v.Shared.Records[g.ID] == nil:
		return "not read yet"
	case record.ReadError != "":
		return "provider cannot be read"
	case v.Now.Before(record.QuietUntil):
		return "settling after its record was lost"
	case record.Backoff.Active(v.Now):
		return "backed off after " + record.Backoff.Reason
	case g.AllOrNothing && g.Wanted > 0 && len(v.Drains().InGroup(g.ID)) > 0:
		return "being removed as a whole"
	case g.Unhealthy:
		return "too many of its nodes are unready"
	}
	return ""
}

// refusalCause says why the API server refuses to store shared state, if it does.
func (v *View) refusalCause() string {
	if refusal, found := v.Shared.Refusal(v.Now); found {
		return refusal.Cause
	}
	return ""
}
