package loop

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
)

// The status pauses for many times what it took, so that it costs little in a cluster of many groups.
const (
	statusPauseFactor               = 20
	statusPause, longestStatusPause = time.Second, 30 * time.Second
)

// followStatus has every replica watch the status ConfigMap, since kubectl describe finds events by its UID.
func (r *Replica) followStatus() {
	name := r.options.Status.ConfigMap
	r.report.SetStatusObject(name, "")
	if !r.options.Status.Write {
		return
	}
	r.observer.Follow(r.options.Namespace, name, func(configMap *corev1.ConfigMap) {
		r.statusWriter.Seen(configMap)
		if configMap != nil {
			r.report.SetStatusObject(name, configMap.UID)
		}
	})
}

// keepStatus writes the status ConfigMap. Only the coordinator runs it.
func (r *Replica) keepStatus(ctx context.Context) {
	if !r.options.Status.Write {
		return
	}
	pause := max(r.options.ScanInterval, statusPause)
	reconcile.Loop{
		Reconcile: func(ctx context.Context) (time.Duration, error) {
			began := time.Now()
			err := r.statusWriter.Write(ctx, r.views.Recent(), r.standby.Verdict().Reason)
			return max(pause, min(statusPauseFactor*time.Since(began), longestStatusPause)), err
		},
		Watches: []*wake.Signal{&r.standby.Changed},
		Retry:   reconcile.Retry{Backoff: pause, Report: r.report.Warnings("StatusNotWritten")},
	}.Run(ctx)
}
