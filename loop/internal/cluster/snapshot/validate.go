package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// maxAmount is 1 Pi. In thousandths of a CPU, little more would overflow.
var maxAmount = resource.MustParse("1Pi")

// validate refuses a manifest that the API server would, as far as the fault would make a plan wrong.
// Kubernetes' own validation is not in any library that a client can import.
func validate(object Object) error {
	if w, is := workloadOf(object); is {
		return validatePodSpec(&w.template.Spec, field.NewPath("spec", "template", "spec"))
	}
	switch o := object.(type) {
	case *corev1.Pod:
		return validateRunnable(&o.Spec, field.NewPath("spec"))
	case *corev1.PodTemplate:
		return validateRunnable(&o.Template.Spec, field.NewPath("template", "spec"))
	case *appsv1.DaemonSet:
		return validateRunnable(&o.Spec.Template.Spec, field.NewPath("spec", "template", "spec"))
	case *corev1.Node:
		status := field.NewPath("status")
		return cmp.Or(validateAmounts(o.Status.Capacity, status.Child("capacity")), validateAmounts(o.Status.Allocatable, status.Child("allocatable")))
	case *policyv1.PodDisruptionBudget:
		return validatePDB(&o.Spec, field.NewPath("spec"))
	}
	return nil
}

func validateRunnable(spec *corev1.PodSpec, path *field.Path) error {
	if len(spec.Containers) == 0 {
		return field.Required(path.Child("containers"), "a pod needs at least one container")
	}
	return validatePodSpec(spec, path)
}

func validatePodSpec(spec *corev1.PodSpec, path *field.Path) error {
	faults := []error{validateAmounts(spec.Overhead, path.Child("overhead")), validateAffinity(spec.Affinity, path.Child("affinity"))}
	if spec.Resources != nil {
		faults = append(faults, validateResources(*spec.Resources, path.Child("resources")))
	}
	for i := range spec.InitContainers {
		faults = append(faults, validateContainer(&spec.InitContainers[i], path.Child("initContainers").Index(i)))
	}
	for i := range spec.Containers {
		faults = append(faults, validateContainer(&spec.Containers[i], path.Child("containers").Index(i)))
	}
	for i, toleration := range spec.Tolerations {
		at := path.Child("tolerations").Index(i)
		faults = append(faults,
			oneOf(at.Child("operator"), cmp.Or(toleration.Operator, "Equal"), "Equal", "Exists", "Lt", "Gt"),
			oneOf(at.Child("effect"), cmp.Or(toleration.Effect, "NoSchedule"), "NoSchedule", "PreferNoSchedule", "NoExecute"))
	}
	for i := range spec.TopologySpreadConstraints {
		faults = append(faults, validateSpread(&spec.TopologySpreadConstraints[i], path.Child("topologySpreadConstraints").Index(i)))
	}
	return cmp.Or(faults...)
}

func validateContainer(container *corev1.Container, path *field.Path) error {
	for i, port := range container.Ports {
		at := path.Child("ports").Index(i)
		if port.HostPort < 0 || port.HostPort > 65535 {
			return field.Invalid(at.Child("hostPort"), port.HostPort, "must be between 1 and 65535")
		}
		if err := oneOf(at.Child("protocol"), cmp.Or(port.Protocol, "TCP"), "TCP", "UDP", "SCTP"); err != nil {
			return err
		}
	}
	return validateResources(container.Resources, path.Child("resources"))
}

func validateResources(resources corev1.ResourceRequirements, path *field.Path) error {
	requests, limits := path.Child("requests"), path.Child("limits")
	err := cmp.Or(
		validateAmounts(resources.Requests, requests), validateRequestable(resources.Requests, requests),
		validateAmounts(resources.Limits, limits), validateRequestable(resources.Limits, limits))
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(resources.Limits)) {
		if request, limit := resources.Requests[name], resources.Limits[name]; request.Cmp(limit) > 0 {
			return field.Invalid(requests.Key(string(name)), request.String(), fmt.Sprintf("must not be above the limit of %s", &limit))
		}
	}
	return nil
}

func validateAmounts(list corev1.ResourceList, path *field.Path) error {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		switch amount := list[name]; {
		case amount.Sign() < 0:
			return field.Invalid(path.Key(string(name)), amount.String(), "must not be negative")
		case amount.Cmp(maxAmount) > 0:
			return field.Invalid(path.Key(string(name)), amount.String(), fmt.Sprintf("must not be above the limit of %s", &maxAmount))
		}
	}
	return nil
}

func validateRequestable(list corev1.ResourceList, path *field.Path) error {
	standard := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	for _, name := range slices.Sorted(maps.Keys(list)) {
		switch amount, extended := list[name], strings.Contains(string(name), "/"); {
		case extended && amount.MilliValue()%1000 != 0:
			return field.Invalid(path.Key(string(name)), amount.String(), "must be a whole number")
		case !extended && !slices.Contains(standard, name) && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
			return field.Invalid(path, string(name), "must be cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain, such as nvidia.com/gpu")
		}
	}
	return nil
}

func validateAffinity(affinity *corev1.Affinity, path *field.Path) error {
	const required = "requiredDuringSchedulingIgnoredDuringExecution"
	if affinity == nil {
		return nil
	}
	var faults []error
	if nodes := affinity.NodeAffinity; nodes != nil && nodes.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		_, err := nodeaffinity.NewNodeSelector(nodes.RequiredDuringSchedulingIgnoredDuringExecution, field.WithPath(path.Child("nodeAffinity", required)))
		if err != nil {
			return err
		}
	}
	validateTerms := func(terms []corev1.PodAffinityTerm, path *field.Path) {
		for i, term := range terms {
			faults = append(faults, validateTopology(term.TopologyKey, term.LabelSelector, path.Index(i)))
		}
	}
	if pods := affinity.PodAffinity; pods != nil {
		validateTerms(pods.RequiredDuringSchedulingIgnoredDuringExecution, path.Child("podAffinity", required))
	}
	if pods := affinity.PodAntiAffinity; pods != nil {
		validateTerms(pods.RequiredDuringSchedulingIgnoredDuringExecution, path.Child("podAntiAffinity", required))
	}
	return cmp.Or(faults...)
}

func validateSpread(spread *corev1.TopologySpreadConstraint, path *field.Path) error {
	if spread.MaxSkew < 1 {
		return field.Invalid(path.Child("maxSkew"), spread.MaxSkew, "must be at least 1")
	}
	return cmp.Or(
		oneOf(path.Child("whenUnsatisfiable"), spread.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway),
		validateTopology(spread.TopologyKey, spread.LabelSelector, path))
}

func validateTopology(key string, selector *metav1.LabelSelector, path *field.Path) error {
	if key == "" {
		return field.Required(path.Child("topologyKey"), "")
	}
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		return fmt.Errorf("%s: %w", path.Child("labelSelector"), err)
	}
	return nil
}

func validatePDB(spec *policyv1.PodDisruptionBudgetSpec, path *field.Path) error {
	bound, at := spec.MinAvailable, path.Child("minAvailable")
	if bound == nil {
		bound, at = spec.MaxUnavailable, path.Child("maxUnavailable")
	} else if spec.MaxUnavailable != nil {
		return field.Forbidden(at, "cannot be set together with maxUnavailable")
	}
	if bound == nil {
		return nil
	}
	ofHundred, err := intstr.GetScaledValueFromIntOrPercent(bound, 100, true)
	if err != nil || ofHundred < 0 || bound.Type == intstr.String && ofHundred > 100 {
		return field.Invalid(at, bound.String(), "must be a number of pods without quotes, or a percentage from 0% to 100%")
	}
	return nil
}

func oneOf[T ~string](path *field.Path, value T, supported ...T) error {
	if slices.Contains(supported, value) {
		return nil
	}
	return field.NotSupported(path, string(value), supported)
}
