package simulator

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	operator "k8s.io/apimachinery/pkg/selection"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
)

// podSet is all the pods with one shape, one set of labels and the same claims. No filter can tell them apart, so a
// World does its work once for each podSet and not for each pod.
type podSet struct {
	podSetKey
	// bound is the snapshot's pods on indexed nodes, and moves is what came and went since.
	bound, moves []move
	// selectors are those that match these pods, oldest first.
	selectors []*podSelector
	// ownAntiAffinity counts the pods' own anti-affinity terms.
	ownAntiAffinity []*counter
	// filterState is nil until preFilter has run.
	filterState *filterState
	// hasClaimsOrFeatures means that the pods ask for storage, devices or declared node features.
	hasClaimsOrFeatures bool
	// resolvedClaims is nil until it is first needed.
	resolvedClaims *resolvedClaims
}

type podSetKey struct {
	shape  *Shape
	labels *LabelSet
}

// podSelector selects the pods that match all of its terms. Constraints with equal terms share one.
type podSelector struct {
	id      int
	terms   []podTerm
	podSets []*podSet
	// counters count the selected pods.
	counters []*counter
	// antiAffinity counts the pods that have this selector as a summand of their anti-affinity.
	antiAffinity tally
}

// selectorIndex is an inverted index between pod selectors and pod sets. For each constraint, kube-scheduler scans
// all pods in every scheduling cycle; here a selector and a pod set are compared at most once.
//
// Invariant: every known selector is linked to every known pod set that it matches, whichever came first. A pod set
// is listed under each of its labels, its namespace and that namespace's labels. A selector is listed under one of those
// that it requires, so adding either costs one comparison for each of the other on the same list. Only selectors that
// require nothing are compared with every pod set. A node's pods are indexed when a constraint first has to count them.
type selectorIndex struct {
	namespaces map[string]map[string]string
	podSets    map[podSetKey]*podSet
	selectors  map[string]*podSelector
	// all has every pod set, and the selectors that require nothing.
	all     postings
	byLabel memo[labelKey, *labelIndex]
	// unindexedNodes are the nodes whose pods nothing has had to count yet.
	unindexedNodes bitset.Set
}

// labelKey names a label of a pod, or of its namespace.
type labelKey struct {
	name        string
	ofNamespace bool
}

// namespaceName stands for the namespace's name among its labels.
var namespaceName = labelKey{nameKey, true}

// postings lists the pod sets that have something, and the selectors that are indexed under it.
type postings struct {
	podSets   []*podSet
	selectors []*podSelector
}

type labelIndex struct {
	// postings is for the label with any value.
	postings
	// byValue is nil until a selector requires a value.
	byValue memo[string, *postings]
}

// podSetOf returns the pod's podSet, and adds it to the selector index if it is new.
func (w *World) podSetOf(pod *Pod) *podSet {
	if w.selectorIndex == nil {
		w.initSelectorIndex()
	}
	if ps := w.selectorIndex.podSets[podSetKey{pod.Shape, pod.Labels}]; ps != nil {
		return ps
	}
	ps := w.selectorIndex.addPodSet(podSetKey{pod.Shape, pod.Labels})
	ps.hasClaimsOrFeatures = w.hasClaimsOrFeatures(ps)
	for _, s := range ps.shape.antiAffinitySummands {
		selector := w.selectorIndex.podSelector(s.terms)
		ps.ownAntiAffinity = append(ps.ownAntiAffinity, selector.antiAffinity.counterFor(w.topology(s.terms[0].topologyKey), s.sign))
	}
	return ps
}

// initSelectorIndex starts with the pods that matter to any other: those with anti-affinity.
func (w *World) initSelectorIndex() {
	w.selectorIndex = &selectorIndex{
		namespaces: w.snapshot.Namespaces,
		podSets:    map[podSetKey]*podSet{},
		selectors:  map[string]*podSelector{},

		unindexedNodes: bitset.Below(len(w.snapshot.Nodes)),
	}
	w.indexPodsOn(w.table.antiAffinity)
}

// indexPodsIn makes the pods in a scope countable, or with nil those of every node.
func (w *World) indexPodsIn(in *spreadScope) {
	if in == nil {
		w.indexPodsOn(w.selectorIndex.unindexedNodes)
	} else {
		w.indexPodsOn(in.nodes)
	}
}

func (w *World) indexPodsOn(nodes bitset.Set) {
	for block, toIndex := range w.selectorIndex.unindexedNodes {
		toIndex &= nodes.Word(block)
		w.selectorIndex.unindexedNodes[block] &^= toIndex
		for node := range bitset.Members(block, toIndex) {
			w.indexPods(node)
		}
	}
}

func (w *World) indexPods(node int) {
	for _, pod := range w.nodes.At(node).bound {
		ps := w.podSetOf(pod)
		m := move{podSet: ps, node: int32(node), delta: 1, terminating: pod.Terminating()}
		ps.bound = append(ps.bound, m)
		for _, c := range ps.ownAntiAffinity {
			c.record(m)
		}
	}
}

func (x *selectorIndex) addPodSet(key podSetKey) *podSet {
	ps := &podSet{podSetKey: key}
	x.podSets[key] = ps
	list := func(p *postings) {
		p.podSets = append(p.podSets, ps)
		for _, s := range p.selectors {
			x.linkIfMatching(s, ps)
		}
	}
	list(&x.all)
	for key, value := range x.labelsOf(ps) {
		index := x.index(key)
		list(&index.postings)
		if index.byValue != nil {
			list(index.withValue(value))
		}
	}
	slices.SortFunc(ps.selectors, func(a, b *podSelector) int { return a.id - b.id })
	return ps
}

func (x *selectorIndex) podSelector(terms []podTerm) *podSelector {
	id := terms[0].id
	for _, term := range terms[1:] {
		id += term.id
	}
	if s := x.selectors[id]; s != nil {
		return s
	}
	s := &podSelector{id: len(x.selectors), terms: terms}
	x.selectors[id] = s
	for _, p := range x.shortestPostings(terms) {
		p.selectors = append(p.selectors, s)
		for _, ps := range p.podSets {
			x.linkIfMatching(s, ps)
		}
	}
	return s
}

// shortestPostings returns lists that have each pod set which matches the terms once, and as little else as can be.
// Selectors count too, since the pod sets that come later are compared with them.
func (x *selectorIndex) shortestPostings(terms []podTerm) []*postings {
	length := func(lists []*postings) (n int) {
		for _, p := range lists {
			n += len(p.podSets) + len(p.selectors)
		}
		return n
	}
	var choices [][]*postings
	for i := range terms {
		term := &terms[i]
		ofPods, satisfiable := term.selector.Requirements()
		if !satisfiable {
			return nil
		}
		choices = append(choices, x.postingsFor(ofPods, false)...)
		if ofNamespaces, selects := term.namespaceSelector.Requirements(); !selects {
			choices = append(choices, x.withValues(namespaceName, term.namespaces))
		} else if len(term.namespaces) == 0 {
			choices = append(choices, x.postingsFor(ofNamespaces, true)...)
		}
	}
	if len(choices) == 0 {
		return []*postings{&x.all}
	}
	return slices.MinFunc(choices, func(a, b []*postings) int { return length(a) - length(b) })
}

// postingsFor returns the lists for each requirement that a label is there.
func (x *selectorIndex) postingsFor(requirements labels.Requirements, ofNamespace bool) (choices [][]*postings) {
	for i := range requirements {
		r := &requirements[i]
		key := labelKey{r.Key(), ofNamespace}
		if r.Operator() == operator.In || r.Operator() == operator.Equals {
			choices = append(choices, x.withValues(key, r.ValuesUnsorted()))
		} else if r.Operator() == operator.Exists {
			choices = append(choices, []*postings{&x.index(key).postings})
		}
	}
	return choices
}

func (x *selectorIndex) withValues(key labelKey, values []string) (lists []*postings) {
	index := x.index(key)
	if index.byValue == nil {
		index.byValue = memo[string, *postings]{}
		for _, ps := range index.podSets {
			for other, value := range x.labelsOf(ps) {
				if other == key {
					p := index.withValue(value)
					p.podSets = append(p.podSets, ps)
				}
			}
		}
	}
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		lists = append(lists, index.withValue(value))
	}
	return lists
}

func (x *selectorIndex) index(key labelKey) *labelIndex {
	return x.byLabel.get(key, func() *labelIndex { return &labelIndex{} })
}

func (index *labelIndex) withValue(value string) *postings {
	return index.byValue.get(value, func() *postings { return &postings{} })
}

// labelsOf yields all that a selector can require of a pod set, in no order.
func (x *selectorIndex) labelsOf(ps *podSet) iter.Seq2[labelKey, string] {
	return func(yield func(labelKey, string) bool) {
		for name, value := range ps.labels.All() {
			if !yield(labelKey{name, false}, value) {
				return
			}
		}
		for name, value := range x.namespaces[ps.shape.Namespace] {
			if !yield(labelKey{name, true}, value) {
				return
			}
		}
		yield(namespaceName, ps.shape.Namespace)
	}
}

func (x *selectorIndex) linkIfMatching(s *podSelector, ps *podSet) {
	if x.matches(s.terms, ps) {
		s.podSets = append(s.podSets, ps)
		ps.selectors = append(ps.selectors, s)
	}
}

func (x *selectorIndex) matches(terms []podTerm, ps *podSet) bool {
	for i := range terms {
		if !terms[i].matches(ps.shape.Namespace, x.namespaces[ps.shape.Namespace], ps.labels) {
			return false
		}
	}
	return true
}
