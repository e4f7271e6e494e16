package drainrule

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

func TestTheIndexFindsThePDBsThatAScanFinds(t *testing.T) {
	pdbs := []*view.PDB{{Name: "nothing", Selector: labels.Nothing()}}
	for _, text := range []string{
		"", "app", "!app", "app=web", "app=", "app!=web", "app in (web,db)", "app=web,tier=front", "app=web,tier", "app=db,!tier", "tier notin (front)",
	} {
		pdbs = append(pdbs, &view.PDB{Name: text, Selector: expect.Must(labels.Parse(text))})
	}
	rules := &Rules{Workloads: view.Workloads{PDBs: map[string][]*view.PDB{"default": pdbs}}}
	names := func(pdbs []*view.PDB) (all []string) {
		for _, pdb := range pdbs {
			all = append(all, pdb.Name)
		}
		return all
	}
	for _, set := range []labels.Set{
		nil, {"app": "web"}, {"app": ""}, {"app": "db"}, {"tier": "back"}, {"app": "web", "tier": "front"}, {"app": "db", "tier": "back"},
	} {
		pod, _ := setUp(func(pod *corev1.Pod, _ *Rules) { pod.Labels = set })
		expect.Equal(t, "PDBs of "+set.String(), names(rules.PDBsOf(pod)), names(rules.Workloads.PDBsOf(pod)))
	}
}
