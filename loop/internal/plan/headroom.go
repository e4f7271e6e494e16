package plan

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
)

// MeasureHeadroom says how much of its room each rule has. It is for people who ask, and no pass calls it.
func (p Planner) MeasureHeadroom(v *view.View) []headroom.Status {
	if len(p.Headroom) == 0 {
		return nil
	}
	v = p.withReservations(v)
	return headroom.Measure(v, p.Headroom, p.pendingAndHeadroom(v).headroom)
}
