// Package buffers turns CapacityBuffer objects into headroom rules.
package buffers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxBuffers bounds the requests of one poll.
const maxBuffers = 500

// allBuffers stands for the kind as a whole.
var allBuffers = corev1.ObjectReference{APIVersion: bufferResource.GroupVersion().String(), Kind: bufferKind}

// Watch polls the buffers until ctx ends. It publishes their rules, named
// namespace/name, after the first definite answer and whenever they change.
// It reports each problem once; the object has no name if no one buffer is at fault.
func Watch(ctx context.Context, config *rest.Config, interner *simulator.Interner, interval time.Duration,
	publish func([]headroom.Rule), problem func(object corev1.ObjectReference, err error)) {
	if w := newWatcher(config, interner, publish, problem); w != nil {
		wait.UntilWithContext(ctx, w.poll, interval)
	}
}

// Read is one poll of Watch.
func Read(ctx context.Context, config *rest.Config, problem func(object corev1.ObjectReference, err error)) (rules []headroom.Rule) {
	if w := newWatcher(config, simulator.NewInterner(), func(found []headroom.Rule) { rules = found }, problem); w != nil {
		w.poll(ctx)
	}
	return rules
}

func newWatcher(config *rest.Config, interner *simulator.Interner,
	publish func([]headroom.Rule), problem func(corev1.ObjectReference, error)) *watcher {
	api, err := newAPI(config)
	if err != nil {
		problem(allBuffers, err)
		return nil
	}
	return &watcher{api: api, interner: interner, publish: publish, problem: problem, reported: map[corev1.ObjectReference]string{}}
}

type watcher struct {
	api      api
	interner *simulator.Interner
	publish  func([]headroom.Rule)
	problem  func(corev1.ObjectReference, error)

	published bool
	rules     []headroom.Rule
	reported  map[corev1.ObjectReference]string
}

func (w *watcher) poll(ctx context.Context) {
	buffers, err := w.api.listBuffers(ctx)
	if err != nil {
		w.report(ctx, allBuffers, fmt.Errorf("cannot list CapacityBuffers: %w", err))
		if !apierrors.IsForbidden(err) {
			return // An outage must not release the room.
		}
	}
	rules, failed := w.convert(ctx, buffers)
	failed[allBuffers] = err != nil
	maps.DeleteFunc(w.reported, func(object corev1.ObjectReference, _ string) bool { return !failed[object] })
	same := func(a, b headroom.Rule) bool { return a.Name == b.Name && a.Count == b.Count && a.Pod.Equal(b.Pod) }
	if ctx.Err() == nil && (!w.published || !slices.EqualFunc(rules, w.rules, same)) {
		w.published = true
		w.rules = rules
		w.publish(rules)
	}
}

func (w *watcher) convert(ctx context.Context, buffers []unstructured.Unstructured) ([]headroom.Rule, map[corev1.ObjectReference]bool) {
	buffers = slices.DeleteFunc(buffers, func(b unstructured.Unstructured) bool { return b.GetDeletionTimestamp() != nil })
	slices.SortFunc(buffers, func(a, b unstructured.Unstructured) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(ruleName(&a), ruleName(&b)))
	})
	var rules []headroom.Rule
	failed := map[corev1.ObjectReference]bool{}
	for i := range buffers {
		buffer := &buffers[i]
		rule, err := headroom.Rule{}, fmt.Errorf("only the oldest %d CapacityBuffers are honoured", maxBuffers)
		if i < maxBuffers {
			rule, err = w.rule(ctx, buffer)
		}
		if err == nil {
			rules = append(rules, rule)
			continue
		}
		object := allBuffers
		object.Namespace, object.Name, object.UID = buffer.GetNamespace(), buffer.GetName(), buffer.GetUID()
		failed[object] = true
		w.report(ctx, object, err)
		last := slices.IndexFunc(w.rules, func(r headroom.Rule) bool { return r.Name == ruleName(buffer) })
		if last >= 0 && isOutage(err) {
			rules = append(rules, w.rules[last])
		}
	}
	return rules, failed
}

func (w *watcher) report(ctx context.Context, object corev1.ObjectReference, err error) {
	message := err.Error()
	if isOutage(err) {
		message = "outage" // Its wording changes from one try to the next.
	}
	if ctx.Err() != nil || w.reported[object] == message {
		return
	}
	w.reported[object] = message
	w.problem(object, err)
}

func ruleName(buffer *unstructured.Unstructured) string {
	return buffer.GetNamespace() + "/" + buffer.GetName()
}
