package loop

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// ordinaryLag is how long the watches may be behind the watermarks before those are doubted.
	ordinaryLag = 2 * time.Second
	// catchUpTime allows for the API server's bookmarks, which come once a minute.
	catchUpTime = 2 * time.Minute
)

// resetAfterRestores runs on every replica, since only one that knew the later state can tell that etcd was restored.
func (r *Replica) resetAfterRestores(ctx context.Context) {
	reconcile.Every(r.options.ScanInterval, func(ctx context.Context) error {
		deleted, err := r.store.DeleteRolledBack(ctx)
		if len(deleted) > 0 {
			r.report.Warn(ctx, "StateReset", errors.New("etcd was restored from a backup: scaling pauses for the settle time, and goes on from the providers' sizes"))
		}
		return err
	}, r.report.Warnings("StateNotWritten"), &r.store.Changed).Run(ctx)
}

// watermarkWait follows a run of passes in which the watches are behind the watermarks.
type watermarkWait struct {
	client     kubernetes.Interface
	store      *ledger.Store
	report     *report.Reporter
	settleTime time.Duration

	// since is when the run began, or zero.
	since time.Time
	// reachable are watermarks that were found to be within the cluster's revision.
	reachable ledger.Watermarks
}

// reached ends the run.
func (w *watermarkWait) reached() {
	w.since = time.Time{}
	w.reachable = ledger.Watermarks{}
}

// behind takes the place of a pass while the watches are behind. Watermarks that are
// ahead of the cluster itself come from another etcd and would never be reached, so it resets them.
func (w *watermarkWait) behind(ctx context.Context, v *view.View) error {
	if w.since.IsZero() {
		w.since = v.Now
	}
	behindFor, marks := v.Now.Sub(w.since), v.Drains().Watermarks
	if behindFor >= ordinaryLag && marks != w.reachable {
		revision, err := w.revision(ctx)
		if err != nil {
			return err
		}
		if !revision.AtLeast(marks) {
			return w.reset(ctx, v, revision)
		}
		w.reachable = marks
	}
	if behindFor > catchUpTime {
		return fmt.Errorf("the pod and node watches are at %v, and have not reached the stored %v", v.Position.Reached, marks)
	}
	return nil
}

// revision reads both resources, which may be stored in different etcd clusters.
func (w *watermarkWait) revision(ctx context.Context) (ledger.Watermarks, error) {
	ctx, cancel := context.WithTimeout(ctx, stallTime/2)
	defer cancel()
	pods, err := w.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return ledger.Watermarks{}, err
	}
	nodes, err := w.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return ledger.Watermarks{}, err
	}
	return ledger.Watermarks{Pods: pods.ResourceVersion, Nodes: nodes.ResourceVersion}, nil
}

// reset relies on the quiet period for what the old watermarks guarded, as after a loss of the drains.
func (w *watermarkWait) reset(ctx context.Context, v *view.View, revision ledger.Watermarks) error {
	marks := v.Drains().Watermarks
	err := w.store.UpdateDrains(ctx, func(_ *ledger.State, drains *ledger.Drains) error {
		if drains.Watermarks != marks {
			return ledger.ErrOutdated
		}
		drains.Watermarks = ledger.Watermarks{}
		drains.QuietUntil = time.Now().Add(w.settleTime)
		return nil
	})
	if err == nil {
		w.report.Warn(ctx, "StateReset", fmt.Errorf("the stored watermarks %v are ahead of the cluster's revision %v, "+
			"so the state is from another cluster: scale-down pauses for the settle time", marks, revision))
	}
	return err
}
