package contract

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/internal/expect"
)

func deletePreconditions(s *session) {
	stale := s.createConfigMap("a", "red")
	fresh := s.recolour(stale, "blue")
	s.refused(s.configMaps.Delete(s.ctx, "a", *metav1.NewPreconditionDeleteOptions("other")), metav1.StatusReasonConflict)
	s.refused(s.configMaps.Delete(s.ctx, "a", *metav1.NewRVDeletionPrecondition(stale.ResourceVersion)), metav1.StatusReasonConflict)
	both := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &fresh.UID, ResourceVersion: &fresh.ResourceVersion}}
	expect.NoError(s, s.configMaps.Delete(s.ctx, "a", both))
	s.refused(s.configMaps.Delete(s.ctx, "a", both), metav1.StatusReasonNotFound)
}

func nodeDeletion(s *session) {
	nodes := s.client.CoreV1().Nodes()
	// Nodes have no namespace, so this one borrows the name, and the cordon keeps other tests' pods away.
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}, Spec: corev1.NodeSpec{Unschedulable: true}}
	node, err := nodes.Create(s.ctx, node, metav1.CreateOptions{})
	expect.NoError(s, err)
	s.refused(nodes.Delete(s.ctx, node.Name, *metav1.NewPreconditionDeleteOptions("other")), metav1.StatusReasonConflict)
	expect.NoError(s, nodes.Delete(s.ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID))))
	s.refused(errorOf(nodes.Get(s.ctx, node.Name, metav1.GetOptions{})), metav1.StatusReasonNotFound)
}

func finalizers(s *session) {
	held := s.createConfigMap("a", "red")
	held.Finalizers = []string{"shardscaler.dev/test"}
	expect.NoError(s, errorOf(s.configMaps.Update(s.ctx, held, metav1.UpdateOptions{})))
	expect.NoError(s, s.configMaps.Delete(s.ctx, "a", metav1.DeleteOptions{}))
	held, err := s.configMaps.Get(s.ctx, "a", metav1.GetOptions{})
	expect.NoError(s, err)
	expect.Equal(s, "marked for deletion", held.DeletionTimestamp != nil, true)
	held.Finalizers = nil
	expect.NoError(s, errorOf(s.configMaps.Update(s.ctx, held, metav1.UpdateOptions{})))
	s.refused(errorOf(s.configMaps.Get(s.ctx, "a", metav1.GetOptions{})), metav1.StatusReasonNotFound)
}

func gracefulDeletion(s *session) {
	s.createPod("unbound", "")
	expect.NoError(s, s.pods.Delete(s.ctx, "unbound", metav1.DeleteOptions{}))
	s.podIsGone("unbound")

	finished := s.createPod("finished", "ghost")
	finished.Status.Phase = corev1.PodSucceeded
	expect.NoError(s, errorOf(s.pods.UpdateStatus(s.ctx, finished, metav1.UpdateOptions{})))
	expect.NoError(s, s.pods.Delete(s.ctx, "finished", metav1.DeleteOptions{}))
	s.podIsGone("finished")

	s.createPod("bound", "ghost")
	expect.NoError(s, s.pods.Delete(s.ctx, "bound", metav1.DeleteOptions{}))
	marked := s.getPod("bound")
	expect.Equal(s, "the default grace period", marked.DeletionGracePeriodSeconds, new(int64(30)))
	expect.NoError(s, s.pods.Delete(s.ctx, "bound", *metav1.NewDeleteOptions(60)))
	expect.Equal(s, "the pod after asking for longer", s.getPod("bound"), marked)
	expect.NoError(s, s.pods.Delete(s.ctx, "bound", *metav1.NewDeleteOptions(25)))
	expect.Equal(s, "time cut by asking for less", marked.DeletionTimestamp.Sub(s.getPod("bound").DeletionTimestamp.Time), 5*time.Second)
	expect.NoError(s, s.pods.Delete(s.ctx, "bound", *metav1.NewDeleteOptions(0)))
	s.podIsGone("bound")
}

func binding(s *session) {
	pod := s.createPod("a", "")
	bind := func(name string, uid types.UID, node string) error {
		target := corev1.ObjectReference{Kind: "Node", Name: node}
		return s.pods.Bind(s.ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid}, Target: target}, metav1.CreateOptions{})
	}
	s.refused(bind("missing", "", "ghost"), metav1.StatusReasonNotFound)
	s.refused(bind("a", "other", "ghost"), metav1.StatusReasonConflict)
	expect.NoError(s, bind("a", pod.UID, "ghost"))
	s.refused(bind("a", pod.UID, "second"), metav1.StatusReasonConflict)
	pod = s.getPod("a")
	expect.Equal(s, "node", pod.Spec.NodeName, "ghost")
	expect.Equal(s, "conditions", trueConditions(pod), []string{"PodScheduled"})
}

func eviction(s *session) {
	pod := s.createRunningPod("a", corev1.ConditionTrue)
	s.refused(s.evict("missing", "other"), metav1.StatusReasonNotFound)
	s.refused(s.evict("a", "other"), metav1.StatusReasonConflict)
	expect.Equal(s, "the pod after a refused eviction", s.getPod("a"), pod)
	expect.NoError(s, s.evict("a", pod.UID))
	evicted := s.getPod("a")
	expect.Equal(s, "grace period", evicted.DeletionGracePeriodSeconds, new(int64(30)))
	expect.Equal(s, "conditions", trueConditions(evicted), []string{"DisruptionTarget", "Ready"})
	expect.NoError(s, s.evict("a", pod.UID))
}

func evictionWithBudget(s *session) {
	first, second := s.createRunningPod("first", corev1.ConditionTrue), s.createRunningPod("second", corev1.ConditionTrue)
	unready, pending := s.createRunningPod("unready", corev1.ConditionFalse), s.createPod("pending", "ghost")
	s.createBudget("keep-one")
	// A real controller may briefly overwrite the status from a stale cache.
	poll.Eventually(s, "the first eviction", func() error { return s.evict("first", first.UID) })

	err := s.evict("second", second.UID)
	s.refused(err, metav1.StatusReasonTooManyRequests)
	expect.Equal(s, "the budget is named as the cause", apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause), true)
	expect.Equal(s, "the protected pod", s.getPod("second"), second)
	for _, needsNoBudget := range []*corev1.Pod{first, unready, pending} {
		expect.NoError(s, s.evict(needsNoBudget.Name, needsNoBudget.UID))
	}

	s.createBudget("overlapping")
	if err := s.evict("second", second.UID); !apierrors.IsInternalError(err) {
		s.Errorf("with two budgets got %v, want an internal error", err)
	}
}

func dryRunEviction(s *session) {
	first, second := s.createRunningPod("first", corev1.ConditionTrue), s.createRunningPod("second", corev1.ConditionTrue)
	s.createBudget("keep-one")
	dryRun := func(pod *corev1.Pod) error {
		return s.pods.EvictV1(s.ctx, &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Name: pod.Name, Namespace: s.namespace},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
	}
	// The budget allows one eviction, and a dry run does not spend it.
	for _, pod := range []*corev1.Pod{first, second} {
		poll.Eventually(s, "a dry run", func() error { return dryRun(pod) })
		expect.Equal(s, "the pod after a dry run", s.getPod(pod.Name), pod)
	}
	poll.Eventually(s, "the real eviction", func() error { return s.evict("first", first.UID) })
	s.refused(dryRun(second), metav1.StatusReasonTooManyRequests)
}

// createBudget keeps one pod available, and writes the status that the disruption
// controller, where one runs, also finds for two ready pods and two unready ones.
func (s *session) createBudget(name string) {
	s.Helper()
	budgets := s.client.PolicyV1().PodDisruptionBudgets(s.namespace)
	expect.NoError(s, errorOf(budgets.Create(s.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: named(name, "red"),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)),
			Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{ours: "red"}},
		},
	}, metav1.CreateOptions{})))
	status := `{"status":{"observedGeneration":1,"expectedPods":4,"currentHealthy":2,"desiredHealthy":1,"disruptionsAllowed":1}}`
	expect.NoError(s, errorOf(budgets.Patch(s.ctx, name, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")))
}

func (s *session) evict(name string, uid types.UID) error {
	return s.pods.EvictV1(s.ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Name: name, Namespace: s.namespace},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(uid)),
	})
}

func (s *session) podIsGone(name string) {
	s.Helper()
	s.refused(errorOf(s.pods.Get(s.ctx, name, metav1.GetOptions{})), metav1.StatusReasonNotFound)
}

func trueConditions(pod *corev1.Pod) (names []string) {
	for _, condition := range pod.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			names = append(names, string(condition.Type))
		}
	}
	slices.Sort(names)
	return names
}
