package bench

import (
	"fmt"
	"maps"
	"time"

	"github.com/cespare/xxhash/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	poolLabel, appLabel = "pool", "app.kubernetes.io/name"
	zoneKey, hostKey    = corev1.LabelTopologyZone, corev1.LabelHostname
)

var (
	now       = time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)
	yesterday = metav1.NewTime(now.Add(-24 * time.Hour))
)

// amount is CPU in thousandths and memory in MiB.
type amount struct{ cpu, memory int64 }

func (a amount) plus(b amount, n int) amount {
	return amount{a.cpu + b.cpu*int64(n), a.memory + b.memory*int64(n)}
}

func (a amount) list() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(a.cpu, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(a.memory<<20, resource.BinarySI),
	}
}

// Every node loses a reservation to its kubelet, and runs one pod of each DaemonSet.
var (
	reserved, eachDaemon = amount{100, 1536}, amount{50, 256}
	daemonSets           = []string{"network", "logs"}
)

const podSlots = 110

func machine(cores int64) amount { return amount{cores * 1000, cores * 4096} }

// usable is what a node of the given size leaves for workloads.
func usable(size amount) amount { return size.plus(reserved, -1).plus(eachDaemon, -len(daemonSets)) }

func apiNode(name, pool, zone string, size amount) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), CreationTimestamp: yesterday, Labels: map[string]string{
			poolLabel: pool, zoneKey: zone, hostKey: name, corev1.LabelTopologyRegion: "region-1",
			corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelInstanceTypeStable: fmt.Sprint("general-", size.cpu/1000),
		}},
		Spec: corev1.NodeSpec{ProviderID: "cloud:///" + zone + "/" + name},
		Status: corev1.NodeStatus{
			Capacity: size.list(), Allocatable: size.plus(reserved, -1).list(),
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: yesterday}},
		},
	}
	slots := *resource.NewQuantity(podSlots, resource.DecimalSI)
	node.Status.Capacity[corev1.ResourcePods], node.Status.Allocatable[corev1.ResourcePods] = slots, slots
	return node
}

func container(name string, request amount) corev1.Container {
	probe := &corev1.Probe{PeriodSeconds: 10, ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString("http")}}}
	c := corev1.Container{
		Name: name, Image: "example.com/" + name + ":1.42.0", Args: []string{"--config=/etc/app/config.yaml", "--log-format=json"},
		Ports:         []corev1.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}},
		Resources:     corev1.ResourceRequirements{Requests: request.list(), Limits: request.plus(request, 1).list()},
		VolumeMounts:  []corev1.VolumeMount{{Name: "config", MountPath: "/etc/app"}, {Name: "token", MountPath: "/var/run/secrets"}},
		LivenessProbe: probe, ReadinessProbe: probe,
	}
	for i := range 8 {
		c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: "a value of ordinary length"})
	}
	return c
}

// apiPod returns a Deployment's pending pod, whose containers ask for request in all.
func apiPod(app string, request amount) *corev1.Pod {
	id := xxhash.Sum64String(app)
	hash, proxy := fmt.Sprintf("%010x", id>>24), amount{20, 32}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: fmt.Sprint("team-", id%50), CreationTimestamp: yesterday,
			Labels:          map[string]string{appLabel: app, "app.kubernetes.io/version": "1.42.0", appsv1.DefaultDeploymentUniqueLabelKey: hash},
			Annotations:     map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "8080"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-" + hash, UID: types.UID(app), Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			InitContainers: []corev1.Container{container("migrate", proxy)},
			Containers:     []corev1.Container{container("main", request.plus(proxy, -1)), container("proxy", proxy)},
			NodeSelector:   map[string]string{corev1.LabelOSStable: "linux"},
			Volumes: []corev1.Volume{
				{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}},
				{Name: "token", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}},
			},
		},
		Status: corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
		}},
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations,
			corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))})
	}
	return pod
}

func apiDaemonSet(name string) *appsv1.DaemonSet {
	pod := apiPod(name, eachDaemon)
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name, UID: types.UID(name)},
		Spec:       appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}},
	}
}

func siblings(pod *corev1.Pod) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: pod.Labels[appLabel]}}
}

// rule adds a scheduling constraint to a pod.
type rule func(*corev1.Pod)

func anywhere(*corev1.Pod) {}

func spreadOverZones(pod *corev1.Pod) {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: zoneKey, WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: siblings(pod), MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
	}}
}

func onePerNode(pod *corev1.Pod) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: hostKey, LabelSelector: siblings(pod)}},
	}}
}

// replicaOf returns a workload's nth pod, which shares most of its parts with the model.
func replicaOf(model *corev1.Pod, n int) *corev1.Pod {
	pod := *model
	pod.Name = fmt.Sprintf("%s-%05d", model.OwnerReferences[0].Name, n)
	pod.UID, pod.Labels = types.UID(pod.Name), maps.Clone(model.Labels)
	return &pod
}
