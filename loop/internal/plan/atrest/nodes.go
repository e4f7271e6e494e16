package atrest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// finishWhatIsInFlight lets every order, start-up, drain and deletion succeed. From then on a group's record lists just its nodes.
func (r *run) finishWhatIsInFlight() {
	for i := range r.v.Nodes {
		for _, pod := range r.v.Nodes[i].Pods {
			if pod.Terminating() {
				r.cluster.DeletePod(pod.Namespace(), pod.Name)
			}
		}
	}
	r.refresh()
	r.finishDrains()
	for _, g := range r.v.Groups {
		r.finishGroup(g)
	}
	r.refresh()
	r.schedule(nil)
}

func (r *run) finishGroup(g *view.Group) {
	var instances []string
	unregistered := g.Upcoming
	for _, i := range g.Nodes {
		node := r.v.Nodes[i]
		instances = append(instances, node.ProviderID)
		next := new(*node.Node)
		if node.State == view.Starting && g.Template != nil {
			next.Ready, next.ReadySince = true, r.now
			next.Taints, next.Allocatable = g.Template.Node.Taints, g.Template.Node.Allocatable
			unregistered--
		}
		// The scheduler here goes by the shared state, from which the taint controller would set and lift this taint.
		next.Taints = slices.DeleteFunc(slices.Clone(next.Taints), func(t corev1.Taint) bool { return t.Key == view.EvacuationTaint })
		r.cluster.SetNode(next)
	}
	slices.Sort(instances)
	r.editRecord(g.ID, func(record *ledger.Record) {
		record.Instances = slices.Compact(instances)
		record.Target = len(record.Instances)
		record.CancelUnstarted(r.in.Shared.Orders.Groups[g.ID].Ordered)
		record.Operation, record.Deleted, record.Upcoming = nil, nil, nil
		record.Unfulfilled, record.Stalled = ledger.Wait{}, 0
	})
	if unregistered > 0 && g.Template != nil {
		r.deliver(g, unregistered, Change{Upcoming: true})
	}
}

func (r *run) order(p scaleup.Purchase) {
	r.editOrders(func(orders *ledger.Orders) { orders.Add(p.Group.Record, p.Count, r.now) })
	r.deliver(p.Group, p.Count, Change{Purchase: &p})
}

// deliver adds Ready nodes to a group, and notes the change.
func (r *run) deliver(g *view.Group, count int, change Change) {
	change.Step, change.Group = r.result.Steps, g.ID
	for len(change.Nodes) < count {
		r.launched++
		if name := fmt.Sprint("new-node-", r.launched); r.v.Node(name) == nil {
			change.Nodes = append(change.Nodes, name)
		}
	}
	r.result.Changes = append(r.result.Changes, change)
	r.editRecord(g.ID, func(record *ledger.Record) {
		r.launch(g, record, change.Nodes)
		record.Instances = slices.Concat(record.Instances, change.Nodes)
		slices.Sort(record.Instances)
		record.Target += count
		record.Applied = max(record.Applied, r.in.Shared.Orders.Groups[g.ID].Ordered)
		record.Timers.LastAdd = r.now
	})
}

// launch puts each node in the zone that has the fewest, if the group's provider keeps its zones even.
func (r *run) launch(g *view.Group, record *ledger.Record, names []string) {
	samples := map[string]*view.Node{}
	for _, i := range g.Nodes {
		node := r.v.Nodes[i]
		if zone := node.Labels[corev1.LabelTopologyZone]; record.Zones[zone] > 0 && node.State == view.Ready {
			samples[zone] = node
		}
	}
	if len(samples) < 2 {
		r.cluster.Launch(g.Template, r.v.Cluster, names, r.now)
		countInZone(record, g.Template.Node, len(names))
		return
	}
	zones := slices.Sorted(maps.Keys(samples))
	for name := range slices.Chunk(names, 1) {
		sample := samples[slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(record.Zones[a], record.Zones[b]) })]
		r.cluster.Launch(r.v.TemplateFrom(sample), r.v.Cluster, name, r.now)
		countInZone(record, sample.Node, 1)
	}
}

func countInZone(record *ledger.Record, node *simulator.Node, change int) {
	zone := node.Labels[corev1.LabelTopologyZone]
	if count, counted := record.Zones[zone]; counted {
		record.Zones = maps.Clone(record.Zones)
		record.Zones[zone] = max(0, count+change)
	}
}

// finishDrains removes every node that is on its way out, and has the scheduler place the replacement pods.
func (r *run) finishDrains() {
	rules := drainrule.Rules{Options: drainrule.NewOptions(r.planner.Options), Workloads: r.v.Workloads, Now: r.now}
	var removed []*view.Node
	var moved [][]*simulator.Pod
	for i := range r.v.Nodes {
		node := r.v.Nodes[i]
		if node.State != view.Removing || node.Group == nil {
			continue
		}
		set := rules.Classify(node.Pods)
		change := Change{Step: r.result.Steps, Group: node.Group.ID, Nodes: []string{node.Name}, Evictions: len(set.Evicted())}
		if node.Drain != nil {
			change.Reason = node.Drain.Reason
		}
		r.result.Changes = append(r.result.Changes, change)
		removed, moved = append(removed, node), append(moved, set.Moved)
		for _, pod := range node.Pods {
			r.cluster.DeletePod(pod.Namespace(), pod.Name)
		}
		r.cluster.DeleteNode(node.Name)
	}
	for _, node := range removed {
		r.deleteInstance(node)
	}
	r.editDrains(func(drains *ledger.Drains) { drains.Entries = nil })
	r.schedule(moved)
}

func (r *run) deleteInstance(node *view.Node) {
	sample := r.v.SampleToStore(node.Group)
	r.editRecord(node.Group.ID, func(record *ledger.Record) {
		if sample != nil { // The group may be losing its last node.
			record.Description.Sample = sample
		}
		if at := slices.Index(record.Instances, node.ProviderID); at >= 0 {
			record.Instances = slices.Delete(slices.Clone(record.Instances), at, at+1)
			record.Target = max(0, record.Target-1)
			countInZone(record, node.Node, -1)
		}
		record.Timers.LastDelete = r.now
	})
}
