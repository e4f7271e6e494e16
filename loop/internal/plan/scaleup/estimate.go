package scaleup

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/simulator"
)

// estimate is a packing onto one group's new nodes. It only ranks groups, and so
// leaves out topology: under a zone spread, no group alone could take more than a few pods.
type estimate struct {
	nodes     int
	requested simulator.Resources
}

// estimator remembers its answers, since most groups differ only in ways that do not matter here.
type estimator struct {
	classes  []simulator.Class
	eligible eligibility
	// least is the smallest request for each resource. A node without that much is full.
	least simulator.Resources
	known []estimateRun
}

// estimateRun is the input and the result of one estimate.
type estimateRun struct {
	free simulator.Resources
	// sets are the positions of the eligibility sets whose classes are packed.
	sets []int
	room int
	estimate
}

func newEstimator(templates *templateIndex, classes []simulator.Class) *estimator {
	e := &estimator{classes: classes, eligible: templates.eligibility(classes)}
	e.least = *requestOf(&classes[0])
	for i := range classes {
		r := requestOf(&classes[i])
		e.least = simulator.Resources{MilliCPU: min(e.least.MilliCPU, r.MilliCPU), Memory: min(e.least.Memory, r.Memory), Pods: 1}
	}
	return e
}

// estimate packs the classes of some eligibility sets onto at most room nodes.
func (e *estimator) estimate(sets []int, free simulator.Resources, room int) estimate {
	run := estimateRun{free: free, sets: sets, room: room}
	for _, old := range e.known {
		roomSuits := old.room == room || old.nodes < old.room && old.nodes <= room
		if roomSuits && old.free.Equal(free) && slices.Equal(old.sets, run.sets) {
			return old.estimate
		}
	}
	e.packAll(&run)
	e.known = append(e.known, run)
	return run.estimate
}

// packAll packs much as a purchase would, or the ranking would favour groups that suit a worse packing.
func (e *estimator) packAll(run *estimateRun) {
	var ordered, mixable packingSet
	for i, class := range e.classes {
		if _, fits := slices.BinarySearch(run.sets, e.eligible.of[i]); !fits {
			continue
		}
		ordered = append(ordered, &class)
		if !class.OnePerNode && len(requestOf(&class).Extended) == 0 {
			mixable = append(mixable, &class)
		}
	}
	byDotProduct := len(mixable) > 0 && mixable.mixedRatios()
	var open []simulator.Resources
	for _, class := range ordered {
		if !byDotProduct || class.OnePerNode || len(requestOf(class).Extended) > 0 {
			open = run.pack(*class, open)
		}
		for len(open) > 0 && !open[0].Covers(&e.least) {
			open = open[1:]
		}
	}
	if byDotProduct {
		run.packByDotProduct(mixable, open)
	}
}

// packByDotProduct is packer.packByDotProduct for resources alone. It fills the open nodes before it adds any.
func (run *estimateRun) packByDotProduct(classes packingSet, open []simulator.Resources) {
	index := newClassIndex(classes)
	fill := func(free simulator.Resources, first *indexedClass) {
		target := index.targetFor(free)
		for next := cmp.Or(first, index.bestMatch(free, target)); next != nil; next = index.bestMatch(free, target) {
			index.take(next)
			free = free.Plus(*next.request, -1)
			run.requested = run.requested.Plus(*next.request, 1)
		}
	}
	for _, free := range open {
		fill(free, nil)
	}
	for _, class := range classes {
		for ; len(class.Pods) > 0 && run.nodes < run.room; run.nodes++ {
			fill(run.free, index.byClass[class])
		}
	}
}

// pack places a class first-fit, given and returning what is free on each node that may have room.
func (run *estimateRun) pack(class simulator.Class, open []simulator.Resources) []simulator.Resources {
	request, left := requestOf(&class), len(class.Pods)
	if !run.free.Covers(request) { // The class fits the group, so devices provide its extended resources.
		request = new(*request)
		request.Extended = nil
	}
	for i := 0; left > 0 && (i < len(open) || run.nodes < run.room); i++ {
		if i == len(open) {
			open = append(open, run.free)
			run.nodes++
		}
		for left > 0 && open[i].Covers(request) {
			open[i] = open[i].Plus(*request, -1)
			left--
			if class.OnePerNode {
				break
			}
		}
	}
	run.requested = run.requested.Plus(*request, len(class.Pods)-left)
	return open
}
