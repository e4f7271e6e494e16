package simulator

import (
	"math/bits"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
	"github.com/shardscaler/shardscaler/simulator/internal/cow"
	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// filterOptions says which of a pod's node rules a filter applies.
type filterOptions struct{ affinity, taints, cordons bool }

var allFilterOptions = filterOptions{affinity: true, taints: true, cordons: true}

type filterKey struct {
	rules string
	filterOptions
}

// nodeFilter caches the set of nodes that some node rules allow. Rules are evaluated once for each class of nodes,
// not once for each node.
type nodeFilter struct {
	rules *nodeRules
	filterOptions
	nodeClasses *nodeClasses
	results     []cachedResult // by node class
	nodes       bitset.Set
	cursor      cursor
}

type cachedResult struct{ known, allowed bool }

// nodeClasses sorts nodes into equivalence classes: those of one class agree on taints, cordon and the labels named
// by keys, but may differ in name and hostname. Rules that read only those labels give one answer for a whole class,
// except for the nodes that they name.
type nodeClasses struct {
	keys    []string
	ids     map[string]int32
	classOf []int32
	cursor  cursor
}

// cursor lets an index catch up with added and rolled back nodes when it is next
// read, so that trying out a node does not cost more as indexes multiply.
type cursor struct {
	started bool
	serial  int
}

// advance returns the first node that the index has not seen.
func (c *cursor) advance(w *World) int {
	from := 0
	if c.started {
		from = w.nodes.Len()
		for from > 0 && w.nodes.At(from-1).serial > c.serial {
			from--
		}
	}
	c.started = true
	c.serial = w.serial
	return from
}

func (w *World) filter(rules *nodeRules, options filterOptions) *nodeFilter {
	return w.filters.get(filterKey{rules.id, options}, func() *nodeFilter {
		classes := w.nodeClassesByKeys.get(strings.Join(rules.keys, " "), func() *nodeClasses { return w.table.nodeClasses(rules.keys) })
		return &nodeFilter{rules: rules, filterOptions: options, nodeClasses: classes}
	})
}

// classify gives the nodes from one on their classes.
func (c *nodeClasses) classify(nodes *cow.Array[simNode], from int) {
	c.classOf = c.classOf[:from]
	k := make(intern.Key, 0, 256)
	for node := from; node < nodes.Len(); node++ {
		n := nodes.At(node)
		k = k[:0].Bool(n.node.Cordoned)
		for _, name := range c.keys {
			value, ok := n.label(name)
			k = k.Bool(ok)
			if name != nameKey && name != corev1.LabelHostname {
				k = k.Text(value)
			}
		}
		for i := range n.node.Taints {
			if t := &n.node.Taints[i]; blocksScheduling(t) {
				k = k.Text(t.Key).Text(t.Value).Text(string(t.Effect))
			}
		}
		id, ok := c.ids[string(k)]
		if !ok {
			id = int32(len(c.ids))
			c.ids[string(k)] = id
		}
		c.classOf = append(c.classOf, id)
	}
}

// allowed returns the nodes that pass. Bits past the World's last node mean nothing.
func (f *nodeFilter) allowed(w *World) bitset.Set {
	from := f.cursor.advance(w)
	if from == w.nodes.Len() {
		return f.nodes
	}
	f.nodeClasses.classify(&w.nodes, f.nodeClasses.cursor.advance(w))
	f.results = append(f.results, make([]cachedResult, len(f.nodeClasses.ids)-len(f.results))...)
	named := f.namedNodes(w, from)
	for node := from; node < w.nodes.Len(); node++ {
		result := &f.results[f.nodeClasses.classOf[node]]
		if f.rules.comparesHosts || named.Has(node) {
			result = &cachedResult{}
		}
		if !result.known {
			*result = cachedResult{known: true, allowed: f.evaluate(w.nodes.At(node).asNodeFor(f.rules.keys))}
		}
		f.nodes.Put(node, result.allowed)
	}
	return f.nodes
}

// namedNodes returns the nodes, from one on, whose name or hostname the rules list.
func (f *nodeFilter) namedNodes(w *World, from int) (nodes bitset.Set) {
	for _, key := range f.rules.keys {
		if key != nameKey && key != corev1.LabelHostname {
			continue
		}
		hosts := w.topology(key)
		var domains bitset.Set
		for _, host := range f.rules.namedHosts {
			if id, ok := hosts.ids[host]; ok {
				domains.Put(int(id), true)
			}
		}
		for node := from; node < w.nodes.Len() && domains != nil; node++ {
			if domain := hosts.domain[node]; domain != noDomain && domains.Has(int(domain)) {
				nodes.Put(node, true)
			}
		}
	}
	return nodes
}

func (f *nodeFilter) evaluate(node *Node) bool {
	return (!f.taints || f.rules.toleratesAll(node.Taints)) &&
		(!f.cordons || !node.Cordoned || f.rules.tolerates(&cordonTaint)) &&
		(!f.affinity || f.rules.selects(node))
}

// countAllowed counts the open nodes that pass a pod set's static filters.
func (w *World) countAllowed(ps *podSet) int {
	count := 0
	for block, word := range w.allowed(ps) {
		count += bits.OnesCount64(word & w.open.Word(block))
	}
	return count
}
