//go:build e2e

package simulation

import (
	"context"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/shardscaler/shardscaler/internal/expect"
)

var quotaHolds = newCheck(limitsHold, "a quota's")

// quota is a CapacityQuota on the number of some groups' nodes. The zero value bounds nothing.
type quota struct {
	groups []*group
	nodes  int
}

// drawQuota gives one seed in five a quota, with dice of its own. In a mixed pool it selects one zone, and otherwise one pool.
func (w *world) drawQuota(seed uint64) {
	d := dice{rand.New(rand.NewPCG(seed, 5))}
	if !d.chance(20) {
		return
	}
	example := pick(d, w.groups...)
	key := poolLabel
	if !example.pool.uniform() {
		key = corev1.LabelTopologyZone
	}
	value := example.node(example.actual).Labels[key]
	w.quota.groups = those(w.groups, func(g *group) bool { return g.node(g.actual).Labels[key] == value })
	w.quota.nodes = w.quota.size() + d.between(1, 3)
	w.options.Limits.CapacityQuotas = true
	w.tell("setup", "a quota allows %d nodes with %s=%s", w.quota.nodes, key, value)

	kind := schema.GroupVersionKind{Group: "autoscaling.x-k8s.io", Version: "v1alpha1", Kind: "CapacityQuota"}
	w.server.Install(kind, "capacityquotas")
	w.createObject(kind, "capacityquotas", "", "quota", map[string]any{
		"selector": map[string]any{"matchLabels": map[string]any{key: value}},
		"limits":   map[string]any{"resources": map[string]any{"nodes": int64(w.quota.nodes)}},
	})
}

func (w *world) objects(kind schema.GroupVersionKind, resource, namespace string) dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(w.server.Config()).Resource(kind.GroupVersion().WithResource(resource)).Namespace(namespace)
}

func (w *world) createObject(kind schema.GroupVersionKind, resource, namespace, name string, spec map[string]any) {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(kind)
	object.SetName(name)
	expect.Must(w.objects(kind, resource, namespace).Create(context.Background(), object, metav1.CreateOptions{}))
}

func (q quota) covers(g *group) bool { return slices.Contains(q.groups, g) }

func (q quota) size() (nodes int) {
	for _, g := range q.groups {
		nodes += g.target()
	}
	return nodes
}

// stops says whether the quota has no room for another of the group's nodes.
func (q quota) stops(g *group) bool { return q.covers(g) && q.size() >= q.nodes }

// checkQuota follows each growth of a group.
func (w *world) checkQuota(g *group) {
	if q := w.quota; q.covers(g) {
		w.require(quotaHolds, q.size()-w.addedByHand <= q.nodes, "%s grew, and the quota of %d nodes now has %d", g.id, q.nodes, q.size())
	}
}
