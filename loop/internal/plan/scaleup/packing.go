package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

// Round-robin packing takes at most maxTurns, and a turn may take one in every
// turnResolution of all the pods from a class. Finer turns would save about 1% at most.
const maxTurns, turnResolution = 100, 20_000

// eligibility sorts classes by the groups that they fit.
type eligibility struct {
	// sets are the different sets of groups, and of has the position of each class's.
	sets [][]int
	of   []int
	// examples has a request from each set's classes.
	examples []*simulator.Resources
}

func (index *templateIndex) eligibility(classes []simulator.Class) eligibility {
	e := eligibility{of: make([]int, len(classes))}
	for i, class := range classes {
		fits := index.fits(class.Pods[0])
		e.of[i] = slices.IndexFunc(e.sets, func(set []int) bool { return slices.Equal(set, fits) })
		if e.of[i] < 0 {
			e.of[i] = len(e.sets)
			e.sets = append(e.sets, fits)
			e.examples = append(e.examples, requestOf(&class))
		}
	}
	return e
}

// setsWith returns the positions of the sets that have a group.
func (e eligibility) setsWith(group int) (positions []int) {
	for i, set := range e.sets {
		if _, fits := slices.BinarySearch(set, group); fits {
			positions = append(positions, i)
		}
	}
	return positions
}

// widest returns, for each set, the largest that only adds groups which are too small for its pods.
// Size alone is no reason to pack classes apart: small pods fill the gaps that large ones leave.
func (index *templateIndex) widest(e eligibility) []int {
	widest := make([]int, len(e.sets))
	for i, set := range e.sets {
		widest[i] = i
		for j, wider := range e.sets {
			if len(wider) <= len(e.sets[widest[i]]) || len(set) == 0 || !slices.Contains(wider, set[0]) {
				continue
			}
			largeEnough := slices.DeleteFunc(slices.Clone(wider), func(group int) bool {
				free := index.world.Free(group)
				return !free.Covers(e.examples[i])
			})
			if slices.Equal(largeEnough, set) {
				widest[i] = j
			}
		}
	}
	return widest
}

// packingSet is classes that have the same priority and compete for the same nodes, so that they
// may be placed in any order. Placing a pod takes it off its class.
type packingSet []*simulator.Class

func (index *templateIndex) packingSets(classes []simulator.Class) (sets []packingSet) {
	type setKey struct {
		priority         int32
		groups, extended int
		onePerNode       bool
	}
	positions := map[setKey]int{}
	eligible := index.eligibility(classes)
	widest := index.widest(eligible)
	for i := range classes {
		shape := classes[i].Pods[0].Shape
		key := setKey{shape.Priority, widest[eligible.of[i]], len(shape.Requests.Extended), classes[i].OnePerNode}
		if _, known := positions[key]; !known {
			positions[key] = len(sets)
			sets = append(sets, nil)
		}
		sets[positions[key]] = append(sets[positions[key]], &classes[i])
	}
	return sets
}

func (set packingSet) severalOnePerNode() bool { return len(set) > 1 && set[0].OnePerNode }

// mixedRatios says whether the classes differ in memory for each core, and nothing scarcer is at stake.
func (set packingSet) mixedRatios() bool {
	first := requestOf(set[0])
	return len(first.Extended) == 0 && slices.ContainsFunc(set, func(c *simulator.Class) bool {
		return memoryPerCPU(requestOf(c)) != memoryPerCPU(first)
	})
}

func requestOf(c *simulator.Class) *simulator.Resources { return &c.Pods[0].Shape.Requests }

// packTightly is World.Pack, but interleaves the classes of a packingSet where one after
// another would waste room. It reports whether it did.
func (p *planner) packTightly(classes []simulator.Class, hooks simulator.PackHooks) (left []simulator.Class, interleaved bool) {
	left = slices.Clone(classes)
	sets := p.templates.packingSets(left)
	interleaved = slices.ContainsFunc(sets, func(set packingSet) bool { return set.severalOnePerNode() || set.mixedRatios() })
	if interleaved {
		pack := packer{p.world, hooks}
		for _, set := range sets {
			switch {
			case set.severalOnePerNode():
				pack.packRoundRobin(set, maxTurns)
			case set.mixedRatios():
				pack.packByDotProduct(set)
			default:
				pack.packRoundRobin(set, 1)
			}
		}
	}
	return p.world.Pack(left, hooks), interleaved
}

// packer places pods in a world, and calls the hooks as World.Pack does.
type packer struct {
	world *simulator.World
	simulator.PackHooks
}

// place packs a class's first n pods, and reports whether all found room.
func (p packer) place(class *simulator.Class, n int) bool {
	placed := n - count(p.world.Pack([]simulator.Class{{Pods: class.Pods[:n]}}, p.PackHooks))
	class.Pods = class.Pods[placed:]
	return placed == n
}

// packRoundRobin has the classes take turns, so that all end together. A one-per-node class that came last
// would find the nodes full, and need a new one for each pod. It costs one first-fit search for each class and turn.
func (p packer) packRoundRobin(set packingSet, turns int) {
	longest := len(slices.MaxFunc(set, func(a, b *simulator.Class) int { return len(a.Pods) - len(b.Pods) }).Pods)
	total := 0
	for _, class := range set {
		total += len(class.Pods)
	}
	turns = min(turns, 1+(longest-1)/max(1, total/turnResolution))
	for turn := turns - 1; turn >= 0; turn-- {
		set = slices.DeleteFunc(set, func(class *simulator.Class) bool {
			due := len(class.Pods) - longest*turn/turns
			return due > 0 && !p.place(class, due)
		})
	}
}
