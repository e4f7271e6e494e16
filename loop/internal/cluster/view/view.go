// Package view joins the cluster and the shared state into the one immutable
// input of the planners.
package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// View is everything a planner may know, the time included.
type View struct {
	Now     time.Time
	Cluster *simulator.Snapshot
	// Nodes lines up with Cluster.Nodes.
	Nodes []*Node
	// Marked has the positions, in order, of the nodes that are being removed, are to be replaced, are due or are expected
	// to go, and of those that have or should have one of our taints or annotations. At rest it is empty.
	Marked []int
	// Closed has those of the nodes that take no pods (see Node.TakesPods).
	Closed []int
	// Underused has those of the groups' nodes that scale-down may find unneeded. Each of the others is kept by its
	// utilization, or goes only by a proposal.
	Underused []int
	// Groups is sorted by ID.
	Groups []*Group
	// Total is the cluster's size once every order is filled.
	Total Totals
	// TotalAfterDrains is its size once every Removing node is gone and no order is filled.
	TotalAfterDrains Totals
	// Quotas is sorted by name.
	Quotas   []*Quota
	Requests Requests
	// Reserved is room that plans count as taken. Build leaves it empty, and reserve.Apply fills it in.
	Reserved []Placement
	// ReservedUnknownUntil is set by reserve.Apply while gangs may have lost their reservations with the orders. No node goes until then.
	ReservedUnknownUntil time.Time
	// Halted says why nothing may be scaled. It is empty in a healthy cluster.
	Halted string

	Shared    *ledger.State
	Workloads Workloads
	Position  Position
	Live      *config.Live

	options Options
	holders map[string]string
	held    map[string]bool
	// ungrouped holds the positions and the summary of the nodes whose Group is nil.
	ungrouped      *Group
	ready, unready int
	// daemons has a real pod of each DaemonSet for which one was seen.
	daemons    simulator.Daemons
	byInstance map[string]int
	// duplicated has the provider IDs that several Nodes have.
	duplicated map[string]bool
	owners     lazyOwners
}

// Position says how far the pod and node watches had come.
type Position struct {
	// Changed is at the last change, which every other replica's watches will pass too.
	Changed ledger.Watermarks
	// Reached may be further, at a list or bookmark that only this replica got.
	Reached ledger.Watermarks
}

// shallowCopy leaves out only what is computed on first use.
func (v *View) shallowCopy() *View {
	return &View{
		Nodes: v.Nodes, Groups: v.Groups, Requests: v.Requests, Reserved: v.Reserved, ReservedUnknownUntil: v.ReservedUnknownUntil,
		Now: v.Now, Cluster: v.Cluster, Total: v.Total, TotalAfterDrains: v.TotalAfterDrains, Halted: v.Halted,
		Shared: v.Shared, Workloads: v.Workloads, Position: v.Position, Live: v.Live, Quotas: v.Quotas,
		Marked: v.Marked, Closed: v.Closed, Underused: v.Underused, options: v.options, holders: v.holders, held: v.held,
		ungrouped: v.ungrouped, ready: v.ready, unready: v.unready, daemons: v.daemons, byInstance: v.byInstance, duplicated: v.duplicated,
	}
}

// WithGroups returns a copy whose groups are edited, to ask what a plan would then be. Nothing is derived again.
func (v *View) WithGroups(edit func(*Group)) *View {
	edited := v.shallowCopy()
	edited.Groups = make([]*Group, len(v.Groups))
	copies := make(map[*Group]*Group, len(v.Groups))
	for i, g := range v.Groups {
		copies[g] = new(*g)
		edit(copies[g])
		edited.Groups[i] = copies[g]
	}
	edited.Nodes = make([]*Node, len(v.Nodes))
	for i, node := range v.Nodes {
		edited.Nodes[i] = new(*node)
		edited.Nodes[i].Group = copies[node.Group]
	}
	return edited
}

// Group returns the group with the given ID, or nil.
func (v *View) Group(id string) *Group {
	i, found := slices.BinarySearchFunc(v.Groups, id, func(g *Group, id string) int { return cmp.Compare(g.ID, id) })
	if !found {
		return nil
	}
	return v.Groups[i]
}

// Node returns the node with the given name, or nil.
func (v *View) Node(name string) *Node {
	i, found := v.Cluster.Index(name)
	if !found {
		return nil
	}
	return v.Nodes[i]
}

// NodeOf returns the node of the instance with the given provider ID, or nil. Of duplicates, it is the newest.
func (v *View) NodeOf(instance string) *Node {
	i, found := v.byInstance[instance]
	if !found {
		return nil
	}
	return v.Nodes[i]
}

// Drains returns the drains, which are none while their object is missing.
func (v *View) Drains() *ledger.Drains {
	if v.Shared.Drains == nil {
		return &ledger.Drains{}
	}
	return v.Shared.Drains
}

// Node is a registered node and what the autoscaler makes of it.
type Node struct {
	*simulator.NodeInfo
	// Group is nil for a node that the autoscaler does not manage.
	Group *Group
	State NodeState
	// Drain is nil unless the node is being drained.
	Drain *ledger.Drain
	// ReplaceFor is why the node is to be replaced, now or in a later wave. It is empty for a node that may stay.
	ReplaceFor ledger.Reason
	// Due has the reasons to replace the node with a newer one. It is an ordinary node until a stored replacement has it.
	Due []ledger.Reason
	// Avoided means that the node is tainted while another due node is drained.
	Avoided bool
	// Notice is the key of the taint that says that the node is about to be lost. It is empty if there is none.
	Notice string
	// Replacement is the stored one that has the node, or nil.
	Replacement *ledger.Replacement
	// Proposal is the stored one that has the node, or nil.
	Proposal *ledger.Proposal
	// Reserved means that the node has room of a gang, and so stays.
	Reserved bool
	// GivenBack means that it is empty, and came for a reservation that has no use for it. It need not wait to be removed.
	GivenBack bool
	// DuplicateProviderID means that another Node names the same instance, so that removing it could harm that one's pods.
	DuplicateProviderID bool
	// lacksResources means that a device plugin may still be on its way.
	lacksResources bool
}

// TakesPods says whether a plan may count on the node's free room.
func (n *Node) TakesPods() bool {
	return n.State == Ready && n.ReplaceFor == "" && !n.Avoided && (n.Group == nil || !n.Group.HalfBuilt)
}

// NodeState says what can be expected of a registered node.
type NodeState string

// The states of a node.
const (
	Ready NodeState = "ready"
	// Starting nodes are counted in their group's Upcoming, and so must not be counted again.
	Starting NodeState = "notStarted"
	Unready  NodeState = "unready"
	// Removing nodes are being drained or deleted.
	Removing NodeState = "beingDeleted"
)

// GroupIDs returns the ID of each group, in order.
func (v *View) GroupIDs() []string {
	ids := make([]string, len(v.Groups))
	for i, g := range v.Groups {
		ids[i] = g.ID
	}
	return ids
}

// Group is a node group, whichever replica holds it.
type Group struct {
	ID, Shard string
	Min, Max  int
	Mode      shard.Mode
	// Holder is the replica that holds the group's shard, or empty if no living one does.
	Holder string
	// Held says that the holder is this process.
	Held    bool
	Options config.Group
	// Record is empty, never nil, until the holder has read the group.
	Record *ledger.Record
	// Nodes holds the positions of the group's nodes in the view.
	Nodes []int

	// Template is what a new node would be, or nil while that is unknown.
	Template *simulator.NodeTemplate
	// PerNode is what one more node adds to the view's Total.
	PerNode Totals
	// quotaLimits are those of the quotas that select that node.
	quotaLimits Limits
	// Price is that of one more node. Without a Template it has no weight.
	Price Price
	// instanceType and deviceGPUs are that node's too.
	instanceType string
	deviceGPUs   int64

	// Wanted is the size that the group has once all orders are filled.
	Wanted int
	// Upcoming is how many of those nodes are not usable yet, but will be.
	Upcoming int
	// UpcomingUnwanted means that those came for failed gangs, and that nothing else counts on them. Only scale-down's view has it set.
	UpcomingUnwanted bool
	// unregistered is how many of the Wanted have no Node.
	unregistered int
	// Staying is how many nodes it has that are neither Removing nor beyond its target.
	Staying int
	// ScaleUpBlocked says why nothing may be ordered now. It is empty when orders are welcome.
	ScaleUpBlocked string
	// Unhealthy means that too many of its nodes are unready.
	Unhealthy bool
	// Unresponsive means that an order would probably wait: there is no living
	// holder, or the provider does not answer.
	Unresponsive bool
	// AllOrNothing means that the group is only ever at zero or at Max.
	AllOrNothing bool
	// HalfBuilt means that such a group got only some of its nodes, which are to be removed.
	HalfBuilt bool
	// Evacuation is the shard whose stored evacuation has the group, if the group
	// is Evacuable. Just after a re-pin that is not its own.
	Evacuation string

	summary summary
}

// Evacuable says whether an evacuation that has the group keeps it. A pause keeps the evacuation taint in place.
func (g *Group) Evacuable() bool { return g.Mode == shard.Evacuate || g.Mode == shard.Paused }
