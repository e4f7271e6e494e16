package scaleup

import (
	"fmt"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxClasses bounds the time of one plan. Further classes have their turn as the first are scheduled.
const maxClasses = 50000

// Split divides demand into components, in the order of their first groups. Groups
// are in one component if a pod fits both, if pods that fit them share a topology
// term, or if they are balanced against each other. It never looks at the cluster's nodes.
//
// These are the connected components of a graph of groups, found by union-find. No pod fits the groups of two
// components, so replicas that plan different ones never buy for the same pod. The cost is one check of each
// class against each node template, and nearly constant time for each link.
func Split(v *view.View, d Demand, o Options) (components []Component, unplanned []Unserved) {
	if len(d.Pods)+len(d.Headroom) == 0 {
		return nil, nil
	}
	templates := newTemplateIndex(v, v.Groups, o.Unrecorded)
	fitting := func(pods []*simulator.Pod, headroom bool) []simulator.Class {
		return slices.DeleteFunc(templates.world.Classify(pods), func(class simulator.Class) bool {
			if len(templates.fits(class.Pods[0])) > 0 {
				return false
			}
			unplanned = append(unplanned, unserved(class, headroom, templates.whyNoGroupFits(class.Pods[0])))
			return true
		})
	}
	pods, headroom := fitting(withoutDaemons(d.Pods), false), fitting(d.Headroom, true)
	noGroupFits := mayUseExistingNodes(v, unplanned)
	if len(pods) > maxClasses {
		reason := fmt.Sprintf("%d classes of pod are pending, and one plan takes the first %d", len(pods), maxClasses)
		for _, class := range pods[maxClasses:] {
			unplanned = append(unplanned, unserved(class, false, reason))
		}
		pods = pods[:maxClasses]
	}

	links := connect(templates, slices.Concat(pods, headroom), o.Balance)
	position := map[int]int{}
	for root, groups := range links.Components(templates.groups) {
		if len(groups) > 0 {
			position[root] = len(components)
			components = append(components, Component{Groups: groups, NoGroupFits: noGroupFits})
		}
	}
	componentOf := func(class simulator.Class) *Component {
		return &components[position[links.Root(templates.fits(class.Pods[0])[0])]]
	}
	for _, class := range pods {
		componentOf(class).Pods = append(componentOf(class).Pods, class.Pods...)
	}
	for _, class := range headroom {
		componentOf(class).Headroom = append(componentOf(class).Headroom, class.Pods...)
	}
	return components, unplanned
}

// mayUseExistingNodes returns the pods that fit no group, but for those that are
// backed off: they have been seen not to take the room that they fit.
func mayUseExistingNodes(v *view.View, unplanned []Unserved) (noGroupFits []*simulator.Pod) {
	for _, u := range unplanned {
		if len(u.Pods) > 0 && !slices.ContainsFunc(v.Groups, func(g *view.Group) bool { return g.ShapeBackedOff(u.Pods[0], v.Now) }) {
			noGroupFits = append(noGroupFits, u.Pods...)
		}
	}
	return noGroupFits
}

// withoutDaemons drops DaemonSet pods: each belongs to one node, so a new node is no help.
func withoutDaemons(pods []*simulator.Pod) []*simulator.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p *simulator.Pod) bool {
		return p.Traits != nil && p.Traits.Owner.Kind == "DaemonSet"
	})
}

func connect(templates *templateIndex, classes []simulator.Class, b Balance) component.Links {
	links := component.NewLinks(len(templates.groups))
	groupOfTerm := map[int]int{}
	for _, class := range classes {
		fits := templates.fits(class.Pods[0])
		for _, i := range fits {
			links.Join(fits[0], i)
		}
		for _, term := range class.Terms {
			if other, ok := groupOfTerm[term]; ok {
				links.Join(fits[0], other)
			}
			groupOfTerm[term] = fits[0]
		}
	}
	if b.Enabled {
		joinSimilar(links, templates.groups, b)
	}
	return links
}

func joinSimilar(links component.Links, groups []*view.Group, b Balance) {
	byLabels := map[string][]int{}
	for i, g := range groups {
		if !links.Has(i) {
			continue
		}
		labels := b.comparedLabels(g)
		for _, other := range byLabels[labels] {
			if links.Root(i) != links.Root(other) && b.similarSize(g, groups[other]) {
				links.Join(i, other)
			}
		}
		byLabels[labels] = append(byLabels[labels], i)
	}
}
