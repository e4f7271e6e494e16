package ledger

import (
	"slices"
	"time"
)

// Proposal is a replacement that would lower the bill. It starts once all its nodes have been proposed for their unneeded time.
type Proposal struct {
	// Nodes is in the order of their drains.
	Nodes []ProposedNode `json:"nodes"`
	// Buy is sorted by group. It is empty if the pods fit on nodes that are there.
	Buy []Purchase `json:"buy,omitempty"`
	Saving
	// Load is the size of the pods that it was made for. If that has shrunk, a smaller purchase may do.
	Load int64 `json:"load,omitempty"`
	// Stale means that another of the shard's has started since it was found, or that nodes for pending pods were still to come.
	// It keeps its timers, and waits for the next search.
	Stale bool `json:"outdated,omitempty"`
}

// ProposedNode is a node, and since when it has been in some proposal.
type ProposedNode struct {
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
}

// Reason tells a consolidation that buys nothing from one that does.
func (p *Proposal) Reason() Reason {
	if len(p.Buy) == 0 {
		return Underutilized
	}
	return Cheaper
}

// Since returns zero for a node that the proposal does not have.
func (p *Proposal) Since(node string) time.Time {
	if i := slices.IndexFunc(p.Nodes, func(n ProposedNode) bool { return n.Name == node }); i >= 0 {
		return p.Nodes[i].Since
	}
	return time.Time{}
}

// SetProposals stores those that a shard's holder has found, but for any with a node that is in a replacement by now.
func (d *Drains) SetProposals(shard string, proposals []Proposal) {
	started := map[string]bool{}
	for _, replacements := range d.Replacements {
		for _, r := range replacements {
			for _, node := range r.Nodes {
				started[node] = true
			}
		}
	}
	proposals = slices.DeleteFunc(slices.Clone(proposals), func(p Proposal) bool {
		return slices.ContainsFunc(p.Nodes, func(n ProposedNode) bool { return started[n.Name] })
	})
	for i := range proposals {
		proposals[i].Stale = proposals[i].Stale || d.Consolidating(shard)
	}
	setList(&d.Proposals, shard, proposals)
}
