package overview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Replacement is some nodes that go because their pods would run for less on others.
type Replacement struct {
	Stage  Stage         `json:"stage"`
	Reason ledger.Reason `json:"reason"`
	// Nodes has those that are not gone yet.
	Nodes []string `json:"nodes"`
	// Buy is empty if the pods fit on nodes that are there.
	Buy []Purchase `json:"buy,omitempty"`
	// The prices are for an hour, or if Relative, weights. OldPrice includes the nodes that are gone.
	OldPrice float64 `json:"oldPrice"`
	NewPrice float64 `json:"newPrice"`
	Saving   float64 `json:"saving"`
	Relative bool    `json:"relative,omitempty"`
	// NotBefore is when the unneeded time of a proposal's nodes ends. It is zero once that has passed.
	NotBefore time.Time `json:"notBefore,omitzero"`
}

// Purchase is the nodes that a Replacement buys from one group.
type Purchase struct {
	Group string `json:"group"`
	Count int    `json:"count"`
}

// Stage is how far a Replacement has come.
type Stage string

// The stages, in their order. A replacement that buys nothing skips Ordering.
const (
	Proposed     Stage = "proposed"
	Ordering     Stage = "ordering"
	AwaitingRoom Stage = "awaitingRoom"
	Draining     Stage = "draining"
)

// Replacements returns those in flight and the proposals that wait, each with the largest saving first.
// An evacuation's waves are not among them.
func Replacements(v *view.View) (started, proposed []Replacement) {
	drains := v.Drains()
	for _, shard := range slices.Sorted(maps.Keys(drains.Replacements)) {
		for _, r := range drains.Replacements[shard] {
			if !r.Reason.Mandatory() {
				started = append(started, Started(v, r))
			}
		}
	}
	for _, shard := range slices.Sorted(maps.Keys(drains.Proposals)) {
		for _, p := range drains.Proposals[shard] {
			if shown, holds := proposal(v, p); holds {
				proposed = append(proposed, shown)
			}
		}
	}
	slices.SortStableFunc(started, bySaving)
	slices.SortStableFunc(proposed, bySaving)
	return started, proposed
}

// bySaving puts real prices before relative ones, since the two cannot be compared.
func bySaving(a, b Replacement) int {
	switch {
	case a.Relative == b.Relative:
		return cmp.Compare(b.Saving, a.Saving)
	case a.Relative:
		return 1
	}
	return -1
}

// Started describes a replacement that is not mandatory.
func Started(v *view.View, r ledger.Replacement) Replacement {
	stage := AwaitingRoom
	switch {
	case r.Tainted:
		stage = Draining
	case r.AwaitsOrder(v.Shared.Orders):
		stage = Ordering
	}
	return newReplacement(stage, r.Nodes, r.Consolidation)
}

// proposal reports false for one that the next search will drop, because a node of it is gone or may no longer be replaced.
func proposal(v *view.View, p ledger.Proposal) (shown Replacement, holds bool) {
	shown = newReplacement(Proposed, nil, p.Consolidation)
	for _, proposed := range p.Nodes {
		node := v.Node(proposed.Name)
		if node == nil || node.Proposal == nil {
			return Replacement{}, false
		}
		shown.Nodes = append(shown.Nodes, proposed.Name)
		due := proposed.Since.Add(node.Group.Options.ScaleDownUnneededTime.Value)
		if due.After(v.Now) && due.After(shown.NotBefore) {
			shown.NotBefore = due
		}
	}
	return shown, true
}

func newReplacement(stage Stage, nodes []string, c ledger.Consolidation) Replacement {
	r := Replacement{
		Stage: stage, Reason: c.Reason(), Nodes: nodes, Relative: c.Relative,
		OldPrice: round(c.OldPrice), NewPrice: round(c.NewPrice), Saving: round(c.OldPrice - c.NewPrice),
	}
	for _, p := range c.Buy {
		r.Buy = append(r.Buy, Purchase{Group: p.Group, Count: p.Count})
	}
	return r
}

// NodesText names the first node, and counts the others.
func (r Replacement) NodesText() string {
	if len(r.Nodes) > 1 {
		return fmt.Sprintf("%s and %d more", r.Nodes[0], len(r.Nodes)-1)
	}
	return strings.Join(r.Nodes, "")
}

// RoomText says where the pods go.
func (r Replacement) RoomText() string {
	if len(r.Buy) == 0 {
		return "room on other nodes"
	}
	var parts []string
	for _, p := range r.Buy {
		parts = append(parts, Count(p.Count, "node")+" of "+p.Group)
	}
	return strings.Join(parts, " and ")
}

// SavingText gives the saving, and its share of the old price.
func (r Replacement) SavingText() string {
	text := PriceText(r.Saving, r.Relative)
	if r.OldPrice > 0 {
		text += fmt.Sprintf(" (%.0f%%)", 100*r.Saving/r.OldPrice)
	}
	return text
}

// Summary completes a sentence that ends in "replace".
func (r Replacement) Summary() string {
	return fmt.Sprintf("%s with %s, to save %s", r.NodesText(), r.RoomText(), r.SavingText())
}
