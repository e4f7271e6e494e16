// Package plan is the one way from a view to a decision. The replicas, the dry run, the metrics and the
// commands all plan through it. It gathers the demand and runs the planners of its sub-packages.
//
// Planning is pure: it changes no view, and the same view and settings give the same decision.
package plan

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

// Planner holds the settings that a plan depends on besides its view.
type Planner struct {
	Options    config.Options
	Expanders  []scaleup.Expander
	Priorities scaleup.Priorities
	// Answers are the gRPC expander's so far. Only a replica's ScaleUp has them, and all other plans go as if it had failed.
	Answers map[scaleup.Topic]scaleup.Answer
	// Headroom has the rules of the live configuration, and then those of the CapacityBuffers.
	Headroom []headroom.Rule
	// OnlyUnderused is for a caller of ScaleDown that need not know why the other nodes stay, which takes a visit to each.
	OnlyUnderused bool
	// FallbackAt is until when ScaleDown leaves each component's timers to the replica that leads it.
	FallbackAt time.Time
}

// pendingAndHeadroom is what scale-up buys room for, and scale-down leaves room for.
type pendingAndHeadroom struct {
	pending  demand.Demand
	headroom []headroom.Target
	// next is when it changes by time alone, or zero.
	next time.Time
}

func (p Planner) pendingAndHeadroom(v *view.View) pendingAndHeadroom {
	pending, nextOldEnough := demand.Pending(v, p.Options.Demand)
	return pendingAndHeadroom{
		pending:  pending,
		headroom: headroom.Targets(v, p.Headroom, pending.Pods),
		next:     Earliest(nextOldEnough, headroom.NextChange(p.Headroom, v.Now)),
	}
}

// Earliest returns the earlier of two times to plan again. The zero time means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
