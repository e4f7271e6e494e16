package scaleup

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// maxDeferral is how long after the first pod of a burst was created the rest of a purchase may wait for the scheduler.
	maxDeferral = 30 * time.Second
	// bindingTime is how long the scheduler gets to fill a node that has become ready.
	bindingTime = 5 * time.Second
	// The first round may leave one in every lateShare pods to the second.
	lateShare = 2
	// secondRoundFactor makes the second round count as dearer, so that pods wait for it only if that saves enough.
	secondRoundFactor = 1.02
	// maxNeighbours is how many mixes near the best candidate are tried.
	maxNeighbours = 30
	// maxScheduled bounds pods × nodes for the model of the scheduler, which is run some tens of times.
	maxScheduled = 300_000
)

// firstRound is the choice of what to buy for pending pods before the scheduler has placed any.
//
// The scheduler takes pods in the order of its queue, and spreads them over all new nodes. Early pods thus take room on nodes that were
// meant for later ones, which stay pending and cause a second purchase. So each candidate is judged by its price plus that of the second
// purchase, with World.Schedule as the scheduler. The candidates are mixes for the front of the queue: the pods at its end are
// those that will be left, and nodes that come when the others are bound go to them alone.
//
// The choice depends on the future nodes, and not on whether they are upcoming or bought. So once a plan finds it best to buy nothing more,
// the next plan does too, until the nodes are there or maxDeferral has passed.
type firstRound struct {
	*planner
	// queue has the pods that are unplaced or on future nodes. In the world, none of them is placed.
	queue []*simulator.Pod
	// firstFuture is the world's first future node.
	firstFuture int
	// best has the spending of both rounds, and maxLate is how many pods a better one may leave to the second.
	best    quotation
	maxLate int
	tried   []mix
}

// allowForSpreading returns what to buy now in place of the complete purchase, and until when the pods that
// it leaves may wait. It changes nothing. The time is zero if they may not.
func (p *planner) allowForSpreading(sim simulation, complete quotation) (mix, time.Time) {
	r := firstRound{planner: p, queue: podsOf(sim.unplacedPods), firstFuture: p.world.NodeCount() - len(sim.nodes)}
	for _, node := range sim.nodes {
		r.queue = append(r.queue, node.pods...)
	}
	unsuited := func(pod *simulator.Pod) bool { return !pending(pod) || !p.byPrice(pod) }
	if len(p.headroom) > 0 || complete.mix.empty() || slices.ContainsFunc(r.queue, unsuited) {
		return complete.mix, time.Time{}
	}
	oldest := slices.MinFunc(r.queue, func(a, b *simulator.Pod) int { return a.Created.Compare(b.Created) })
	until := oldest.Created.Add(maxDeferral)
	mayWait := p.view.Now.Before(until)
	if end := p.bindingEnds(); mayWait && count(p.pods) > len(r.queue) && p.view.Now.Before(end) {
		return make(mix, len(p.groups)), slices.MinFunc([]time.Time{end, until}, time.Time.Compare)
	}
	if len(r.queue)*(len(sim.nodes)+complete.mix.nodes()) > maxScheduled {
		return complete.mix, time.Time{}
	}

	slices.SortFunc(r.queue, simulator.QueueOrder)
	defer p.restore(p.save())
	for i, node := range sim.nodes {
		for _, pod := range node.pods {
			p.world.Unplace(pod, r.firstFuture+i)
		}
	}
	switch {
	case mayWait:
		return r.choose(sim, complete.mix), until
	case len(sim.nodes) == 0:
		r.maxLate = len(r.queue)
		for _, m := range r.completeMixes(sim, complete) {
			r.try(m)
		}
		return r.best.mix, time.Time{}
	case p.view.Now.Before(until.Add(maxDeferral/2)) && !p.secondRoundChosen:
		// The wait has just ended. These nodes come after the upcoming ones, so they are for the pods that the scheduler will leave.
		p.secondRoundChosen = true
		if _, second := r.rounds(make(mix, len(p.groups))); !second.mix.empty() {
			return second.mix, time.Time{}
		}
	}
	return complete.mix, time.Time{}
}

// choose tries the candidates, and then climbs from the best by one node at a time.
func (r *firstRound) choose(sim simulation, complete mix) mix {
	r.maxLate = len(r.queue)
	lateAnyway := r.try(complete)
	r.maxLate = max(len(r.queue)/lateShare, len(lateAnyway))
	if len(sim.nodes) > 0 {
		r.try(r.forUnhelped(sim))
	}
	for _, m := range r.candidates(lateAnyway) {
		r.try(m)
	}
	limit := len(r.tried) + maxNeighbours
	for from := mix(nil); !slices.Equal(from, r.best.mix); {
		from = r.best.mix
		for _, m := range from.neighbours() {
			if len(r.tried) < limit && r.imbalance(m) <= r.imbalance(from) {
				r.try(m)
			}
		}
	}
	return r.best.mix
}

// try makes a mix the best if it is, and returns the pods that the scheduler would leave. It skips one that it has tried.
func (r *firstRound) try(m mix) (late []*simulator.Pod) {
	if slices.ContainsFunc(r.tried, func(other mix) bool { return slices.Equal(m, other) }) {
		return nil
	}
	r.tried = append(r.tried, m)
	late, second := r.rounds(m)
	both := quotation{mix: m, spent: r.spendingOn(m), unplaced: second.unplaced}
	for tier, amount := range second.spent.times(secondRoundFactor) {
		both.spent[tier] += amount
	}
	if r.best.mix == nil || len(late) <= r.maxLate && both.compare(r.best) < 0 {
		r.best = both
	}
	return late
}

// rounds returns the pods that the scheduler would leave if a mix were bought, and the purchase for those.
func (r *firstRound) rounds(m mix) (late []*simulator.Pod, second quotation) {
	defer r.restore(r.save())
	r.addMix(m)
	late = r.world.Schedule(r.queue, r.firstFuture, nil)
	return late, r.cheapest(r.inBuyingOrder(r.world.Classify(late)))
}

// bindingEnds is when the scheduler should have filled the newest node. Until then, if pending pods
// fit registered nodes, it is not known which pods will be left.
func (p *planner) bindingEnds() (end time.Time) {
	for i := range p.view.Nodes {
		if node := &p.view.Nodes[i]; node.Ready && node.ReadySince.After(end) {
			end = node.ReadySince
		}
	}
	return end.Add(bindingTime)
}

const deferredReason = "the pod's node is bought in a second round, when the scheduler has filled the nodes that are on their way"

// deferred says whether an unplaced pod is waiting for the second round, and could have a node then.
func (p *planner) deferred(pod *simulator.Pod) bool {
	return !p.deferredUntil.IsZero() && slices.ContainsFunc(p.templates.fits(pod), func(i int) bool {
		return p.limits.room(p.groups[i]) > 0 && p.whyNotBought(pod, p.groups[i]).Reason == reason.HeldBack
	})
}
