package disrupt

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
)

// zone is one zone of a group whose provider keeps its zones even. Once two of them differ by
// more than one instance, that provider replaces an instance of its own choice, without a drain.
// So only a fullest zone may lose a node.
type zone struct {
	group *view.Group
	name  string
}

// zoneOf says whether the rule applies to the node. It does not where the whole group goes in one call.
func zoneOf(node *view.Node) (z zone, applies bool) {
	g := node.Group
	if len(g.Record.Zones) == 0 || g.AllOrNothing {
		return zone{}, false
	}
	name := cmp.Or(node.Labels[corev1.LabelTopologyZone], node.Labels[corev1.LabelFailureDomainBetaZone])
	return zone{g, name}, g.Record.Zones[name] > 0
}

// zoneRemovals counts the instances that are to go, and that their group's record still counts.
type zoneRemovals map[zone]int

func newZoneRemovals(v *view.View) zoneRemovals {
	removals := zoneRemovals{}
	for _, g := range v.Groups {
		if len(g.Record.Zones) == 0 {
			continue
		}
		for _, i := range g.Nodes {
			if node := v.Nodes[i]; node.State == view.Removing && g.Record.Lists(node.ProviderID) {
				removals.remove(node)
			}
		}
	}
	return removals
}

func (r zoneRemovals) remove(node *view.Node) {
	if z, applies := zoneOf(node); applies {
		r[z]++
	}
}

func (r zoneRemovals) staying(z zone) int { return z.group.Record.Zones[z.name] - r[z] }

// fullest says whether no zone of the group keeps more instances, once all the removals have happened.
func (r zoneRemovals) fullest(z zone) bool {
	for other := range z.group.Record.Zones {
		if r.staying(zone{z.group, other}) > r.staying(z) {
			return false
		}
	}
	return true
}

// check applies the rule to a node that would go after the others.
func (r zoneRemovals) check(node *view.Node) reason.Reason {
	if z, applies := zoneOf(node); applies && !r.fullest(z) {
		return reason.UnevenZones
	}
	return reason.None
}

// fullestAfterAdding is check after a purchase. The provider adds each node to an emptiest zone, and which of those is not known.
func (r zoneRemovals) fullestAfterAdding(node *view.Node, count int) bool {
	z, applies := zoneOf(node)
	if !applies {
		return true
	}
	zones := z.group.Record.Zones
	most, total := 0, 0
	for other := range zones {
		staying := r.staying(zone{z.group, other})
		most = max(most, staying)
		total += staying
	}
	toLevel := most*len(zones) - total
	return r.fullest(z) && count <= toLevel || count >= toLevel && (count-toLevel)%len(zones) == 0
}

// allowNow applies the rule to a drain that would run beside the others. They may end in any
// order or be cancelled, so it counts on those in the node's own zone and on none elsewhere.
func (r zoneRemovals) allowNow(node *view.Node) bool {
	z, applies := zoneOf(node)
	if !applies {
		return true
	}
	for other, instances := range z.group.Record.Zones {
		if other != z.name && instances > r.staying(z) {
			return false
		}
	}
	return true
}

// alternate reorders each group's candidates among their own places, so that the next is always
// the best one in the fullest zones that have any left.
// It takes time linear in candidates times zones.
func (r zoneRemovals) alternate(candidates []*candidate) {
	r = maps.Clone(r)
	var places []int
	// queues has the places of each zone's candidates, best first.
	queues, zones := map[zone][]int{}, map[*view.Group][]zone{}
	for i, c := range candidates {
		if z, applies := zoneOf(c.Node); applies {
			if len(queues[z]) == 0 {
				zones[z.group] = append(zones[z.group], z)
			}
			places = append(places, i)
			queues[z] = append(queues[z], i)
		}
	}
	before := slices.Clone(candidates)
	for _, place := range places {
		g := before[place].Group
		next := slices.MinFunc(zones[g], func(a, b zone) int {
			return cmp.Or(cmp.Compare(r.staying(b), r.staying(a)), cmp.Compare(queues[a][0], queues[b][0]))
		})
		candidates[place] = before[queues[next][0]]
		r[next]++
		queues[next] = queues[next][1:]
		if len(queues[next]) == 0 {
			zones[g] = slices.DeleteFunc(zones[g], func(z zone) bool { return z == next })
		}
	}
}
