package overview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Roll is a group with nodes that are due to be replaced, or that will expire.
type Roll struct {
	Group string `json:"group"`
	// Due counts the nodes by their first reason, and includes those in Replacing.
	Due       map[ledger.Reason]int `json:"due,omitempty"`
	Replacing []string              `json:"replacing,omitempty"`
	// NextExpiry is when the next node that is not due yet reaches its maximum age.
	NextExpiry time.Time `json:"nextExpiry,omitzero"`
	// Blocked counts the due nodes that cannot go. Blocker explains the first.
	Blocked int    `json:"blocked,omitempty"`
	Blocker string `json:"blocker,omitempty"`
	// Stopped says what was wrong with a new node, and Delayed which budget lets no node go. Until is when that ends at the latest.
	Stopped string    `json:"stopped,omitempty"`
	Delayed string    `json:"delayed,omitempty"`
	Until   time.Time `json:"until,omitzero"`
}

// Rolls returns those of all groups.
func Rolls(v *view.View) (all []Roll) {
	for _, g := range v.Groups {
		if roll, relevant := RollOf(v, g); relevant {
			all = append(all, roll)
		}
	}
	return all
}

// RollOf describes a group's roll, and reports whether there is anything to say.
func RollOf(v *view.View, g *view.Group) (roll Roll, relevant bool) {
	stored := v.Drains().Rolls[g.ID]
	roll = Roll{
		Group: g.ID, Due: map[ledger.Reason]int{},
		Blocked: stored.Blocked, Blocker: stored.Blocker, Delayed: stored.Delay, Until: stored.DelayedUntil,
	}
	if stored.Stopped() {
		roll.Stopped, roll.Until = stored.Stop.Message, stored.Stop.Until().UTC()
	}
	for _, i := range g.Nodes {
		node := v.Nodes[i]
		if node.ReplaceFor.Rolls() {
			roll.Replacing = append(roll.Replacing, node.Name)
		}
		switch expires := node.Expires(); {
		case g.Record.Removes(node.ProviderID):
		case len(node.Due) > 0:
			roll.Due[node.Due[0]]++
		case !expires.IsZero() && (roll.NextExpiry.IsZero() || expires.Before(roll.NextExpiry)):
			roll.NextExpiry = expires.UTC()
		}
	}
	return roll, len(roll.Due)+len(roll.Replacing) > 0 || !roll.NextExpiry.IsZero()
}

// DueText lists the due nodes, as in "3 expired, 1 requested".
func (r Roll) DueText() string {
	if len(r.Due) == 0 {
		return "none"
	}
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(r.Due)) {
		parts = append(parts, fmt.Sprintf("%d %s", r.Due[why], why))
	}
	return strings.Join(parts, ", ")
}

// Obstacles says what holds the roll up. Each follows the name of the group.
func (r Roll) Obstacles() (all []string) {
	until := ""
	if !r.Until.IsZero() {
		until = " until " + r.Until.UTC().Format(time.RFC3339)
	}
	if r.Stopped != "" {
		all = append(all, "is stopped"+until+", or until its template changes or it gets a good node: "+r.Stopped)
	} else if r.Delayed != "" {
		all = append(all, "waits"+until+": "+r.Delayed)
	}
	if r.Blocker != "" {
		all = append(all, "is blocked at "+r.Blocker)
	}
	return all
}

// RollSummary completes a sentence that ends in "replace", for the replacement of a due node.
func RollSummary(r ledger.Replacement) string {
	shown := Started(r)
	return fmt.Sprintf("the %s node %s with %s", r.Reason, shown.NodesText(), shown.RoomText())
}

// rollsInFlight returns the replacements of due nodes that have no drain yet.
func rollsInFlight(v *view.View) (all []Flight) {
	for i := range v.Nodes {
		if node := v.Nodes[i]; node.ReplaceFor.Rolls() && node.Drain == nil {
			r := *node.Replacement
			message := "waiting for room: replacing " + RollSummary(r)
			if r.Tainted {
				message = "waiting for its drain: replacing " + RollSummary(r)
			}
			all = append(all, Flight{Kind: Replace, Group: node.Group.ID, Count: 1, Since: r.Started, Node: node.Name, Message: message})
		}
	}
	return all
}
