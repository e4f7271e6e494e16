//go:build e2e

package chart

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

const (
	bootingTaint  = "startup-taint.cluster-autoscaler.kubernetes.io/held"
	drainTaint    = "ToBeDeletedByClusterAutoscaler"
	unneededTaint = "DeletionCandidateOfClusterAutoscaler"
	delayDeletion = "delay-deletion.cluster-autoscaler.kubernetes.io/test"
)

// load is a workload, and the simulated cloud of testdata/sim.yaml under it.
type load struct {
	*cluster
	cloud *sim.Provider
}

func newLoad(r *release) *load {
	r.t.Helper()
	text := read(r.t, "testdata/sim.yaml")
	var values struct{ Sim sim.Config }
	expect.NoError(r.t, yaml.Unmarshal(text, &values))

	// Four fit on a node, also beside kind's DaemonSets.
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("900m")}
	web := map[string]string{"app": "web"}
	_, err := r.Client.AppsV1().ReplicaSets(r.Namespace).Create(r.ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: web},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: web}, Spec: corev1.PodSpec{
				NodeSelector: map[string]string{"pool": "web"},
				Tolerations:  []corev1.Toleration{{Key: "simulated", Operator: corev1.TolerationOpExists}},
				Containers:   []corev1.Container{{Name: "main", Image: "none", Resources: corev1.ResourceRequirements{Requests: requests}}},
			}},
		},
	}, metav1.CreateOptions{})
	expect.NoError(r.t, err)
	return &load{cluster: r.cluster, cloud: sim.New(r.Client, r.namespace, values.Sim)}
}

func (l *load) demand(pods int) {
	l.t.Helper()
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, pods)
	_, err := l.Client.AppsV1().ReplicaSets(l.Namespace).Patch(l.ctx, "web", types.MergePatchType, patch, metav1.PatchOptions{})
	expect.NoError(l.t, err)
}

func (l *load) finishBooting(group string) {
	l.t.Helper()
	l.editNodes(group, func(node *corev1.Node) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == bootingTaint })
	})
}

// holdDrains stops each drain of the group after its evictions.
func (l *load) holdDrains(group string) {
	l.t.Helper()
	l.editNodes(group, func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, delayDeletion, "true") })
}

func (l *load) finishDrains(group string) {
	l.t.Helper()
	l.editNodes(group, func(node *corev1.Node) { delete(node.Annotations, delayDeletion) })
}

func (l *load) editNodes(group string, edit func(*corev1.Node)) {
	l.t.Helper()
	nodes := l.Client.CoreV1().Nodes()
	found, err := nodes.List(l.ctx, nodesOf(group))
	expect.NoError(l.t, err)
	for _, listed := range found.Items {
		expect.NoError(l.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			node, err := nodes.Get(l.ctx, listed.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			edit(node)
			_, err = nodes.Update(l.ctx, node, metav1.UpdateOptions{})
			return err
		}))
	}
}

func nodesOf(group string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: sim.GroupLabel + "=" + group}
}

// history checks all that was ever done to a group. No pod may have lost its node.
func (l *load) history(group string, bought, removed int) func() error {
	return func() error {
		got, err := l.cloud.Stats(l.ctx, group)
		if want := (sim.Stats{Size: bought - removed, Bought: bought, Removed: removed}); err == nil && got != want {
			return fmt.Errorf("%s has %+v, want %+v", group, got, want)
		}
		return err
	}
}

func (l *load) tainted(group, key string, want int) func() error {
	return func() error {
		nodes, err := l.Client.CoreV1().Nodes().List(l.ctx, nodesOf(group))
		if err != nil {
			return err
		}
		return count(group+" nodes with taint "+key, nodes.Items, want, func(node corev1.Node) bool {
			return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
		})
	}
}

func (l *load) runningOn(group string, want int) func() error {
	return func() error {
		pods, err := l.Client.CoreV1().Pods(l.Namespace).List(l.ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		return count("pods running on "+group, pods.Items, want, func(pod corev1.Pod) bool {
			return pod.Status.Phase == corev1.PodRunning && strings.HasPrefix(pod.Spec.NodeName, "sim-"+group+"-")
		})
	}
}

func count[T any](what string, items []T, want int, counts func(T) bool) error {
	if got := len(slices.DeleteFunc(items, func(item T) bool { return !counts(item) })); got != want {
		return fmt.Errorf("%d %s, want %d", got, what, want)
	}
	return nil
}
