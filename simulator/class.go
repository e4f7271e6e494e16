package simulator

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// Class is an equivalence class of pods, like an equivalence group of Cluster Autoscaler. They are interchangeable in
// the World that classified them: they have one shape, the same terms select them, and their claims are alike.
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
	podSets := make([]*podSet, len(pods))
	for i, pod := range pods {
		if i > 0 && pod.Shape == pods[i-1].Shape && pod.Labels == pods[i-1].Labels {
			podSets[i] = podSets[i-1] // A workload's pods come together.
		} else {
			podSets[i] = w.preFilter(pod)
		}
	}
	type identity struct {
		shape   *Shape
		matches string
	}
	var classes []Class
	positions := map[identity]int{}
	var matches intern.Key
	refCounts := claimsOf(podSets)
	position := 0
	for i, ps := range podSets {
		if i > 0 && ps == podSets[i-1] && !ps.hasClaimsOrFeatures && len(w.nominatedNodes) == 0 {
			classes[position].Pods = append(classes[position].Pods, pods[i])
			continue
		}
		matches = matches[:0]
		for _, s := range ps.selectors {
			matches = matches.Int(int64(s.id))
		}
		matches = w.appendPodIdentity(matches, ps, pods[i], refCounts)
		var ok bool
		position, ok = positions[identity{w.shapeOf(ps), string(matches)}]
		if !ok {
			position = len(classes)
			positions[identity{w.shapeOf(ps), string(matches)}] = position
			classes = append(classes, w.newClass(ps))
		}
		classes[position].Pods = append(classes[position].Pods, pods[i])
	}
	return classes
}

// claimsOf counts how many of the pod sets refer to each claim or disk.
func claimsOf(podSets []*podSet) map[claimKey]int {
	counts := map[claimKey]int{}
	for _, ps := range podSets {
		for r := range ps.labels.eachRef() {
			counts[r.key(ps.shape.Namespace)]++
		}
	}
	return counts
}

// appendPodIdentity adds what sets a pod apart from others whose claims ask for the
// same: a nomination, and the claims that it shares or that have their devices.
func (w *World) appendPodIdentity(id intern.Key, ps *podSet, pod *Pod, refCounts map[claimKey]int) intern.Key {
	const endOfNumbers = -1
	if _, ok := w.nominated(pod); ok {
		id = id.Int(endOfNumbers).Text(pod.Name)
	}
	if !ps.hasClaimsOrFeatures {
		return id
	}
	for r := range ps.labels.eachRef() {
		name := r.key(ps.shape.Namespace)
		allocated := slices.ContainsFunc(w.resolveClaims(ps).deviceClaims, func(c namedClaim) bool {
			return c.name == name && w.allocationOf(c) != nil
		})
		id = id.Int(endOfNumbers)
		if allocated || refCounts[name] > 1 || w.podsUsing(name) > 0 {
			id = id.Text(r.name)
		}
	}
	return id
}

func (w *World) newClass(ps *podSet) Class {
	class := Class{OnePerNode: len(ps.shape.ports) > 0}
	for _, s := range slices.Concat(ps.selectors, ps.filterState.selectorsRead) {
		class.Terms = append(class.Terms, s.id)
	}
	for term := range slices.Chunk(ps.shape.antiAffinity, 1) {
		if term[0].topologyKey == corev1.LabelHostname && w.selectorIndex.matches(term, ps) {
			class.OnePerNode = true
		}
	}
	return class
}

// Order sorts classes for packing: by priority, then those with the fewest nodes to
// choose from, then one-per-node classes, which open nodes for others to fill, then the largest.
func (w *World) Order(classes []Class) {
	type ranked struct {
		Class
		shape        *Shape
		countAllowed int
	}
	list := make([]ranked, len(classes))
	for i, class := range classes {
		ps := w.preFilter(class.Pods[0])
		list[i] = ranked{class, ps.shape, w.countAllowed(ps)}
	}
	slices.SortStableFunc(list, func(a, b ranked) int {
		return cmp.Or(
			cmp.Compare(b.shape.Priority, a.shape.Priority),
			cmp.Compare(a.countAllowed, b.countAllowed),
			cmp.Compare(len(b.shape.Requests.Extended), len(a.shape.Requests.Extended)),
			trueFirst(a.OnePerNode, b.OnePerNode),
			cmp.Compare(b.shape.Requests.WeightedSize(), a.shape.Requests.WeightedSize()),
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
