package controller

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// setBudget makes every drain one that budgets cover, and allows so many.
func (r *rig) setBudget(nodes string) {
	expect.NoError(r.t, r.editDrains(r.t.Context(), func(drains *ledger.Drains) {
		for i := range drains.Entries {
			drains.Entries[i].Reason = ledger.Underutilized
		}
	}))
	r.edit(func() {
		r.live = expect.Must(config.Parse([]byte("disruptionBudgets: [{name: x, nodes: " + nodes + "}]")))
	})
}

func TestALoweredBudgetCancelsTheNewestDrains(t *testing.T) {
	inRig(t, 2, func(_ *testing.T, r *rig) {
		r.admit(r.nodes[0])
		r.admit(r.nodes[1])
		r.start()
		pass(3 * time.Second)
		r.setBudget("1")
		pass(10 * time.Second)
		r.wantEvent("the node stays: the disruption budget x has 2 of 1 in use")
		r.wantTaints(r.nodes[1])
		r.wantStats(sim.Stats{Size: 1, Removed: 1})
	})
}

func TestAFreezeCancelsADrainWhoseEvictionsWereAllRefused(t *testing.T) {
	inRig(t, 2, func(_ *testing.T, r *rig) {
		pdb := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: "all"}}
		pdb.Spec.Selector = &metav1.LabelSelector{}
		expect.Must(r.api.PolicyV1().PodDisruptionBudgets("default").Create(r.t.Context(), pdb, metav1.CreateOptions{}))
		r.admit(r.nodes[0], r.pod("web", r.nodes[0], replicaSet))
		r.start()
		pass(10 * time.Second)
		r.wantPhases(ledger.Evicting)
		r.setBudget("0")
		pass(5 * time.Second)
		r.wantEvent("the node stays: the disruption budget x lets no node go")
		r.wantTaints(r.nodes[0])
		r.wantPhases()
	})
}

func TestADrainThatHasEvictedOutlastsAFreezeUntilItsNodeIsGone(t *testing.T) {
	inRig(t, 2, func(_ *testing.T, r *rig) {
		node := r.nodes[0]
		r.editNode(node, func(n *corev1.Node) { n.Finalizers = []string{"example.com/linger"} })
		r.admit(node, r.pod("web", node, replicaSet))
		r.start()
		pass(10 * time.Second)
		r.wantEvictions("web 100s")
		r.setBudget("0")
		r.end("web")
		pass(30 * time.Second)
		r.wantPhases(ledger.Deleted)
		r.editNode(node, func(n *corev1.Node) { n.Finalizers = nil })
		pass(5 * time.Second)
		r.wantPhases()
	})
}
