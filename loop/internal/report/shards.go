package report

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// shardMetrics has series only for the shards that are held. They start at zero with each term.
type shardMetrics struct {
	handovers              prometheus.Counter
	since                  *prometheus.GaugeVec
	added, failed, removed *prometheus.CounterVec
	reaction               *prometheus.HistogramVec

	mu   sync.Mutex
	held map[string]bool
}

func newShardMetrics(with factory) *shardMetrics {
	return &shardMetrics{
		handovers: with.counter("shardscaler_handovers_total", "Times that this replica took a shard on."),
		since:     with.gauges("shardscaler_shard_held_since_timestamp_seconds", "When this replica took the shard on.", "shard"),
		added:     with.counters("shardscaler_shard_added_nodes_total", "Nodes that the provider agreed to add.", "shard"),
		failed:    with.counters("shardscaler_shard_failed_purchases_total", "Purchases that failed.", "shard", "reason"),
		removed:   with.counters("shardscaler_shard_removed_nodes_total", "Nodes removed.", "shard", "reason"),
		reaction: with.histograms("shardscaler_shard_pod_to_request_seconds", "Time from a pod's creation to the provider call that buys for it.",
			[]float64{0.5, 1, 1.5, 2, 3, 5, 10, 20, 30, 60, 120, 300, 900}, "shard"),
		held: map[string]bool{},
	}
}

// Hold shows a shard's series until release is called.
func (r *Reporter) Hold(shard string) (release func()) {
	m := r.shards
	m.mu.Lock()
	defer m.mu.Unlock()
	m.held[shard] = true
	m.handovers.Inc()
	m.since.WithLabelValues(shard).SetToCurrentTime()
	// A rate misses the first step of a series that does not begin at zero.
	m.added.WithLabelValues(shard)
	m.reaction.WithLabelValues(shard)
	for _, kind := range purchaseFailures {
		m.failed.WithLabelValues(shard, string(kind))
	}
	for _, reason := range ledger.RemovalReasons {
		m.removed.WithLabelValues(shard, string(reason))
	}
	return func() { m.release(shard) }
}

func (m *shardMetrics) release(shard string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.held, shard)
	for _, vector := range []*prometheus.MetricVec{m.since.MetricVec, m.added.MetricVec, m.failed.MetricVec, m.removed.MetricVec, m.reaction.MetricVec} {
		vector.DeletePartialMatch(prometheus.Labels{"shard": shard})
	}
}

// ifHeld keeps a provider call that outlives its shard from bringing the series back.
func (m *shardMetrics) ifHeld(shard string, count func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held[shard] {
		count()
	}
}
