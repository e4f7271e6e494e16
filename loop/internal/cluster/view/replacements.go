package view

import (
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// indexEvacuations tells each group which stored evacuation has it, and marks the nodes that evacuations are to replace.
func (u *update) indexEvacuations() {
	evacuations := u.Drains().Evacuations
	for _, name := range slices.Sorted(maps.Keys(evacuations)) {
		for _, id := range evacuations[name].Groups {
			if g := u.Group(id); g != nil && u.deriving[g] && g.Evacuable() {
				g.Evacuation = name
			}
		}
	}
	for _, g := range u.groups {
		if g.Mode == shard.Evacuate {
			for _, i := range g.Nodes {
				u.Nodes[i].ReplaceFor = ledger.Evacuated
			}
		}
	}
}

// indexReplacements tells each node which stored replacement has it. One whose reason has lapsed does not count.
func (u *update) indexReplacements() {
	stored := u.Drains().Replacements
	for _, shardName := range slices.Sorted(maps.Keys(stored)) {
		for i, r := range stored[shardName] {
			if r.Reason == "" {
				continue // It is corrupt, and would match every node that is not to be replaced.
			}
			for _, name := range r.Nodes {
				if node := u.derivedNode(name); node != nil && node.stillReplaced(r.Reason) {
					node.ReplaceFor, node.Replacement = r.Reason, &stored[shardName][i]
				}
			}
			for _, name := range r.Avoided {
				if node := u.derivedNode(name); node != nil && u.DueSoon(node) {
					node.Avoided = true
				}
			}
		}
	}
}

// stillReplaced says whether the reason of a stored replacement holds for the node. For a due node that is being drained, the drain decides.
func (n *Node) stillReplaced(why ledger.Reason) bool {
	switch {
	case n.ReplaceFor != "":
		return n.ReplaceFor == why
	case why.Rolls():
		return slices.Contains(n.Due, why) || n.Drain != nil && n.Drain.Reason == why
	}
	return why.Consolidates() && n.mayBeConsolidated()
}

// indexProposals tells each node which stored proposal has it. A node that has become empty needs no new room, and is unneeded instead.
func (u *update) indexProposals() {
	stored := u.Drains().Proposals
	for _, shardName := range slices.Sorted(maps.Keys(stored)) {
		for i, proposal := range stored[shardName] {
			for _, proposed := range proposal.Nodes {
				node := u.derivedNode(proposed.Name)
				if node != nil && node.mayBeConsolidated() && node.State == Ready && !node.OnlyPerNodePods() {
					node.Proposal = &stored[shardName][i]
				}
			}
		}
	}
}

func (n *Node) mayBeConsolidated() bool {
	return n.ReplaceFor == "" && n.Group != nil && n.Group.SeeksCheaper()
}

// ExpectedToGo says whether the node is unneeded, or is in a proposal or a replacement that is not mandatory. Such a node gets the soft taint.
func (n *Node) ExpectedToGo() bool {
	if n.Group == nil {
		return false
	}
	_, unneeded := n.Group.Record.Timers.Unneeded[n.Name]
	return unneeded || n.Proposal != nil || n.Replacement != nil && !n.ReplaceFor.Mandatory()
}

// SeeksCheaper says whether the group's busy nodes go when that lowers the bill, and not by their utilization.
func (g *Group) SeeksCheaper() bool {
	return g.Options.Replaces() && g.Mode.Shrinks() && !g.AllOrNothing
}

// Consolidatable says whether the node, while it has pods to evict, goes only by a proposal, which looks at the whole bill.
// One whose price cannot be compared with that of its group's next node is left to ordinary scale-down.
func (v *View) Consolidatable(n *Node) bool {
	g := n.Group
	return g.SeeksCheaper() && n.State == Ready && g.Template != nil && v.NodePrice(n).Relative() == g.Price.Relative()
}

// EvacuationTainted says whether an evacuation keeps new pods off the group's nodes.
func (v *View) EvacuationTainted(g *Group) bool {
	return g.Evacuation != "" && v.Drains().Evacuations[g.Evacuation].Tainted
}

// WantsEvacuationTaint says whether a node is to have the taint, for its own replacement or another's, or for its group's evacuation.
func (v *View) WantsEvacuationTaint(n *Node) bool {
	if n.Reserved {
		return false // The gang's pods could not use their room.
	}
	if n.Avoided || n.Replacement != nil && n.Replacement.Tainted {
		return true
	}
	if n.Group == nil || !v.EvacuationTainted(n.Group) {
		return false
	}
	_, open := v.Drains().Evacuations[n.Group.Evacuation].Untainted[n.Name]
	return !open
}

// ReplacedNodesTainted says whether the pods that leave a node are kept off the others that go with it, apart from those which are
// left untainted for a pending pod. A mandatory reason covers all its nodes, and any other only those of one replacement,
// and those that it avoids.
func (v *View) ReplacedNodesTainted(leaving *Node) bool {
	why := leaving.ReplaceFor
	if r := leaving.Replacement; r != nil && slices.ContainsFunc(r.Avoided, v.awaitsTaint) {
		return false
	}
	return why == "" || !slices.ContainsFunc(v.Nodes, func(n *Node) bool {
		if n.ReplaceFor != why || n.State == Removing || !why.Mandatory() && n.Replacement != leaving.Replacement {
			return false
		}
		awaitsEvacuation := why == ledger.Evacuated && !v.EvacuationTainted(n.Group)
		return (awaitsEvacuation || v.WantsEvacuationTaint(n)) && !HasTaint(n.Taints, EvacuationTaint)
	})
}

// awaitsTaint says whether an avoided node's holder is about to taint it.
func (v *View) awaitsTaint(name string) bool {
	n := v.Node(name)
	return n != nil && n.Avoided && n.State != Removing && n.Group.Holder != "" && !HasTaint(n.Taints, EvacuationTaint)
}
