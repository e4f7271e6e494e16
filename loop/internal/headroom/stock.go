package headroom

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator"
)

// stock counts the places for one kind of spare pod, as if no other kind wanted them.
type stock struct {
	pod        *simulator.Pod
	wanted     int
	onePerNode bool
	// needs ends with the pod's slot.
	needs []need

	// places is by node. total is their sum, and hosts is how many nodes have any.
	places       []int
	total, hosts int
	// taken is how many of them the caller's plan had filled at the start, with pending pods or with replayed.
	taken int
	// moving is the pods that may land on the places. replayed is those of them in the caller's plan at the start.
	moving, replayed load
	// rivals are the other kinds that have places on the same nodes.
	rivals []*stock
}

type need struct {
	name   corev1.ResourceName
	amount int64
	// slack is the least that any host has beyond what its places need.
	slack int64
}

// load is pods measured in spare pods. Each one's size is that of its largest resource.
type load struct {
	requests simulator.Resources
	// rounded sums the sizes rounded up, and exact sums them as they are.
	rounded int
	exact   float64
}

// survey counts the places in w, and how many fewer there are in planned.
func (s *stock) survey(w, planned *simulator.World) {
	s.onePerNode = w.Classify([]*simulator.Pod{s.pod})[0].OnePerNode
	for _, name := range append(requested(s.pod), corev1.ResourcePods) {
		s.needs = append(s.needs, need{name, s.pod.Shape.Requests.Get(name), math.MaxInt64})
	}
	s.places = make([]int, w.Len())
	for _, node := range w.Suitable(s.pod) {
		if w.Check(s.pod, node) != simulator.Fits {
			continue
		}
		free := w.Free(node)
		places := s.placesIn(free)
		s.places[node], s.total, s.hosts = places, s.total+places, s.hosts+1
		s.taken += places - s.placesIn(planned.Free(node))
		for i, n := range s.needs {
			s.needs[i].slack = min(n.slack, free.Get(n.name)-int64(places)*n.amount)
		}
		if s.onePerNode { // Any pod might bring the same host port.
			s.needs[len(s.needs)-1].slack = 0
		}
	}
}

func (s *stock) placesIn(free simulator.Resources) int {
	places := int64(math.MaxInt32)
	if s.onePerNode {
		places = 1
	}
	for _, n := range s.needs {
		places = min(places, max(free.Get(n.name), 0)/n.amount)
	}
	return int(places)
}

func (s *stock) overlaps(other *stock) bool {
	for node, places := range s.places {
		if places > 0 && other.places[node] > 0 {
			return true
		}
	}
	return false
}

func (s *stock) remove(node int) {
	if s.places[node] > 0 {
		s.total, s.hosts, s.places[node] = s.total-s.places[node], s.hosts-1, 0
	}
}

// plus returns l with n more of a pod.
func (s *stock) plus(l load, pod *simulator.Pod, n int) load {
	size := 0.0
	for _, need := range s.needs[:len(s.needs)-1] {
		size = max(size, float64(pod.Shape.Requests.Get(need.name))/float64(need.amount))
	}
	size = min(size, math.MaxInt32)
	return load{
		requests: l.requests.Plus(pod.Shape.Requests, n),
		rounded:  l.rounded + n*max(int(math.Ceil(size)), 1),
		exact:    l.exact + float64(n)*size,
	}
}

// worst returns the most places that a load can spoil on so many hosts, however it is spread.
//
// A pod spoils no more than its size, rounded up. Small pods are cheaper together: a host
// loses only what they take beyond its slack, rounded up once for the host.
func (s *stock) worst(l load, hosts int) int {
	var excess, slots float64
	for _, n := range s.needs {
		slots = float64(max(l.requests.Get(n.name)-n.slack, 0)) / float64(n.amount) // The last need is the slot.
		excess += slots
	}
	together := min(excess, l.exact+slots)
	if together == 0 || hosts == 0 {
		return 0
	}
	return int(min(float64(l.rounded), math.Ceil(together)+float64(hosts-1)))
}

// outlook is the state of a stock after some removals.
type outlook struct {
	total, hosts int
	moving       load
}

func (s *stock) now() outlook { return outlook{s.total, s.hosts, s.moving} }

// spoiled returns how many places cannot be counted on. The replayed pods are charged once, although they are also in taken.
func (s *stock) spoiled(o outlook) int {
	return min(o.total, s.worst(o.moving, o.hosts)+max(s.taken-s.worst(s.replayed, o.hosts), 0))
}

// sure returns how many places are left in the worst case.
func (s *stock) sure(o outlook) int { return o.total - s.spoiled(o) }

// ample says whether enough places are left even if every rival's pods land in the worst way too.
func (s *stock) ample(o outlook) bool {
	for _, rival := range s.rivals {
		o.moving = s.plus(o.moving, rival.pod, rival.wanted)
	}
	return s.sure(o) >= s.wanted
}

// newStocks merges the targets whose pods are alike.
func newStocks(targets []Target, w, planned *simulator.World) []*stock {
	var stocks []*stock
	for _, t := range targets {
		if i := slices.IndexFunc(stocks, func(s *stock) bool { return s.pod.Shape == t.Pod.Shape }); i >= 0 {
			stocks[i].wanted += t.Count
			continue
		}
		s := &stock{pod: t.Pod, wanted: t.Count}
		s.survey(w, planned)
		for _, other := range stocks {
			if s.overlaps(other) {
				s.rivals, other.rivals = append(s.rivals, other), append(other.rivals, s)
			}
		}
		stocks = append(stocks, s)
	}
	return stocks
}
