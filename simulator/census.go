package simulator

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	operator "k8s.io/apimachinery/pkg/selection"
)

// kind is all the pods with one shape, one set of labels and the same claims.
type kind struct {
	kindKey
	// bound is the snapshot's pods on enrolled nodes, and members the moves since.
	bound, members []move
	// selections are those that match these pods, oldest first.
	selections []*selection
	// owns counts the pods' own anti-affinity terms.
	owns   []*counter
	checks *checks
	// needy means that it asks for storage, devices or features. needs is nil until they matter.
	needy bool
	needs *needs
}

type kindKey struct {
	shape  *Shape
	labels *LabelSet
}

// selection is the pods that match all of some terms.
type selection struct {
	id    int
	terms []podTerm
	kinds []*kind
	// counters count the selected pods, and repellers the pods that refuse to be near them.
	counters, repellers []*counter
}

// census joins kinds and selections, each of which may turn up at any time. Both
// are indexed by label, so that neither is compared with all of the other.
type census struct {
	namespaces map[string]map[string]string
	kinds      map[kindKey]*kind
	allKinds   []*kind
	selections map[string]*selection
	byLabel    map[string]*labelIndex
	// unindexed are the selections that require no label's value.
	unindexed []*selection
	// unenrolled are the nodes whose pods nothing has had to count yet.
	unenrolled bitset
}

type labelIndex struct {
	kinds      map[string][]*kind
	selections map[string][]*selection
}

func (w *World) kindOf(pod *Pod) *kind {
	if w.census == nil {
		w.takeCensus()
	}
	if k := w.census.kinds[kindKey{pod.Shape, pod.Labels}]; k != nil {
		return k
	}
	k := w.census.addKind(kindKey{pod.Shape, pod.Labels})
	k.needy = w.isNeedy(k)
	for i := range k.shape.repels {
		term := k.shape.repels[i : i+1]
		k.owns = append(k.owns, counterIn(&w.census.selection(term).repellers, w.topology(term[0].topologyKey), nil, nil))
	}
	return k
}

// takeCensus starts with the pods that matter to any other: those with anti-affinity.
func (w *World) takeCensus() {
	w.census = &census{
		namespaces: w.snapshot.Namespaces,
		kinds:      map[kindKey]*kind{},
		selections: map[string]*selection{},
		byLabel:    map[string]*labelIndex{},
	}
	for node, host := range w.snapshot.Nodes {
		if host.tolerant {
			w.census.unenrolled.set(node, true)
		} else {
			w.enrol(node)
		}
	}
}

// enrolScope makes the pods in a scope countable, or with nil those of every node.
func (w *World) enrolScope(in *scope) {
	for block, due := range w.census.unenrolled {
		if in != nil {
			due &= in.nodes.word(block)
		}
		w.census.unenrolled[block] &^= due
		for node := range nodesIn(block, due) {
			w.enrol(node)
		}
	}
}

func (w *World) enrol(node int) {
	for _, pod := range w.nodes[node].bound {
		k := w.kindOf(pod)
		m := move{kind: k, node: int32(node), delta: 1, terminating: pod.Terminating()}
		k.bound = append(k.bound, m)
		for _, c := range k.owns {
			c.record(m)
		}
	}
}

func (c *census) addKind(key kindKey) *kind {
	k := &kind{kindKey: key}
	c.kinds[key], c.allKinds = k, append(c.allKinds, k)
	for label, index := range c.byLabel {
		if value, ok := k.labels.Lookup(label); ok {
			index.kinds[value] = append(index.kinds[value], k)
			for _, s := range index.selections[value] {
				c.join(s, k)
			}
		}
	}
	for _, s := range c.unindexed {
		c.join(s, k)
	}
	slices.SortFunc(k.selections, func(a, b *selection) int { return a.id - b.id })
	return k
}

func (c *census) selection(terms []podTerm) *selection {
	id := terms[0].id
	for _, term := range terms[1:] {
		id += term.id
	}
	if s := c.selections[id]; s != nil {
		return s
	}
	s := &selection{id: len(c.selections), terms: terms}
	c.selections[id] = s
	for _, k := range c.enlist(s) {
		c.join(s, k)
	}
	return s
}

// enlist files a selection under its rarest required label, and returns the kinds that may match it.
func (c *census) enlist(s *selection) []*kind {
	requirements, satisfiable := s.terms[0].selector.Requirements()
	if !satisfiable {
		return nil
	}
	var rarest *labels.Requirement
	fewest := 0
	for i := range requirements {
		if r := &requirements[i]; r.Operator() == operator.In || r.Operator() == operator.Equals {
			count := 0
			for _, value := range r.ValuesUnsorted() {
				count += len(c.index(r.Key()).kinds[value])
			}
			if rarest == nil || count < fewest {
				rarest, fewest = r, count
			}
		}
	}
	if rarest == nil {
		c.unindexed = append(c.unindexed, s)
		return c.allKinds
	}
	var candidates []*kind
	index := c.index(rarest.Key())
	for _, value := range rarest.Values().List() {
		index.selections[value] = append(index.selections[value], s)
		candidates = append(candidates, index.kinds[value]...)
	}
	return candidates
}

func (c *census) index(label string) *labelIndex {
	index := c.byLabel[label]
	if index == nil {
		index = &labelIndex{kinds: map[string][]*kind{}, selections: map[string][]*selection{}}
		for _, k := range c.allKinds {
			if value, ok := k.labels.Lookup(label); ok {
				index.kinds[value] = append(index.kinds[value], k)
			}
		}
		c.byLabel[label] = index
	}
	return index
}

func (c *census) join(s *selection, k *kind) {
	for i := range s.terms {
		if !s.terms[i].matches(k.shape.Namespace, c.namespaces[k.shape.Namespace], k.labels) {
			return
		}
	}
	s.kinds, k.selections = append(s.kinds, k), append(k.selections, s)
}
