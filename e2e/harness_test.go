//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/internal/poll"
)

func TestHarnessSchedulesPodsAndLeavesNothingBehind(t *testing.T) {
	var used *harness.Cluster
	if !t.Run("use", func(t *testing.T) {
		used = harness.NewInTurn(t)
		fillOneNode(t, used)
	}) {
		return
	}
	core := used.Client.CoreV1()
	if pods, err := core.Pods(used.Namespace).List(t.Context(), metav1.ListOptions{}); err != nil || len(pods.Items) > 0 {
		t.Errorf("got %d pods (%v), want none", len(pods.Items), err)
	}
	if _, err := core.Nodes().Get(t.Context(), used.Namespace, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("got %v, want the node gone", err)
	}
}

// fillOneNode leaves what is hardest to remove: a controller, finalizers, and bound pods with no kubelet.
func fillOneNode(t *testing.T, cluster *harness.Cluster) {
	labels := map[string]string{"test": cluster.Namespace}
	stubborn := metav1.ObjectMeta{Labels: labels, Finalizers: []string{"shardscaler.dev/test"}}
	node := &corev1.Node{ObjectMeta: stubborn, Status: corev1.NodeStatus{
		Capacity:   corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}
	node.Name = cluster.Namespace
	if _, err := cluster.Client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(3)),
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: stubborn, Spec: corev1.PodSpec{
			NodeSelector: labels, Containers: []corev1.Container{{Name: "main", Image: "none"}},
		}},
	}}
	if _, err := cluster.Client.AppsV1().Deployments(cluster.Namespace).Create(t.Context(), deployment, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	poll.Eventually(t, "three bound pods", func() error {
		pods, err := cluster.Client.CoreV1().Pods(cluster.Namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
		if err == nil && len(pods.Items) != 3 {
			return fmt.Errorf("%d bound pods", len(pods.Items))
		}
		return err
	})
}
