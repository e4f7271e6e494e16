package oracle

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// workload returns a pod as its author would write it.
func (d *dice) workload() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "workload", Namespace: d.namespace(), Labels: d.podLabels()}}
	spec := &pod.Spec
	spec.Priority = maybe[int32](d, 0, 10)
	d.containers(spec)
	if d.uses(taints, 70) {
		spec.Tolerations = repeat(d.between(1, 3), d.toleration)
	}
	if d.uses(nodeAffinity, 25) {
		spec.NodeSelector = d.nodeSelector()
	}
	if d.uses(spread, 70) {
		spec.TopologySpreadConstraints = d.spreads(pod.Labels)
	}
	if a := d.affinity(pod.Labels); a != (corev1.Affinity{}) {
		spec.Affinity = &a
	}
	if d.chance(3) { // Only nodes that declare a feature take this pod.
		spec.Containers[0].RestartPolicy = new(corev1.ContainerRestartPolicyNever)
		spec.Containers[0].RestartPolicyRules = []corev1.ContainerRestartRule{{
			Action:    corev1.ContainerRestartRuleActionRestartAllContainers,
			ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: corev1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{1}},
		}}
	}
	return pod
}

func (d *dice) containers(spec *corev1.PodSpec) {
	spec.HostNetwork = d.uses(ports, 15)
	freePorts := some[int32](d, 2, 80, 81, 82)
	count := 0
	container := func() corev1.Container {
		count++
		c := corev1.Container{Name: "c" + strconv.Itoa(count), Image: "app", Resources: d.requirements()}
		if len(freePorts) > 0 && d.uses(ports, 60) {
			c.Ports, freePorts = []corev1.ContainerPort{d.port(freePorts[0], spec.HostNetwork)}, freePorts[1:]
		}
		return c
	}
	for (d.uses(resources, 30) || d.uses(ports, 20)) && count < 3 {
		c := container()
		c.RestartPolicy = maybe(d, corev1.ContainerRestartPolicyAlways)
		spec.InitContainers = append(spec.InitContainers, c)
	}
	spec.Containers = repeat(pick(d, 1, 1, 1, 2), container)
	if d.uses(resources, 20) {
		spec.Resources = d.podLevel(spec)
	}
	if d.uses(resources, 15) {
		spec.RuntimeClassName = new("sandbox")
		spec.Overhead = corev1.ResourceList{corev1.ResourceCPU: d.amount("250m", "500m"), corev1.ResourceMemory: d.amount("0", "512Mi")}
	}
}

func (d *dice) port(number int32, hostNetwork bool) corev1.ContainerPort {
	port := corev1.ContainerPort{ContainerPort: number, Protocol: pick(d, "", corev1.ProtocolTCP, corev1.ProtocolUDP)}
	if !hostNetwork && d.chance(90) {
		port.HostPort, port.HostIP = number, pick(d, "", "", "0.0.0.0", "10.0.0.1", "10.0.0.2", "::")
	}
	return port
}

func (d *dice) requirements() corev1.ResourceRequirements {
	if !d.uses(resources, 85) {
		return corev1.ResourceRequirements{}
	}
	r := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	pick(d, r.Requests, r.Requests, r.Limits)[corev1.ResourceCPU] = d.amount("0", "250m", "500m", "500m", "1")
	if d.chance(60) {
		pick(d, r.Requests, r.Requests, r.Limits)[corev1.ResourceMemory] = d.amount("512Mi", "1Gi", "1G", "2Gi")
	}
	if d.chance(12) {
		r.Requests[corev1.ResourceEphemeralStorage] = d.amount("1Gi", "2Gi")
	}
	if d.chance(12) {
		r.Limits[gpu] = d.amount("0", "1", "2")
	}
	if d.chance(6) {
		r.Limits[hugePages] = d.amount("2Mi", "4Mi")
	}
	return r
}

// podLevel asks for at least what the containers do together, as validation demands.
func (d *dice) podLevel(spec *corev1.PodSpec) *corev1.ResourceRequirements {
	total := resourcehelper.AggregateContainerRequests(defaulted(&corev1.Pod{Spec: *spec.DeepCopy()}), resourcehelper.PodResourcesOptions{})
	list := corev1.ResourceList{}
	for _, name := range some(d, 2, corev1.ResourceCPU, corev1.ResourceMemory) {
		amount := d.amount("250m", "1")
		if name == corev1.ResourceMemory {
			amount = d.amount("512Mi", "1Gi")
		}
		amount.Add(total[name])
		list[name] = amount
	}
	return pick(d, &corev1.ResourceRequirements{Requests: list}, &corev1.ResourceRequirements{Limits: list})
}

// resize gives a bound pod the status of one whose requests have been edited.
func (d *dice) resize(pod *corev1.Pod) {
	before := func() corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: d.amount("100m", "500m", "2"), corev1.ResourceMemory: d.amount("512Mi", "2Gi")}
	}
	statuses := func(containers []corev1.Container) (list []corev1.ContainerStatus) {
		for _, c := range containers {
			list = append(list, corev1.ContainerStatus{Name: c.Name, AllocatedResources: before(), Resources: maybe(d, corev1.ResourceRequirements{Requests: before()})})
		}
		return list
	}
	pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = statuses(pod.Spec.InitContainers), statuses(pod.Spec.Containers)
	if pod.Spec.Resources != nil && d.chance(70) {
		pod.Status.AllocatedResources, pod.Status.Resources = before(), &corev1.ResourceRequirements{Requests: before()}
	}
	if reason := maybe(d, corev1.PodReasonInfeasible, corev1.PodReasonDeferred); reason != nil {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: *reason}}
	}
}

// daemonSet makes pods from a workload that has not been through the API server.
func daemonSet(name string, workload *corev1.Pod) *appsv1.DaemonSet {
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: workload.Namespace}}
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: workload.Labels}
	set.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: workload.Labels}, Spec: workload.Spec}
	first := &set.Spec.Template.Spec.Containers[0]
	first.RestartPolicy, first.RestartPolicyRules = nil, nil // Not allowed here.
	return defaulted(set)
}
