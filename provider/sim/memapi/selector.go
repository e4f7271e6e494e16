package memapi

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// selector chooses the objects of a list or a watch.
type selector struct {
	namespace string // empty for all
	labels    labels.Selector
	fields    fields.Selector
}

func parseSelector(r request) (selector, error) {
	byLabel, err := labels.Parse(r.options.LabelSelector)
	if err != nil {
		return selector{}, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(r.options.FieldSelector)
	if err != nil {
		return selector{}, apierrors.NewBadRequest(err.Error())
	}
	for _, term := range byField.Requirements() {
		if !fieldsOf(r.resource.newObject()).Has(term.Field) {
			return selector{}, apierrors.NewBadRequest("field label not supported: " + term.Field)
		}
	}
	return selector{r.key.Namespace, byLabel, byField}, nil
}

func fieldsOf(o object) fields.Set {
	set := fields.Set{"metadata.name": o.GetName(), "metadata.namespace": o.GetNamespace()}
	if pod, ok := o.(*corev1.Pod); ok {
		set["spec.nodeName"], set["status.phase"] = pod.Spec.NodeName, string(pod.Status.Phase)
	}
	return set
}

func (s selector) matches(o object) bool {
	return o != nil &&
		(s.namespace == "" || s.namespace == o.GetNamespace()) &&
		s.labels.Matches(labels.Set(o.GetLabels())) &&
		(s.fields.Empty() || s.fields.Matches(fieldsOf(o)))
}

// choose returns the matching objects in key order.
func (s selector) choose(objects map[types.NamespacedName]object) []object {
	var chosen []object
	for _, o := range objects {
		if s.matches(o) {
			chosen = append(chosen, o)
		}
	}
	slices.SortFunc(chosen, func(a, b object) int { return compareKeys(keyOf(a), keyOf(b)) })
	return chosen
}

func compareKeys(a, b types.NamespacedName) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
