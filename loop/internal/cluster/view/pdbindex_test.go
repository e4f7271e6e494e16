package view

import (
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestTheIndexFindsThePDBsThatAScanFinds(t *testing.T) {
	pdbs := []*PDB{{Name: "nothing", Selector: labels.Nothing()}}
	for _, text := range []string{
		"", "app", "!app", "app=web", "app=", "app!=web", "app in (web,db)", "app=web,tier=front", "app=web,tier", "app=db,!tier", "tier notin (front)",
	} {
		pdbs = append(pdbs, &PDB{Name: text, Selector: expect.Must(labels.Parse(text))})
	}
	r, interner := rand.New(rand.NewPCG(1, 0)), simulator.NewInterner()
	w := Workloads{pdbIndexes: &pdbIndexes{byNamespace: map[string]*pdbIndex{}}}
	for step := range 40 {
		w.PDBs = map[string][]*PDB{"default": pdbs}
		var lookup PDBLookup
		for _, set := range []labels.Set{
			nil, {"app": "web"}, {"app": ""}, {"app": "db"}, {"tier": "back"}, {"app": "web", "tier": "front"}, {"app": "db", "tier": "back"},
		} {
			pod := interner.Pod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Labels: set}})
			want := slices.DeleteFunc(slices.Clone(pdbs), func(pdb *PDB) bool { return !pdb.Selector.Matches(set) })
			if got := lookup.Covering(&w, pod); !slices.Equal(got, want) {
				t.Fatalf("step %d: the PDBs of %q are %v, want %v", step, set, got, want)
			}
		}
		// One PDB gets a new status, and at times another selector.
		pdbs = slices.Clone(pdbs)
		i := r.IntN(len(pdbs))
		from := []int{i, r.IntN(len(pdbs))}[step%2]
		pdbs[i] = &PDB{Name: pdbs[from].Name, Selector: pdbs[from].Selector.DeepCopySelector(), Allowed: step}
	}
}
