package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	operator "k8s.io/apimachinery/pkg/selection"
)

// storageClassPool is the free volumes and the capacity of one storage class. Both are indexed
// by label, since local storage has some of each for every node.
type storageClassPool struct {
	*storageClass
	// local holds the volumes that name their hosts, and shared the others.
	local  map[string][]*volume
	shared []*volume
	// reportsCapacity means that the provisioner reports its capacity.
	reportsCapacity bool
	// capacities are indexed by one label that they require, or else by the zero label.
	capacities map[label][]*storageCapacity
}

type label struct{ key, value string }

func (w *World) storageClassPoolOf(class *storageClass) *storageClassPool {
	return w.storageClassPools.get(class, func() *storageClassPool { return w.newStorageClassPool(class) })
}

func (w *World) newStorageClassPool(class *storageClass) *storageClassPool {
	objects := w.snapshot.objects
	s := &storageClassPool{storageClass: class, local: map[string][]*volume{}, capacities: map[label][]*storageCapacity{}}
	for _, v := range byIndex[*volume](objects, freeVolumesOfClass, class.name) {
		if v.affinity == nil || len(v.affinity.hostnames) == 0 {
			s.shared = append(s.shared, v)
			continue
		}
		for _, hostname := range v.affinity.hostnames {
			s.local[hostname] = append(s.local[hostname], v)
		}
	}
	if driver := getObject[*csiDriver](objects, CSIDriver, "", class.provisioner); driver != nil && driver.reportsCapacity {
		s.reportsCapacity = true
		for _, c := range byIndex[*storageCapacity](objects, capacitiesOfClass, class.name) {
			required := requiredLabel(c.nodes)
			s.capacities[required] = append(s.capacities[required], c)
		}
	}
	return s
}

func requiredLabel(selector labels.Selector) label {
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if r.Operator() == operator.Equals {
			return label{r.Key(), r.ValuesUnsorted()[0]}
		}
	}
	return label{}
}

// volumesAt returns the free volumes that a node can reach.
func (s *storageClassPool) volumesAt(w *World, node int) []*volume {
	hostname, _ := w.nodes.At(node).label(corev1.LabelHostname)
	unreachable := func(v *volume) bool { return !w.rulesAllow(v.affinity, node) }
	return slices.DeleteFunc(slices.Concat(s.local[hostname], s.shared), unreachable)
}

// canProvision says whether a volume could be provisioned for a node. As in the scheduler, that uses no capacity up.
func (s *storageClassPool) canProvision(w *World, c *delayedClaim, node int) bool {
	if !s.provisions || !w.rulesAllow(s.topologies, node) {
		return false
	}
	if _, sized := c.Spec.Resources.Requests[corev1.ResourceStorage]; !sized || !s.reportsCapacity {
		return true
	}
	n := w.nodes.At(node)
	largest, reported := s.largestFor(n.asNode())
	if reported || n.template == nil {
		return largest >= c.size()
	}
	// A new node's own disks are empty, however full its sample's are.
	_, reported = s.largestFor(n.template.Node)
	return reported || n.template.Sample == ""
}

func (s *storageClassPool) largestFor(node *Node) (largest int64, reported bool) {
	largest = -1
	consider := func(capacities []*storageCapacity) {
		for _, c := range capacities {
			if c.nodes.Matches(labels.Set(node.Labels)) {
				largest, reported = max(largest, c.largest), true
			}
		}
	}
	consider(s.capacities[label{}])
	for key, value := range node.Labels {
		consider(s.capacities[label{key, value}])
	}
	return largest, reported
}
