package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxChecks bounds how many nodes a plan searches ahead of their drains, and how many it tries to start beside others.
const maxChecks = 32

// maxAtRisk bounds the searches of a plan that find a risk. Each visits every node, so one for every node would be quadratic.
const maxAtRisk = 128

// maxRoomlessClasses bounds the cost that pending pods add to each node of a simulated replacement.
const maxRoomlessClasses = 32

// riskCheck asks whether a drain could strand a pod. That its pods fit as planned is not enough, because the scheduler
// does not know the plan.
type riskCheck struct {
	view  *view.View
	rules *drainrule.Rules
	bands []config.Band
	// world is built on first use, by schedulersWorld.
	world *simulator.World
	// followers is built on first use too, and has a pod of each unschedulable shape with pod affinity.
	followers []*simulator.Pod
	// rivals and roomless are built on first use, by pendingRivals. The roomless could be rivals, if some node had room for them.
	rivals   []*simulator.Pod
	roomless []simulator.Class
	// refusals counts the batches that canStart has refused.
	refusals int
}

// schedulersWorld returns the cluster as the scheduler will find it: no pod is where the plan has put it.
func (r *riskCheck) schedulersWorld() *simulator.World {
	if r.world == nil {
		r.world = closedWorld(r.view)
		deleteRemovingNodes(r.world, r.view)
	}
	return r.world
}

// mayStrand returns a pod that might be left without a node if the candidate were drained alone, or nil.
func (r *riskCheck) mayStrand(c *candidate) *drainrule.Blocker {
	if len(c.Moved) == 0 {
		return nil
	}
	return r.mayStrandIn(r.schedulersWorld(), c)
}

// mayStrandIn is mayStrand in a given world, which it leaves as it was.
func (r *riskCheck) mayStrandIn(w *simulator.World, c *candidate) *drainrule.Blocker {
	if !c.ReplaceFor.Mandatory() {
		if pod := r.followedByPending(w, c); pod != nil {
			return &drainrule.Blocker{Pod: pod, Reason: reason.MayStrand}
		}
		if pod := r.displacedByPending(w, c); pod != nil {
			return &drainrule.Blocker{Pod: pod, Reason: reason.MayStrand}
		}
	}
	defer w.Rollback(w.Checkpoint())
	w.CloseNode(c.index)
	s := strandingSearch{
		evictionOrder: evictionOrder{view: r.view, rules: r.rules, bands: r.bands, world: w, node: c.index},
		buysRoom:      c.ReplaceFor.Mandatory(),
	}
	if blocker := s.findStranded(c.Moved); blocker != nil {
		return blocker
	}
	// The scheduler likes a draining node, which is the emptiest, so assume that every pod that can come back does.
	var others []*simulator.Pod
	for _, pod := range c.Moved {
		if r.rules.ToleratesDrain(pod, c.Node.Node) {
			s.returning = append(s.returning, pod)
		} else {
			others = append(others, pod)
		}
	}
	if len(s.returning) == 0 {
		return nil
	}
	// The drain may start even if a PDB would not let them all go at once. They may
	// well not come back, they run if they do, and to refuse would keep the node for ever.
	return s.findStranded(others)
}

// followedByPending returns a pod of the candidate that unschedulable pods must run beside, or nil. They would follow
// it, and take the room that is planned for the others. Such a node is mostly full, so only a consolidation would drain it.
func (r *riskCheck) followedByPending(w *simulator.World, c *candidate) *simulator.Pod {
	if r.followers == nil {
		r.followers = []*simulator.Pod{}
		seen := map[*simulator.Shape]bool{}
		for _, pod := range r.view.Cluster.Pending {
			if pod.Unschedulable && pod.Shape.HasPodAffinity() && !seen[pod.Shape] {
				seen[pod.Shape] = true
				r.followers = append(r.followers, pod)
			}
		}
	}
	unmatched := func(pod *simulator.Pod) bool { return !w.HasAffinityMatch(pod) }
	followers := slices.DeleteFunc(slices.Clone(r.followers), unmatched)
	if len(followers) == 0 {
		return nil
	}
	defer w.Rollback(w.Checkpoint())
	for _, pod := range c.Moved {
		w.Unplace(pod, c.index)
		if slices.ContainsFunc(followers, unmatched) {
			return pod
		}
	}
	return nil
}

// displacedByPending returns a pod of the candidate whose place an unschedulable pod could take, or nil. For example, three pods
// must each have a zone to themselves, and there are two zones. Once one is evicted, the third may get its zone first.
func (r *riskCheck) displacedByPending(w *simulator.World, c *candidate) *simulator.Pod {
	rivals := r.pendingRivals(w)
	if len(rivals) == 0 {
		return nil
	}
	defer w.Rollback(w.Checkpoint())
	w.CloseNode(c.index)
	start := w.Checkpoint()
	rivals = w.PlaceAll(rivals) // Some may fit a node that this world has added.
	w.Rollback(start)
	for _, pod := range c.Moved {
		w.Unplace(pod, c.index)
	}
	if len(w.PlaceAll(rivals)) == len(rivals) {
		return nil
	}
	w.DeleteNode(c.index)
	if displaced := w.PlaceAll(c.Moved); len(displaced) > 0 {
		return displaced[0]
	}
	return nil
}

// pendingRivals returns the unschedulable pods that only the placement of other pods keeps off a node with room.
// That may be a node which the world has added. Of the classes that have no other room, only the first are tried on those.
func (r *riskCheck) pendingRivals(w *simulator.World) []*simulator.Pod {
	if r.rivals == nil {
		r.classifyPending()
	}
	rivals := slices.Clip(r.rivals)
	if w.NodeCount() > len(r.view.Nodes) {
		for _, class := range r.roomless[:min(len(r.roomless), maxRoomlessClasses)] {
			if _, fits := w.FirstFit(class.Pods[0]); !fits && len(w.FeasibleIgnoringTopology(class.Pods[0])) > 0 {
				rivals = append(rivals, class.Pods...)
			}
		}
	}
	return rivals
}

func (r *riskCheck) classifyPending() {
	r.rivals = []*simulator.Pod{}
	pending := slices.DeleteFunc(slices.Clone(r.view.Cluster.Pending), func(pod *simulator.Pod) bool {
		return !pod.Unschedulable || r.rules.Expendable(pod)
	})
	if len(pending) == 0 {
		return
	}
	w := r.schedulersWorld()
	for _, class := range w.Classify(pending) {
		switch _, fits := w.FirstFit(class.Pods[0]); {
		case fits:
		case len(w.FeasibleIgnoringTopology(class.Pods[0])) > 0:
			r.rivals = append(r.rivals, class.Pods...)
		case len(class.Terms) > 0:
			r.roomless = append(r.roomless, class)
		}
	}
}

// notAssured returns a pod that is not assured of a node, or nil. It is cheaper than mayStrand, but also refuses some
// drains that are safe.
func (r *riskCheck) notAssured(c *candidate) *drainrule.Blocker {
	w := r.schedulersWorld()
	defer w.Rollback(w.Checkpoint())
	w.CloseNode(c.index)
	if i := slices.Index(w.Assured(c.Moved), false); i >= 0 {
		return &drainrule.Blocker{Pod: c.Moved[i], Reason: reason.MayStrand}
	}
	return nil
}

// canStart says whether a batch's drains can start. Beside other drains that compete for the same nodes,
// every pod must be assured of one, since nobody decides in which order they reach the scheduler.
func (r *riskCheck) canStart(b batch, admittedNodes []int, drainingPods []*simulator.Pod) bool {
	var pods []*simulator.Pod
	for _, c := range b {
		pods = append(pods, c.Moved...)
	}
	if len(pods) == 0 {
		return true
	}
	if r.refusals >= maxChecks {
		return false
	}
	w := r.schedulersWorld()
	defer w.Rollback(w.Checkpoint())
	for _, node := range admittedNodes {
		w.DeleteNode(node)
	}
	for _, c := range b {
		w.CloseNode(c.index)
	}
	safe := !slices.ContainsFunc(b, func(c *candidate) bool { return r.mayStrand(c) != nil })
	if safe && w.ShareNodes(pods, drainingPods) {
		for _, c := range b {
			w.DeleteNode(c.index)
		}
		safe = every(w.Assured(slices.Concat(pods, drainingPods)))
	}
	if !safe {
		r.refusals++
	}
	return safe
}
