package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var standInAPI = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1"}

const (
	machineKind = "StandInMachine"
	// outOfStockKey, as an annotation of a Cluster, fails its new machines.
	outOfStockKey = "stand-in/out-of-stock"
)

// standIn is an infrastructure provider. It registers a Node for each StandInMachine,
// as a kubelet would. Labelling, draining and deleting that Node is left to Cluster API.
type standIn struct {
	client.Client
	direct    client.Reader
	workloads clustercache.ClusterCache
	// pools has the names of each MachinePool's machines, as a cloud would.
	pools map[types.UID]sets.Set[string]
}

func newStandIn(manager ctrl.Manager, workloads clustercache.ClusterCache) *standIn {
	return &standIn{Client: manager.GetClient(), direct: manager.GetAPIReader(), workloads: workloads, pools: map[types.UID]sets.Set[string]{}}
}

func (s *standIn) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := errors.Join(s.resizePools(ctx), s.bootMachines(ctx)); err != nil {
			klog.ErrorS(err, "The stand-in will try again")
		}
	}, 200*time.Millisecond)
	return nil
}

func (s *standIn) bootMachines(ctx context.Context) error {
	machines := &unstructured.UnstructuredList{}
	machines.SetGroupVersionKind(standInAPI.WithKind(machineKind + "List"))
	err := s.List(ctx, machines)
	for _, m := range machines.Items {
		if _, tried := m.Object["status"]; !tried {
			err = errors.Join(err, s.boot(ctx, &m))
		}
	}
	return err
}

func (s *standIn) boot(ctx context.Context, m *unstructured.Unstructured) error {
	cluster := &clusterv1.Cluster{}
	if err := s.direct.Get(ctx, client.ObjectKey{Namespace: m.GetNamespace(), Name: m.GetLabels()[clusterv1.ClusterNameLabel]}, cluster); err != nil {
		return err
	}
	if metav1.HasAnnotation(cluster.ObjectMeta, outOfStockKey) {
		// A cache that lags must not fail a machine that has booted.
		return s.merge(ctx, m, `{"metadata": {"resourceVersion": %q}, "status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": %q,
			"reason": "InstanceProvisionFailed", "message": "InsufficientInstanceCapacity: none left"}]}}`, m.GetResourceVersion(), time.Now().Format(time.RFC3339))
	}
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.GetName()},
		Spec:       corev1.NodeSpec{ProviderID: providerID(m.GetName()), Taints: []corev1.Taint{clusterv1.NodeUninitializedTaint}},
		Status: corev1.NodeStatus{Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()},
			// Without these, Cluster API never counts a machine as available.
			{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
			{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse},
			{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse},
		}},
	}
	workload, err := s.workloads.GetClient(ctx, client.ObjectKeyFromObject(cluster))
	if err != nil {
		return err
	}
	if err := client.IgnoreAlreadyExists(workload.Create(ctx, node)); err != nil {
		return err
	}
	return s.merge(ctx, m, `{"spec": {"providerID": %q}, "status": {"initialization": {"provisioned": true}}}`, node.Spec.ProviderID)
}

func providerID(machine string) string { return "stand-in:///" + machine }

func (s *standIn) merge(ctx context.Context, object client.Object, format string, args ...any) error {
	return s.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

func standInObject(kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(standInAPI.WithKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}
