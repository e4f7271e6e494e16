package controller

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func (r *rig) startTaints() { r.running.Go(func() { r.RunTaints(r.t.Context()) }) }

func (r *rig) endAllDrains() {
	expect.NoError(r.t, r.editDrains(r.t.Context(), func(drains *ledger.Drains) { drains.Entries = nil }))
}

func tainted(keys ...string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Spec.Taints = nil
		for _, key := range keys {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
	}
}

// drainedBy makes a node look as the taint controller of an installation leaves it for a drain.
func drainedBy(installation string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		tainted(view.DrainTaint)(node)
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, view.CordonAnnotation, "true")
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, view.MarkedByAnnotation, installation)
	}
}

func TestOnlyOurOwnCordonIsLifted(t *testing.T) {
	inRig(t, 3, func(_ *testing.T, r *rig) {
		ours, theirs, untainted := r.nodes[0], r.nodes[1], r.nodes[2]
		r.editNode(theirs, func(node *corev1.Node) { node.Spec.Unschedulable = true })
		r.startTaints()
		for _, node := range r.nodes {
			r.admit(node)
			pass(time.Second)
			r.wantTaints(node, view.DrainTaint, "cordon")
		}
		r.assign() // Nobody tends the nodes for a moment.
		pass(time.Second)
		r.editNode(untainted, tainted())
		r.endAllDrains()
		r.assign(shard.Group{ID: "g", Shard: "s"})
		pass(time.Second)
		r.wantTaints(ours)
		r.wantTaints(theirs, "cordon")
		r.wantTaints(untainted)
	})
}

func TestLeftoverTaintsAreRemovedByTheirHolderAlone(t *testing.T) {
	inRig(t, 1, func(_ *testing.T, r *rig) {
		all := []string{view.DrainTaint, "theirs", view.EvacuationTaint, view.UnneededTaint}
		r.editNode(r.nodes[0], tainted(all...))
		r.assign(shard.Group{ID: "g", Shard: "another's"})
		r.startTaints()
		pass(time.Minute)
		r.wantTaints(r.nodes[0], all...)
		r.assign(shard.Group{ID: "g", Shard: "s"})
		pass(time.Second)
		r.wantTaints(r.nodes[0], "theirs")
	})
}

func TestSoftTaintsKeepToTheirLimitAndDrainsDoNotWait(t *testing.T) {
	inRig(t, 8, func(t *testing.T, r *rig) {
		r.Options.Marks.SoftTaints = 3
		unneeded := func(nodes []string) {
			r.editRecord(func(record *ledger.Record) {
				record.Timers.Unneeded = map[string]time.Time{}
				for _, node := range nodes {
					record.Timers.Unneeded[node] = time.Now()
				}
			})
		}
		softened := func() (nodes []string) {
			for _, node := range r.nodes {
				if view.HasTaint(r.node(node).Spec.Taints, view.UnneededTaint) {
					nodes = append(nodes, node)
				}
			}
			return nodes
		}
		unneeded(r.nodes[:7])
		r.startTaints()
		pass(time.Second)
		r.admit(r.nodes[7])
		pass(8 * time.Second)
		expect.Equivalent(t, "soft taints", softened(), r.nodes[:3])
		r.wantTaints(r.nodes[7], view.DrainTaint, "cordon")

		unneeded(r.nodes[2:7]) // Nodes that are needed again come first.
		pass(5 * time.Second)
		expect.Equivalent(t, "soft taints", softened(), r.nodes[2:4])
	})
}

func TestANodeWhoseDeletionMayLandKeepsItsTaint(t *testing.T) {
	inRig(t, 2, func(t *testing.T, r *rig) {
		deleting, unknown := r.nodes[0], r.nodes[1]
		r.admit(deleting)
		r.admit(unknown)
		r.editRecord(func(record *ledger.Record) {
			record.Operation = &ledger.Operation{Change: provider.Change{Delete: []provider.InstanceToDelete{{ID: r.node(deleting).Spec.ProviderID}}}}
		})
		r.startTaints()
		pass(time.Second)
		r.lose("shardscaler-drains")
		pass(time.Second)
		expect.NoError(t, r.Janitor().EnsureObjects(t.Context()))
		pass(59 * time.Second)
		r.wantTaints(unknown, view.DrainTaint, "cordon")
		pass(time.Minute)
		r.wantTaints(unknown)
		r.wantTaints(deleting, view.DrainTaint, "cordon")
	})
}

func TestAnEvacuationTaintHoldsThroughAPauseAndFallsWithTheMode(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) {
			drains.SetEvacuation("s", &ledger.Evacuation{Groups: []string{"g"}, Tainted: true})
		}))
		r.startTaints()
		for _, mode := range []shard.Mode{shard.Evacuate, shard.Paused} {
			r.assign(shard.Group{ID: "g", Shard: "s", Mode: mode})
			pass(time.Second)
			r.wantTaints(r.nodes[0], view.EvacuationTaint)
		}
		r.assign(shard.Group{ID: "g", Shard: "s"})
		pass(time.Second)
		r.wantTaints(r.nodes[0])
	})
}

// laggingViews sees the rig's nodes as they are, and the shared state as its own store has it.
type laggingViews struct {
	*rig
	store *ledger.Store
}

func (l laggingViews) Latest() *view.View {
	in := view.Inputs{Live: &config.Live{}, Held: map[string]bool{"s": true}}
	in.Shared = l.store.State()
	l.observer.Fill(&in)
	return view.Build(in, view.Options{Group: config.Defaults().Group}, time.Now())
}

func (l laggingViews) catchUp() {
	for _, configMap := range expect.Must(l.api.CoreV1().ConfigMaps("state").List(l.t.Context(), metav1.ListOptions{LabelSelector: ledger.Label})).Items {
		l.store.OnUpdate(&configMap)
	}
}

func TestASuccessorThatLagsLiftsNoTaint(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		node, l := r.nodes[0], laggingViews{r, ledger.NewStore(r.api.CoreV1().ConfigMaps("state"))}
		l.catchUp()
		r.admit(node)
		r.editNode(node, drainedBy("state"))

		successor := &Manager{Client: r.api, Store: l.store, Views: l, Report: r.Report, Options: r.Options}
		r.running.Go(func() { successor.RunTaints(t.Context()) })
		pass(time.Minute)
		r.wantTaints(node, view.DrainTaint, "cordon")

		expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) { drains.Entries = nil }))
		l.catchUp()
		pass(time.Minute)
		r.wantTaints(node)
	})
}
