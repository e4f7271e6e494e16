package simulator

import (
	"math/bits"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// aspects says which of a pod's node rules a filter applies.
type aspects struct{ affinity, taints, cordons bool }

var allAspects = aspects{affinity: true, taints: true, cordons: true}

type filterKey struct {
	rules string
	aspects
}

// nodeFilter is the set of nodes that some node rules allow. Rules are evaluated
// once for each look of node, not once for each node.
type nodeFilter struct {
	rules *nodeRules
	aspects
	likeness *likeness
	verdicts []verdict // by look
	nodes    bitset
	progress progress
}

type verdict struct{ known, allowed bool }

// likeness gives the same look to nodes that agree on taints, cordon and some labels.
type likeness struct {
	keys     []string
	ids      map[string]int32
	look     []int32
	progress progress
}

// progress lets an index catch up with added and rolled back nodes when it is next
// read, so that trying out a node does not cost more as indexes multiply.
type progress struct {
	started bool
	serial  int
}

// advance returns the first node that the index has not seen.
func (p *progress) advance(w *World) int {
	from := 0
	if p.started {
		from = len(w.nodes)
		for from > 0 && w.nodes[from-1].serial > p.serial {
			from--
		}
	}
	p.started, p.serial = true, w.serial
	return from
}

func (w *World) filter(rules *nodeRules, a aspects) *nodeFilter {
	f := w.filters[filterKey{rules.id, a}]
	if f == nil {
		f = &nodeFilter{rules: rules, aspects: a, likeness: w.likeness(rules.keys)}
		w.filters[filterKey{rules.id, a}] = f
	}
	return f
}

func (w *World) likeness(keys []string) *likeness {
	id := strings.Join(keys, " ")
	if w.likenesses[id] == nil {
		w.likenesses[id] = &likeness{keys: keys, ids: map[string]int32{}}
	}
	return w.likenesses[id]
}

func (l *likeness) update(w *World) {
	from := l.progress.advance(w)
	l.look = l.look[:from]
	k := make(key, 0, 256)
	for node := from; node < len(w.nodes); node++ {
		s := &w.nodes[node]
		k = k[:0].flag(s.node.Cordoned)
		for _, name := range l.keys {
			value, ok := s.label(name)
			k = k.flag(ok).text(value)
		}
		for i := range s.node.Taints {
			if t := &s.node.Taints[i]; filters(t) {
				k = k.text(t.Key).text(t.Value).text(string(t.Effect))
			}
		}
		id, ok := l.ids[string(k)]
		if !ok {
			id = int32(len(l.ids))
			l.ids[string(k)] = id
		}
		l.look = append(l.look, id)
	}
}

// allowed returns the nodes that pass. Bits past the World's last node mean nothing.
func (f *nodeFilter) allowed(w *World) bitset {
	from := f.progress.advance(w)
	switch {
	case from == len(w.nodes):
	case f.affinity && len(f.rules.hostnames) > 0:
		f.judgePinned(w, from)
	default:
		f.judgeByLook(w, from)
	}
	return f.nodes
}

func (f *nodeFilter) judgeByLook(w *World, from int) {
	f.likeness.update(w)
	f.verdicts = append(f.verdicts, make([]verdict, len(f.likeness.ids)-len(f.verdicts))...)
	for node := from; node < len(w.nodes); node++ {
		v := &f.verdicts[f.likeness.look[node]]
		if !v.known {
			*v = verdict{known: true, allowed: f.judge(w.nodes[node].describeFor(f.rules.keys))}
		}
		f.nodes.set(node, v.allowed)
	}
}

// judgePinned serves rules that name their hosts, to which every node looks different.
func (f *nodeFilter) judgePinned(w *World, from int) {
	hosts := w.topology(corev1.LabelHostname)
	var named []int32
	for _, hostname := range f.rules.hostnames {
		if id, ok := hosts.ids[hostname]; ok {
			named = append(named, id)
		}
	}
	for node := from; node < len(w.nodes); node++ {
		f.nodes.set(node, slices.Contains(named, hosts.domain[node]) && f.judge(w.nodes[node].describe()))
	}
}

func (f *nodeFilter) judge(node *Node) bool {
	return (!f.taints || f.rules.toleratesAll(node.Taints)) &&
		(!f.cordons || !node.Cordoned || f.rules.tolerates(&cordonTaint)) &&
		(!f.affinity || f.rules.selects(node))
}

// choices counts the open nodes that pass a kind's fixed filters.
func (w *World) choices(k *kind) int {
	count := 0
	for block, word := range w.allowed(k) {
		count += bits.OnesCount64(word & w.open.word(block))
	}
	return count
}
