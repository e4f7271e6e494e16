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
	// bindingTime is how long the scheduler gets to fill a node that has become ready, or to bind a new pod that has room.
	bindingTime = 10 * time.Second
	// The first round may leave one in every lateShare pods to the second.
	lateShare = 2
	// secondRoundFactor makes the second round count as dearer, so that pods wait for it only if that saves enough.
	secondRoundFactor = 1.02
	// thirdRoundFactor counts only a part of what the second round would leave, since that round is chosen with the model in its turn.
	thirdRoundFactor = 0.6
	// maxNeighbours is how many mixes near the best candidate are tried.
	maxNeighbours = 100
	// maxScheduled bounds pods × nodes for the model of the scheduler, which is run some hundreds of times.
	maxScheduled = 300_000
)

// firstRound is the choice of what to buy for pending pods before the scheduler has placed any.
//
// The scheduler takes pods in the order of its queue, and spreads them over all new nodes. Early pods thus take room on nodes that were
// meant for later ones, which stay pending and cause a second purchase. So each candidate is judged by its price plus that of the second
// purchase, with World.Schedule as the scheduler. The candidates are mixes for the front of the queue: the pods at its end are
// those that will be left, and nodes that come when the others are bound go to them alone.
// A candidate is also judged as the start of a plan that replaces some wasteful nodes (followup.go).
//
// The choice depends on the future nodes, and not on whether they are upcoming or bought. So once a plan finds it best to buy nothing more,
// the next plan does too, until the nodes are there or maxDeferral has passed.
type firstRound struct {
	*planner
	// queue has the pods that are unplaced or on future nodes. In the world, none of them is placed.
	queue []*simulator.Pod
	// firstFuture is the world's first future node.
	firstFuture int
	// best has the spending of all rounds, if the first bestFollowUps of the wasteful nodes are replaced.
	best          quotation
	bestFollowUps int
	// maxLate is how many pods a better mix may leave to the second round.
	maxLate int
	tried   []mix
	// suitable marks the groups that some mix tried so far, or its second round, buys from.
	suitable []bool
	// wasteful are the nodes whose pods the purchase may make room for.
	wasteful []ReplaceableNode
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
	until := slices.MinFunc(r.queue, byCreation).Created.Add(maxDeferral)
	mayWait := p.view.Now.Before(until)
	if end := r.bindingEnds(); mayWait && count(p.pods) > len(r.queue) && p.view.Now.Before(end) {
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
	r.suitable = make([]bool, len(p.groups))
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
		if second := r.purchaseFor(r.schedule(r.queue)); !second.mix.empty() {
			return second.mix, time.Time{}
		}
	}
	return complete.mix, time.Time{}
}

// choose tries the candidates, and then climbs from the best by one node at a time.
func (r *firstRound) choose(sim simulation, complete mix) mix {
	r.maxLate, r.wasteful = len(r.queue), r.wastefulNodes()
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
		for _, m := range from.neighbours(r.suitable) {
			if len(r.tried) < limit && r.imbalance(m) <= r.imbalance(from) {
				r.tryWith(m, r.bestFollowUps, r.bestFollowUps)
			}
		}
	}
	return r.best.mix
}

// try makes a mix the best if it is, and returns the pods that the scheduler would leave. It skips one that it has tried.
func (r *firstRound) try(m mix) (late []*simulator.Pod) { return r.tryWith(m, 0, len(r.wasteful)) }

// tryWith is try for each number of follow-ups in a range.
func (r *firstRound) tryWith(m mix, fewest, most int) (late []*simulator.Pod) {
	if slices.ContainsFunc(r.tried, func(other mix) bool { return slices.Equal(m, other) }) {
		return nil
	}
	r.tried = append(r.tried, m)
	defer r.restore(r.save())
	r.addMix(m)
	late = r.schedule(r.queue)
	for followUps := fewest; followUps <= most; followUps++ {
		later := r.laterRounds(late, r.wasteful[:followUps])
		all := quotation{mix: m, spent: r.spendingOn(m).plus(later.spent), unplaced: later.unplaced}
		if r.best.mix == nil || len(late) <= r.maxLate && all.compare(r.best) < 0 {
			r.best, r.bestFollowUps = all, followUps
		}
		for i := range r.suitable {
			r.suitable[i] = r.suitable[i] || m[i]+later.mix[i] > 0
		}
	}
	return late
}

// laterRounds forecasts what the late pods and the replacement of some nodes will cost, and changes nothing. The mix is the second round's.
func (r *firstRound) laterRounds(late []*simulator.Pod, followUps []ReplaceableNode) quotation {
	defer r.restore(r.save())
	moved := r.vacate(followUps)
	second := r.secondRound(late, moved)
	r.addMix(second.mix)
	left := r.schedule(late)
	third := r.purchaseFor(left)
	all := quotation{mix: second.mix, spent: second.spent.times(secondRoundFactor).plus(third.spent.times(thirdRoundFactor)), unplaced: second.unplaced}
	if len(followUps) == 0 {
		return all
	}
	r.addMix(third.mix)
	r.schedule(left)
	replacement := r.purchaseFor(r.move(moved))
	all.spent, all.unplaced = all.spent.plus(replacement.spent), slices.Concat(all.unplaced, replacement.unplaced)
	for _, node := range followUps {
		all.spent[0] -= node.Credit
	}
	return all
}

// secondRound returns the purchase for the late pods, with room for the moved ones, and changes nothing. Without late pods there is no such round.
func (r *firstRound) secondRound(late, moved []*simulator.Pod) quotation {
	if len(late) == 0 {
		return r.purchaseFor(nil)
	}
	defer r.restore(r.save())
	return r.purchaseFor(slices.Concat(late, r.move(moved)))
}

// schedule lets the scheduler place pods on the future nodes, and returns those that are left.
func (r *firstRound) schedule(queue []*simulator.Pod) (late []*simulator.Pod) {
	return r.world.Schedule(queue, r.firstFuture, nil)
}

// bindingEnds is when the scheduler should have filled the newest node, and tried the newest pod again.
// Until then, if pending pods fit registered nodes, it is not known which pods will be left.
func (r *firstRound) bindingEnds() time.Time {
	latest := slices.MaxFunc(r.queue, byCreation).Created
	for i := range r.view.Nodes {
		if node := r.view.Nodes[i]; node.Ready && node.ReadySince.After(latest) {
			latest = node.ReadySince
		}
	}
	return latest.Add(bindingTime)
}

func byCreation(a, b *simulator.Pod) int { return a.Created.Compare(b.Created) }

const deferredReason = "the pod's node is bought in a second round, when the scheduler has filled the nodes that are on their way"

// deferred says whether an unplaced pod is waiting for the second round, and could have a node then.
func (p *planner) deferred(pod *simulator.Pod) bool {
	return !p.deferredUntil.IsZero() && slices.ContainsFunc(p.templates.fits(pod), func(i int) bool {
		return p.limits.room(p.groups[i]) > 0 && p.whyNotBought(pod, p.groups[i]).Reason == reason.HeldBack
	})
}
