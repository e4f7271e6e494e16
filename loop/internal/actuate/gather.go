package actuate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// describeEvery is the shortest time between fetches of a group's template and options.
const describeEvery = 10 * time.Second

// gather does a turn's reading. A provider that cannot be read is a fact, not an error.
func (w *groupWorker) gather(stop context.Context, state *ledger.State) (facts, error) {
	ctx, cancel := context.WithTimeout(stop, readTimeout)
	defer cancel()
	f, record := facts{reply: w.reply}, state.Records[w.id]

	// An order does not wait behind a description, unless it has never been fetched.
	if time.Since(w.describedAt) >= describeEvery && (record == nil || record.Operation == nil && state.Unstarted(w.id) == 0) {
		f.profile = w.describe(ctx, record)
	}
	reading, err := w.Provider.Read(ctx, w.id)
	if err == nil {
		f.reading, w.failedReads = &reading, 0
	} else if w.failedReads++; stop.Err() == nil {
		w.Report.Error(ctx, "provider", fmt.Errorf("reading the group: %w", err))
		if w.failedReads > 1 || record == nil {
			f.trouble = err.Error()
		}
	}

	if f.view = w.Views.Recent(); f.view.Group(w.id) == nil {
		f.view, _ = w.Views.Latest()
	}
	if f.group = f.view.Group(w.id); f.group == nil || stop.Err() != nil {
		return f, ledger.ErrOutdated
	}
	if f.reading != nil && record != nil && (record.Operation == nil || w.reply != nil && w.reply.err == nil) {
		// Without these checks nothing is deleted, but growth goes on.
		if err := w.checkVictims(ctx, &f, record, w.deleting(state)); err != nil {
			w.Report.Error(ctx, "api", err)
		}
		if err := w.checkLost(ctx, &f, record); err != nil {
			w.Report.Error(ctx, "api", err)
		}
	}
	f.now = time.Now()
	return f, nil
}

// checkVictims looks at emptied nodes once more, since their deletion may have waited for the slot.
func (w *groupWorker) checkVictims(ctx context.Context, f *facts, record *ledger.Record, drains []ledger.Drain) error {
	drains = slices.DeleteFunc(drains, func(d ledger.Drain) bool { return record.Removes(d.Instance) || spared(record, d) })
	sights := make([]sight, len(drains))
	var looking errgroup.Group
	looking.SetLimit(parallelCalls)
	for i, drain := range drains {
		looking.Go(func() (err error) {
			sights[i], err = w.look(ctx, drain)
			return err
		})
	}
	if err := looking.Wait(); err != nil {
		return err
	}
	for i, s := range sights {
		switch drain := drains[i]; {
		case s.occupied():
			f.occupied = append(f.occupied, drain.Instance)
		case s.node == nil:
			f.empty = append(f.empty, provider.Victim{ID: drain.Instance, Node: drain.Node})
		case len(s.Awaited) == 0 && view.HasTaint(s.node.Spec.Taints, view.DrainTaint):
			f.empty = append(f.empty, provider.Victim{ID: drain.Instance, Node: drain.Node, Labels: s.node.Labels, Annotations: s.node.Annotations})
		}
	}
	return nil
}

// checkLost makes sure that machines which never registered really have no
// Node. If there are signs that Nodes cannot be matched to machines at all,
// every machine looks unregistered, and none may be deleted for it.
func (w *groupWorker) checkLost(ctx context.Context, f *facts, record *ledger.Record) error {
	if record.Target <= f.group.Min || time.Since(record.Timers.LastFailedCleanup) < cleanupRetry {
		return nil
	}
	anyMatch := len(f.view.Nodes) == 0 || slices.ContainsFunc(f.view.Nodes, func(n view.Node) bool { return n.Group != nil })
	lost := map[string]bool{}
	for _, instance := range f.reading.Instances {
		if record.Awaited[instance.ID].Lost && instance.Failure == nil && (anyMatch || instance.State == provider.Creating) {
			lost[instance.ID] = true
		}
	}
	if len(lost) == 0 {
		return nil
	}
	nodes := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return w.Client.CoreV1().Nodes().List(ctx, options)
	})
	err := nodes.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		node := object.(*corev1.Node)
		delete(lost, node.Spec.ProviderID)
		if node.Spec.ProviderID == "" {
			maps.DeleteFunc(lost, func(id string, _ bool) bool { return node.CreationTimestamp.After(record.Awaited[id].Since) })
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	f.nodeless = lost
	return nil
}
