package cost

import (
	"cmp"
	"encoding/binary"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator"
)

// vector has an amount of each of a model's resources. Amounts are whole numbers below 2^53, so sums are exact.
type vector []float64

func (v vector) covers(request vector) bool {
	for i, amount := range request {
		if amount > v[i] {
			return false
		}
	}
	return true
}

func (v vector) add(other vector, times float64) {
	for i, amount := range other {
		v[i] += float64(amount * times)
	}
}

// dot rounds each product, or replicas on processors that fuse them with the sum could disagree.
func (v vector) dot(other vector) (sum float64) {
	for i, amount := range other {
		sum += float64(amount * v[i])
	}
	return sum
}

// model is a Problem in the form that the solvers read, with what is left of it as the search goes on.
type model struct {
	Problem
	// resources are those that some pod requests.
	resources []corev1.ResourceName
	// free and room line up with Types. The room is how many more may be bought.
	free []vector
	room []int
	// classes are those that fit some type.
	classes []podClass
	// sets has the one with the fewest types first.
	sets  []*eligibilitySet
	pools []pool
	// left counts the pods of classes that are not on a node yet, and unfit the pods that fit no type.
	left, unfit int
}

type podClass struct {
	// position is the class's in the Problem.
	position int
	// index is the class's position in its set.
	index      int
	request    vector
	left       int
	onePerNode bool
	set        *eligibilitySet
}

// eligibilitySet is the classes that fit exactly the same types.
type eligibilitySet struct {
	position int
	types    []int
	has      []bool
	classes  []*podClass
	// start is a position in classes before which none has pods left.
	start int
	// apart are the one-per-node classes.
	apart []*podClass
	// left counts the pods that are not on a node yet, and demand sums their requests.
	left   int
	demand vector
}

func newModel(p Problem) *model {
	var requested simulator.Resources
	for _, class := range p.Classes {
		requested = requested.Plus(class.Requests, 1)
	}
	m := &model{Problem: p, resources: requested.Names(), classes: make([]podClass, 0, len(p.Classes))}
	for _, t := range p.Types {
		m.free = append(m.free, m.vectorOf(t.Free))
		m.room = append(m.room, max(t.Limit, 0))
	}
	sets := map[string]*eligibilitySet{}
	var types []int
	var key []byte
	for i, class := range p.Classes {
		request := m.vectorOf(class.Requests)
		types, key = types[:0], key[:0]
		for _, t := range class.Fits {
			if m.room[t] > 0 && m.free[t].covers(request) {
				types = append(types, t)
				key = binary.AppendUvarint(key, uint64(t))
			}
		}
		if len(types) == 0 || class.Count == 0 {
			m.unfit += class.Count
			continue
		}
		set := sets[string(key)]
		if set == nil {
			set = m.addSet(types)
			sets[string(key)] = set
		}
		m.classes = append(m.classes, podClass{position: i, request: request, onePerNode: class.OnePerNode, set: set})
		added := &m.classes[len(m.classes)-1]
		set.classes = append(set.classes, added)
		if class.OnePerNode {
			set.apart = append(set.apart, added)
		}
		m.take(added, -class.Count)
	}
	slices.SortStableFunc(m.sets, func(a, b *eligibilitySet) int { return cmp.Compare(len(a.types), len(b.types)) })
	for i, set := range m.sets {
		set.position = i
	}
	m.pools = newPools(m.sets)
	return m
}

func (m *model) addSet(types []int) *eligibilitySet {
	set := &eligibilitySet{types: slices.Clone(types), has: make([]bool, len(m.Types)), demand: make(vector, len(m.resources))}
	for _, t := range types {
		set.has[t] = true
	}
	m.sets = append(m.sets, set)
	return set
}

// take takes n pods off what is left of a class, or puts them back if n is negative.
func (m *model) take(class *podClass, n int) {
	class.left -= n
	class.set.left -= n
	class.set.demand.add(class.request, float64(-n))
	class.set.start = min(class.set.start, class.index)
	m.left -= n
}

func (m *model) vectorOf(r simulator.Resources) vector {
	v := make(vector, len(m.resources))
	for i, name := range m.resources {
		v[i] = float64(max(r.Get(name), 0))
	}
	return v
}
