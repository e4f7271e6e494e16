package scaleup

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// maxRounds bounds a plan's time. Most converge in one or two, and the next plan carries on from the last.
	maxRounds = 64
	// maxAttempts is how many purchases in a row may fail to help. Packing is greedy, so
	// a new node can go to other pods than those that it was bought for.
	maxAttempts = 4
)

type planner struct {
	options Options
	// allGroups are the view's, since a pod may use any group's upcoming nodes.
	allGroups []*view.Group
	// groups are those that the plan may buy from. They line up with templates.groups.
	groups    []*plannedGroup
	templates *templateIndex
	limits    *limitTracker
	tiers     [][]*plannedGroup
	// anyByPrice means that some of the groups are byPrice.
	anyByPrice bool
	byGroup    map[*view.Group]*plannedGroup
	// domains remembers the answers of domainsOf.
	domains map[string][]string
	view    *view.View
	// reserved has the pods of gangs that wait for upcoming nodes.
	reserved map[upcomingNode][]*simulator.Pod
	// deferredUntil is when the last purchase stops waiting for the scheduler. It is zero if it could not wait.
	deferredUntil time.Time
	// secondRoundChosen means that the model of the scheduler has had its say. Whatever is still unplaced then is bought for in full.
	secondRoundChosen bool

	world *simulator.World
	// baseline is the world before any future node or any of the demand is in it.
	baseline       simulator.Checkpoint
	pods, headroom []simulator.Class
}

// Plan decides what to buy for some components.
//
// It is a local search (hill climbing). Each round buys nodes for the unplaced pods, simulates what the
// next plan would do with those nodes upcoming, and gives back the ones that stay empty. A round is kept
// only if it serves more (see servesMoreThan), so the search ends. It ends where no purchase helps, judged
// as the next plan will judge it, so planning again buys nothing more.
//
// The cost is that of a few simulations for each round, and each of those packs the whole demand.
func Plan(v *view.View, components []Component, o Options) Decision {
	if len(components) == 0 {
		return Decision{}
	}
	p := newPlanner(v, components, o)
	if o.Answers == nil {
		return p.decide(p.converge())
	}
	sim, questions := p.convergeAsChosen(components)
	d := p.decide(sim)
	d.Questions = questions
	return d
}

// converge improves the purchases until no more can be served. Headroom gets its turn when real pods gain nothing.
func (p *planner) converge() simulation {
	sim := p.simulate()
	for range maxRounds {
		var improved bool
		sim, improved = p.improve(sim, p.buyForPods)
		if !improved {
			sim, improved = p.improve(sim, p.buyForHeadroom)
		}
		if !improved {
			break
		}
	}
	return sim
}

func (p *planner) buyForPods(sim simulation) bool { return p.buy(sim, sim.unplacedPods) }

func (p *planner) buyForHeadroom(sim simulation) bool {
	return len(sim.unplacedHeadroom) > 0 && p.buy(sim, p.place(p.headroom, nil))
}

// improve buys until more is served than in base, or else goes back to base.
func (p *planner) improve(base simulation, buy func(simulation) bool) (simulation, bool) {
	sim, fallback := base, base
	for attempt := 0; attempt < maxAttempts && buy(sim); attempt++ {
		sim = p.simulate()
		if p.anyByPrice && sim.servesMoreThan(fallback) {
			fallback = sim // A mix is tight, and giving back an empty node can upset its packing.
		}
		// The next plan could not give back base's nodes, so they must not decide the outcome.
		sim = p.trim(sim, base.bought)
		if !sim.servesMoreThan(base) {
			continue
		}
		fallback = sim // It will do, if there is no way to serve more without an empty node.
		sim = p.trim(sim, make([]int, len(p.groups)))
		if sim.servesMoreThan(base) {
			return sim, true
		}
	}
	return p.revert(fallback), fallback.servesMoreThan(base)
}

func newPlanner(v *view.View, components []Component, o Options) *planner {
	var all Component
	for _, c := range components {
		all.Groups = append(all.Groups, c.Groups...)
		all.Pods = append(all.Pods, c.Pods...)
		all.Headroom = append(all.Headroom, c.Headroom...)
		all.NoGroupFits = c.NoGroupFits
	}
	slices.SortFunc(all.Groups, func(a, b *view.Group) int { return cmp.Compare(a.ID, b.ID) })
	p := newPlannerOf(v, slices.Compact(all.Groups), o)
	p.world, all.Pods = newBaseline(v, all.Pods, all.NoGroupFits)
	p.baseline = p.world.Checkpoint()
	p.pods, p.headroom = p.world.Classify(all.Pods), p.world.Classify(all.Headroom)
	return p
}

// newPlannerOf returns a planner without a world or a demand.
func newPlannerOf(v *view.View, groups []*view.Group, o Options) *planner {
	p := &planner{
		byGroup:    map[*view.Group]*plannedGroup{},
		domains:    map[string][]string{},
		allGroups:  v.Groups,
		options:    o,
		view:       v,
		reserved:   reservedOnUpcoming(v),
		anyByPrice: o.BuysByPrice(groups...),
		templates:  newTemplateIndex(v, groups, o.Unrecorded),
		limits:     newLimitTracker(v.Total, o.Limits, o.MaxNodesPerScaleUp),
	}
	for i, g := range p.templates.groups {
		p.groups = append(p.groups, &plannedGroup{
			Group: g, position: i, labels: o.Balance.comparedLabels(g), priority: o.Priorities.score(g.ID), byPrice: o.BuysByPrice(g),
		})
		p.byGroup[g] = p.groups[i]
	}
	p.tiers = newTiers(p.groups, o)
	return p
}

func (p *planner) decide(sim simulation) Decision {
	served, headroom := map[string][]*simulator.Pod{}, map[string][]*simulator.Pod{}
	var d Decision
	for i := range sim.nodes {
		if node := &sim.nodes[i]; node.bought() {
			served[node.group.ID] = append(served[node.group.ID], node.pods...)
			headroom[node.group.ID] = append(headroom[node.group.ID], node.headroom...)
		} else {
			d.OnUpcoming += len(node.pods)
		}
	}
	obstacles := make([]Obstacle, len(p.groups))
	for i, g := range p.groups {
		obstacles[i] = p.limits.obstacle(g)
		if g.bought > 0 {
			purchase := Purchase{Group: g.Group, Count: g.bought, Pods: served[g.ID], Headroom: headroom[g.ID]}
			purchase.Unlike = p.unlikeGroups(g, purchase)
			d.Purchases = append(d.Purchases, purchase)
		}
	}
	for i, class := range slices.Concat(sim.unplacedPods, sim.unplacedHeadroom) {
		if p.awaitsExpander(class.Pods[0]) {
			continue
		}
		if p.deferred(class.Pods[0]) {
			d.Deferred = append(d.Deferred, unserved(class, false, deferredReason))
			d.DeferredUntil = p.deferredUntil
			continue
		}
		d.Unserved = append(d.Unserved, unserved(class, i >= len(sim.unplacedPods), p.whyUnserved(class.Pods[0], obstacles)))
	}
	return d
}
