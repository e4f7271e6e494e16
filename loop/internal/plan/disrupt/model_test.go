package disrupt

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// model adds what surrounds the planners: a scheduler, workload controllers, a provider and our own controllers.
type model struct {
	*cluster
	// stateful means that a pod is replaced only once it is gone, and not as soon as it is evicted.
	stateful                  bool
	bought, evicted, stranded int
}

func moveTo(node string) func(*simulator.Pod) {
	return func(p *simulator.Pod) { p.Node, p.Unschedulable = node, false }
}

// schedule binds each pending pod to the emptiest node that it fits, avoiding those with a soft taint.
func (m *model) schedule() {
	v := m.view("")
	w := simulator.NewWorld(v.Cluster)
	for i, node := range v.Nodes {
		if node.State != view.Ready || v.EvacuationTainted(node.Group) {
			w.CloseNode(i)
		}
	}
	appeal := func(i int) int {
		if _, tainted := v.Nodes[i].Group.Record.Timers.Unneeded[v.Nodes[i].Name]; tainted {
			return int(w.Free(i).MilliCPU) - 1e6
		}
		return int(w.Free(i).MilliCPU)
	}
	for _, pod := range v.Cluster.Pending {
		if fits := w.FeasibleIgnoringTopology(pod); len(fits) > 0 {
			best := slices.MaxFunc(fits, func(a, b int) int { return appeal(a) - appeal(b) })
			w.Place(pod, best)
			m.editPod(pod, moveTo(v.Nodes[best].Name))
		} else if !pod.Unschedulable {
			m.stranded++
			m.editPod(pod, func(p *simulator.Pod) { p.Unschedulable = true })
		}
	}
}

func (m *model) replace(pod *simulator.Pod) {
	m.editPod(pod, func(p *simulator.Pod) {
		p.Name, p.Node, p.Created, p.DeletionTime = m.name("web"), "", m.now, time.Time{}
		p.UID = types.UID(p.Name)
	})
}

// drain takes an entry to its next phase.
func (m *model) drain(drain ledger.Drain) {
	drains := m.shared.Drains
	switch drain.Phase {
	case ledger.Tainting:
		pods := m.host(drain.Node).Pods
		if slices.ContainsFunc(pods, func(pod *simulator.Pod) bool {
			return !slices.ContainsFunc(drain.Moves, func(move ledger.Move) bool { return move.Pod == pod.UID })
		}) {
			drains.Cancel(drain, ledger.Watermarks{}) // A pod arrived after the plan's view.
			return
		}
		for _, pod := range pods {
			m.evicted++
			if m.terminate(pod); !m.stateful {
				m.replace(pod)
			}
		}
		drains.StartEviction(drain, m.now)
	case ledger.Evicting:
		for _, pod := range m.host(drain.Node).Pods {
			if m.delete(pod); m.stateful {
				m.replace(pod)
			}
		}
		drains.StartDeletion(drain, m.now)
	case ledger.Deleting:
		m.removeNode(drain.Group, drain.Node)
		drains.ConfirmDeletion(drain, &ledger.Record{}, m.now)
	case ledger.Deleted:
		if !slices.ContainsFunc(m.objects.Snapshot().Pending, func(pod *simulator.Pod) bool { return !pod.Unschedulable }) {
			drains.Finish(drain, ledger.Watermarks{})
		}
	}
}

// buy runs scale-up on a view, as a replica that plans every component would.
func (m *model) buy(v *view.View) {
	options := scaleup.Options{Balance: m.options.ScaleUp.Balance}
	options.Expanders, _ = scaleup.ParseExpanders("least-waste")
	pods := slices.DeleteFunc(slices.Clone(v.Cluster.Pending), func(pod *simulator.Pod) bool { return !pod.Unschedulable })
	demand := scaleup.NewDemand(headroom.Demand(targetsOf(v)))
	demand.Pods = slices.Concat(pods, movingPods(v, m.options))
	components, _ := scaleup.Split(v, demand, options)
	purchases := scaleup.Plan(v, components, options).Purchases
	if orders := stored(m, m.shared.Orders); scaleup.Commit(v, components, purchases, nil, &m.shared, orders) == nil {
		m.shared.Orders = orders
	}
}

func (m *model) deliver() {
	for _, g := range m.shared.Assignment.Groups {
		record, count := m.record(g.ID), m.shared.Unstarted(g.ID)
		if count > 0 {
			m.bought, record.Applied, record.Timers.LastAdd = m.bought+count, record.Applied+int64(count), m.now
			m.add(g.ID, make([]int, count)...)
		}
	}
}
