package drainrule

import (
	"slices"

	"k8s.io/apimachinery/pkg/selection"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// PDBsOf returns the PDBs that cover a pod, sorted by name.
func (r *Rules) PDBsOf(pod *simulator.Pod) []*view.PDB {
	if len(r.Workloads.PDBs) == 0 {
		return nil
	}
	index := r.pdbIndexes[pod.Namespace()]
	if index == nil {
		if r.pdbIndexes == nil {
			r.pdbIndexes = map[string]*pdbIndex{}
		}
		index = newPDBIndex(r.Workloads.PDBs[pod.Namespace()])
		r.pdbIndexes[pod.Namespace()] = index
	}
	return index.covering(pod.Labels)
}

// pdbIndex is an inverted index of one namespace's PDBs, of which there may be thousands. Each is listed under
// one label that it requires, so a pod is compared only with those that are listed under its own labels.
type pdbIndex struct {
	pdbs []*view.PDB
	// byLabel has positions in pdbs.
	byLabel map[label][]int
	// known has the answers so far, which replicas share.
	known map[*simulator.LabelSet][]*view.PDB
}

// label is a label with a value, or with any. The zero value is one that every pod has.
type label struct {
	name, value string
	anyValue    bool
}

func newPDBIndex(pdbs []*view.PDB) *pdbIndex {
	x := &pdbIndex{pdbs: pdbs, byLabel: map[label][]int{}, known: map[*simulator.LabelSet][]*view.PDB{}}
	for i, pdb := range pdbs {
		for _, l := range x.leastUsed(pdb) {
			x.byLabel[l] = append(x.byLabel[l], i)
		}
	}
	return x
}

// leastUsed returns labels of which each pod that a PDB covers has one. It chooses those with the fewest PDBs so far.
func (x *pdbIndex) leastUsed(pdb *view.PDB) []label {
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

func (x *pdbIndex) covering(labels *simulator.LabelSet) []*view.PDB {
	covering, known := x.known[labels]
	if known {
		return covering
	}
	listed := slices.Clone(x.byLabel[label{}])
	for name, value := range labels.All() {
		listed = append(listed, x.byLabel[label{name: name, value: value}]...)
		listed = append(listed, x.byLabel[label{name: name, anyValue: true}]...)
	}
	slices.Sort(listed)
	for _, i := range slices.Compact(listed) {
		if x.pdbs[i].Selector.Matches(labels) {
			covering = append(covering, x.pdbs[i])
		}
	}
	x.known[labels] = covering
	return covering
}
