package view

import (
	"cmp"
	"fmt"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// slowCall is the age at which an operation makes its group Unresponsive.
	slowCall = 10 * time.Second
	// maxGroupSize is four times Kubernetes' limit. Planners simulate each upcoming node, so an absurd size must not reach them.
	maxGroupSize = 20000
)

// Inputs is what a view is made of. Shared must be taken before Cluster: a
// cluster older than the orders only makes more nodes look upcoming.
type Inputs struct {
	Shared    *ledger.State
	Cluster   *simulator.Snapshot
	Workloads Workloads
	Quotas    []*Quota
	Requests  Requests
	Position  Position
	Live      *config.Live
	// Holders maps shards to their living holders, and Held has those of this process.
	Holders map[string]string
	Held    map[string]bool
}

// Options are the settings that a view depends on.
type Options struct {
	Group  config.Group
	Health config.Health
}

// Build joins the inputs, in time linear in nodes and groups.
func Build(in Inputs, o Options, now time.Time) *View {
	v := &View{
		Now: now, Cluster: in.Cluster, Total: Totals{}, TotalAfterDrains: Totals{},
		Shared: in.Shared, Workloads: in.Workloads, Position: in.Position, Live: in.Live, Quotas: in.Quotas, Requests: in.Requests,
		health: o.Health,
	}
	if in.Shared.Assignment != nil {
		for _, assigned := range in.Shared.Assignment.Groups {
			v.Groups = append(v.Groups, newGroup(assigned, in, o.Group))
		}
	}
	v.classifyNodes(o)
	v.indexInstances()
	v.indexEvacuations()
	v.indexInterruptions()
	v.markDue()
	v.indexReplacements()
	v.indexProposals()
	v.indexReservations()
	v.Workloads.BelowMinimum = v.podGroupsBelowMinimum()
	v.buildTemplates()
	for _, g := range v.Groups {
		v.countNodes(g)
		v.priceGroup(g)
		g.Unhealthy = v.unhealthy(g, o.Health)
		g.ScaleUpBlocked = v.whyScaleUpBlocked(g)
		slow := g.Record.Operation != nil && now.Sub(g.Record.Operation.Started) > slowCall
		g.Unresponsive = g.Holder == "" || g.Record.ReadError != "" || slow
	}
	v.countQuotas()
	if unready := v.Count(Unready); tooManyUnready(unready, len(v.Nodes), o.Health) {
		v.Halted = fmt.Sprintf("%d of %d nodes are unready", unready, len(v.Nodes))
	} else if o.Health.NeedsReadyNode && v.Count(Ready) == 0 {
		v.Halted = "no node is ready, and --scale-up-from-zero is false"
	}
	return v
}

// Count returns how many nodes are in the given state.
func (v *View) Count(state NodeState) (count int) {
	for i := range v.Nodes {
		if v.Nodes[i].State == state {
			count++
		}
	}
	return count
}

func newGroup(assigned shard.Group, in Inputs, flags config.Group) *Group {
	// Without the last known copy of a lost record, its upcoming nodes would be bought again elsewhere.
	record := cmp.Or(in.Shared.Records[assigned.ID], in.Shared.DeletedRecords[assigned.ID], &ledger.Record{Group: assigned.ID})
	options := in.Live.Group(assigned.ID, flags, record.Description.Options)
	return &Group{
		ID: assigned.ID, Shard: assigned.Shard, Min: min(assigned.Min, maxGroupSize), Max: min(assigned.Max, maxGroupSize),
		Mode:         in.Live.Mode(assigned),
		Holder:       in.Holders[assigned.Shard],
		Held:         in.Held[assigned.Shard],
		Options:      options,
		Record:       record,
		Wanted:       max(0, record.Target+in.Shared.Unstarted(assigned.ID)),
		AllOrNothing: options.ZeroOrMaxNodeScaling.Value,
		HalfBuilt:    options.ZeroOrMaxNodeScaling.Value && !record.HalfBuilt.IsZero() && in.Shared.Unstarted(assigned.ID) == 0,
	}
}

// classifyNodes gives each node its group and its state.
func (v *View) classifyNodes(o Options) {
	groupOf := make(map[string]*Group, len(v.Cluster.Nodes))
	expectations := map[*Group]expectation{nil: newExpectation(&ledger.Record{}, o.Group)}
	for _, g := range v.Groups {
		expectations[g] = newExpectation(g.Record, g.Options)
		for _, instance := range g.Record.Instances {
			groupOf[instance] = g
		}
		for instance := range g.Record.Deleted {
			groupOf[instance] = g
		}
	}
	delete(groupOf, "")
	drains := map[string]*ledger.Drain{}
	for _, drain := range v.Drains().Entries {
		drains[drain.Node] = &drain
	}

	v.Nodes = make([]*Node, len(v.Cluster.Nodes))
	for i, info := range v.Cluster.Nodes {
		g := groupOf[info.ProviderID]
		expected := expectations[g]
		state := expected.stateOf(info, o.Health, v.Now)
		if state != Ready && v.publishesGPUs(info.Name) {
			state = expected.withoutGPUs().stateOf(info, o.Health, v.Now)
		}
		drain := drains[info.Name]
		if drain != nil && drain.Instance != info.ProviderID {
			drain = nil // It was for an earlier node of the same name.
		}
		instanceDeleted := g != nil && g.Record.Removes(info.ProviderID)
		if drain != nil || info.Deleting || HasTaint(info.Taints, DrainTaint) || instanceDeleted {
			state = Removing
		} else {
			v.TotalAfterDrains.addNode(info.Node, expected.gpuLabel)
		}
		v.Total.addNode(info.Node, expected.gpuLabel)
		v.Nodes[i] = &Node{NodeInfo: info, Group: g, State: state, Drain: drain}
		if g != nil {
			g.Nodes = append(g.Nodes, i)
		}
	}
}

func (v *View) indexInstances() {
	v.byInstance = make(map[string]int, len(v.Nodes))
	for i := range v.Nodes {
		node := v.Nodes[i]
		duplicate := v.NodeOf(node.ProviderID)
		if duplicate != nil {
			node.DuplicateProviderID, duplicate.DuplicateProviderID = true, true
		}
		if node.ProviderID != "" && (duplicate == nil || !node.Created.Before(duplicate.Created)) {
			v.byInstance[node.ProviderID] = i
		}
	}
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
			v.Total.addHiddenGPUs(g.PerNode, g.TotalsOf(node.Node))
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
	v.Total.Add(g.PerNode, g.unregistered)
}

func (v *View) unhealthy(g *Group, health config.Health) bool {
	unready := 0
	for _, i := range g.Nodes {
		if v.Nodes[i].State == Unready {
			unready++
		}
	}
	return tooManyUnready(unready, len(g.Nodes), health)
}

func (v *View) whyScaleUpBlocked(g *Group) string {
	switch record := g.Record; {
	case !g.Mode.Grows():
		return "mode is " + string(g.Mode)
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
