package controller

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	replicaSet, daemonSet = "ReplicaSet", "DaemonSet"
	delayDeletionPrefix   = "delay-deletion.cluster-autoscaler.kubernetes.io/"
	annotationPrefix      = "cluster-autoscaler.kubernetes.io/"
)

func priority(value int32) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.Priority = &value }
}

func annotation(key, value string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Annotations = map[string]string{annotationPrefix + key: value} }
}

func TestPodsGoBandByBandAndDaemonsLast(t *testing.T) {
	inRig(t, 2, func(_ *testing.T, r *rig) {
		r.Options.Eviction.Bands = []config.Band{{Priority: 5, MaxGrace: 20 * time.Second}, {Priority: 100, MaxGrace: time.Hour}, {Priority: 1000}}
		node := r.nodes[0]
		r.pod("daemon", node, daemonSet)
		r.pod("exempt", node, daemonSet, annotation("enable-ds-eviction", "false"))
		r.pod("elsewhere", r.nodes[1], replicaSet)
		r.admit(node, r.pod("below", node, replicaSet), r.pod("low", node, replicaSet, priority(99)),
			r.pod("middle", node, replicaSet, priority(100)), r.pod("uncapped", node, replicaSet, priority(1000)))
		r.start()

		pass(4 * time.Second)
		r.wantTaints(node, view.DrainTaint, "cordon")
		r.wantEvictions()
		for _, band := range [][]string{{"below 20s", "low 20s"}, {"middle 100s"}, {"uncapped 100s"}, {"daemon 20s"}} {
			pass(10 * time.Second)
			r.wantEvictions(band...)
			r.wantPhases(ledger.Evicting)
			for _, eviction := range band {
				r.end(strings.Fields(eviction)[0])
			}
		}
		pass(2 * time.Second)
		r.wantEvictions()
		r.wantPhases()
		r.wantStats(sim.Stats{Size: 1, Removed: 1})
	})
}

func TestAnEmptyNodesDaemonsAreEvictedOnlyOnRequest(t *testing.T) {
	inRig(t, 1, func(_ *testing.T, r *rig) {
		r.pod("plain", r.nodes[0], daemonSet)
		r.pod("asks", r.nodes[0], daemonSet, annotation("enable-ds-eviction", "true"))
		r.admit(r.nodes[0])
		r.start()
		pass(130 * time.Second)
		r.wantEvictions("asks 100s")
		r.wantPhases(ledger.Evicting)
		pass(10 * time.Second) // The pod is overdue, and no longer waited for.
		r.wantStats(sim.Stats{Removed: 1})
	})
}

func TestADeletionDelayLastsUntilItIsLiftedOrRunsOut(t *testing.T) {
	inRig(t, 2, func(_ *testing.T, r *rig) {
		for _, name := range r.nodes {
			r.editNode(name, func(node *corev1.Node) { node.Annotations = map[string]string{delayDeletionPrefix + "logs": ""} })
			r.admit(name)
		}
		r.start()
		pass(time.Minute)
		r.wantStats(sim.Stats{Size: 2})
		r.editNode(r.nodes[0], func(node *corev1.Node) { delete(node.Annotations, delayDeletionPrefix+"logs") })
		pass(time.Minute)
		r.wantStats(sim.Stats{Size: 1, Removed: 1})
		pass(10 * time.Second)
		r.wantStats(sim.Stats{Removed: 2})
	})
}

func TestAChangeBeforeTheFirstEvictionCancelsTheDrain(t *testing.T) {
	for want, change := range map[string]func(r *rig, node string){
		"pod default/late arrived after the plan": func(r *rig, node string) { r.pod("late", node, replicaSet) },
		"pod default/job arrived after the plan": func(r *rig, node string) {
			r.pod("job", node, "Job", annotation("safe-to-evict", "on-completion"))
		},
		"pod default/dear is annotated": func(r *rig, node string) { r.pod("dear", node, replicaSet, annotation("safe-to-evict", "false")) },
		access.ErrDisabled.Error():      disable,
	} {
		t.Run(want, func(t *testing.T) {
			inRig(t, 1, func(t *testing.T, r *rig) {
				node := r.nodes[0]
				r.admit(node, r.pod("planned", node, replicaSet))
				r.start()
				pass(3 * time.Second)
				change(r, node)
				pass(10 * time.Second)
				r.wantEvent("the node stays: " + want)
				r.wantEvictions()
				r.wantPhases()
				r.wantTaints(node)
				expect.Equivalent(t, "last failure", r.state().Records["g"].Timers.LastFailedRemoval, time.Time{})
			})
		})
	}
}

func disable(r *rig, node string) {
	r.editNode(node, func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, annotationPrefix+"scale-down-disabled", "true")
	})
}

func TestAChangeAfterTheNodeWasEmptiedKeepsIt(t *testing.T) {
	for want, change := range map[string]func(r *rig, node string){
		"a pod arrived after the node was emptied": func(r *rig, node string) { r.pod("late", node, replicaSet) },
		access.ErrDisabled.Error():                 disable,
	} {
		t.Run(want, func(t *testing.T) {
			inRig(t, 1, func(_ *testing.T, r *rig) {
				// A slow purchase keeps the slot.
				r.apply = func(provider.Change) error { time.Sleep(20 * time.Second); return nil }
				r.order(1)
				r.admit(r.nodes[0])
				r.start()
				pass(10 * time.Second)
				r.wantPhases(ledger.Deleting)
				change(r, r.nodes[0])
				pass(time.Minute)
				r.wantEvent(want)
				r.wantPhases()
				r.wantTaints(r.nodes[0])
				r.wantStats(sim.Stats{Size: 2, Bought: 1})
			})
		})
	}
}

func TestAPDBThatKeepsRefusingEndsTheDrain(t *testing.T) {
	inRig(t, 2, func(t *testing.T, r *rig) {
		pdb := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: "all"}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}}
		expect.Must(r.api.PolicyV1().PodDisruptionBudgets("default").Create(t.Context(), pdb, metav1.CreateOptions{}))
		r.admit(r.nodes[0], r.pod("guarded", r.nodes[0], replicaSet))
		r.start()
		pass(2 * time.Minute)
		r.wantPhases(ledger.Evicting)
		expect.Equivalent(t, "the deadline was moved", time.Until(r.state().Drains.Entries[0].Deadline) > 30*time.Second, true)

		pass(10 * time.Second)
		r.wantEvent("ScaleDownFailed failed to remove the node: evicting pod default/guarded")
		r.wantPhases()
		r.wantTaints(r.nodes[0])
		r.wantStats(sim.Stats{Size: 2})
		expect.Equivalent(t, "scale-down pauses in the group", time.Since(r.state().Records["g"].Timers.LastFailedRemoval) < 10*time.Second, true)
	})
}

func TestADrainThatNodesWereBoughtForWaitsForAPDBToRecover(t *testing.T) {
	for _, why := range []ledger.Reason{ledger.Cheaper, ledger.Expired} {
		inRig(t, 2, func(t *testing.T, r *rig) {
			pdb := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: "all"}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}}
			expect.Must(r.api.PolicyV1().PodDisruptionBudgets("default").Create(t.Context(), pdb, metav1.CreateOptions{}))
			r.admit(r.nodes[0], r.pod("guarded", r.nodes[0], replicaSet))
			expect.NoError(t, r.editDrains(t.Context(), func(d *ledger.Drains) { d.Entries[0].Reason = why }))
			r.start()
			pass(5 * time.Minute)
			r.wantPhases(ledger.Evicting)

			pass(10 * time.Second)
			r.wantEvent("ScaleDownFailed failed to remove the node: evicting pod default/guarded")
			r.wantPhases()
		})
	}
}

func TestTheLossOfAnInterruptedNodePausesNoOtherDrain(t *testing.T) {
	for why, pauses := range map[ledger.Reason]bool{ledger.Interrupted: false, ledger.Underutilized: true} {
		inRig(t, 2, func(t *testing.T, r *rig) {
			r.admit(r.nodes[0], r.pod("web", r.nodes[0], replicaSet))
			expect.NoError(t, r.editDrains(t.Context(), func(d *ledger.Drains) { d.Entries[0].Reason = why }))
			r.start()
			pass(10 * time.Second)
			r.wantPhases(ledger.Evicting)

			expect.NoError(t, r.api.CoreV1().Nodes().Delete(t.Context(), r.nodes[0], metav1.DeleteOptions{}))
			pass(5 * time.Second)
			r.wantPhases()
			expect.Equivalent(t, string(why)+": paused", !r.state().Records["g"].Timers.LastFailedRemoval.IsZero(), pauses)
		})
	}
}

func TestADrainThatCannotGoOnFreesItsSlot(t *testing.T) {
	for want, broken := range map[string]func(*http.Request) bool{
		"listing the pods": func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/pods") },
		"its taints could not be set": func(r *http.Request) bool {
			return r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/nodes/")
		},
	} {
		t.Run(want, func(t *testing.T) {
			inRig(t, 1, func(_ *testing.T, r *rig) {
				r.gate = func(request *http.Request) error {
					if broken(request) {
						return errors.New("broken")
					}
					return nil
				}
				r.admit(r.nodes[0])
				r.start()
				pass(ledger.DrainDeadline + 10*time.Second)
				r.wantEvent(want)
				r.wantPhases()
				r.wantStats(sim.Stats{Size: 1})
			})
		})
	}
}

func TestRoomStaysReservedUntilTheReplacementIsBound(t *testing.T) {
	inRig(t, 2, func(t *testing.T, r *rig) {
		r.admit(r.nodes[0], r.pod("old", r.nodes[0], replicaSet))
		expect.NoError(t, r.editDrains(t.Context(), func(d *ledger.Drains) { d.Entries[0].Replicas = map[types.UID]int{"owner": 1} }))
		r.start()
		pass(10 * time.Second)
		r.end("old")
		pass(10 * time.Second)
		r.wantPhases(ledger.Deleted)
		r.pod("new", "", replicaSet)
		pass(10 * time.Second)
		r.wantPhases(ledger.Deleted)

		pods := r.api.CoreV1().Pods("default")
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "new"}, Target: corev1.ObjectReference{Name: r.nodes[1]}}
		expect.NoError(t, pods.Bind(t.Context(), binding, metav1.CreateOptions{}))
		pass(time.Second)
		r.wantPhases()
		expect.Equivalent(t, "watermark", r.state().Drains.Watermarks.Pods, expect.Must(pods.Get(t.Context(), "new", metav1.GetOptions{})).ResourceVersion)
	})
}

func (r *rig) addDuplicate(of string) {
	duplicate := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "duplicate"}, Spec: corev1.NodeSpec{ProviderID: r.node(of).Spec.ProviderID}}
	expect.Must(r.api.CoreV1().Nodes().Create(r.t.Context(), duplicate, metav1.CreateOptions{}))
}

func TestADuplicateProviderIDStopsADrain(t *testing.T) {
	for name, after := range map[string]time.Duration{"while tainting": time.Second, "while evicting": 10 * time.Second} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 1, func(_ *testing.T, r *rig) {
				node := r.nodes[0]
				r.admit(node, r.pod("web", node, replicaSet))
				r.start()
				pass(after)
				r.addDuplicate(node)
				pass(10 * time.Second)
				r.wantPhases()
				r.wantTaints(node)
				r.wantEvent("same provider ID")
			})
		})
	}
}

// frozenViews is a node watch that has fallen behind.
type frozenViews struct {
	access.Views
	last *view.View
}

func (f frozenViews) Recent() *view.View { return f.last }

func TestADuplicateProviderIDStopsADeletionThoughTheWatchLags(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		node := r.nodes[0]
		r.admit(node)
		r.editNode(node, tainted(view.DrainTaint))
		expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) { drains.Entries[0].Phase = ledger.Deleting }))
		pass(time.Second)
		r.Views = frozenViews{r, r.Recent()}
		r.addDuplicate(node)
		group := r.NodeGroup("g")

		r.edit(func() {
			r.gate = func(request *http.Request) error {
				if strings.HasSuffix(request.URL.Path, "/nodes") {
					return errors.New("the reply was lost")
				}
				return nil
			}
		})
		expect.Must(group.Reconcile(t.Context()))
		r.wantPhases(ledger.Deleting)

		r.edit(func() { r.gate = nil })
		expect.Must(group.Reconcile(t.Context()))
		r.wantPhases()
		r.wantEvent("same provider ID")
		r.wantStats(sim.Stats{Size: 1})
	})
}

func TestAGroupThatGoesWholeEvictsOnAsManyNodesAsThereAreSlots(t *testing.T) {
	inRig(t, 4, func(_ *testing.T, r *rig) {
		r.Options.ScaleDown.MaxDrains = 2
		for i, pod := range []string{"a", "b", "c"} {
			r.admit(r.nodes[i], r.pod(pod, r.nodes[i], replicaSet))
		}
		r.start()
		pass(time.Minute)
		r.wantEvictions("a 100s", "b 100s")
		r.end("a")
		pass(5 * time.Second)
		r.wantEvictions("c 100s")
	})
}

func TestTheDrainOfAHalfBuiltGroupEvictsPodsThatHaveNoRoom(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		r.pod("train", r.nodes[0], replicaSet)
		r.admit(r.nodes[0])
		expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) { drains.Entries[0].Reason = ledger.HalfBuilt }))
		r.start()
		pass(time.Minute)
		r.wantEvictions("train 100s")
		r.wantStats(sim.Stats{Size: 1})
		r.end("train")
		pass(5 * time.Second)
		r.wantStats(sim.Stats{Removed: 1})
	})
}
