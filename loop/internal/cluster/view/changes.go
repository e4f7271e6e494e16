package view

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// This file says which groups an update must derive again. Whatever deriving reads must be covered here:
// an input in sharesSettings, sharesLayout or staleGroups, a property of pods in sameToGroup, and a use of the clock in nextDeadline.

// sharesSettings says whether the last view has all the same that concerns every group. If not, nothing of it is carried over.
func (v *View) sharesSettings(last *View, cluster simulator.Changes) bool {
	return !cluster.DaemonSets && !cluster.ResourceSlices &&
		!v.Now.Round(0).Before(last.Now) && // By the wall clock, which can be set back.
		v.Shared.Assignment == last.Shared.Assignment && v.Shared.Prices == last.Shared.Prices && v.refusalCause() == last.refusalCause() &&
		v.Live == last.Live && slices.Equal(v.Quotas, last.Quotas) && reflect.DeepEqual(&v.options, &last.options) &&
		maps.Equal(v.holders, last.holders) && maps.Equal(v.held, last.held)
}

// sharesLayout says whether the last view has the same nodes in the same groups.
func (v *View) sharesLayout(last *View, cluster simulator.Changes) bool {
	if cluster.Shifted {
		return false
	}
	otherInstance := func(i int) bool {
		is, was := v.Cluster.Nodes[i], last.Cluster.Nodes[i]
		return is.ProviderID != was.ProviderID || !is.Created.Equal(was.Created)
	}
	otherInstances := func(g *Group) bool {
		is, was := recordOf(v.Shared, g.ID), g.Record
		return is != was && !slices.Equal(last.registeredInstances(is), last.registeredInstances(was))
	}
	return !slices.ContainsFunc(cluster.Nodes, otherInstance) && (v.Shared == last.Shared || !slices.ContainsFunc(last.Groups, otherInstances))
}

// registeredInstances returns, in order, those that a record claims and that have a Node. The many new ones of a scale-up have none yet.
func (v *View) registeredInstances(record *ledger.Record) []string {
	all := slices.AppendSeq(slices.Clone(record.Instances), maps.Keys(record.Deleted))
	slices.Sort(all)
	return slices.DeleteFunc(all, func(instance string) bool { return v.NodeOf(instance) == nil })
}

// staleGroups returns those of the last view's groups that could come out differently now. Nil stands for the nodes of no group.
func (v *View) staleGroups(last *View, changedNodes []int) map[*Group]bool {
	stale := map[*Group]bool{}
	for _, g := range last.Groups {
		if g.summary.expired(v.Now) || v.Shared != last.Shared && !sameGroupState(v.Shared, last.Shared, g.ID) {
			stale[g] = true
		}
	}
	if last.ungrouped.summary.expired(v.Now) {
		stale[nil] = true
	}
	for _, i := range changedNodes {
		if was := last.Nodes[i]; !stale[was.Group] && !sameToGroup(v.Cluster.Nodes[i], was.NodeInfo) {
			stale[was.Group] = true
		}
	}

	// Reservations end with time, and are rare. So they are not compared.
	nodes, groups := namedByReservations(slices.Concat(v.Reservations(), last.Reservations()))
	if v.Shared.Drains != last.Shared.Drains {
		for _, drains := range []*ledger.Drains{v.Drains(), last.Drains()} {
			moreNodes, moreGroups := namedByDrains(drains)
			nodes, groups = append(nodes, moreNodes...), append(groups, moreGroups...)
		}
	}
	for _, name := range nodes {
		if node := last.Node(name); node != nil {
			stale[node.Group] = true
		}
	}
	for _, id := range groups {
		if g := last.Group(id); g != nil {
			stale[g] = true
		}
	}
	return stale
}

func sameGroupState(a, b *ledger.State, id string) bool {
	return a.Records[id] == b.Records[id] && a.DeletedRecords[id] == b.DeletedRecords[id] && a.Unstarted(id) == b.Unstarted(id)
}

// sameToGroup says whether a node is the same, and its pods differ in nothing that its state or its group's template rests on.
func sameToGroup(a, b *simulator.NodeInfo) bool {
	if a.Node != b.Node || usesVendorDevice(a.Used) != usesVendorDevice(b.Used) {
		return false
	}
	gone, come := simulator.PodChanges(a.Pods, b.Pods)
	return !slices.ContainsFunc(append(gone, come...), (*simulator.Pod).PerNode) && a.OnlyPerNodePods() == b.OnlyPerNodePods()
}

func namedByReservations(reservations []ledger.Reservation) (nodes, groups []string) {
	for _, r := range reservations {
		nodes = append(nodes, r.Nodes...)
		for _, purchase := range r.Groups {
			groups = append(groups, purchase.Group)
		}
	}
	return nodes, groups
}

func namedByDrains(drains *ledger.Drains) (nodes, groups []string) {
	for _, drain := range drains.Entries {
		nodes = append(nodes, drain.Node)
	}
	for _, replacements := range drains.Replacements {
		for _, r := range replacements {
			nodes = append(append(nodes, r.Nodes...), r.Avoided...)
		}
	}
	for _, proposals := range drains.Proposals {
		for _, proposal := range proposals {
			for _, node := range proposal.Nodes {
				nodes = append(nodes, node.Name)
			}
		}
	}
	for _, evacuation := range drains.Evacuations {
		groups = append(groups, evacuation.Groups...)
	}
	return nodes, groups
}

// nextDeadline returns when the clock alone could next change the group or one of its nodes, or zero for never.
func (v *View) nextDeadline(g *Group) (next time.Time) {
	consider := func(from time.Time, after time.Duration) {
		if at := from.Add(after); !at.Before(v.Now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	record, startupTime := g.Record, g.Options.MaxNodeStartupTime.Value
	consider(record.QuietUntil, 0)
	consider(record.Backoff.Until, 0)
	if record.Operation != nil {
		consider(record.Operation.Started, slowCall)
	}
	for _, wait := range record.Upcoming {
		consider(wait.Since, startupTime)
	}
	for _, i := range g.Nodes {
		node := v.Nodes[i]
		if node.lacksResources {
			return v.Now // Its state follows the pending pods, so each update derives it again.
		}
		consider(node.Created, startupTime)
		consider(node.ReadySince, minSampleAge)
		if expires := node.Expires(); !expires.IsZero() {
			consider(expires, 0)
			consider(expires, -g.dueSoonFor())
		}
	}
	return next
}
