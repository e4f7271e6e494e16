package overview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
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

// ignoredOptions tells of the options for replacing nodes that do not do what they say.
func ignoredOptions(v *view.View) (problems []string) {
	ids := v.GroupIDs()
	if len(ids) == 0 {
		return nil
	}
	forReplacing := func(o provider.Options) bool {
		return o.MaxNodeAge != nil || o.ReplaceOutdated != nil || o.Surge != nil
	}
	for _, rule := range v.Live.UnmatchedRules(ids, forReplacing) {
		problems = append(problems, "the rule "+rule+" does nothing, because it matches no node group")
	}
	tooShort := func(g *view.Group) bool { return g.Options.NodeLifetime() > max(0, g.Options.MaxNodeAge.Value) }
	if i := slices.IndexFunc(v.Groups, tooShort); i >= 0 {
		problems = append(problems, fmt.Sprintf("a maxNodeAge below %[1]dm, such as that of %[2]s, counts as %[1]dm",
			config.MinNodeLifetime/time.Minute, v.Groups[i].ID))
	}
	return problems
}

// IgnoredRequest says why a node's annotation that asks for its replacement does nothing. It is empty if there is no such annotation.
func IgnoredRequest(node *view.Node) string {
	switch requested, valid := node.ReplacementRequested(); {
	case !valid:
		return fmt.Sprintf("its annotation %s is ignored: want true or false, found %.40q",
			simulator.ReplaceAnnotation, node.Annotations[simulator.ReplaceAnnotation])
	case requested && node.Group == nil:
		return "its annotation " + simulator.ReplaceAnnotation + " is ignored, because it is in no node group"
	}
	return ""
}

// ignoredRequests has one problem for all such nodes.
func ignoredRequests(v *view.View) []string {
	first, count := "", 0
	for i := range v.Nodes {
		if why := IgnoredRequest(v.Nodes[i]); why != "" && v.Nodes[i].State != view.Removing {
			if count == 0 {
				first = "node " + v.Nodes[i].Name + ": " + why
			}
			count++
		}
	}
	switch count {
	case 0:
		return nil
	case 1:
		return []string{first}
	}
	return []string{fmt.Sprintf("%s (and that of %s)", first, Count(count-1, "more node"))}
}
