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
	// Nodes is sorted, and has those that are not gone yet.
	Nodes []string `json:"nodes"`
	// Buy is empty if the pods fit on nodes that are there.
	Buy []Purchase `json:"buy"`
	// The prices are for an hour, or if Relative, weights. OldPrice includes the nodes that are gone.
	OldPrice float64 `json:"oldPrice"`
	NewPrice float64 `json:"newPrice"`
	Saving   float64 `json:"saving"`
	Relative bool    `json:"relative"`
	// NotBefore is when the unneeded time of a proposal's nodes ends. It is zero once that has passed.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Stopped means that nobody works on it, because the replicas stand by.
	Stopped bool `json:"stopped,omitempty"`
}

// Purchase is the nodes that a Replacement buys from one group.
type Purchase struct {
	Group string `json:"group"`
	Count int    `json:"count"`
}

// Stage is how far a Replacement has come.
type Stage string

// The stages, in their order. A replacement that buys nothing skips Buying.
const (
	Proposed Stage = "proposed"
	Buying   Stage = "buying"
	Draining Stage = "draining"
)

// Replacements describes those in flight, which are the view's or a decision's, and the view's proposals that still wait.
// Each list has the largest saving first. It has only those that are to lower the bill.
func Replacements(v *view.View, inFlight map[string][]ledger.Replacement) (started, proposed []Replacement) {
	taken := map[string]bool{}
	for _, shard := range slices.Sorted(maps.Keys(inFlight)) {
		for _, r := range inFlight[shard] {
			if r.Reason.Consolidates() {
				started = append(started, Started(r))
			}
			for _, node := range r.Nodes {
				taken[node] = true
			}
		}
	}
	drains := v.Drains()
	for _, shard := range slices.Sorted(maps.Keys(drains.Proposals)) {
		for _, p := range drains.Proposals[shard] {
			if shown, holds := proposal(v, p, taken); holds {
				proposed = append(proposed, shown)
			}
		}
	}
	slices.SortStableFunc(started, bySaving)
	slices.SortStableFunc(proposed, bySaving)
	return started, proposed
}

func bySaving(a, b Replacement) int {
	return cmp.Or(RealFirst(a.Relative, b.Relative), cmp.Compare(b.Saving, a.Saving))
}

// Started describes a stored replacement that has chosen its purchase.
func Started(r ledger.Replacement) Replacement {
	if r.Tainted || len(r.Buy) == 0 {
		return newReplacement(Draining, r)
	}
	return newReplacement(Buying, r)
}

// proposal reports false for one that will be dropped, because a node of it is gone, is taken, or may no longer be replaced.
func proposal(v *view.View, p ledger.Proposal, taken map[string]bool) (shown Replacement, holds bool) {
	var names []string
	var notBefore time.Time
	for _, proposed := range p.Nodes {
		node := v.Node(proposed.Name)
		if node == nil || node.Proposal == nil || taken[node.Name] {
			return Replacement{}, false
		}
		names = append(names, node.Name)
		timerEnds := proposed.Since.Add(node.Group.Options.ScaleDownUnneededTime.Value)
		if timerEnds.After(v.Now) && timerEnds.After(notBefore) {
			notBefore = timerEnds
		}
	}
	shown = newReplacement(Proposed, ledger.Replacement{Reason: p.Reason(), Nodes: names, Buy: p.Buy, Saving: p.Saving})
	shown.NotBefore = notBefore
	return shown, true
}

func newReplacement(stage Stage, r ledger.Replacement) Replacement {
	shown := Replacement{
		Stage: stage, Reason: r.Reason, Nodes: slices.Sorted(slices.Values(r.Nodes)), Buy: []Purchase{}, Relative: r.Relative,
		OldPrice: Round(r.OldPrice), NewPrice: Round(r.NewPrice), Saving: Round(r.OldPrice - r.NewPrice),
	}
	for _, p := range r.Buy {
		shown.Buy = append(shown.Buy, Purchase{Group: p.Group, Count: p.Count})
	}
	return shown
}

// StageText gives the stage, and says if it has stopped there.
func (r Replacement) StageText() string {
	if r.Stopped {
		return string(r.Stage) + " (stopped)"
	}
	return string(r.Stage)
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
	share := fmt.Sprintf("%.0f%%", 100*r.Saving/cmp.Or(r.OldPrice, 1))
	if r.Relative {
		return Amount(r.Saving) + " (relative, " + share + ")"
	}
	return PriceText(r.Saving, false) + " (" + share + ")"
}

// Summary completes a sentence that ends in "replace".
func (r Replacement) Summary() string {
	return fmt.Sprintf("%s with %s, to save %s", r.NodesText(), r.RoomText(), r.SavingText())
}
