package mcm

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/shardscaler/shardscaler/provider/internal/kube"
)

// managerName is the Deployment that runs MCM on Gardener.
const managerName = "machine-controller-manager"

// caches may lag. What a size or a deletion rests on is read from the server instead.
type caches struct {
	// These three stay unstructured, so that one which cannot be decoded spoils only its own group.
	deployments, classes, managers *kube.Cache[*unstructured.Unstructured]
	// machines are indexed by group, and nodes by worker pool.
	machines *kube.Cache[*machine]
	nodes    *kube.Cache[*corev1.Node]
}

func (p *gardener) startCaches(ctx context.Context) error {
	control := func(resource schema.GroupVersionResource, selector fields.Selector) cache.SharedIndexInformer {
		client := dynamic.New(p.control).Resource(resource).Namespace(p.namespace)
		return kube.NewInformer(client.List, client.Watch, selector, &unstructured.Unstructured{})
	}
	all, name := fields.Everything(), (*unstructured.Unstructured).GetName
	manager := control(appsv1.SchemeGroupVersion.WithResource("deployments"), fields.OneTermEqualSelector("metadata.name", managerName))
	nodes := kube.NewInformer(p.nodes.List, p.nodes.Watch, all, &corev1.Node{})

	c := &p.cached
	var errs [5]error
	c.deployments, errs[0] = kube.Watch(ctx, "MachineDeployments", control(machineDeployments, all), dropManagedFields, name)
	c.classes, errs[1] = kube.Watch(ctx, "MachineClasses", control(machineClasses, all), dropManagedFields, name)
	c.managers, errs[2] = kube.Watch(ctx, "Deployments", manager, dropManagedFields, name)
	c.machines, errs[3] = kube.Watch(ctx, "Machines", control(machines, all), reduceMachine, (*machine).group)
	c.nodes, errs[4] = kube.Watch(ctx, "Nodes", nodes, reduceNode, func(n *corev1.Node) string { return n.Labels[poolLabel] })
	return errors.Join(errs[:]...)
}

func (c *caches) await(ctx context.Context) error {
	for _, await := range []func(context.Context) error{c.deployments.Await, c.classes.Await, c.managers.Await, c.machines.Await, c.nodes.Await} {
		if err := await(ctx); err != nil {
			return err
		}
	}
	return nil
}

func dropManagedFields(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object.SetManagedFields(nil)
	return object, nil
}

func reduceMachine(object *unstructured.Unstructured) (*machine, error) {
	object.SetManagedFields(nil)
	return kube.Decode[machine](object)
}

func reduceNode(node *corev1.Node) (*corev1.Node, error) {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion, CreationTimestamp: node.CreationTimestamp, Labels: node.Labels},
		Spec:       corev1.NodeSpec{ProviderID: node.Spec.ProviderID},
		Status:     corev1.NodeStatus{Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable},
	}, nil
}
