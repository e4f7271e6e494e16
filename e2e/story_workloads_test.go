//go:build e2e

package e2e

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shardscaler/shardscaler/internal/expect"
)

const appLabel = "app"

type podOption func(*corev1.PodTemplateSpec)

// app is a kind of pod. Each requests one core, and runs only on simulated nodes.
func app(name string, with ...podOption) corev1.PodTemplateSpec {
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{appLabel: name}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "main", Image: "none"}},
			Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
					MatchExpressions: []corev1.NodeSelectorRequirement{{Key: poolLabel, Operator: corev1.NodeSelectorOpExists}},
				}}},
			}},
		},
	}
	cpu("1")(&pod)
	for _, option := range with {
		option(&pod)
	}
	return pod
}

func cpu(amount string) podOption {
	return func(p *corev1.PodTemplateSpec) {
		p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
}

func gpus(count string) podOption {
	return func(p *corev1.PodTemplateSpec) {
		p.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse(count)}
	}
}

func wholeNode(p *corev1.PodTemplateSpec) { cpu("4")(p) }

func onPool(name string) podOption {
	return func(p *corev1.PodTemplateSpec) { p.Spec.NodeSelector = map[string]string{poolLabel: name} }
}

func annotated(key, value string) podOption {
	return func(p *corev1.PodTemplateSpec) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) }
}

func withLocalStorage(p *corev1.PodTemplateSpec) {
	p.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func onePerNode(p *corev1.PodTemplateSpec) {
	p.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
		{TopologyKey: corev1.LabelHostname, LabelSelector: selecting(p.Name)},
	}}
}

func spreadOverThreeZones(p *corev1.PodTemplateSpec) {
	p.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, MinDomains: new(int32(3)),
		WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selecting(p.Name),
	}}
}

// priority makes a PriorityClass for the length of the test.
func (s *story) priority(value int32) podOption {
	s.t.Helper()
	classes := s.Client.SchedulingV1().PriorityClasses()
	class, err := classes.Create(s.ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{GenerateName: "e2e-"}, Value: value}, metav1.CreateOptions{})
	expect.NoError(s.t, err)
	s.t.Cleanup(func() { expect.NoError(s.t, classes.Delete(s.ctx, class.Name, metav1.DeleteOptions{})) })
	return func(p *corev1.PodTemplateSpec) { p.Spec.PriorityClassName = class.Name }
}

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: app}}
}

// deploy makes a ReplicaSet, and leaves its pods to the scheduler.
func (s *story) deploy(replicas int, pod corev1.PodTemplateSpec) {
	s.t.Helper()
	_, err := s.Client.AppsV1().ReplicaSets(s.Namespace).Create(s.ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(replicas)), Selector: selecting(pod.Name), Template: pod},
	}, metav1.CreateOptions{})
	expect.NoError(s.t, err)
}

// burst is deploy with the groups paused until all pods wait, so that one decision sees them all.
func (s *story) burst(replicas int, pod corev1.PodTemplateSpec) {
	s.t.Helper()
	s.pause()
	s.deploy(replicas, pod)
	s.until(pending(pod.Name).is(replicas))
	s.until(s.morePasses(2))
	s.resume()
}

func (s *story) scale(app string, replicas int) {
	s.t.Helper()
	s.scaleOnto(app, replicas, "")
}

func (s *story) scaleOnto(app string, replicas int, node string) {
	s.t.Helper()
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d,"template":{"spec":{"nodeName":%q}}}}`, replicas, node)
	_, err := s.Client.AppsV1().ReplicaSets(s.Namespace).Patch(s.ctx, app, types.MergePatchType, patch, metav1.PatchOptions{})
	expect.NoError(s.t, err)
}

// place runs so many pods on each node of the groups. Their replacements may go anywhere.
func (s *story) place(each int, pod corev1.PodTemplateSpec, groups string) {
	s.t.Helper()
	s.deploy(0, pod)
	total := 0
	for _, node := range s.nodesOf(groups) {
		total += each
		s.scaleOnto(pod.Name, total, node)
		s.until(running(pod.Name).is(total))
	}
	s.scale(pod.Name, total)
}

// placeBare runs a pod without a controller on the groups' first node.
func (s *story) placeBare(template corev1.PodTemplateSpec, groups string) {
	s.t.Helper()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Spec.NodeName = s.nodesOf(groups)[0]
	_, err := s.Client.CoreV1().Pods(s.Namespace).Create(s.ctx, pod, metav1.CreateOptions{})
	expect.NoError(s.t, err)
	s.until(running(pod.Name).is(1))
}

// daemonSet's pods are critical, so that they get their room even if others are bound first.
func (s *story) daemonSet(pod corev1.PodTemplateSpec) {
	s.t.Helper()
	pod.Spec.PriorityClassName = "system-node-critical"
	_, err := s.Client.AppsV1().DaemonSets(s.Namespace).Create(s.ctx, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
		Spec:       appsv1.DaemonSetSpec{Selector: selecting(pod.Name), Template: pod},
	}, metav1.CreateOptions{})
	expect.NoError(s.t, err)
}

// budget gives an app a PodDisruptionBudget of the same name.
func (s *story) budget(app string, maxUnavailable int) {
	s.t.Helper()
	_, err := s.Client.PolicyV1().PodDisruptionBudgets(s.Namespace).Create(s.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selecting(app), MaxUnavailable: new(intstr.FromInt(maxUnavailable))},
	}, metav1.CreateOptions{})
	expect.NoError(s.t, err)
}
