package main

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
)

const (
	poolLabel = "pool"
	// probePool is tainted, and only the probe pod fits it. An autoscaler has started when it buys a node for that pod.
	probePool = "probe"

	// All in the last two namespaces is deleted between measurements.
	runningNamespace, pendingNamespace, autoscalerNamespace = "running", "pending", "autoscaler"
)

// newMeta backdates the object, since an autoscaler may leave very new ones alone.
func newMeta(namespace, name string, labels map[string]string) metav1.ObjectMeta {
	created := metav1.NewTime(time.Now().Add(-time.Hour))
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uuid.NewUUID(), Labels: labels, CreationTimestamp: created}
}

func newNode(g group, name string) *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(podsPerNode, resource.DecimalSI),
		corev1.ResourceMemory: resource.MustParse("120Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	node := &corev1.Node{ObjectMeta: newMeta("", name, map[string]string{
		poolLabel: g.pool, corev1.LabelTopologyZone: g.zone, corev1.LabelHostname: name, corev1.LabelOSStable: "linux",
	})}
	node.Spec.ProviderID = instancePrefix + name
	if g.pool == probePool {
		node.Spec.Taints = []corev1.Taint{{Key: probePool, Effect: corev1.TaintEffectNoSchedule}}
	}
	ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: node.CreationTimestamp}
	node.Status = corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{ready}}
	return node
}

// newWorkload returns a ReplicaSet whose pods take one core each.
func newWorkload(namespace, name string, replicas int) *appsv1.ReplicaSet {
	labels := map[string]string{"workload": name}
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("1Gi")}
	set := &appsv1.ReplicaSet{ObjectMeta: newMeta(namespace, name, nil)}
	set.Spec.Replicas, set.Status.Replicas = new(int32(replicas)), int32(replicas)
	set.Spec.Selector, set.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	set.Spec.Template.Spec.Containers = []corev1.Container{
		{Name: "server", Image: "registry.example/" + name, Resources: corev1.ResourceRequirements{Requests: requests}},
	}
	return set
}

func newProbe() *appsv1.ReplicaSet {
	set := newWorkload(pendingNamespace, "probe", 1)
	set.Spec.Template.Spec.NodeSelector = map[string]string{poolLabel: probePool}
	set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: probePool, Operator: corev1.TolerationOpExists}}
	return set
}

// newPod returns a running pod, or without a node an unschedulable one.
func newPod(set *appsv1.ReplicaSet, number int, node string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: newMeta(set.Namespace, podName(set, number), set.Spec.Template.Labels), Spec: set.Spec.Template.Spec}
	pod.OwnerReferences = append(pod.OwnerReferences, *metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")))
	pod.Spec.NodeName = node
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	pod.Status.Phase = corev1.PodRunning
	if node == "" {
		condition = corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}
		pod.Status.Phase = corev1.PodPending
	}
	condition.LastTransitionTime = pod.CreationTimestamp
	pod.Status.Conditions = []corev1.PodCondition{condition}
	return pod
}

func podName(set *appsv1.ReplicaSet, number int) string { return fmt.Sprint(set.Name, "-", number) }

// makeRealistic grows a running pod to about 6 kB, with what its authors, admission and the kubelet would add.
// The workload's number gives it a memory request of its own.
func makeRealistic(pod *corev1.Pod, workload int) {
	server := *pod.Spec.Containers[0].DeepCopy()
	server.Resources.Requests[corev1.ResourceMemory] = *resource.NewQuantity(int64(512+workload)<<20, resource.BinarySI)
	pod.Spec.Containers = []corev1.Container{server, {Name: "log-shipper", Image: "registry.example/log-shipper"}}

	token := "kube-api-access-" + rand.String(5)
	sources := []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}}}
	pod.Spec.Volumes = []corev1.Volume{{Name: token, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}}}
	var managed strings.Builder
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		c.VolumeMounts = []corev1.VolumeMount{{Name: token, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true}}
		c.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(8443)}}}
		for n := range 24 {
			name := fmt.Sprintf("OPTION_%d_%02d", i, n)
			c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: "a value for " + pod.Labels["workload"]})
			fmt.Fprintf(&managed, `"k:{\"name\":\"%s\"}":{".":{},"f:name":{},"f:value":{}},`, name)
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, runningStatus(c, pod.CreationTimestamp))
	}
	pod.Status.StartTime = &pod.CreationTimestamp
	pod.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: "benchmark", Operation: metav1.ManagedFieldsOperationApply, APIVersion: "v1", FieldsType: "FieldsV1",
		FieldsV1: metav1.NewFieldsV1(`{"f:env":{` + managed.String() + `".":{}}}`),
	}}
}

func runningStatus(c *corev1.Container, since metav1.Time) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: c.Name, Image: c.Image, ImageID: "sha256:" + strings.Repeat("0", 64), ContainerID: "containerd://" + rand.String(64),
		Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}},
		Resources: &c.Resources, AllocatedResources: c.Resources.Requests,
	}
}
