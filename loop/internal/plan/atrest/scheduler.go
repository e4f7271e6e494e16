package atrest

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/podgroup"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// windowSize is how many nodes are scored for a pod that fits one of them. The real scheduler,
// too, scores only a part of a large cluster, and starts each search where the last one ended.
const windowSize = 200

// scheduler binds pods with the simulator's model of the default scheduler.
type scheduler struct {
	run   *run
	world *simulator.World
	// preferred are the open nodes without the soft taint.
	preferred []int
	// choices are tried in order: a window of the preferred nodes, all of them, and those with the soft taint.
	choices []*simulator.Scheduler
}

// schedule binds the pending pods, and the replacement pods for those of each drained node, and brings the view up to date.
// The view must still have the drained nodes.
func (r *run) schedule(drained [][]*simulator.Pod) {
	s := r.newScheduler()
	alone := reserve.WithoutMembers(r.v, podgroup.Gangs(r.v, r.planner.Options.Demand)).Cluster.Pending
	pending := slices.DeleteFunc(slices.Clone(alone), func(pod *simulator.Pod) bool {
		return !pod.Unschedulable || pod.PerNode()
	})
	slices.SortFunc(pending, simulator.QueueOrder)
	var left []*simulator.Pod
	for _, pods := range drained {
		for _, pod := range pods {
			node, _ := r.v.Cluster.Index(pod.Node)
			s.world.Unplace(pod, node)
		}
		left = append(left, s.bindAll(slices.SortedStableFunc(slices.Values(pods), simulator.LargerFirst))...)
	}
	for _, pod := range s.bindAll(slices.Concat(pending, left)) {
		if pod.Node != "" {
			r.cluster.SetPod(r.podOn(pod, ""))
		}
	}
	r.refresh()
}

// scheduleGangs binds the members of each booked PodGroup where their room is reserved, and reports whether there were any.
func (r *run) scheduleGangs() (bound bool) {
	booked := map[types.UID]bool{}
	for _, reservation := range r.v.Reservations() {
		booked[reservation.UID] = reservation.Source == ledger.PodGroup && reservation.Phase == ledger.Booked
	}
	for _, p := range reserve.Apply(r.v, r.planner.Gangs(r.v)).Reserved {
		if g := r.v.Workloads.PodGroupOf(p.Pod); g != nil && booked[g.UID] && p.Registered() {
			r.cluster.SetPod(r.podOn(p.Pod, r.v.Nodes[p.Node].Name))
			bound = true
		}
	}
	if bound {
		r.refresh()
		r.schedule(nil)
	}
	return bound
}

func (r *run) newScheduler() *scheduler {
	s := &scheduler{run: r, world: simulator.NewWorld(r.v.Cluster)}
	var softTainted []int
	for i := range r.v.Nodes {
		switch node := r.v.Nodes[i]; {
		case node.State == view.Removing:
			s.world.DeleteNode(i)
		case node.State != view.Ready || r.v.WantsEvacuationTaint(node):
			s.world.CloseNode(i)
		case r.planner.Options.Marks.SoftTaints > 0 && node.ExpectedToGo():
			softTainted = append(softTainted, i)
		default:
			s.preferred = append(s.preferred, i)
		}
	}
	s.choices = []*simulator.Scheduler{s.world.Scheduler(nil), s.world.Scheduler(s.preferred), s.world.Scheduler(softTainted)}
	return s
}

// bindAll returns the pods that find no node. It goes round again while any is bound, as that may satisfy another's affinity or spread.
func (s *scheduler) bindAll(queue []*simulator.Pod) []*simulator.Pod {
	type alike struct {
		shape  *simulator.Shape
		labels *simulator.LabelSet
	}
	s.moveWindow()
	for before := -1; len(queue) > 0 && len(queue) != before; {
		before = len(queue)
		refused := map[alike]bool{}
		queue = slices.DeleteFunc(queue, func(pod *simulator.Pod) bool {
			key := alike{pod.Shape, pod.Labels}
			refused[key] = refused[key] || !s.bind(pod)
			return !refused[key]
		})
	}
	return queue
}

func (s *scheduler) moveWindow() {
	if len(s.preferred) <= windowSize {
		return
	}
	window := make([]int, windowSize)
	for i := range window {
		window[i] = s.preferred[(s.run.nextScored+i)%len(s.preferred)]
	}
	s.run.nextScored += windowSize
	s.choices[0] = s.world.Scheduler(window)
}

func (s *scheduler) bind(pod *simulator.Pod) bool {
	if s.world.Shape(pod).Unknown != "" {
		return false
	}
	for _, choice := range s.choices {
		if node, ok := choice.Choose(pod); ok {
			s.world.Place(pod, node)
			s.run.cluster.SetPod(s.run.podOn(pod, s.run.v.Nodes[node].Name))
			return true
		}
	}
	return false
}

// podOn returns a pending pod bound, or the replacement pod for an evicted one, which keeps its name. With no node it is pending.
func (r *run) podOn(pod *simulator.Pod, node string) *simulator.Pod {
	next := *pod
	if pod.Node != "" {
		next.Created = r.now
	}
	next.Node, next.Unschedulable, next.NominatedNode = node, node == "", ""
	return &next
}
