package report

import (
	"net/http"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics counts what this replica did. Those that Cluster Autoscaler has too keep its names, labels and values.
type metrics struct {
	loops        loopMetrics
	scaling      scalingMetrics
	replacements replacementMetrics
	rolls        rollMetrics
	shards       *shardMetrics
	errors       *prometheus.CounterVec

	expanderFailures prometheus.Counter
}

func newMetrics(registry *prometheus.Registry) metrics {
	liveHeap := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile("^/gc/heap/live:bytes$")})
	registry.MustRegister(collectors.NewGoCollector(liveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := factory{promauto.With(registry)}
	m := metrics{
		loops: newLoopMetrics(with), scaling: newScalingMetrics(with), replacements: newReplacementMetrics(with), shards: newShardMetrics(with),
		rolls:  newRollMetrics(with),
		errors: with.counters("cluster_autoscaler_errors_total", "Failures that will be retried.", "type"),

		expanderFailures: with.counter("shardscaler_expander_failures_total", "Calls to the gRPC expander that gave no usable answer."),
	}
	for _, kind := range []string{"provider", "api", "other"} {
		m.errors.WithLabelValues(errorType(kind))
	}
	return m
}

// errorType returns Cluster Autoscaler's name for a kind of error.
func errorType(kind string) string {
	switch kind {
	case "provider":
		return "cloudProviderError"
	case "api", "group", "drain", string(ScaleUp), string(ScaleDown):
		return "apiCallError"
	}
	return "internalError"
}

type factory struct{ promauto.Factory }

func (f factory) counter(name, help string) prometheus.Counter {
	return f.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}

func (f factory) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func (f factory) gauges(name, help string, labels ...string) *prometheus.GaugeVec {
	return f.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

func (f factory) histograms(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return f.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
}

// Handler serves the metrics. The gauges are read from the given function at each scrape.
func (r *Reporter) Handler(gauges func() Gauges) http.Handler {
	current := prometheus.NewRegistry()
	current.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { gauges().collect(out) }))
	// Labels come from users. Two of one name must not cost them the whole page.
	return promhttp.HandlerFor(prometheus.Gatherers{r.registry, current}, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}
