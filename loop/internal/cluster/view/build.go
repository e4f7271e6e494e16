package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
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

// Build joins the inputs, in time linear in nodes and groups. It is an update from nothing.
func Build(in Inputs, o Options, now time.Time) *View { return Update(nil, in, o, now) }

// Update returns the view of the inputs, and shares with the last view whatever comes out the same. That one is nil,
// or a result of Update whose inputs have not been edited since. It changes only the cost, and never the result.
//
// The unit of work is a group with its nodes. A group is derived again if something that it rests on has changed
// (changes.go), and a node on which only ordinary pods have come or gone is just copied. Nodes are in the order of their
// names, whatever order they came in, so positions hold only until a node comes or goes. The other groups are then copied (layout.go).
func Update(last *View, in Inputs, o Options, now time.Time) *View {
	v := &View{
		Now: now, Cluster: in.Cluster,
		Shared: in.Shared, Workloads: in.Workloads, Position: in.Position, Live: in.Live, Quotas: in.Quotas, Requests: in.Requests,
		options: o, holders: in.Holders, held: in.Held,
	}
	u := &update{View: v, deriving: map[*Group]bool{}}
	var changes simulator.Changes
	if last != nil {
		changes = in.Cluster.ChangesSince(last.Cluster)
	}
	fromNothing := last == nil || !v.sharesSettings(last, changes)
	switch {
	case fromNothing:
		u.daemons = simulator.Daemons{}
		u.layOut(nil)
	case v.sharesLayout(last, changes):
		u.carryOver(last, changes.Nodes)
	default:
		u.daemons = last.daemons
		u.layOut(last)
	}
	if len(u.deriving) > 0 {
		u.derive()
		v.sumGroups()
	}
	// Every template refers to the DaemonSet pods of the whole cluster.
	if fromNothing {
		v.findDaemons(v.daemons)
	} else if (len(u.groups) > 0 || changes.Pending) && v.daemonsChanged() {
		return Build(in, o, now)
	}
	v.Marked = v.updateIndex(v.Marked, u.changed, v.marked)
	v.Closed = v.updateIndex(v.Closed, u.changed, func(n *Node) bool { return !n.TakesPods() })
	v.Underused = v.updateIndex(v.Underused, u.changed, v.underused)
	v.Workloads.BelowMinimum = v.podGroupsBelowMinimum()
	v.Halted = v.whyHalted()
	return v
}

// update is a view in the making. It may write only to the groups and nodes that it derives, since the others are the last view's too.
type update struct {
	*View
	// groups and nodes are those to derive. deriving has the same groups, and nil if the nodes of no group are among the nodes.
	groups   []*Group
	nodes    []*Node
	deriving map[*Group]bool
	// changed has the positions of those nodes, and of the ones that were copied with other pods.
	changed []int
}

// carryOver starts from the last view, and has its stale groups derived again.
func (u *update) carryOver(last *View, changedNodes []int) {
	u.Nodes, u.Groups = last.Nodes, last.Groups
	u.Marked, u.Closed, u.Underused = last.Marked, last.Closed, last.Underused
	u.Total, u.TotalAfterDrains, u.ready, u.unready = last.Total, last.TotalAfterDrains, last.ready, last.unready
	u.ungrouped, u.daemons, u.byInstance, u.duplicated = last.ungrouped, last.daemons, last.byInstance, last.duplicated
	u.Workloads.pdbIndexes = last.Workloads.pdbIndexes
	stale := u.staleGroups(last, changedNodes)
	if len(stale)+len(changedNodes) == 0 {
		return
	}
	u.Nodes = slices.Clone(last.Nodes)
	for _, i := range changedNodes {
		if !stale[last.Nodes[i].Group] {
			u.Nodes[i] = new(*last.Nodes[i])
			u.Nodes[i].NodeInfo = u.Cluster.Nodes[i]
			u.changed = append(u.changed, i)
		}
	}
	if len(stale) == 0 {
		return
	}
	u.Groups = slices.Clone(last.Groups)
	for k, old := range last.Groups {
		if stale[old] {
			u.Groups[k] = u.newGroup(u.Shared.Assignment.Groups[k])
			u.Groups[k].Nodes = old.Nodes
			u.add(u.Groups[k])
		}
	}
	if stale[nil] {
		u.ungrouped = u.newUngrouped()
		u.ungrouped.Nodes = last.ungrouped.Nodes
		u.add(nil)
	}
}

// add makes new nodes for a new group or, given nil, for no group. They are yet to be derived.
func (u *update) add(g *Group) {
	u.deriving[g] = true
	if g != nil {
		u.groups = append(u.groups, g)
	}
	for _, i := range u.orUngrouped(g).Nodes {
		info := u.Cluster.Nodes[i]
		u.Nodes[i] = &Node{NodeInfo: info, Group: g, DuplicateProviderID: u.duplicated[info.ProviderID]}
		u.nodes, u.changed = append(u.nodes, u.Nodes[i]), append(u.changed, i)
	}
}

// derivedNode returns the node with the given name if it is being derived, and otherwise nil.
func (u *update) derivedNode(name string) *Node {
	if node := u.Node(name); node != nil && u.deriving[node.Group] {
		return node
	}
	return nil
}

// derive fills in the new groups and nodes. Each step may read what the earlier ones have set.
func (u *update) derive() {
	u.classifyNodes()
	u.indexEvacuations()
	u.indexInterruptions()
	u.markDue()
	u.indexReplacements()
	u.indexProposals()
	u.indexReservations()
	u.buildTemplates()
	for _, g := range u.groups {
		u.summarize(g)
		u.countNodes(g)
		u.priceGroup(g)
		g.Unhealthy = tooManyUnready(g.summary.unready, len(g.Nodes), u.options.Health)
		g.ScaleUpBlocked = u.whyScaleUpBlocked(g)
		slow := g.Record.Operation != nil && u.Now.Sub(g.Record.Operation.Started) > slowCall
		g.Unresponsive = g.Holder == "" || g.Record.ReadError != "" || slow
	}
	if u.deriving[nil] {
		u.summarize(u.ungrouped)
	}
	u.countQuotas()
}

// sumGroups adds up the groups' summaries.
func (v *View) sumGroups() {
	v.Total, v.TotalAfterDrains, v.ready, v.unready = Totals{}, Totals{}, 0, 0
	for _, g := range append(slices.Clip(v.Groups), v.ungrouped) {
		v.Total.Add(g.summary.total, 1)
		v.TotalAfterDrains.Add(g.summary.totalAfterDrains, 1)
		v.ready += g.summary.ready
		v.unready += g.summary.unready
	}
}

func (v *View) whyHalted() string {
	switch health := v.options.Health; {
	case tooManyUnready(v.unready, len(v.Nodes), health):
		return fmt.Sprintf("%d of %d nodes are unready", v.unready, len(v.Nodes))
	case health.NeedsReadyNode && v.ready == 0:
		return "no node is ready, and --scale-up-from-zero is false"
	}
	return ""
}
