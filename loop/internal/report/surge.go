package report

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// The values of the label event.
const surgeStarted, surgeFinished, surgeUndone = "started", "finished", "undone"

func newSurgeCounter(with factory) *prometheus.CounterVec {
	surges := with.counters("shardscaler_surges_total", "Surges that this replica started, finished with an eviction, or undid.", "event")
	for _, event := range []string{surgeStarted, surgeFinished, surgeUndone} {
		surges.WithLabelValues(event)
	}
	return surges
}

// SurgeStarted reports a pod that was detached from its ReplicaSet.
func (r *Reporter) SurgeStarted(ctx context.Context, s ledger.Surge, node string) {
	r.scaling.surges.WithLabelValues(surgeStarted).Inc()
	klog.FromContext(ctx).Info("Starting an extra pod before an eviction", "pod", klog.KRef(s.Namespace, s.Name))
	r.events.Event(surgedPod(s), corev1.EventTypeNormal, "SurgeStarted",
		"detached from its ReplicaSet, so that an extra pod is Ready before it is evicted from node "+node)
}

// SurgeUndone reports a pod that was given back to its ReplicaSet.
func (r *Reporter) SurgeUndone(ctx context.Context, s ledger.Surge) {
	r.scaling.surges.WithLabelValues(surgeUndone).Inc()
	klog.FromContext(ctx).Info("Undid a surge", "pod", klog.KRef(s.Namespace, s.Name))
	r.events.Event(surgedPod(s), corev1.EventTypeNormal, "SurgeUndone", "given back to its ReplicaSet without being evicted")
}

func surgedPod(s ledger.Surge) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: s.Namespace, Name: s.Name, UID: s.Pod}
}
