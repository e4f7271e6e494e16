// Package requeststatus writes the status of ProvisioningRequests. The coordinator runs it.
package requeststatus

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/provreq"
	"github.com/shardscaler/shardscaler/loop/internal/report"
)

// retryAfter is how long one version of a request is left alone after a write, whether that failed or the watch has yet to show it.
const retryAfter = 5 * time.Second

// Writer works through the latest list of updates, apart from the loop that makes them: a thousand writes take a while.
// Each is conditional on the version that was planned for, so a former coordinator never overwrites its successor.
type Writer struct {
	Client *optional.Client
	Report *report.Reporter

	changed wake.Signal
	mu      sync.Mutex
	queue   []provreq.Update

	// written is when each version was last written. A new version is a new Request.
	written map[*view.Request]time.Time
}

// Want replaces the updates that are still to be written.
func (w *Writer) Want(updates []provreq.Update) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = updates
	if len(updates) > 0 {
		w.changed.Fire()
	}
}

// Run writes until ctx ends.
func (w *Writer) Run(ctx context.Context) {
	w.written = map[*view.Request]time.Time{}
	reconcile.Loop{Reconcile: w.reconcile, Watches: []*wake.Signal{&w.changed}}.Run(ctx)
}

// reconcile reports failures instead of returning them, since the next list has whatever is still outdated.
func (w *Writer) reconcile(ctx context.Context) (time.Duration, error) {
	maps.DeleteFunc(w.written, func(_ *view.Request, at time.Time) bool { return time.Since(at) > retryAfter })
	for u, ok := w.next(); ok && ctx.Err() == nil; u, ok = w.next() {
		if _, lately := w.written[u.Request]; lately {
			continue
		}
		w.written[u.Request] = time.Now()
		if err := w.write(ctx, u); err != nil && ctx.Err() == nil {
			w.Report.Warn(ctx, "StatusNotWritten", fmt.Errorf("ProvisioningRequest %s: %w", u.Request.Name, err))
		}
	}
	return reconcile.Never, nil
}

func (w *Writer) next() (u provreq.Update, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 {
		return u, false
	}
	u, w.queue = w.queue[0], w.queue[1:]
	return u, true
}

type status struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

func (w *Writer) write(ctx context.Context, u provreq.Update) error {
	switch {
	case u.Delete:
		return w.Client.Delete(ctx, optional.ProvisioningRequests, u.Request.Object)
	case u.TemplateMissing && !w.Client.Readable(optional.PodTemplates):
		return nil // The fault is ours, and is reported. The request can be served once it is mended.
	}
	err := optional.UpdateStatus(ctx, w.Client, optional.ProvisioningRequests, u.Request.Object, func(s *status) { s.Conditions = u.Conditions })
	if err == nil && u.Condition.Type != "" {
		w.Report.RequestAnswered(ctx, u)
	}
	return err
}
