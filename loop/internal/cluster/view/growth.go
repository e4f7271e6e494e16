package view

import (
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/simulator"
)

// RoomToGrow returns how many nodes may be ordered from the group now, on top of planned nodes that are not in Wanted.
// It leaves out the cluster's limits and the quotas, which Limits.RoomToGrow adds.
func (g *Group) RoomToGrow(planned int) int {
	if g.ScaleUpBlocked != "" {
		return 0
	}
	return max(g.Max-g.Wanted-planned, 0)
}

// MinIncrease returns the fewest nodes by which the group can grow, on top of the planned ones.
func (g *Group) MinIncrease(planned int) int {
	if g.AllOrNothing {
		return g.Max - g.Wanted - planned
	}
	return 1
}

// RoomToGrow is Group.RoomToGrow within the cluster's limits and the quotas, where total includes the planned nodes.
// It is zero if not even the group's MinIncrease fits.
func (l Limits) RoomToGrow(g *Group, planned int, total Totals) int {
	room := g.RoomToGrow(planned)
	if room == 0 {
		return 0
	}
	withinLimits, _ := l.Room(total, g)
	if withinLimits < g.MinIncrease(planned) {
		return 0
	}
	return min(room, withinLimits)
}

// MayGainNodes says whether new nodes can be expected of the group sooner or later. Unlike RoomToGrow, it overlooks
// blocks that pass, such as a back-off, and it includes a group whose upcoming nodes bring it to its maximum.
func (g *Group) MayGainNodes() bool {
	return g.Upcoming > 0 || g.Mode.Grows() && g.Wanted < g.Max
}

// ShapeBackedOff says whether pods like this one stayed pending beside nodes that the
// group added, so that no more are bought for them for now.
func (g *Group) ShapeBackedOff(pod *simulator.Pod, now time.Time) bool {
	return g.Record != nil && len(g.Record.ShapeBackoffs) > 0 && g.Record.ShapeBackoffs[pod.Shape.Fingerprint()].InForce(now)
}

// WaitingSince returns when the longest of the waits for the group's upcoming nodes began, or zero.
// It leaves out the waits that are given up: those are failed purchases.
func (g *Group) WaitingSince() (since time.Time) {
	for _, wait := range append(slices.Collect(maps.Values(g.Record.Upcoming)), g.Record.Unfulfilled) {
		if !wait.GivenUp && !wait.Since.IsZero() && (since.IsZero() || wait.Since.Before(since)) {
			since = wait.Since
		}
	}
	return since
}
