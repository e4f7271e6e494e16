//go:build e2e

// Package roundtrip is the story that every provider must be able to tell: three replicas
// grow a group from zero, remove exactly the node that is emptied, and go back to zero.
package roundtrip

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/internal/poll"
)

// quietTime outlasts the 2 s after which a second replica plans for the same pods.
const quietTime = 3 * time.Second

// Group is an empty node group that may have four nodes or more, each with four cores.
type Group struct {
	// Selector picks its nodes, and must match its template.
	Selector map[string]string
	// Size returns its target size at the provider.
	Size func() int
}

// StartReplicas starts three replicas that remove an unneeded node within seconds.
func StartReplicas(c *harness.Cluster, flags ...string) (replicas []*harness.Replica) {
	brisk := []string{"--scan-interval=1s", "--scale-down-unneeded-time=1s", "--scale-down-delay-after-add=0s", "--node-delete-delay-after-taint=0s"}
	for i := range 3 {
		replicas = append(replicas, c.StartReplica(fmt.Sprint("shardscaler-", i), slices.Concat(brisk, flags)...))
	}
	return replicas
}

// Play tells the story on a cluster whose replicas are started. It needs no kubelet, since its pods have no grace period.
func Play(t *testing.T, c *harness.Cluster, group Group) {
	t.Helper()
	pods := c.Client.CoreV1().Pods(c.Namespace)
	names := []string{"first", "second", "third"}
	for _, name := range names {
		if _, err := pods.Create(t.Context(), nodeFiller(name, group.Selector), metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	settles(t, c, group, names)
	for _, gone := range [][]string{{"second"}, {"first", "third"}} {
		for _, name := range gone {
			if err := pods.Delete(t.Context(), name, metav1.DeleteOptions{}); err != nil {
				t.Fatal(err)
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(gone, name) })
		settles(t, c, group, names)
	}
}

// nodeFiller has no controller, so it would not outlive the removal of its node.
func nodeFiller(name string, selector map[string]string) *corev1.Pod {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3")}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
		NodeSelector: selector, TerminationGracePeriodSeconds: new(int64(0)),
		Containers: []corev1.Container{{Name: "main", Image: "none", Resources: corev1.ResourceRequirements{Requests: requests}}},
	}}
}

// settles waits until the group is exactly the nodes that the pods are on. It must never have more than three.
func settles(t *testing.T, c *harness.Cluster, group Group, pods []string) {
	t.Helper()
	check := func() error {
		size := group.Size()
		if size > 3 {
			t.Fatalf("the group has grown to %d, for three pods", size)
		}
		nodes, err := c.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&metav1.LabelSelector{MatchLabels: group.Selector})})
		if err != nil {
			return err
		}
		if size != len(pods) || len(nodes.Items) != len(pods) {
			return fmt.Errorf("size %d, with %d nodes", size, len(nodes.Items))
		}
		for _, name := range pods {
			pod, err := c.Client.CoreV1().Pods(c.Namespace).Get(t.Context(), name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return node.Name == pod.Spec.NodeName }) {
				return fmt.Errorf("pod %s is on node %q, which is not there", name, pod.Spec.NodeName)
			}
		}
		return nil
	}
	what := fmt.Sprintf("one node for each of the pods %v", pods)
	poll.Eventually(t, what, check)
	poll.Consistently(t, quietTime, what, check)
}
