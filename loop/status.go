package loop

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/recovery"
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
	for r.options.Status.Write {
		began := time.Now()
		verdict, changed := r.standby.Verdict()
		err := recovery.Do(func() error { return r.statusWriter.Write(ctx, r.views.Recent(), verdict.Reason) })
		if err != nil && ctx.Err() == nil {
			r.report.Warn(ctx, "StatusNotWritten", err)
		}
		pause := max(r.options.ScanInterval, statusPause, min(statusPauseFactor*time.Since(began), longestStatusPause))
		if !wake.Wait(ctx, changed, pause) {
			return
		}
	}
}
