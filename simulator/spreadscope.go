package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// drainTaint is the taint that a closed node is taken to have.
var drainTaint = corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule}

// spreadScope is the nodes on which a spread constraint counts pods, by its nodeAffinityPolicy and nodeTaintsPolicy.
// Their domains are what Kubernetes calls the eligible domains.
type spreadScope struct {
	spreadScopeKey
	// required are the topologies of all of the pod's constraints.
	required []*topology
	nodes    bitset.Set
	// sizes holds the number of nodes in each domain, and domains how many of those are not zero.
	sizes   []int32
	domains int
}

type spreadScopeKey struct {
	filter   *nodeFilter
	topology *topology
	keys     string
}

func (w *World) spreadScope(shape *Shape, c *spread) *spreadScope {
	var keys intern.Key
	var required []*topology
	for i := range shape.spreads {
		keys = keys.Text(shape.spreads[i].topologyKey)
		required = append(required, w.topology(shape.spreads[i].topologyKey))
	}
	filter := w.filter(&shape.rules, filterOptions{affinity: c.honorsAffinity, taints: c.honorsTaints})
	id := spreadScopeKey{filter, w.topology(c.topologyKey), string(keys)}
	return w.spreadScopes.get(id, func() *spreadScope {
		s := &spreadScope{spreadScopeKey: id, required: required}
		for node := range w.nodes.Len() {
			if s.includes(w, node) {
				s.set(node, true)
			}
		}
		return s
	})
}

func (s *spreadScope) includes(w *World, node int) bool {
	state := w.nodes.At(node).state
	gone := state == nodeHidden || state == nodeDeleted && s.topology.isHostname()
	if gone || state != nodeOpen && s.filter.taints && !s.filter.rules.tolerates(&drainTaint) {
		return false
	}
	lacksLabel := func(t *topology) bool { return t.domain[node] == noDomain }
	return s.filter.allowed(w).Has(node) && !slices.ContainsFunc(s.required, lacksLabel)
}

func (s *spreadScope) set(node int, member bool) {
	s.nodes.Put(node, member)
	domain := int(s.topology.domain[node])
	if domain >= len(s.sizes) {
		s.sizes = append(s.sizes, make([]int32, domain+1-len(s.sizes))...)
	}
	if member {
		s.sizes[domain]++
		if s.sizes[domain] == 1 {
			s.domains++
		}
	} else {
		s.sizes[domain]--
		if s.sizes[domain] == 0 {
			s.domains--
		}
	}
}

// updateSpreadScopes moves a node whose state changed into or out of each scope, along with its pods.
func (w *World) updateSpreadScopes(node int) {
	for _, s := range w.spreadScopes {
		included := s.includes(w, node)
		if included == s.nodes.Has(node) {
			continue
		}
		if included {
			s.set(node, true)
			w.recount(s, node, 1)
		} else {
			w.recount(s, node, -1)
			s.set(node, false)
		}
	}
}

// recount adds a node's pods to a scope's counters, or with a sign of -1 takes them out.
func (w *World) recount(s *spreadScope, node int, sign int8) {
	var history []move
	for _, pod := range w.nodes.At(node).bound {
		history = append(history, move{podSet: w.podSetOf(pod), node: int32(node), delta: 1, terminating: pod.Terminating()})
	}
	history = append(history, w.nodes.At(node).moves...)
	if sign < 0 {
		slices.Reverse(history) // No count is ever negative that way.
	}
	for _, m := range history {
		m.delta *= sign
		for _, selected := range m.podSet.selectors {
			for _, c := range selected.counters {
				if c.spreadScope == s {
					c.record(m)
				}
			}
		}
	}
}
