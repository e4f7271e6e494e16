package contract

import (
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func create(s *session) {
	create := func(meta metav1.ObjectMeta) (*corev1.ConfigMap, error) {
		return s.configMaps.Create(s.ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
	}
	first, err := create(metav1.ObjectMeta{GenerateName: "a-"})
	expect.NoError(s, err)
	second, err := create(metav1.ObjectMeta{GenerateName: "a-"})
	expect.NoError(s, err)
	if !strings.HasPrefix(first.Name, "a-") || first.Name == second.Name || first.UID == second.UID || first.CreationTimestamp.IsZero() {
		s.Errorf("got %v and %v, want each with a name, a UID and a creation time of its own", first, second)
	}
	s.refused(errorOf(create(named(first.Name, "red"))), metav1.StatusReasonAlreadyExists)
	s.refused(errorOf(create(named("Not/A_Name", "red"))), metav1.StatusReasonInvalid)
	s.refused(errorOf(create(named("b", "not a label value"))), metav1.StatusReasonInvalid)
	s.refused(errorOf(create(metav1.ObjectMeta{Name: "b", Namespace: "other"})), metav1.StatusReasonBadRequest)
	if _, err := create(metav1.ObjectMeta{Name: "b", ResourceVersion: first.ResourceVersion}); err == nil {
		s.Error("an object was created with a resourceVersion")
	}
	s.refused(errorOf(s.configMaps.Get(s.ctx, "b", metav1.GetOptions{})), metav1.StatusReasonNotFound)
}

func staleWrites(s *session) {
	stale := s.createConfigMap("a", "red")
	fresh := s.recolour(stale, "blue")
	s.refused(errorOf(s.configMaps.Update(s.ctx, stale, metav1.UpdateOptions{})), metav1.StatusReasonConflict)
	stored, err := s.configMaps.Get(s.ctx, "a", metav1.GetOptions{})
	expect.NoError(s, err)
	expect.Equal(s, "the stored object", stored, fresh)

	expect.NoError(s, s.configMaps.Delete(s.ctx, "a", metav1.DeleteOptions{}))
	s.refused(errorOf(s.configMaps.Update(s.ctx, fresh, metav1.UpdateOptions{})), metav1.StatusReasonNotFound)
	fresh.ResourceVersion = s.createConfigMap("a", "red").ResourceVersion // Only its UID is stale now.
	s.refused(errorOf(s.configMaps.Update(s.ctx, fresh, metav1.UpdateOptions{})), metav1.StatusReasonConflict)
}

func racingWriters(s *session) {
	const writers, writesEach = 4, 5
	s.createConfigMap("tally", "red")
	var group errgroup.Group
	for range writers {
		group.Go(func() error {
			for written := 0; written < writesEach; {
				tally, err := s.configMaps.Get(s.ctx, "tally", metav1.GetOptions{})
				if err != nil {
					return err
				}
				tally.Data = map[string]string{"marks": tally.Data["marks"] + "|"}
				if _, err = s.configMaps.Update(s.ctx, tally, metav1.UpdateOptions{}); err == nil {
					written++
				} else if !apierrors.IsConflict(err) {
					return err
				}
			}
			return nil
		})
	}
	expect.NoError(s, group.Wait())
	tally, err := s.configMaps.Get(s.ctx, "tally", metav1.GetOptions{})
	expect.NoError(s, err)
	expect.Equal(s, "writes kept", len(tally.Data["marks"]), writers*writesEach)
}

func unconditionalWrites(s *session) {
	original := s.createConfigMap("a", "red")
	s.recolour(original, "blue")
	blind := s.recolour(&corev1.ConfigMap{ObjectMeta: named("a", "")}, "green")
	expect.Equal(s, "colour", blind.Labels[ours], "green")
	expect.Equal(s, "UID", blind.UID, original.UID)
	expect.Equal(s, "creation time", blind.CreationTimestamp, original.CreationTimestamp)
}

func noOpWrites(s *session) {
	original := s.createConfigMap("a", "red")
	expect.Equal(s, "version after an update", s.recolour(original, "red").ResourceVersion, original.ResourceVersion)
	patched, err := s.configMaps.Patch(s.ctx, "a", types.MergePatchType, []byte(`{"metadata":{"labels":{"colour":"red"}}}`), metav1.PatchOptions{})
	expect.NoError(s, err)
	expect.Equal(s, "version after a patch", patched.ResourceVersion, original.ResourceVersion)
}

// Unlike a ConfigMap, a Lease is created by an update, and never overwritten blindly.
func leases(s *session) {
	leases := s.client.CoordinationV1().Leases(s.namespace)
	blind := &coordinationv1.Lease{ObjectMeta: named("a", "red"), Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}}
	stale, err := leases.Update(s.ctx, blind, metav1.UpdateOptions{})
	expect.NoError(s, err)
	s.refused(errorOf(leases.Update(s.ctx, blind, metav1.UpdateOptions{})), metav1.StatusReasonInvalid)

	taken := stale.DeepCopy()
	taken.Spec.HolderIdentity = new("winner")
	taken, err = leases.Update(s.ctx, taken, metav1.UpdateOptions{})
	expect.NoError(s, err)
	s.refused(errorOf(leases.Update(s.ctx, stale, metav1.UpdateOptions{})), metav1.StatusReasonConflict)
	expect.NoError(s, leases.Delete(s.ctx, "a", metav1.DeleteOptions{}))
	s.refused(errorOf(leases.Update(s.ctx, taken, metav1.UpdateOptions{})), metav1.StatusReasonConflict)
}

func patches(s *session) {
	stale := s.createRunningPod("a", corev1.ConditionTrue)
	patch := func(patchType types.PatchType, text string) (*corev1.Pod, error) {
		return s.pods.Patch(s.ctx, "a", patchType, []byte(text), metav1.PatchOptions{}, "status")
	}
	merged, err := patch(types.StrategicMergePatchType, `{"status":{"conditions":[{"type":"Warm","status":"True"}]}}`)
	expect.NoError(s, err)
	expect.Equal(s, "conditions after a strategic merge", trueConditions(merged), []string{"Ready", "Warm"})

	const conditional = `{"metadata":{"resourceVersion":%q},"status":{"conditions":[{"type":"Cold","status":"True"}]}}`
	for _, patchType := range []types.PatchType{types.MergePatchType, types.StrategicMergePatchType} {
		s.refused(errorOf(patch(patchType, fmt.Sprintf(conditional, stale.ResourceVersion))), metav1.StatusReasonConflict)
		s.refused(errorOf(patch(patchType, `{"metadata":{"uid":"other"}}`)), metav1.StatusReasonInvalid)
		s.refused(errorOf(patch(patchType, `{`)), metav1.StatusReasonBadRequest)
	}
	replaced, err := patch(types.MergePatchType, fmt.Sprintf(conditional, merged.ResourceVersion))
	expect.NoError(s, err)
	expect.Equal(s, "conditions after a plain merge", trueConditions(replaced), []string{"Cold"})
}

func status(s *session) {
	pod := s.createPod("a", "ghost")
	type seen struct {
		Image      string
		Phase      corev1.PodPhase
		Generation int64
	}
	look := func(pod *corev1.Pod, err error) seen {
		expect.NoError(s, err)
		return seen{pod.Spec.Containers[0].Image, pod.Status.Phase, pod.Generation}
	}
	expect.Equal(s, "after creation", look(pod, nil), seen{"none", corev1.PodPending, 1})
	pod.Spec.Containers[0].Image, pod.Status.Phase = "second", corev1.PodRunning
	expect.Equal(s, "after an update", look(s.pods.Update(s.ctx, pod, metav1.UpdateOptions{})), seen{"second", corev1.PodPending, 2})
	s.refused(errorOf(s.pods.UpdateStatus(s.ctx, pod, metav1.UpdateOptions{})), metav1.StatusReasonConflict)
	pod = s.getPod("a")
	pod.Spec.Containers[0].Image, pod.Status.Phase = "third", corev1.PodRunning
	expect.Equal(s, "after a status update", look(s.pods.UpdateStatus(s.ctx, pod, metav1.UpdateOptions{})), seen{"second", corev1.PodRunning, 2})

	nodes := s.client.CoreV1().Nodes()
	node := &corev1.Node{ObjectMeta: named(s.namespace, "red"), Spec: corev1.NodeSpec{Unschedulable: true}}
	node.Status.NodeInfo.Architecture = "arm64"
	node, err := nodes.Create(s.ctx, node, metav1.CreateOptions{})
	expect.NoError(s, err)
	expect.Equal(s, "a new node's status", node.Status.NodeInfo.Architecture, "arm64")
	expect.NoError(s, nodes.Delete(s.ctx, node.Name, metav1.DeleteOptions{}))
}

func configMapLimit(s *session) {
	full := s.createConfigMap("a", "red")
	full.Data = map[string]string{"text": strings.Repeat("x", 1<<20)}
	full, err := s.configMaps.Update(s.ctx, full, metav1.UpdateOptions{})
	expect.NoError(s, err)
	full.BinaryData = map[string][]byte{"straw": {0}}
	s.refused(errorOf(s.configMaps.Update(s.ctx, full, metav1.UpdateOptions{})), metav1.StatusReasonInvalid)
	full.Data = map[string]string{"not/a/key": ""}
	s.refused(errorOf(s.configMaps.Update(s.ctx, full, metav1.UpdateOptions{})), metav1.StatusReasonInvalid)
}
