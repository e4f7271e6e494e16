//go:build e2e

package simulation

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type resources struct{ milliCPU, mebibytes int }

func (r resources) minus(other resources) resources {
	return resources{r.milliCPU - other.milliCPU, r.mebibytes - other.mebibytes}
}

func (r resources) list() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(r.milliCPU), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(r.mebibytes)<<20, resource.BinarySI),
	}
}

// kind is that of a workload's controller.
type kind string

const (
	replicaSet  kind = "ReplicaSet"
	statefulSet kind = "StatefulSet"
	daemonSet   kind = "DaemonSet"
	bare        kind = "bare pod"
)

// rule is a required constraint between pods.
type rule string

const (
	spread    rule = "spread"
	apart     rule = "anti-affinity"
	together  rule = "self-affinity"
	following rule = "affinity to its leader"
)

// workload is a controller and what its pods ask for.
type workload struct {
	name     string
	kind     kind
	uid      types.UID
	pool     *pool
	replicas int

	resources
	needsDisk, toleratesAll bool
	// rule is empty, or applies to the domains of topologyKey.
	rule        rule
	topologyKey string
	maxSkew     int
	leader      *workload
	// podGroup is nil unless its pods are a gang.
	podGroup *podGroup
	// vetoed is a group that the scheduler refuses these pods, as an extender might, for no reason that the API shows.
	vetoed *group

	// consumes names the ProvisioningRequest that its pods are annotated with, if any.
	consumes string

	// deployment is nil unless one owns the ReplicaSet.
	deployment *deployment
	// maxUnavailable is that of its disruption budget, and 0 if it has none.
	maxUnavailable int
	// startSeconds is the longest that a bound pod takes to be ready. At 0 nothing reports on its pods.
	startSeconds float64

	// unreplaced has the evictions that the controller has not made up for yet.
	unreplaced []*eviction
}

func (a *workload) String() string {
	text := fmt.Sprintf("%s %s, %d of %dm and %dMi", a.kind, a.name, a.replicas, a.milliCPU, a.mebibytes)
	add := func(present bool, format string, args ...any) {
		if present {
			text += ", " + fmt.Sprintf(format, args...)
		}
	}
	add(a.needsDisk, "needs a disk")
	add(a.toleratesAll, "tolerates every taint")
	add(a.rule != "", "%s by %s", a.rule, a.topologyKey)
	add(a.rule == spread, "skew %d", a.maxSkew)
	add(a.maxUnavailable > 0, "budget of %d, ready within %.0fs", a.maxUnavailable, a.startSeconds)
	if a.vetoed != nil {
		text += ", vetoed on " + a.vetoed.id
	}
	return text
}

func (a *workload) selects(m *machine) bool { return m.disk || !a.needsDisk }

func (a *workload) tolerates(m *machine) bool { return !m.closed || a.toleratesAll }

func (a *workload) sameDomain(x, y *machine) bool {
	return x == y || a.topologyKey == corev1.LabelTopologyZone && x.group.zone == y.group.zone
}

func (a *workload) pods() []*pod {
	return those(a.pool.pods, func(p *pod) bool { return p.workload == a })
}

func (a *workload) livePods() []*pod {
	return those(a.pods(), func(p *pod) bool { return !p.ending })
}

func (a *workload) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": a.name}}
}

// template says to the API what the fields say to the model's scheduler.
func (a *workload) template() corev1.PodTemplateSpec {
	spec := corev1.PodSpec{
		NodeSelector: map[string]string{poolLabel: a.pool.name},
		Containers:   []corev1.Container{{Name: "c", Resources: corev1.ResourceRequirements{Requests: a.list()}}},
	}
	if a.needsDisk {
		spec.NodeSelector[diskLabel] = "true"
	}
	if a.toleratesAll {
		spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	terms := func(to *workload) []corev1.PodAffinityTerm {
		return []corev1.PodAffinityTerm{{LabelSelector: to.selector(), TopologyKey: a.topologyKey}}
	}
	switch a.rule {
	case spread:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: int32(a.maxSkew), TopologyKey: a.topologyKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: a.selector(),
		}}
	case apart:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(a)}}
	case together:
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(a)}}
	case following:
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms(a.leader)}}
	}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: a.podLabels()}, Spec: spec}
	if a.consumes != "" {
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, "autoscaling.x-k8s.io/consume-provisioning-request", a.consumes)
	}
	return template
}

func (a *workload) owners() []metav1.OwnerReference {
	if a.kind == bare {
		return nil
	}
	owner := &metav1.ObjectMeta{Name: a.controllerName(), UID: a.uid}
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(string(a.kind)))}
}
