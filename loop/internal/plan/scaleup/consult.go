package scaleup

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// Question asks the gRPC expander which groups a component's next purchase may come from.
// The planner only words it. The caller asks, and passes the Answer to a later plan.
type Question struct {
	Topic Topic
	// Offers is sorted by group ID.
	Offers []Offer
}

// Topic names a component's next purchase. It leaves out the pods, or a steady stream of new ones would outdate every answer.
type Topic struct {
	firstGroup string
	// ordered counts the nodes ever ordered from the component's groups.
	ordered int64
}

// Offer is a group that could grow, with the pods that fit it and the nodes that it would add for them.
type Offer struct {
	Group *view.Group
	Nodes int
	Pods  []*simulator.Pod
}

// Answer is the outcome of a Question.
type Answer struct {
	// Chosen has the IDs of some offered groups. With none, nothing is bought.
	Chosen []string
	// Failed means that every group may be bought from, as if the expander were not in the chain.
	Failed bool
}

// ruling is what the gRPC expander's answer means for a group.
type ruling int

const (
	// allowed is also the ruling of every group while the expander has no say.
	allowed ruling = iota
	chosen
	// withheld groups wait for an answer, or for the question after this purchase.
	withheld
	vetoed
)

var vetoObstacle = Obstacle{Reason: reason.ScaleUpBlocked, Detail: "the gRPC expander chose no group"}

// convergeAsChosen is converge with the groups that the gRPC expander chooses. As in Cluster Autoscaler, each of a
// component's purchases takes one answer, and the pods that it leaves are asked about again.
func (p *planner) convergeAsChosen(components []Component) (simulation, []Question) {
	sim := p.simulate()
	var questions []Question
	for _, c := range components {
		if question, needed := p.consult(c, sim); needed {
			questions = append(questions, question)
		}
	}
	sim = p.converge()

	// An offer rests on an estimate. If the choice serves no pod after all, the same question would come for ever.
	released := false
	for _, c := range components {
		groups := p.plannedGroups(c)
		hasChoice := slices.ContainsFunc(groups, func(g *plannedGroup) bool { return g.ruling == chosen })
		bought := slices.ContainsFunc(groups, func(g *plannedGroup) bool { return g.bought > 0 })
		if hasChoice && !bought && p.deferredUntil.IsZero() {
			setRuling(groups, allowed)
			released = true
		}
	}
	if released {
		sim = p.converge()
	}
	return sim, questions
}

// consult gives a component's groups their ruling, and returns the question if that needs an answer first.
func (p *planner) consult(c Component, sim simulation) (question Question, needed bool) {
	groups := p.plannedGroups(c)
	before := p.options.Expanders[:slices.Index(p.options.Expanders, GRPC)]
	offers := p.offers(groups, sim.unplacedPods, before)
	if len(offers) == 0 {
		offers = p.offers(groups, sim.unplacedHeadroom, before)
	}
	if len(offers) == 0 {
		return Question{}, false
	}
	_, ordered := summarize(p.view, c)
	question = Question{Topic{c.Groups[0].ID, ordered}, offers}
	answer, answered := p.options.Answers[question.Topic]
	if len(offers) == 1 && len(before) > 0 {
		answer, answered = Answer{Chosen: []string{offers[0].Group.ID}}, true // A chain ends where one group is left.
	}
	switch {
	case answer.Failed:
		return question, false
	case answered && len(answer.Chosen) == 0:
		setRuling(groups, vetoed)
		return question, false
	}
	setRuling(groups, withheld)
	needed = true // Even with an answer, if its groups can no longer help.
	for _, offer := range offers {
		if slices.Contains(answer.Chosen, offer.Group.ID) {
			p.choose(p.byGroup[offer.Group], groups)
			needed = false
		}
	}
	return question, needed
}

// choose also allows the groups that are balanced against the chosen one.
func (p *planner) choose(g *plannedGroup, among []*plannedGroup) {
	g.ruling = chosen
	for _, other := range among {
		if other.ruling == withheld && p.options.Balance.Enabled && p.mayShare(g, other, false) {
			other.ruling = allowed
		}
	}
}

// offers returns those of some groups whose next node would take an unplaced pod, and that tie for first place under a chain.
func (p *planner) offers(groups []*plannedGroup, unplaced []simulator.Class, chain []Expander) (offers []Offer) {
	fits := func(class simulator.Class, g *plannedGroup) bool {
		_, found := slices.BinarySearch(p.templates.fits(class.Pods[0]), g.position)
		return found
	}
	classes := slices.DeleteFunc(slices.Clone(unplaced), func(class simulator.Class) bool {
		return !slices.ContainsFunc(groups, func(g *plannedGroup) bool { return fits(class, g) })
	})
	if len(classes) == 0 {
		return nil
	}
	var best []float64
	for _, o := range p.expansions(p.inBuyingOrder(classes)) {
		offer, helps := Offer{Group: o.Group, Nodes: o.nodes}, false
		for _, class := range classes {
			if fits(class, o.plannedGroup) {
				offer.Pods = append(offer.Pods, class.Pods...)
				helps = helps || p.whyNotBought(class.Pods[0], o.plannedGroup).Reason == reason.HeldBack
			}
		}
		scores := p.scores(o, chain)
		switch order := slices.Compare(scores, best); {
		case !helps:
		case best == nil || order < 0:
			best, offers = scores, []Offer{offer}
		case order == 0:
			offers = append(offers, offer)
		}
	}
	return offers
}

// awaitsExpander is true of an unplaced pod that a group could grow for, once the expander has chosen that.
func (p *planner) awaitsExpander(pod *simulator.Pod) bool {
	return slices.ContainsFunc(p.templates.fits(pod), func(i int) bool {
		return p.groups[i].ruling == withheld && p.limits.obstacle(p.groups[i]) == Obstacle{}
	})
}

func (p *planner) plannedGroups(c Component) (groups []*plannedGroup) {
	for _, g := range c.Groups {
		groups = append(groups, p.byGroup[g])
	}
	return groups
}

func setRuling(groups []*plannedGroup, r ruling) {
	for _, g := range groups {
		g.ruling = r
	}
}
