package loop

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// passes is what the scale-up and scale-down loops both do around a pass. Each has its own.
type passes struct {
	planner      report.Planner
	scanInterval time.Duration
	store        *ledger.Store
	report       *report.Reporter
	health       *health
	// standby is true while a Cluster Autoscaler may be running.
	standby func() bool

	warmup warmup
}

func (r *Replica) newPasses(planner report.Planner) *passes {
	return &passes{
		planner: planner, scanInterval: r.options.ScanInterval,
		store: r.store, report: r.report, health: r.health, standby: r.standby.Active,
	}
}

// mayPlan holds a planner back on standby, and afterwards until the groups have been read.
// It also waits for the coordinator to end the stored standby, since only then do the other holders read theirs.
func (p *passes) mayPlan(v *view.View) bool {
	if p.standby() || v.Shared.StandingBy() {
		p.warmup = warmup{}
		return false
	}
	return p.warmup.over(v, p.scanInterval)
}

// mayOrder is mayPlan for a planner that buys nodes.
func (p *passes) mayOrder(v *view.View) bool {
	return p.mayPlan(v) && v.Halted == "" && v.Shared.Orders != nil && !v.Now.Before(v.Shared.Orders.QuietUntil)
}

// finish accounts for a pass, and reports whether it lost a race and is to be made again at once.
func (p *passes) finish(ctx context.Context, v *view.View, err error) (again bool) {
	p.report.Passed(p.planner, time.Since(v.Now))
	again = errors.Is(err, ledger.ErrOutdated)
	if again {
		p.report.Conflict(p.planner)
		err = nil
	} else if err != nil && ctx.Err() == nil {
		p.report.Error(ctx, string(p.planner), err)
	}
	p.health.beat(p.planner, err)
	return again
}

// editRecord reports a failure instead of returning it: one group's record must not stop the others' work.
// It leaves alone what another holder's planners have written since the record was seen.
func (p *passes) editRecord(ctx context.Context, seen *ledger.Record, edit func(*ledger.Record)) bool {
	err := p.store.UpdateRecord(ctx, seen.Group, func(latest *ledger.State, record *ledger.Record) error {
		unchanged := reflect.DeepEqual(record.Timers.Unneeded, seen.Timers.Unneeded) &&
			reflect.DeepEqual(record.ShapeBackoffs, seen.ShapeBackoffs)
		if latest.Records[seen.Group] == nil || !unchanged {
			return ledger.ErrOutdated
		}
		edit(record)
		return nil
	})
	if err != nil && !errors.Is(err, ledger.ErrOutdated) && ctx.Err() == nil {
		p.report.Error(ctx, string(p.planner), err)
	}
	return err == nil
}

// pauseAfter keeps a planner to a quarter of a core while the cluster churns.
func (p *passes) pauseAfter(v *view.View, least time.Duration) time.Duration {
	return min(max(least, 3*time.Since(v.Now)), p.scanInterval)
}

func (p *passes) sleepUntil(next time.Time) time.Duration {
	return time.Until(plan.Earliest(next, time.Now().Add(p.scanInterval)))
}

// warmup holds a new replica's planners back until every group has been
// read, or they would choose among some groups and count only some nodes.
// It does so again when a provider comes back, since its groups are read one by one.
type warmup struct {
	since       time.Time
	done        bool
	afterOutage bool
}

// warmupTime is as long as a group that cannot be read holds up the others.
const warmupTime = 10 * time.Second

func (w *warmup) over(v *view.View, scanInterval time.Duration) bool {
	if v.NoGroupReadable() {
		*w = warmup{afterOutage: true}
		return true // Nothing can be bought, and the planners still say why.
	}
	if w.done || len(v.Groups) == 0 {
		return w.done
	}
	if w.since.IsZero() {
		w.since = v.Now
	}
	unread := 0
	for _, g := range v.Groups {
		record := v.Shared.Records[g.ID]
		if record == nil || record.UnreadInStandby || w.afterOutage && record.ReadError != "" {
			unread++
		}
	}
	limit := warmupTime
	if w.afterOutage {
		limit += scanInterval // A group that has just failed is not read again sooner.
	}
	w.done = unread == 0 || v.Now.Sub(w.since) >= limit
	return w.done
}
