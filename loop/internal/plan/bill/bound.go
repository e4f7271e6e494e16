package bill

import (
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/simulator"
)

// LowerBound returns the price of the cheapest mix of fractions of nodes, within the groups' maximums, that has what
// the pods on the bill's nodes request. It is in the bill's unit, and v must be the view that the bill is of.
//
// It leaves out minimums and spread, and pending pods and headroom unless they are among the extra pods.
// It visits every pod, and tries each class of pods on each group.
func (b Bill) LowerBound(v *view.View, extra ...*simulator.Pod) float64 {
	o := offer{world: simulator.NewWorld(v.Cluster.WithoutNodes()), typesOf: map[*view.Group][]int{}}
	pods := slices.Clone(extra)
	for _, g := range v.Groups {
		if g.Template != nil && b.Covers(g.Price) {
			free := o.world.Free(o.world.AddNode(g.Template))
			o.templates = append(o.templates, g)
			o.include(g, g.Price.In(b.Unit()), free).Limit = g.Max
		}
		counts := map[float64]int{}
		for _, i := range g.Nodes {
			node := v.Nodes[i]
			price := v.NodePrice(node)
			if !b.Covers(price) {
				continue
			}
			free := node.Allocatable
			for _, pod := range node.Pods {
				if pod.PerNode() {
					free = free.Plus(pod.Shape.Requests, -1)
				} else if !pod.Terminating() {
					pods = append(pods, pod)
				}
			}
			t := o.include(g, price.In(b.Unit()), free)
			counts[t.Price]++
			t.Limit = max(t.Limit, counts[t.Price])
		}
	}
	for _, class := range o.world.Classify(pods) {
		o.Classes = append(o.Classes, o.classOf(v, class))
	}
	return o.LowerBound().Price
}

// offer has a node type for each group and price, since a group's nodes may be of several instance types.
type offer struct {
	cost.Problem
	typesOf map[*view.Group][]int
	// world has one new node of each of templates.
	world     *simulator.World
	templates []*view.Group
}

// include makes the type at least as large as a node, so that the present nodes are always among the mixes.
func (o *offer) include(g *view.Group, price float64, free simulator.Resources) *cost.NodeType {
	for _, i := range o.typesOf[g] {
		if t := &o.Types[i]; t.Price == price {
			t.Free = larger(t.Free, free)
			return t
		}
	}
	o.typesOf[g] = append(o.typesOf[g], len(o.Types))
	o.Types = append(o.Types, cost.NodeType{Free: free, Price: price})
	return &o.Types[len(o.Types)-1]
}

func larger(a, b simulator.Resources) simulator.Resources {
	if a.Covers(&b) {
		return a
	}
	extended := maps.Clone(b.Extended)
	if extended == nil {
		extended = a.Extended
	}
	for name, amount := range a.Extended {
		if amount > extended[name] {
			extended[name] = amount
		}
	}
	return simulator.Resources{
		MilliCPU: max(a.MilliCPU, b.MilliCPU), Memory: max(a.Memory, b.Memory),
		Storage: max(a.Storage, b.Storage), Pods: max(a.Pods, b.Pods), Extended: extended,
	}
}

// classOf lets pods run in the groups whose template suits them, and in those where they run now.
func (o *offer) classOf(v *view.View, class simulator.Class) cost.PodClass {
	groups := map[*view.Group]bool{}
	for _, i := range o.world.FeasibleIgnoringTopology(class.Pods[0]) {
		groups[o.templates[i]] = true
	}
	for _, pod := range class.Pods {
		if node := v.Node(pod.Node); node != nil {
			groups[node.Group] = true
		}
	}
	c := cost.PodClass{Requests: class.Pods[0].Shape.Requests, Count: len(class.Pods), OnePerNode: class.OnePerNode}
	for g := range groups {
		c.Fits = append(c.Fits, o.typesOf[g]...)
	}
	slices.Sort(c.Fits)
	if !slices.ContainsFunc(c.Fits, func(t int) bool { return o.Types[t].Free.Covers(&c.Requests) }) {
		c.Requests.Extended = nil // The pods run, so devices provide these.
	}
	return c
}
