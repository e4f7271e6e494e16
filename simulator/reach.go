package simulator

import (
	"iter"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
)

// Reach is the nodes that matter to a pod: those that it could move to, and those whose pods decide where it may.
// A pod's move and another's cannot affect each other, unless their own nodes and their reaches have a node in common.
// Pods with the same rules get equal values.
type Reach struct {
	world  *World
	filter *nodeFilter
}

// Reach looks only at the pod's rules, and not at free room. It may have more nodes than need be.
func (w *World) Reach(pod *Pod) Reach { return w.reachOf(reachShape(pod)) }

// Reaches yields the reaches of the pods that a drain of a node would move, without a visit to each.
// The node need not be in the World.
func (w *World) Reaches(node *NodeInfo) iter.Seq[Reach] {
	return func(yield func(Reach) bool) {
		for _, shape := range node.reachShapes.get() {
			if !yield(w.reachOf(shape)) {
				return
			}
		}
	}
}

// lazyReachShapes has each reachShape of a node's pods once, but for its Daemons. Few nodes are ever asked for theirs.
type lazyReachShapes struct {
	pods   []*Pod
	once   sync.Once
	shapes []*Shape
}

func (l *lazyReachShapes) get() []*Shape {
	if l == nil {
		return nil
	}
	l.once.Do(func() {
		for _, pod := range l.pods {
			daemon := pod.Traits != nil && pod.DaemonOrMirror()
			if shape := reachShape(pod); !daemon && !slices.Contains(l.shapes, shape) {
				l.shapes = append(l.shapes, shape)
			}
		}
	})
	return l.shapes
}

// reachShape returns the shape that decides a pod's reach, or nil if that is every node whatever its shape.
func reachShape(pod *Pod) *Shape {
	if pod.Traits != nil && pod.Traits.Member != nil || drawsOnSharedPool(pod) {
		return nil
	}
	return pod.Shape
}

func (w *World) reachOf(shape *Shape) Reach {
	return Reach{w, w.reaches.get(shape, func() *nodeFilter { return w.reachFilter(shape) })}
}

func (w *World) reachFilter(shape *Shape) *nodeFilter {
	beyondHosts := func(t podTerm) bool { return t.topologyKey != corev1.LabelHostname }
	ignoresAffinity := func(s spread) bool { return !s.honorsAffinity }
	byDevices := func(name corev1.ResourceName) bool { return w.deviceClassFor(name) != nil }
	if shape == nil || shape.HasPodAffinity() || slices.ContainsFunc(shape.antiAffinity, beyondHosts) ||
		slices.ContainsFunc(shape.spreads, ignoresAffinity) || slices.ContainsFunc(shape.Requests.Names(), byDevices) {
		return w.filter(&nodeRules{}, filterOptions{})
	}
	if len(shape.spreads) > 0 { // It counts the pods on nodes that it does not tolerate too.
		return w.filter(&shape.rules, filterOptions{affinity: true})
	}
	return w.filter(&shape.rules, allFilterOptions)
}

// drawsOnSharedPool says whether a pod may yet need storage or devices, which nodes of any kind can share.
// A bound pod takes its volumes along, unless they are made anew for each pod.
func drawsOnSharedPool(pod *Pod) bool {
	for r := range pod.Labels.eachRef() {
		if pod.Node == "" || r.use == recreatesVolumeClaim || r.key(pod.Namespace()).use == usesDeviceClaim {
			return true
		}
	}
	return false
}

// Nodes yields the nodes in order, closed ones included.
func (r Reach) Nodes() iter.Seq[int] {
	return func(yield func(int) bool) {
		for block, word := range r.filter.allowed(r.world) {
			for node := range bitset.Members(block, word) {
				if node >= r.world.nodes.Len() || !yield(node) {
					return
				}
			}
		}
	}
}
