package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// Concerns sums up all that the page shows in red. It is empty for a healthy cluster.
func (d templateData) Concerns() string {
	var all []string
	if len(d.Gone) > 0 {
		all = append(all, strings.Join(slices.Sorted(maps.Keys(d.Gone)), " and ")+" gone")
	}
	add := func(count int, noun, state string) {
		if count > 0 {
			all = append(all, strings.TrimSpace(overview.Count(count, noun)+" "+state))
		}
	}
	add(len(d.Problems), "problem", "")
	add(countFunc(d.Shards, func(s overview.Shard) bool { return s.Holder == "" }), "shard", "without a holder")
	add(d.Nodes.Unready, "node", "unready")
	add(countFunc(d.Groups, func(g overview.Group) bool { return len(d.Troubles(g)) > 0 }), "group", "in trouble")
	add(countFunc(d.Evacuations, func(e overview.Evacuation) bool { return e.Blocked > 0 }), "evacuation", "blocked")
	add(countFunc(d.Rolls, func(r overview.Roll) bool { return r.Blocked > 0 || r.Stopped != "" }), "roll", "held up")
	add(countFunc(d.Headroom, overview.Headroom.Unserved), "headroom rule", "short")
	add(countFunc(d.Gangs, overview.Gang.Troubled), "gang", "without room")
	return strings.Join(all, ", ")
}

func countFunc[T any](all []T, counts func(T) bool) (count int) {
	for _, one := range all {
		if counts(one) {
			count++
		}
	}
	return count
}

// Troubles returns what is wrong with a group.
func (d templateData) Troubles(g overview.Group) (all []string) {
	if b := g.Backoff; b != nil {
		all = append(all, fmt.Sprintf("backed off for %s: %s", d.Distance(b.Until), cmp.Or(b.Message, b.Reason)))
	}
	if g.Nodes.Unready > 0 {
		all = append(all, fmt.Sprint(g.Nodes.Unready, " unready"))
	}
	if g.Interrupted > 0 {
		all = append(all, fmt.Sprint(g.Interrupted, " interrupted"))
	}
	return append(all, g.Notes...)
}

// Remarks returns what else is worth knowing of a group.
func (d templateData) Remarks(g overview.Group) (all []string) {
	if g.Outdated > 0 {
		all = append(all, fmt.Sprintf("%d outdated (%s)", g.Outdated, g.OutdatedReason))
	}
	if i := slices.IndexFunc(d.Rolls, func(r overview.Roll) bool { return r.Group == g.ID && !r.NextExpiry.IsZero() }); i >= 0 {
		all = append(all, "its next node expires in "+d.Distance(d.Rolls[i].NextExpiry))
	}
	return all
}
