package controller

import (
	"net/http"
	"path"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/surge"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const minReady, progressDeadline = 10 * time.Second, time.Minute

// surgeRig has the Deployment web, whose only pod "old" is on a draining node. No ReplicaSet controller runs.
type surgeRig struct {
	*rig
	replicaSet types.UID
	old        *corev1.Pod
}

func inSurgeRig(t *testing.T, test func(t *testing.T, r surgeRig)) {
	inRig(t, 2, func(t *testing.T, base *rig) {
		r, apps := surgeRig{rig: base}, base.api.AppsV1()
		spec := appsv1.DeploymentSpec{MinReadySeconds: int32(minReady.Seconds()), ProgressDeadlineSeconds: new(int32(progressDeadline.Seconds()))}
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: spec}
		expect.Must(apps.Deployments("default").Create(t.Context(), deployment, metav1.CreateOptions{}))
		set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "web-abc"}}
		r.replicaSet = expect.Must(apps.ReplicaSets("default").Create(t.Context(), set, metav1.CreateOptions{})).UID
		r.Options.Group.Surge.Value = true
		r.observer.NeedDeployments(true)
		r.old = r.webPod("old", r.nodes[0], corev1.ConditionTrue)
		r.admit(r.nodes[0], r.old)
		test(t, r)
	})
}

func (r surgeRig) webPod(name, node string, ready corev1.ConditionStatus) *corev1.Pod {
	r.pod(name, node, "ReplicaSet", func(p *corev1.Pod) {
		p.Labels = map[string]string{"app": "web", appsv1.DefaultDeploymentUniqueLabelKey: "abc"}
		p.OwnerReferences[0].Name, p.OwnerReferences[0].UID = "web-abc", r.replicaSet
	})
	return r.setReady(name, ready)
}

func (r surgeRig) get(name string) *corev1.Pod {
	return expect.Must(r.api.CoreV1().Pods("default").Get(r.t.Context(), name, metav1.GetOptions{}))
}

func (r surgeRig) setReady(name string, ready corev1.ConditionStatus) *corev1.Pod {
	pod := r.get(name)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()}}
	return expect.Must(r.api.CoreV1().Pods("default").UpdateStatus(r.t.Context(), pod, metav1.UpdateOptions{}))
}

// startSurge runs the drain until it has detached the pod.
func (r surgeRig) startSurge() {
	r.t.Helper()
	r.start()
	pass(r.Options.Eviction.DelayAfterTaint + 2*time.Second)
	pod := r.get("old")
	expect.Equivalent(r.t, "labels", pod.Labels, map[string]string{"app": "web", simulator.SurgedLabel: "abc"})
	expect.Equivalent(r.t, "it has a controller", metav1.GetControllerOf(pod) != nil, false)
	expect.Equivalent(r.t, "its owner", pod.OwnerReferences[0].UID, r.replicaSet)
}

func (r surgeRig) wantAsBefore() {
	r.t.Helper()
	pod := r.get("old")
	expect.Equivalent(r.t, "labels", pod.Labels, r.old.Labels)
	expect.Equivalent(r.t, "owners", pod.OwnerReferences, r.old.OwnerReferences)
	r.wantEvictions()
}

func TestASurgeIsStoredFirstAndEvictsOnceTheExtraPodIsAvailable(t *testing.T) {
	inSurgeRig(t, func(t *testing.T, r surgeRig) {
		r.edit(func() {
			r.gate = func(request *http.Request) error {
				if request.Method == http.MethodPatch && !r.state().Drains.Surging(r.old.UID) {
					t.Error("the pod is detached before its surge is stored")
				}
				return nil
			}
		})
		r.startSurge()
		r.wantEvent("SurgeStarted")
		r.webPod("extra", r.nodes[1], corev1.ConditionFalse)
		pass(20 * time.Second)
		expect.NoError(t, r.Janitor().UndoLeftoverSurges(t.Context()))
		r.setReady("extra", corev1.ConditionTrue)
		pass(minReady - 2*time.Second)
		r.wantEvictions()
		pass(3 * time.Second)
		r.wantEvictions("old 100s")
		r.end("old")
		pass(time.Minute)
		r.wantEvent("removed")
	})
}

func TestASurgeWhoseExtraPodNeverGetsReadyIsUndone(t *testing.T) {
	inSurgeRig(t, func(t *testing.T, r surgeRig) {
		r.startSurge()
		r.webPod("extra", r.nodes[1], corev1.ConditionFalse)
		pass(progressDeadline)
		r.wantPhases()
		r.wantEvent("did not get Ready in time")
		r.wantCancelled(1)
		r.janitor()(time.Second)
		r.wantAsBefore()
		r.wantCancelled(0)
		expect.Equivalent(t, "the back-off", r.state().Drains.OwnerBackoff[r.replicaSet].Reason, ledger.SurgeFailed)
	})
}

func TestASurgeIsUndoneAfterTheDrainsWereLost(t *testing.T) {
	inSurgeRig(t, func(t *testing.T, r surgeRig) {
		r.startSurge()
		r.lose("shardscaler-drains")
		r.janitor()(0)
		expect.NoError(t, r.Janitor().UndoLeftoverSurges(t.Context()))
		r.wantAsBefore()
	})
}

func TestAPodGoesBackToAReplicaSetThatWasScaledToZero(t *testing.T) {
	inSurgeRig(t, func(t *testing.T, r surgeRig) {
		r.startSurge()
		r.edit(func() {
			r.gate = func(request *http.Request) error {
				if path.Base(request.URL.Path) == "eviction" {
					return http.ErrNotSupported // As a PDB would refuse it.
				}
				return nil
			}
		})
		patch := []byte(`{"spec":{"replicas":0}}`)
		expect.Must(r.api.AppsV1().ReplicaSets("default").Patch(t.Context(), "web-abc", types.MergePatchType, patch, metav1.PatchOptions{}))
		pass(5 * time.Second)
		r.wantAsBefore()
	})
}

func TestAnEvictionThatRacesWithTheUndoIsRefused(t *testing.T) {
	inSurgeRig(t, func(t *testing.T, r surgeRig) {
		r.startSurge()
		stored := r.state().Drains.Entries[0].Surges[0]
		r.webPod("extra", r.nodes[1], corev1.ConditionTrue)
		raced := false
		r.edit(func() {
			r.gate = func(request *http.Request) error {
				if path.Base(request.URL.Path) == "eviction" {
					raced = expect.Must(surge.Reattach(t.Context(), r.api, stored))
					r.end("extra") // The ReplicaSet has one too many.
				}
				return nil
			}
		})
		pass(minReady + 5*time.Second)
		expect.Equivalent(t, "the undo came first", raced, true)
		expect.Equivalent(t, "the pod is terminating", r.get("old").DeletionTimestamp != nil, false)
	})
}
