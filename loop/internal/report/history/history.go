// Package history writes purchases, their failures and removals down for people, apart from the loops that make them.
package history

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// batchTime is the least time between writes. It also bounds the last one.
const batchTime = time.Second

// Writer is safe for concurrent use. A crash loses what it has not written yet.
type Writer struct {
	Store   *ledger.Store
	Replica string

	added wake.Signal
	mu    sync.Mutex
	// unwritten is a History, so that it has the same bounds while writes fail.
	unwritten ledger.History
}

// Ordered notes purchases that were committed.
func (w *Writer) Ordered(v *view.View, purchases []scaleup.Purchase) {
	decisions := make([]ledger.Decision, len(purchases))
	for i, p := range purchases {
		decisions[i] = OfPurchase(p)
		decisions[i].FallbackFrom = fallbackFrom(v, p)
	}
	w.add(decisions)
}

// fallbackFrom returns the backed-off group that failed last while a pod of the purchase, which it suits, was already there.
func fallbackFrom(v *view.View, p scaleup.Purchase) (group string) {
	var last time.Time
	for _, g := range v.Groups {
		backoff := g.Record.Backoff
		failed := backoff.LastFailure()
		if !backoff.Active(v.Now) || failed.Before(last) || g.Template == nil {
			continue
		}
		waited := func(pod *simulator.Pod) bool {
			node := g.Template.Node
			return !pod.Created.After(failed) && node.Allocatable.Covers(&pod.Shape.Requests) && simulator.MatchesNodeRules(pod, node)
		}
		if slices.ContainsFunc(p.Pods, waited) || slices.ContainsFunc(p.Headroom, waited) {
			group, last = g.ID, failed
		}
	}
	return group
}

// Failed notes ordered nodes that will not come.
func (w *Writer) Failed(group string, count int, why ledger.Reason, message string) {
	w.add([]ledger.Decision{{Group: group, Change: count, Reason: why, Failure: cmp.Or(message, "no cause was given")}})
}

// OfPurchase finds a purchase's cause.
func OfPurchase(p scaleup.Purchase) ledger.Decision {
	d := ledger.Decision{Group: p.Group.ID, Change: p.Count, Reason: p.For.Source, Pods: len(p.For.Pods)}
	switch {
	case d.Pods > 0:
		d.Example = p.For.Pods[0].Namespace() + "/" + p.For.Pods[0].Name
	case p.For.ID != "":
		d.Example = p.For.ID
	case p.Group.AllOrNothing && p.Group.Wanted > 0:
		d.Reason = ledger.HalfBuilt
	default:
		d.Reason = ledger.MinimumSize
	}
	return d
}

// Removed notes nodes whose machines are deleted.
func (w *Writer) Removed(drains []ledger.Drain) {
	var decisions []ledger.Decision
	for _, drain := range drains {
		i := slices.IndexFunc(decisions, func(d ledger.Decision) bool { return d.Group == drain.Group && d.Reason == drain.Reason })
		if i < 0 {
			i = len(decisions)
			decisions = append(decisions, ledger.Decision{Group: drain.Group, Reason: drain.Reason, Example: drain.Node})
		}
		decisions[i].Change--
		decisions[i].Pods += len(drain.Moves)
	}
	w.add(decisions)
}

func (w *Writer) add(decisions []ledger.Decision) {
	if w == nil || len(decisions) == 0 {
		return
	}
	now := time.Now()
	for i := range decisions {
		decisions[i].Time, decisions[i].Replica = now, w.Replica
	}
	w.keep(decisions)
}

func (w *Writer) keep(decisions []ledger.Decision) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unwritten.Add(decisions...)
	w.added.Fire()
}

// Run writes what is noted until ctx ends, and then once more. A write that fails is passed to failed, and repeated.
func (w *Writer) Run(ctx context.Context, failed func(context.Context, error)) {
	reconcile.Loop{
		Reconcile: func(ctx context.Context) (time.Duration, error) {
			wake.Sleep(ctx, batchTime)
			return reconcile.Never, w.write(ctx)
		},
		Watches: []*wake.Signal{&w.added},
		Retry:   reconcile.Retry{Report: failed},
	}.Run(ctx)
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), batchTime)
	defer cancel()
	_ = w.write(last) // There is nobody left to try again.
}

func (w *Writer) write(ctx context.Context) error {
	w.mu.Lock()
	decisions := slices.Concat(w.unwritten.Decisions, w.unwritten.Failures)
	w.unwritten = ledger.History{}
	w.mu.Unlock()
	if len(decisions) == 0 {
		return nil
	}
	err := w.Store.UpdateHistory(ctx, func(_ *ledger.State, history *ledger.History) error {
		history.Add(decisions...)
		return nil
	})
	if err != nil {
		w.keep(decisions)
	}
	return err
}
