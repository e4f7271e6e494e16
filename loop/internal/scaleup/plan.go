package scaleup

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// Most plans settle in two or three rounds. Topology can make giving back and buying
// undo each other for ever, so giving back stops first.
const (
	maxRefunds = 8
	maxRounds  = 64
)

type planner struct {
	groups  []*view.Group
	options Options
	catalog *catalog
	// supplies lines up with the catalog's groups.
	supplies []*supply
	cart     *cart

	world       *simulator.World
	start       simulator.Mark
	pods, spare []simulator.Class
}

// rehearsal is the outcome of placing the demand with every purchase in place.
type rehearsal struct {
	arrivals            []arrival
	podsLeft, spareLeft []simulator.Class
}

// Plan decides what to buy for some components.
//
// Each round rehearses what the next plan would do if the purchases so far were
// upcoming, then buys for the pods left over or gives back the nodes left empty.
// It ends with a round that changes nothing, so planning again buys nothing more.
func Plan(v *view.View, components []Component, o Options) Decision {
	if len(components) == 0 {
		return Decision{}
	}
	p := newPlanner(v, components, o)
	for round, refunds := 0, 0; ; round++ {
		mayChange := round < maxRounds
		r := rehearsal{arrivals: p.restart()}
		r.podsLeft = p.place(p.pods, r.arrivals, func(a *arrival, pod *simulator.Pod) { a.pods = append(a.pods, pod) })
		if mayChange && p.buy(r.podsLeft) {
			continue
		}
		r.spareLeft = p.place(p.spare, r.arrivals, func(a *arrival, _ *simulator.Pod) { a.spare++ })
		switch {
		case mayChange && p.buy(r.spareLeft):
		case mayChange && refunds < maxRefunds && p.refund(r.arrivals):
			refunds++
		default:
			return p.decide(r)
		}
	}
}

func newPlanner(v *view.View, components []Component, o Options) *planner {
	var all Component
	for _, c := range components {
		all.Groups, all.Pods, all.Spare = append(all.Groups, c.Groups...), append(all.Pods, c.Pods...), append(all.Spare, c.Spare...)
	}
	slices.SortFunc(all.Groups, func(a, b *view.Group) int { return cmp.Compare(a.ID, b.ID) })
	p := &planner{
		groups:  v.Groups,
		options: o,
		catalog: newCatalog(v.Cluster, slices.Compact(all.Groups)),
		cart:    newCart(v.Total, o.Limits, o.MaxNodesPerScaleUp),
	}
	for i, g := range p.catalog.groups {
		p.supplies = append(p.supplies, &supply{Group: g, position: i, labels: o.Balance.comparedLabels(g)})
	}
	p.world, all.Pods = stage(v, all.Pods)
	p.start, p.pods, p.spare = p.world.Mark(), p.world.Classify(all.Pods), p.world.Classify(all.Spare)
	return p
}

// restart takes all demand off the world, and adds the nodes to come.
func (p *planner) restart() []arrival {
	p.world.Rollback(p.start)
	arrivals := lineUp(p.groups, p.supplies)
	for _, a := range arrivals {
		p.world.AddNode(a.group.Template)
	}
	return arrivals
}

// place packs classes without buying, notes what lands on the arrivals, and returns what is left.
func (p *planner) place(classes []simulator.Class, arrivals []arrival, note func(*arrival, *simulator.Pod)) []simulator.Class {
	first := p.world.Len() - len(arrivals)
	classes = slices.Clone(classes)
	p.world.Order(classes)
	return p.world.Pack(classes, simulator.Packer{Placed: func(pod *simulator.Pod, node int) {
		if node >= first {
			note(&arrivals[node-first], pod)
		}
	}})
}

// refund gives back the bought nodes that are empty, and reports whether there were any.
func (p *planner) refund(arrivals []arrival) bool {
	empty := map[string]int{}
	for i := range arrivals {
		if a := &arrivals[i]; a.bought() && len(a.pods)+a.spare == 0 {
			empty[a.group.ID]++
		}
	}
	refunded := false
	for _, s := range p.supplies {
		if n := empty[s.ID]; n > 0 && (!s.AllOrNothing || n == s.bought) {
			p.cart.add(s, -n)
			refunded = true
		}
	}
	return refunded
}

func (p *planner) decide(r rehearsal) Decision {
	served := map[string][]*simulator.Pod{}
	for i := range r.arrivals {
		if a := &r.arrivals[i]; a.bought() {
			served[a.group.ID] = append(served[a.group.ID], a.pods...)
		}
	}
	var d Decision
	obstacles := make([]string, len(p.supplies))
	for i, s := range p.supplies {
		obstacles[i] = p.cart.obstacle(s)
		if s.bought > 0 {
			d.Purchases = append(d.Purchases, Purchase{Group: s.Group, Count: s.bought, Pods: served[s.ID]})
		}
	}
	for i, class := range slices.Concat(r.podsLeft, r.spareLeft) {
		d.Unserved = append(d.Unserved, unserved(class, i >= len(r.podsLeft), p.whyUnserved(class.Pods[0], obstacles)))
	}
	return d
}
