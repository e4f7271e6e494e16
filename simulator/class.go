package simulator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Class is pods that are interchangeable in the World that classified them: they
// have one shape, the same terms select them, and their claims are alike.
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
		if i > 0 && pod.Shape == pods[i-1].Shape && pod.Labels == pods[i-1].Labels {
			kinds[i] = kinds[i-1] // A workload's pods come together.
		} else {
			kinds[i] = w.checked(pod)
		}
	}
	type identity struct {
		shape   *Shape
		matches string
	}
	var classes []Class
	positions := map[identity]int{}
	var matches key
	demand := claimsOf(kinds)
	position := 0
	for i, k := range kinds {
		if i > 0 && k == kinds[i-1] && !k.needy && len(w.nominations) == 0 {
			classes[position].Pods = append(classes[position].Pods, pods[i])
			continue
		}
		matches = matches[:0]
		for _, s := range k.selections {
			matches = matches.number(int64(s.id))
		}
		matches = w.particulars(matches, k, pods[i], demand)
		var ok bool
		if position, ok = positions[identity{w.shapeOf(k), string(matches)}]; !ok {
			position = len(classes)
			positions[identity{w.shapeOf(k), string(matches)}] = position
			classes = append(classes, newClass(k))
		}
		classes[position].Pods = append(classes[position].Pods, pods[i])
	}
	return classes
}

// claimsOf counts how many of the kinds refer to each claim or disk.
func claimsOf(kinds []*kind) map[claimKey]int {
	counts := map[claimKey]int{}
	for _, k := range kinds {
		for r := range k.labels.eachRef() {
			counts[r.key(k.shape.Namespace)]++
		}
	}
	return counts
}

// particulars adds what sets a pod apart from others whose claims ask for the
// same: a nomination, and the claims that it shares or that have their devices.
func (w *World) particulars(id key, k *kind, pod *Pod, demand map[claimKey]int) key {
	const endOfNumbers = -1
	if _, ok := w.nominated(pod); ok {
		id = id.number(endOfNumbers).text(pod.Name)
	}
	if !k.needy {
		return id
	}
	for r := range k.labels.eachRef() {
		name := r.key(k.shape.Namespace)
		allocated := slices.ContainsFunc(w.needsOf(k).claims, func(c namedClaim) bool { return c.name == name && w.allocationOf(c) != nil })
		if id = id.number(endOfNumbers); allocated || demand[name] > 1 || w.holders(name) > 0 {
			id = id.text(r.name)
		}
	}
	return id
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
		list[i] = ranked{class, k.shape, w.choices(k)}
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
