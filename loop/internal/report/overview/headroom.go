package overview

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/simulator"
)

// Headroom is a headroom rule or a CapacityBuffer, which is named namespace/name.
type Headroom struct {
	Rule string `json:"rule"`
	// Wanted counts the pods that it asks room for now, and Free those of them that fit on Ready nodes.
	Wanted int `json:"wanted"`
	Free   int `json:"free"`
	// Upcoming counts the nodes that are on their way in the groups that it selects.
	Upcoming int `json:"upcoming"`
	// Active is false outside its windows. NextChange is when a window changes that.
	Active     bool      `json:"active"`
	NextChange time.Time `json:"nextChange,omitzero"`
}

// HeadroomOf describes the rules in the order given.
func HeadroomOf(v *view.View, rules []headroom.Status) (all []Headroom) {
	for _, s := range rules {
		shown := Headroom{
			Rule: s.Rule.Name, Wanted: s.Wanted, Free: s.Free,
			Active: s.Rule.Windows.Apply(v.Now), NextChange: s.Rule.Windows.NextChange(v.Now).UTC(),
		}
		for _, g := range v.Groups {
			if g.Upcoming > 0 && g.Template != nil && simulator.MatchesNodeRules(s.Rule.Pod, g.Template.Node) {
				shown.Upcoming += g.Upcoming
			}
		}
		all = append(all, shown)
	}
	return all
}

// Unserved says whether room is missing, and none is on its way.
func (h Headroom) Unserved() bool { return h.Free < h.Wanted && h.Upcoming == 0 }

// Note says what becomes of the room that is missing, if any is.
func (h Headroom) Note() string {
	switch {
	case h.Unserved():
		return "short, and no node is on its way: shardscaler plan says why"
	case h.Free < h.Wanted:
		return "short, with " + Count(h.Upcoming, "node") + " on the way"
	}
	return ""
}

// AppliesText says when it applies.
func (h Headroom) AppliesText() string { return appliesText(h.Active, h.NextChange) }
