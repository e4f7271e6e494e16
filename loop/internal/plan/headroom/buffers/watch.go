// Package buffers turns CapacityBuffer objects into headroom rules, and writes their status.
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

// Handlers take what a poll finds.
type Handlers struct {
	// Rules gets the buffers' rules, named namespace/name, after the first definite answer and whenever they change.
	Rules func([]headroom.Rule)
	// Polled gets every buffer after each poll, for WriteStatuses.
	Polled func([]Buffer)
	// Problem gets each problem once. The object has no name if no one buffer is at fault.
	Problem func(object corev1.ObjectReference, err error)
}

// Watch polls the buffers until ctx ends.
func Watch(ctx context.Context, config *rest.Config, interner *simulator.Interner, interval time.Duration, handlers Handlers) {
	if w := newWatcher(config, interner, handlers); w != nil {
		wait.UntilWithContext(ctx, w.poll, interval)
	}
}

// Read is one poll of Watch.
func Read(ctx context.Context, config *rest.Config, problem func(object corev1.ObjectReference, err error)) (rules []headroom.Rule) {
	handlers := Handlers{Rules: func(found []headroom.Rule) { rules = found }, Polled: func([]Buffer) {}, Problem: problem}
	if w := newWatcher(config, simulator.NewInterner(), handlers); w != nil {
		w.poll(ctx)
	}
	return rules
}

func newWatcher(config *rest.Config, interner *simulator.Interner, handlers Handlers) *watcher {
	api, err := newAPI(config)
	if err != nil {
		handlers.Problem(allBuffers, err)
		return nil
	}
	return &watcher{api: api, interner: interner, handlers: handlers, reported: map[corev1.ObjectReference]string{}}
}

type watcher struct {
	api      api
	interner *simulator.Interner
	handlers Handlers

	published bool
	rules     []headroom.Rule
	reported  map[corev1.ObjectReference]string
}

func (w *watcher) poll(ctx context.Context) {
	objects, err := w.api.listBuffers(ctx)
	if err != nil {
		w.report(ctx, allBuffers, fmt.Errorf("cannot list CapacityBuffers: %w", err))
		if !apierrors.IsForbidden(err) {
			return // An outage must not release the room.
		}
	}
	buffers := w.resolveAll(ctx, objects)
	rules, failed := w.rulesOf(ctx, buffers)
	failed[allBuffers] = err != nil
	if slices.ContainsFunc(buffers, func(b Buffer) bool { return b.quotasUnread }) {
		failed[allBuffers] = true
		w.report(ctx, allBuffers, errQuotasForbidden)
	}
	maps.DeleteFunc(w.reported, func(object corev1.ObjectReference, _ string) bool { return !failed[object] })
	if ctx.Err() != nil {
		return
	}
	same := func(a, b headroom.Rule) bool { return a.Name == b.Name && a.Count == b.Count && a.Pod.Equal(b.Pod) }
	if !w.published || !slices.EqualFunc(rules, w.rules, same) {
		w.published = true
		w.rules = rules
		w.handlers.Rules(rules)
	}
	w.handlers.Polled(buffers)
}

// resolveAll takes the oldest buffers first, so that those get their namespace's quota.
func (w *watcher) resolveAll(ctx context.Context, objects []unstructured.Unstructured) []Buffer {
	objects = slices.DeleteFunc(objects, func(b unstructured.Unstructured) bool { return b.GetDeletionTimestamp() != nil })
	slices.SortFunc(objects, func(a, b unstructured.Unstructured) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(ruleName(&a), ruleName(&b)))
	})
	buffers := make([]Buffer, len(objects))
	quotas := map[string]*resourceQuotas{}
	for i := range buffers {
		b := &buffers[i]
		b.object = &objects[i]
		if i >= maxBuffers {
			b.err = fmt.Errorf("only the oldest %d CapacityBuffers are honoured", maxBuffers)
			continue
		}
		b.err = w.resolve(ctx, b)
		if b.err != nil {
			continue
		}
		namespace := b.object.GetNamespace()
		if quotas[namespace] == nil {
			quotas[namespace] = w.api.resourceQuotas(ctx, namespace)
		}
		quotas[namespace].bound(b)
	}
	return buffers
}

// rulesOf reports and returns the buffers that have failed. One that an outage has hit keeps its last rule.
func (w *watcher) rulesOf(ctx context.Context, buffers []Buffer) ([]headroom.Rule, map[corev1.ObjectReference]bool) {
	var rules []headroom.Rule
	failed := map[corev1.ObjectReference]bool{}
	for _, b := range buffers {
		if b.err == nil {
			rules = append(rules, b.rule)
			continue
		}
		object := allBuffers
		object.Namespace, object.Name, object.UID = b.object.GetNamespace(), b.object.GetName(), b.object.GetUID()
		failed[object] = true
		w.report(ctx, object, b.err)
		last := slices.IndexFunc(w.rules, func(r headroom.Rule) bool { return r.Name == ruleName(b.object) })
		if last >= 0 && isOutage(b.err) {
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
	w.handlers.Problem(object, err)
}

func ruleName(buffer *unstructured.Unstructured) string {
	return buffer.GetNamespace() + "/" + buffer.GetName()
}
