package scaleup

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// schedulerPatience is how long the scheduler gets to use a node that we think fits.
	schedulerPatience = 2 * time.Minute
	// maxShunned bounds a group's record.
	maxShunned = 200
)

// Vigil remembers since when nodes have stood empty beside pending pods.
type Vigil map[string]time.Time

// Futile finds pods that stay pending beside an empty node which came for them:
// the template was wrong, or the scheduler knows something that we do not. It
// returns the new Record.Shunned of each held group for which that has changed,
// and the vigil for next time.
func (vigil Vigil) Futile(v *view.View, pending []*simulator.Pod, policy ledger.BackoffPolicy) (map[string]map[string]ledger.Backoff, Vigil) {
	changes := map[string]map[string]ledger.Backoff{}
	w := witness{View: v, pending: pending, before: vigil, next: Vigil{}}
	for _, g := range v.Groups {
		if !g.Held {
			continue
		}
		spurned := w.spurned(g)
		if len(spurned)+len(g.Record.Shunned) == 0 {
			continue
		}
		shunned := map[string]ledger.Backoff{}
		maps.Copy(shunned, g.Record.Shunned)
		for _, pod := range spurned {
			key := pod.Shape.Fingerprint()
			// The back-off runs from the last sighting, but is only rewritten now and then.
			if b, known := shunned[key]; (known || len(shunned) < maxShunned) && !b.Active(v.Now.Add(b.Length.Duration/2)) {
				shunned[key] = b.Fail(policy, v.Now, "unusedNode", "")
			}
		}
		hosted := w.hosted(g)
		maps.DeleteFunc(shunned, func(key string, b ledger.Backoff) bool { return hosted[key] || v.Now.Sub(b.Until) > policy.Reset })
		if !maps.Equal(shunned, g.Record.Shunned) {
			changes[g.ID] = shunned
		}
	}
	return changes, w.next
}

// witness builds what it needs only when there is an empty node to explain.
type witness struct {
	*view.View
	pending      []*simulator.Pod
	before, next Vigil
	// eldest has the pod of each shape that has waited longest.
	eldest []*simulator.Pod
	world  *simulator.World
}

// spurned returns a pod of each shape that the group's newest empty node should have taken.
func (w *witness) spurned(g *view.Group) (pods []*simulator.Pod) {
	idle := w.newestEmpty(g)
	if idle < 0 || len(w.pending) == 0 {
		return nil
	}
	if w.world == nil {
		w.world, w.eldest = simulator.NewWorld(w.Cluster), eldest(w.pending)
	}
	node, promised := w.Nodes[idle], simulator.NewWorld(w.Cluster.WithoutNodes())
	w.next[node.Name] = cmp.Or(w.before[node.Name], w.Now)
	promised.AddNode(g.Template)
	if stored := g.StoredTemplate(); stored != nil {
		promised.AddNode(stored)
	}
	for _, pod := range w.eldest {
		// Creation times are whole seconds, and no machine comes in the second that it was asked for.
		if !node.Created.After(pod.Created) || len(promised.Suitable(pod)) == 0 {
			continue
		}
		// Topology is no fault of the node: it may keep a pod waiting for another zone.
		switch verdict := w.world.Check(pod, idle); {
		case verdict == simulator.Fits && w.Now.Sub(w.next[node.Name]) > schedulerPatience,
			verdict == simulator.DoesNotFit && !slices.Contains(w.world.Suitable(pod), idle):
			pods = append(pods, pod)
		}
	}
	return pods
}

func (w *witness) newestEmpty(g *view.Group) int {
	newest := -1
	for _, i := range g.Nodes {
		node := &w.Nodes[i]
		busy := slices.ContainsFunc(node.Pods, func(pod *simulator.Pod) bool { return !pod.Traits.Daemon && !pod.Traits.Mirror })
		if node.TakesPods() && !node.Cordoned && !busy && (newest < 0 || node.Created.After(w.Nodes[newest].Created)) {
			newest = i
		}
	}
	return newest
}

// hosted has the shapes that run in the group, which proves that they can.
func (w *witness) hosted(g *view.Group) map[string]bool {
	seen, keys := map[*simulator.Shape]bool{}, map[string]bool{}
	for _, i := range g.Nodes {
		for _, pod := range w.Nodes[i].Pods {
			if !seen[pod.Shape] {
				seen[pod.Shape], keys[pod.Shape.Fingerprint()] = true, true
			}
		}
	}
	return keys
}

func eldest(pods []*simulator.Pod) (found []*simulator.Pod) {
	position := map[*simulator.Shape]int{}
	for _, pod := range pods {
		if i, known := position[pod.Shape]; !known {
			position[pod.Shape], found = len(found), append(found, pod)
		} else if pod.Created.Before(found[i].Created) {
			found[i] = pod
		}
	}
	return found
}
