package view

import (
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/selection"

	"github.com/shardscaler/shardscaler/simulator"
)

// PDBLookup finds the PDBs that cover pods. The zero value is ready. It serves one Workloads, and is not safe for concurrent use.
type PDBLookup struct {
	indexes map[string]*pdbIndex
	// known has the answers so far. A workload's pods share one.
	known map[podKind][]*PDB
}

type podKind struct {
	namespace string
	labels    *simulator.LabelSet
}

// Covering returns the PDBs that cover a pod, sorted by name.
func (l *PDBLookup) Covering(w *Workloads, pod *simulator.Pod) []*PDB {
	if len(w.PDBs) == 0 {
		return nil
	}
	kind := podKind{pod.Namespace(), pod.Labels}
	covering, known := l.known[kind]
	if known {
		return covering
	}
	if l.known == nil {
		l.indexes, l.known = map[string]*pdbIndex{}, map[podKind][]*PDB{}
	}
	pdbs := w.PDBs[kind.namespace]
	if l.indexes[kind.namespace] == nil {
		l.indexes[kind.namespace] = w.pdbIndexes.get(kind.namespace, pdbs)
	}
	for _, i := range l.indexes[kind.namespace].listedUnder(pod.Labels) {
		if pdbs[i].Selector.Matches(pod.Labels) {
			covering = append(covering, pdbs[i])
		}
	}
	l.known[kind] = covering
	return covering
}

// pdbIndexes keeps the last index of each namespace from one view to the next. A PDB's status changes with its pods, but
// an index holds for as long as the selectors do. Nil keeps nothing.
type pdbIndexes struct {
	mu          sync.Mutex
	byNamespace map[string]*pdbIndex
}

func (c *pdbIndexes) get(namespace string, pdbs []*PDB) *pdbIndex {
	if c == nil || len(pdbs) == 0 {
		return newPDBIndex(pdbs)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	sameSelector := func(a, b *PDB) bool { return a == b || reflect.DeepEqual(a.Selector, b.Selector) }
	if last := c.byNamespace[namespace]; last != nil && slices.EqualFunc(last.pdbs, pdbs, sameSelector) {
		c.byNamespace[namespace] = &pdbIndex{pdbs: pdbs, byLabel: last.byLabel}
	} else {
		c.byNamespace[namespace] = newPDBIndex(pdbs)
	}
	return c.byNamespace[namespace]
}

// pdbIndex is an inverted index of one namespace's PDBs, of which there may be thousands. Each is listed under
// one label that it requires, so a pod is compared only with those that are listed under its own labels. It is never changed.
type pdbIndex struct {
	pdbs []*PDB
	// byLabel has positions in pdbs.
	byLabel map[label][]int
}

// label is a label with a value, or with any. The zero value is one that every pod has.
type label struct {
	name, value string
	anyValue    bool
}

func newPDBIndex(pdbs []*PDB) *pdbIndex {
	x := &pdbIndex{pdbs: pdbs, byLabel: map[label][]int{}}
	for i, pdb := range pdbs {
		for _, l := range x.leastUsed(pdb) {
			x.byLabel[l] = append(x.byLabel[l], i)
		}
	}
	return x
}

// leastUsed returns labels of which each pod that a PDB covers has one. It chooses those with the fewest PDBs so far.
func (x *pdbIndex) leastUsed(pdb *PDB) []label {
	best, fewest := []label{{}}, len(x.pdbs)
	requirements, _ := pdb.Selector.Requirements()
	for _, r := range requirements {
		var choice []label
		used := 0
		if r.Operator() == selection.Exists {
			choice = []label{{name: r.Key(), anyValue: true}}
		} else if r.Operator() == selection.In || r.Operator() == selection.Equals {
			for _, value := range r.ValuesUnsorted() {
				choice = append(choice, label{name: r.Key(), value: value})
			}
		}
		for _, l := range choice {
			used += len(x.byLabel[l])
		}
		if len(choice) > 0 && used < fewest {
			best, fewest = choice, used
		}
	}
	return best
}

// listedUnder returns, in order, the positions of the PDBs that may cover a pod with these labels.
func (x *pdbIndex) listedUnder(labels *simulator.LabelSet) []int {
	listed := slices.Clone(x.byLabel[label{}])
	for name, value := range labels.All() {
		listed = append(listed, x.byLabel[label{name: name, value: value}]...)
		listed = append(listed, x.byLabel[label{name: name, anyValue: true}]...)
	}
	slices.Sort(listed)
	return slices.Compact(listed)
}
