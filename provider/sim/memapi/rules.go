package memapi

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// This file holds the ways in which a real server treats one type differently from another.

const maxConfigMapBytes = 1 << 20

func resetStatus(resource resource, o object) {
	switch o := o.(type) {
	case *corev1.Node: // A kubelet registers a node with its status.
	case *corev1.Pod:
		o.Status = corev1.PodStatus{Phase: corev1.PodPending}
	case *corev1.Namespace:
		o.Status = corev1.NamespaceStatus{Phase: corev1.NamespaceActive}
	default:
		copySection(o, resource.newObject(), "Status")
	}
}

func hasGeneration(o object) bool {
	switch o.(type) {
	case *corev1.Node, *corev1.Namespace:
		return false
	}
	return section(o, "Spec").IsValid() && section(o, "Status").IsValid()
}

// needsVersion reports whether the type refuses unconditional updates.
func needsVersion(o object) bool {
	switch o.(type) {
	case *coordinationv1.Lease, *policyv1.PodDisruptionBudget:
		return true
	}
	return false
}

func createsOnUpdate(o object) bool {
	switch o.(type) {
	case *coordinationv1.Lease, *corev1.Event:
		return true
	}
	return false
}

func validate(resource resource, o object) error {
	validName := apivalidation.NameIsDNSSubdomain
	if resource.Group == rbacv1.GroupName || resource.Resource == "events" {
		validName = func(string, bool) []string { return nil }
	}
	problems := apivalidation.ValidateObjectMetaAccessor(o, o.GetNamespace() != "", validName, field.NewPath("metadata"))
	if configMap, ok := o.(*corev1.ConfigMap); ok {
		problems = append(problems, validateConfigMap(configMap)...)
	}
	if len(problems) > 0 {
		return invalid(resource, o, problems...)
	}
	return nil
}

func validateConfigMap(configMap *corev1.ConfigMap) field.ErrorList {
	var problems field.ErrorList
	total := 0
	add := func(key string, size int) {
		total += size
		for _, problem := range validation.IsConfigMapKey(key) {
			problems = append(problems, field.Invalid(field.NewPath("data").Key(key), key, problem))
		}
	}
	for key, value := range configMap.Data {
		add(key, len(value))
	}
	for key, value := range configMap.BinaryData {
		add(key, len(value))
	}
	if total > maxConfigMapBytes {
		problems = append(problems, field.TooLong(field.NewPath("data"), "", maxConfigMapBytes))
	}
	return problems
}

func invalid(resource resource, o object, problems ...*field.Error) error {
	return apierrors.NewInvalid(resource.kind, o.GetName(), problems)
}
