package harness

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/e2e/internal/poll"
)

var noFinalizers = []byte(`{"metadata":{"finalizers":null}}`)

// cleanUp removes at once what the next test's replicas would see. The namespace
// controller is too slow for that, and would wait for kubelets that are gone.
func (c *Cluster) cleanUp() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*poll.Limit)
	defer cancel()
	// A terminating namespace admits no new pods, whatever its controllers want.
	if err := c.Client.CoreV1().Namespaces().Delete(ctx, c.Namespace, metav1.DeleteOptions{}); err != nil {
		c.t.Error(err)
	}
	poll.Eventually(c.t, "the test's pods and nodes to go", func() error {
		return errors.Join(c.removeWorkloads(ctx), c.removePods(ctx), c.removeNodes(ctx))
	})
}

type collection interface {
	DeleteCollection(context.Context, metav1.DeleteOptions, metav1.ListOptions) error
}

func (c *Cluster) removeWorkloads(ctx context.Context) error {
	apps, background := c.Client.AppsV1(), metav1.DeletePropagationBackground
	for _, workloads := range []collection{
		apps.Deployments(c.Namespace), apps.ReplicaSets(c.Namespace), apps.StatefulSets(c.Namespace), apps.DaemonSets(c.Namespace),
		c.Client.BatchV1().Jobs(c.Namespace), c.Client.CoreV1().ReplicationControllers(c.Namespace),
	} {
		if err := workloads.DeleteCollection(ctx, metav1.DeleteOptions{PropagationPolicy: &background}, metav1.ListOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// removePods passes only if it finds nothing to remove.
func (c *Cluster) removePods(ctx context.Context) error {
	pods := c.Client.CoreV1().Pods(c.Namespace)
	left, err := pods.List(ctx, metav1.ListOptions{})
	if err != nil || len(left.Items) == 0 {
		return err
	}
	for _, pod := range left.Items {
		if len(pod.Finalizers) == 0 {
			continue
		}
		_, err := pods.Patch(ctx, pod.Name, types.MergePatchType, noFinalizers, metav1.PatchOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return errors.Join(fmt.Errorf("%d pods", len(left.Items)), pods.DeleteCollection(ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
}

// removeNodes passes only if it finds nothing to remove. It spares real machines, which have a boot ID.
func (c *Cluster) removeNodes(ctx context.Context) error {
	nodes := c.Client.CoreV1().Nodes()
	all, err := nodes.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var left []error
	for _, node := range all.Items {
		if c.earlierNodes.Has(node.Name) || node.Status.NodeInfo.BootID != "" {
			continue
		}
		_, err := nodes.Patch(ctx, node.Name, types.MergePatchType, noFinalizers, metav1.PatchOptions{})
		left = append(left, fmt.Errorf("node %s", node.Name), err, nodes.Delete(ctx, node.Name, metav1.DeleteOptions{}))
	}
	return errors.Join(left...)
}
