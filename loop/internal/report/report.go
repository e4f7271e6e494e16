// Package report tells people and Prometheus what a replica does, through logs, events and metrics.
package report

import (
	"cmp"
	"context"
	"errors"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// repeatAfter is how long a lasting problem is not reported again.
	repeatAfter = 5 * time.Minute
	// A burst has more pods than anybody reads events for, and the API server has better things to do.
	podEventRate, podEventBurst = 20, 200
	// One edit of a launch template may make thousands of nodes outdated.
	findingEventRate, findingEventBurst = 5, 100
)

// Correlation is for the event broadcaster. Its default allows each object 25
// events and then one in five minutes, and all events about groups are on one
// object: routine ones would silence the warnings.
var Correlation = record.CorrelatorOptions{
	BurstSize: 100, QPS: 1,
	SpamKeyFunc: func(event *corev1.Event) string {
		object := event.InvolvedObject
		return path.Join(object.Kind, object.Namespace, object.Name, event.Reason)
	},
}

// Reporter is safe for concurrent use.
type Reporter struct {
	metrics
	registry                 *prometheus.Registry
	events                   record.EventRecorder
	namespace                string
	podEvents, findingEvents *rate.Limiter
	// status is the object of events about groups and the cluster.
	status atomic.Pointer[corev1.ObjectReference]

	mu       sync.Mutex
	reported *cache.Expiring
}

// New returns a reporter whose events about the cluster go to the given namespace.
func New(events record.EventRecorder, namespace string) *Reporter {
	registry := prometheus.NewRegistry()
	r := &Reporter{
		metrics: newMetrics(registry), registry: registry, events: events, namespace: namespace,
		podEvents: rate.NewLimiter(podEventRate, podEventBurst), reported: cache.NewExpiring(),
		findingEvents: rate.NewLimiter(findingEventRate, findingEventBurst),
	}
	r.SetStatusObject(config.Defaults().Status.ConfigMap, "")
	return r
}

// Error reports a failure of the given kind that will be retried.
func (r *Reporter) Error(ctx context.Context, kind string, err error) {
	r.errors.WithLabelValues(errorType(kind)).Inc()
	klog.FromContext(ctx).WithCallDepth(1).Error(err, "Will try again", "kind", kind)
}

// Errors returns Error for one kind.
func (r *Reporter) Errors(kind string) func(context.Context, error) {
	return func(ctx context.Context, err error) { r.Error(ctx, kind, err) }
}

// Problem reports a fault in something that a person wrote, or that a person must mend.
func (r *Reporter) Problem(ctx context.Context, object *corev1.ObjectReference, reason string, err error) {
	klog.FromContext(ctx).WithCallDepth(1).Error(err, reason, "object", klog.KRef(object.Namespace, object.Name))
	r.events.Event(object, corev1.EventTypeWarning, reason, err.Error())
}

// Warn is Problem for a fault that is found again and again.
func (r *Reporter) Warn(ctx context.Context, reason string, err error) {
	if r.notReportedLately(reason + err.Error()) {
		r.Problem(ctx, r.status.Load(), reason, err)
	}
}

// SettingProblems is Warn for each of them.
func (r *Reporter) SettingProblems(ctx context.Context, all []ledger.Problem) {
	for _, p := range all {
		if r.notReportedLately(p.Reason + cmp.Or(p.Key, p.Message)) {
			r.Problem(ctx, r.status.Load(), p.Reason, errors.New(p.Message))
		}
	}
}

// Warnings returns Warn for one reason.
func (r *Reporter) Warnings(reason string) func(context.Context, error) {
	return func(ctx context.Context, err error) { r.Warn(ctx, reason, err) }
}

// ConfigMap refers to a ConfigMap in the reporter's namespace.
func (r *Reporter) ConfigMap(name string) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: r.namespace, Name: name}
}

// notReportedLately is true at most once in repeatAfter for each text.
func (r *Reporter) notReportedLately(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, found := r.reported.Get(text)
	if !found {
		r.reported.Set(text, nil, repeatAfter)
	}
	return !found
}

func (r *Reporter) podEvent(pod *simulator.Pod, eventType, reason, message string) {
	if r.podEvents.Tokens() >= 1 && r.notReportedLately(string(pod.UID)+reason+message) && r.podEvents.Allow() {
		object := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace(), Name: pod.Name, UID: pod.UID}
		r.events.Event(object, eventType, reason, message)
	}
}

// nodeEvent gives the name for a UID, which is how kubectl describe finds a node's events.
func (r *Reporter) nodeEvent(node, eventType, reason, message string) {
	r.events.Event(&corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node, UID: types.UID(node)}, eventType, reason, message)
}
