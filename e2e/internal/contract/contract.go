// Package contract states the API server behaviour that shardscaler relies on.
// It runs on both a real server and the in-memory one, which keeps the two alike.
package contract

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/internal/expect"
)

var clauses = []struct {
	name  string
	check func(*session)
}{
	{"create", create},
	{"stale writes", staleWrites},
	{"racing writers", racingWriters},
	{"unconditional writes", unconditionalWrites},
	{"no-op writes", noOpWrites},
	{"leases", leases},
	{"patches", patches},
	{"status", status},
	{"ConfigMap limit", configMapLimit},
	{"discovery", discovery},
	{"selectors", selectors},
	{"paging", paging},
	{"watch order and resumption", watchOrderAndResumption},
	{"watch through a selector", watchThroughSelector},
	{"informer", informer},
	{"delete preconditions", deletePreconditions},
	{"deleting a node", nodeDeletion},
	{"finalizers", finalizers},
	{"graceful deletion", gracefulDeletion},
	{"binding", binding},
	{"eviction", eviction},
	{"eviction with a budget", evictionWithBudget},
	{"eviction as a dry run", dryRunEviction},
}

// Run checks every clause in both wire formats, each in a namespace of its own.
func Run(t *testing.T, config *rest.Config) {
	for _, format := range []struct{ name, contentType string }{{"JSON", runtime.ContentTypeJSON}, {"protobuf", runtime.ContentTypeProtobuf}} {
		config := rest.CopyConfig(config)
		config.ContentType = format.contentType
		client := kubernetes.NewForConfigOrDie(config)
		for _, clause := range clauses {
			t.Run(format.name+"/"+clause.name, func(t *testing.T) { clause.check(newSession(t, client)) })
		}
	}
}

// session is one clause's test, with clients for its namespace.
type session struct {
	*testing.T
	ctx        context.Context
	client     kubernetes.Interface
	namespace  string
	configMaps typedcorev1.ConfigMapInterface
	pods       typedcorev1.PodInterface
}

func newSession(t *testing.T, client kubernetes.Interface) *session {
	core, namespace := client.CoreV1(), harness.NewNamespace(t, client)
	s := &session{t, t.Context(), client, namespace, core.ConfigMaps(namespace), core.Pods(namespace)}
	t.Cleanup(func() {
		ctx := context.Background()
		pods, err := s.pods.List(ctx, metav1.ListOptions{})
		expect.NoError(s, err)
		for _, pod := range pods.Items {
			expect.NoError(s, s.pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)))
		}
		expect.NoError(s, core.Namespaces().Delete(ctx, namespace, metav1.DeleteOptions{}))
	})
	return s
}

// ours selects what a clause made, since a real cluster adds a ConfigMap to every namespace.
const ours = "colour"

func named(name, colour string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{ours: colour}}
}

func (s *session) createConfigMap(name, colour string) *corev1.ConfigMap {
	s.Helper()
	created, err := s.configMaps.Create(s.ctx, &corev1.ConfigMap{ObjectMeta: named(name, colour)}, metav1.CreateOptions{})
	expect.NoError(s, err)
	return created
}

func (s *session) recolour(old *corev1.ConfigMap, colour string) *corev1.ConfigMap {
	s.Helper()
	changed := old.DeepCopy()
	changed.Labels[ours] = colour
	changed, err := s.configMaps.Update(s.ctx, changed, metav1.UpdateOptions{})
	expect.NoError(s, err)
	return changed
}

// createPod makes a pod that no scheduler touches, on a node that has no kubelet, or on none.
func (s *session) createPod(name, node string) *corev1.Pod {
	s.Helper()
	pod := &corev1.Pod{
		ObjectMeta: named(name, "red"),
		Spec:       corev1.PodSpec{NodeName: node, SchedulerName: "nobody", Containers: []corev1.Container{{Name: "main", Image: "none"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodFailed}, // The server must ignore this.
	}
	pod, err := s.pods.Create(s.ctx, pod, metav1.CreateOptions{})
	expect.NoError(s, err)
	return pod
}

func (s *session) createRunningPod(name string, ready corev1.ConditionStatus) *corev1.Pod {
	s.Helper()
	pod := s.createPod(name, "ghost")
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
	pod, err := s.pods.UpdateStatus(s.ctx, pod, metav1.UpdateOptions{})
	expect.NoError(s, err)
	return pod
}

func (s *session) getPod(name string) *corev1.Pod {
	s.Helper()
	pod, err := s.pods.Get(s.ctx, name, metav1.GetOptions{})
	expect.NoError(s, err)
	return pod
}

func (s *session) refused(err error, want metav1.StatusReason) {
	s.Helper()
	if got := apierrors.ReasonForError(err); got != want {
		s.Errorf("got %q (%v), want %q", got, err, want)
	}
}

// errorOf drops a call's result.
func errorOf[T any](_ T, err error) error {
	return err
}
