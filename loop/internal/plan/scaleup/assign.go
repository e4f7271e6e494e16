package scaleup

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
)

// FallbackState remembers what a replica has seen of the components for which it is a fallback planner.
// The key is the ID of a component's first group.
type FallbackState map[string]fallbackTimer

type fallbackTimer struct {
	// since is when the component's orders last moved, or this replica last planned it.
	since   time.Time
	ordered int64
	// planned is the summary that this replica last planned for.
	planned componentSummary
}

// componentSummary changes whenever a component might need a purchase that it did not before.
type componentSummary struct{ pods, upcoming, unblockedGroups int }

// PlannerAssignment is the components that one replica is to plan now.
type PlannerAssignment struct {
	Components []Component
	// Lead is false if the replica is only a fallback planner.
	Lead bool
	// Next is when it should call Assign again, or zero.
	Next time.Time
}

// Assign picks this replica's components, and returns the state for next time.
// The first holder in a component's line plans it at once. The others step in
// one by one while nothing is ordered, which is safe because Commit is a conditional update.
func (state FallbackState) Assign(v *view.View, components []Component, coordinator bool) (PlannerAssignment, FallbackState) {
	var assignment PlannerAssignment
	next := FallbackState{}
	for _, c := range components {
		position, length := positionInLine(c)
		if position == 0 || length == 0 && coordinator {
			assignment.Components = append(assignment.Components, c)
			assignment.Lead = true
			continue
		}
		if position < 0 {
			continue
		}
		key := c.Groups[0].ID
		summary, ordered := summarize(v, c)
		timer, known := state[key]
		if !known || timer.ordered != ordered || timer.planned == summary {
			timer.since, timer.ordered = v.Now, ordered
		}
		due := timer.since.Add(time.Duration(position) * component.FallbackDelay)
		switch {
		case timer.planned == summary:
		case !due.After(v.Now):
			assignment.Components = append(assignment.Components, c)
			timer.since, timer.planned = v.Now, summary
		case assignment.Next.IsZero() || due.Before(assignment.Next):
			assignment.Next = due
		}
		next[key] = timer
	}
	return assignment, next
}

// KeepDue undoes Assign's note that a component has been planned, for those that wait for the gRPC expander.
func (state FallbackState) KeepDue(before FallbackState, questions []Question) {
	for _, q := range questions {
		if timer, known := before[q.Topic.firstGroup]; known {
			state[q.Topic.firstGroup] = timer
		}
	}
}

// positionInLine lines up the holders of the groups that may grow.
func positionInLine(c Component) (position, length int) {
	return component.PositionInLine(slices.DeleteFunc(slices.Clone(c.Groups), func(g *view.Group) bool { return !g.Mode.Grows() }))
}

func summarize(v *view.View, c Component) (summary componentSummary, ordered int64) {
	summary.pods = len(c.Pods) + len(c.Headroom)
	for _, g := range c.Groups {
		summary.upcoming += g.Upcoming
		ordered += v.Shared.Orders.Groups[g.ID].Ordered
		if g.ScaleUpBlocked == "" {
			summary.unblockedGroups++
		}
	}
	return summary, ordered
}
