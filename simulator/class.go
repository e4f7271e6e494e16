package simulator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Class is pods that are interchangeable in the World that classified them: they
// have one shape, and the same terms select them.
type Class struct {
	Pods []*Pod
	// Terms numbers the pod selectors that the class has or matches. Classes with
	// none in common cannot affect each other's topology spread or affinity.
	Terms []int
	// OnePerNode means that a host port or anti-affinity keeps the pods apart.
	OnePerNode bool
}

// Classify sorts pods into classes. Classes, and the pods in each, keep the order given.
func (w *World) Classify(pods []*Pod) []Class {
	// Every pod's terms must be known before any pod's matches are final.
	kinds := make([]*kind, len(pods))
	for i, pod := range pods {
		kinds[i] = w.checked(pod)
	}
	type identity struct {
		shape   *Shape
		matches string
	}
	var classes []Class
	positions := map[identity]int{}
	var matches key
	for i, k := range kinds {
		matches = matches[:0]
		for _, s := range k.selections {
			matches = matches.number(int64(s.id))
		}
		position, ok := positions[identity{k.shape, string(matches)}]
		if !ok {
			position = len(classes)
			positions[identity{k.shape, string(matches)}] = position
			classes = append(classes, newClass(k))
		}
		classes[position].Pods = append(classes[position].Pods, pods[i])
	}
	return classes
}

func newClass(k *kind) Class {
	class := Class{OnePerNode: len(k.shape.ports) > 0}
	for _, s := range slices.Concat(k.selections, k.checks.reads) {
		class.Terms = append(class.Terms, s.id)
	}
	for _, s := range k.selections {
		for _, c := range s.repellers {
			class.OnePerNode = class.OnePerNode || c.topology.key == corev1.LabelHostname && slices.Contains(k.owns, c)
		}
	}
	return class
}

// Order sorts classes for packing: by priority, then those with the fewest nodes to
// choose from, then one-per-node classes, which open nodes for others to fill, then the largest.
func (w *World) Order(classes []Class) {
	type ranked struct {
		Class
		shape   *Shape
		choices int
	}
	list := make([]ranked, len(classes))
	for i, class := range classes {
		k := w.checked(class.Pods[0])
		list[i] = ranked{class, k.shape, k.checks.filter.choices(w)}
	}
	slices.SortStableFunc(list, func(a, b ranked) int {
		return cmp.Or(
			cmp.Compare(b.shape.Priority, a.shape.Priority),
			cmp.Compare(a.choices, b.choices),
			cmp.Compare(len(b.shape.Requests.Extended), len(a.shape.Requests.Extended)),
			trueFirst(a.OnePerNode, b.OnePerNode),
			cmp.Compare(b.shape.Requests.Bulk(), a.shape.Requests.Bulk()),
		)
	})
	for i := range list {
		classes[i] = list[i].Class
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
