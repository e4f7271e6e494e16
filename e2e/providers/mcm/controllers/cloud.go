package main

import (
	"context"
	"log"
	"maps"
	"sync"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// outOfStock and a class's name make that of a ConfigMap. While it exists, no such machine can be created.
	outOfStock = "out-of-stock-"
	// bootTime lets the autoscaler see a machine that has no Node.
	bootTime = time.Second
)

// cloud is an MCM driver. As on real clouds, a Node has neither the name nor the provider ID of its Machine.
type cloud struct {
	switches corev1client.ConfigMapInterface
	nodes    corev1client.NodeInterface

	mu       sync.Mutex
	machines sets.Set[string]
}

func machineID(name string) string { return "test:///region/" + name }
func nodeID(name string) string    { return "test:///zone/" + name }
func nodeName(name string) string  { return "node-" + name }

func (c *cloud) CreateMachine(ctx context.Context, request *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	switch _, err := c.switches.Get(ctx, outOfStock+request.MachineClass.Name, metav1.GetOptions{}); {
	case err == nil:
		return nil, status.Error(codes.ResourceExhausted, "the zone has no capacity left")
	case !apierrors.IsNotFound(err):
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	name, node := request.Machine.Name, nodeOf(request.Machine, request.MachineClass.NodeTemplate)
	c.machines.Insert(name)
	time.AfterFunc(bootTime, func() { c.register(name, node) })
	return &driver.CreateMachineResponse{ProviderID: machineID(name), NodeName: node.Name}, nil
}

func nodeOf(machine *v1alpha1.Machine, shape *v1alpha1.NodeTemplate) *corev1.Node {
	name, pool := nodeName(machine.Name), machine.Spec.NodeTemplateSpec
	labels := map[string]string{corev1.LabelHostname: name, corev1.LabelInstanceTypeStable: shape.InstanceType, corev1.LabelTopologyZone: shape.Zone}
	maps.Copy(labels, pool.Labels)
	capacity := corev1.ResourceList{corev1.ResourceCPU: *shape.Capacity.Cpu(), corev1.ResourceMemory: *shape.Capacity.Memory(), corev1.ResourcePods: resource.MustParse("110")}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: nodeID(machine.Name), Taints: pool.Spec.Taints},
		Status:     corev1.NodeStatus{Capacity: capacity, Allocatable: capacity, Conditions: []corev1.NodeCondition{ready}},
	}
}

// register does nothing for a machine that was deleted while it booted.
func (c *cloud) register(machine string, node *corev1.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.machines.Has(machine) {
		return
	}
	if _, err := c.nodes.Create(context.Background(), node, metav1.CreateOptions{}); err != nil {
		log.Panic(err)
	}
}

func (c *cloud) GetMachineStatus(_ context.Context, request *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := request.Machine.Name
	if !c.machines.Has(name) {
		return nil, status.Error(codes.NotFound, "no such machine")
	}
	return &driver.GetMachineStatusResponse{ProviderID: machineID(name), NodeName: nodeName(name)}, nil
}

// DeleteMachine leaves the Node for MCM to remove.
func (c *cloud) DeleteMachine(_ context.Context, request *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.machines.Delete(request.Machine.Name)
	return &driver.DeleteMachineResponse{}, nil
}

func (*cloud) InitializeMachine(context.Context, *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	return nil, status.Error(codes.Unimplemented, "a machine boots by itself")
}

// ListMachines serves MCM's hunt for machines that it has lost track of, and there are none.
func (*cloud) ListMachines(context.Context, *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	return &driver.ListMachinesResponse{}, nil
}

func (*cloud) GetVolumeIDs(context.Context, *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
	return &driver.GetVolumeIDsResponse{}, nil
}
