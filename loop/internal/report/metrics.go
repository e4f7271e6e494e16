package report

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics counts what this replica did. Those that Cluster Autoscaler has too keep its names.
type metrics struct {
	scaledUp, takenBack, ordered                  prometheus.Counter
	scaledDown, failedScaleUps, evictions, errors *prometheus.CounterVec
	conflicts                                     *prometheus.CounterVec
	planning                                      *prometheus.HistogramVec
}

func newMetrics(registry *prometheus.Registry) metrics {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counters := func(name, help, label string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	return metrics{
		scaledUp:       counter("cluster_autoscaler_scaled_up_nodes_total", "Nodes requested from the provider."),
		takenBack:      counter("cluster_autoscaler_old_unregistered_nodes_removed_count", "Requests taken back because they did not become nodes."),
		scaledDown:     counters("cluster_autoscaler_scaled_down_nodes_total", "Nodes removed.", "reason"),
		failedScaleUps: counters("cluster_autoscaler_failed_scale_ups_total", "Purchases that failed.", "reason"),
		evictions:      counters("cluster_autoscaler_evicted_pods_total", "Attempts to evict a pod.", "eviction_result"),
		errors:         counters("cluster_autoscaler_errors_total", "Errors, by the part that met them.", "type"),
		ordered:        counter("shardscaler_ordered_nodes_total", "Nodes that this replica's plans ordered, from any shard's groups."),
		conflicts:      counters("shardscaler_conflicts_total", "Plans dropped because another replica committed first.", "planner"),
		planning: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "shardscaler_plan_duration_seconds", Help: "Time taken to plan.", Buckets: prometheus.ExponentialBuckets(0.001, 2, 15),
		}, []string{"planner"}),
	}
}

// Planner names one of the two planners.
type Planner string

// The planners.
const (
	ScaleUp   Planner = "scaleUp"
	ScaleDown Planner = "scaleDown"
)

// Planned reports the time that a plan took.
func (r *Reporter) Planned(planner Planner, took time.Duration) {
	r.planning.WithLabelValues(string(planner)).Observe(took.Seconds())
}

// Conflict reports a plan that came too late.
func (r *Reporter) Conflict(planner Planner) { r.conflicts.WithLabelValues(string(planner)).Inc() }

// Handler serves the metrics. The gauges are read from the given function at each scrape.
func (r *Reporter) Handler(picture func() Picture) http.Handler {
	current := prometheus.NewRegistry()
	current.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { picture().collect(out) }))
	// Labels come from users. Two of one name must not cost them the whole page.
	return promhttp.HandlerFor(prometheus.Gatherers{r.registry, current}, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}
