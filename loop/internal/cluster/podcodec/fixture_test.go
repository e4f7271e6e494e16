package podcodec

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/randfill"

	"github.com/shardscaler/shardscaler/simulator"
)

// oneOf fills a value with one that means something to the conversion, which random text never does.
func oneOf[T any](values ...T) func(*T, randfill.Continue) {
	return func(value *T, c randfill.Continue) { *value = values[c.Intn(len(values))] }
}

// randomPod may have any field set, so that one which Kubernetes adds is tried too.
func randomPod(seed int64) *corev1.Pod {
	pod := &corev1.Pod{}
	randfill.NewWithSeed(seed).NilChance(0.4).NumElements(1, 2).Funcs(
		oneOf("", "a", "b", "1h", "DaemonSet", corev1.MirrorPodAnnotationKey, simulator.DoNotDisruptAnnotation),
		oneOf(corev1.ResourceCPU, corev1.ResourceMemory, "example.com/gpu"),
		oneOf(corev1.PodPending, corev1.PodRunning),
		oneOf(corev1.PodScheduled, corev1.PodReady, corev1.PodResizePending),
		oneOf(corev1.ConditionTrue, corev1.ConditionFalse),
		oneOf(corev1.DoNotSchedule, corev1.ScheduleAnyway),
		oneOf(corev1.ContainerRestartPolicyAlways, corev1.ContainerRestartPolicyNever),
		oneOf(corev1.ContainerRestartRuleActionRestart, corev1.ContainerRestartRuleActionRestartAllContainers),
		oneOf(corev1.StorageMediumDefault, corev1.StorageMediumMemory),
		func(q *resource.Quantity, c randfill.Continue) {
			// The largest are beyond an int64, and so are held by a pointer that a copy shares.
			*q = resource.MustParse(fmt.Sprint(c.Intn(1000), []string{"m", "Mi", "000000000000000001n"}[c.Intn(3)]))
		},
		func(condition *corev1.PodCondition, c randfill.Continue) {
			c.FillNoCustom(condition)
			oneOf("", corev1.PodReasonUnschedulable, corev1.PodReasonInfeasible)(&condition.Reason, c)
		},
		func(source *corev1.VolumeSource, c randfill.Continue) {
			sources := reflect.ValueOf(source).Elem()
			c.Fill(sources.Field(c.Intn(sources.NumField())).Addr().Interface())
		},
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(*[]corev1.EphemeralContainer, randfill.Continue) {}, // They are dropped on purpose.
	).Fill(pod)
	return pod
}

// runningPod is a Deployment's pod of about 6 kB, as the API server and a kubelet leave it.
func runningPod(workload, n int) *corev1.Pod {
	app, token := fmt.Sprint("app-", workload), fmt.Sprint("kube-api-access-", n)
	at := metav1.Unix(1_700_000_000+int64(n), 0)
	requests := corev1.ResourceList{"cpu": resource.MustParse("250m"), "memory": *resource.NewQuantity(int64(workload+1)<<20, resource.BinarySI)}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: fmt.Sprint(app, "-", n), UID: types.UID(fmt.Sprintf("%036d", n)), CreationTimestamp: at,
			Labels:          map[string]string{"app": app, "pod-template-hash": "5d59d67564"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, Controller: new(true)}},
			ManagedFields:   []metav1.ManagedFieldsEntry{{Manager: "kubelet", FieldsV1: metav1.NewFieldsV1(strings.Repeat(" ", 3000) + "{}")}},
		},
		Spec: corev1.PodSpec{
			NodeName: fmt.Sprint("node-", n),
			Volumes:  []corev1.Volume{{Name: token, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIP: fmt.Sprint("10.0.0.", n%250), StartTime: &at},
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: at})
	}
	for _, name := range []string{"main", "proxy"} {
		container := corev1.Container{
			Name: name, Image: "registry.example/" + name, Resources: corev1.ResourceRequirements{Requests: requests},
			VolumeMounts:   []corev1.VolumeMount{{Name: token, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}},
			ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready"}}},
		}
		for i := range 20 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: "https://" + app + ".example"})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: name, Ready: true, ContainerID: fmt.Sprintf("containerd://%064d", n), Image: container.Image,
			State:     corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}},
			Resources: &container.Resources, AllocatedResources: requests,
		})
	}
	return pod
}

// sibling has the workload of one random pod, the labels and owners of a second, and the other metadata and the node of a third.
func sibling(random *rand.Rand, workloads int64) *corev1.Pod {
	pod, other := randomPod(random.Int64N(workloads)), randomPod(random.Int64())
	pod.ObjectMeta, pod.Spec.NodeName, pod.Status.StartTime = other.ObjectMeta, other.Spec.NodeName, other.Status.StartTime
	labelled := randomPod(random.Int64N(workloads))
	pod.GenerateName, pod.Namespace, pod.Labels, pod.OwnerReferences = labelled.GenerateName, labelled.Namespace, labelled.Labels, labelled.OwnerReferences
	return pod
}
