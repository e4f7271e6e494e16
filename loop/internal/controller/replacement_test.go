package controller

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func tolerant(pod *corev1.Pod) {
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

// evictOne drains the first node until its one pod is evicted, and has not ended yet.
func (r *rig) evictOne(edits ...func(*corev1.Pod)) {
	r.admit(r.nodes[0], r.pod("old", r.nodes[0], replicaSet, edits...))
	expect.NoError(r.t, r.editDrains(r.t.Context(), func(d *ledger.Drains) { d.Entries[0].Replicas = map[types.UID]int{"owner": 1} }))
	r.start()
	pass(10 * time.Second)
	r.wantEvictions("old 100s")
}

func TestAReplacementThatTheSchedulerRefusesGetsItsNodeBack(t *testing.T) {
	inRig(t, 2, func(t *testing.T, r *rig) {
		r.evictOne()
		pod := r.pod("new", "", replicaSet)
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		expect.Must(r.api.CoreV1().Pods("default").UpdateStatus(t.Context(), pod, metav1.UpdateOptions{}))
		pass(time.Minute)
		r.end("old")
		pass(15 * time.Second)
		r.wantPhases(ledger.Evicting)

		pass(10 * time.Second)
		r.wantEvent("its scheduler refuses the room")
		r.wantTaints(r.nodes[0])
		r.wantStats(sim.Stats{Size: 2})
		drains := r.state().Drains
		expect.Equivalent(t, "the node and the controller are backed off",
			[]bool{drains.NodeBackoff[r.nodes[0]].Active(time.Now()), drains.OwnerBackoff["owner"].Active(time.Now())}, []bool{true, true})
	})
}

func TestATolerantReplacementIsEvictedOnceTheNodeIsDeleted(t *testing.T) {
	inRig(t, 2, func(t *testing.T, r *rig) {
		r.evictOne(tolerant)
		r.wantTaints(r.nodes[0], view.DrainTaint, view.UnneededTaint, "cordon")
		r.pod("new", r.nodes[0], replicaSet, tolerant)
		pass(10 * time.Second)
		r.wantEvictions()

		r.end("old")
		pass(10 * time.Second)
		_, err := r.api.CoreV1().Nodes().Get(t.Context(), r.nodes[0], metav1.GetOptions{})
		expect.Equivalent(t, "the Node is gone", apierrors.IsNotFound(err), true)
		expect.Equivalent(t, "the pod is evicted", expect.Must(r.api.CoreV1().Pods("default").Get(t.Context(), "new", metav1.GetOptions{})).DeletionTimestamp != nil, true)
		r.wantStats(sim.Stats{Size: 2})

		r.end("new")
		pass(10 * time.Second)
		r.wantStats(sim.Stats{Size: 1, Removed: 1})
	})
}

func TestWithoutTheRightToDeleteNodesATolerantReplacementIsLeftAlone(t *testing.T) {
	inRig(t, 2, func(t *testing.T, r *rig) {
		r.gate = func(request *http.Request) error {
			if request.Method == http.MethodDelete && strings.Contains(request.URL.Path, "/nodes/") {
				return apierrors.NewForbidden(corev1.Resource("nodes"), r.nodes[0], nil)
			}
			return nil
		}
		r.evictOne(tolerant)
		r.pod("new", r.nodes[0], replicaSet, tolerant)
		r.end("old")
		pass(10 * time.Second)
		r.wantEvent("pod default/new tolerates the drain and came back")
		r.wantTaints(r.nodes[0])
		r.wantStats(sim.Stats{Size: 2})
		expect.Equivalent(t, "deletion time", expect.Must(r.api.CoreV1().Pods("default").Get(t.Context(), "new", metav1.GetOptions{})).DeletionTimestamp, nil)
		expect.Equivalent(t, "backed off", r.state().Drains.NodeBackoff[r.nodes[0]].Active(time.Now()), true)
	})
}

func TestATolerantPodThatLandsOnAnEmptyNodeEndsItsDrain(t *testing.T) {
	inRig(t, 2, func(t *testing.T, r *rig) {
		node := expect.Must(r.api.CoreV1().Nodes().Get(t.Context(), r.nodes[0], metav1.GetOptions{}))
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, delayDeletionPrefix+"logs", "true")
		expect.Must(r.api.CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{}))
		r.admit(r.nodes[0])
		r.start()
		pass(10 * time.Second)
		r.wantPhases(ledger.Evicting)

		r.pod("new", r.nodes[0], replicaSet, tolerant, func(pod *corev1.Pod) { pod.Spec.Priority = new(int32(-100)) })
		pass(5 * time.Minute)
		r.wantEvictions()
		r.wantEvent("pod default/new arrived after the plan")
	})
}

func TestAFailureIsReportedThoughTheWatchOutrunsTheAnswer(t *testing.T) {
	inRig(t, 2, func(_ *testing.T, r *rig) {
		r.evictOne()
		r.edit(func() { r.answerDelay = time.Second })
		r.pod("stranger", r.nodes[0], replicaSet)
		pass(10 * time.Second)
		r.wantPhases()
		r.wantEvent("pod default/stranger arrived after the plan")
	})
}
