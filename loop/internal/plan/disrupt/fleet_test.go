package disrupt

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// fleet is a model with priced groups and `consolidation: replace`. Its drains go step by step, and its scheduler spreads pods.
type fleet struct {
	model
	random *rand.Rand
	// stockedOut has the groups that deliver nothing, and are backed off instead.
	stockedOut map[string]bool
	// moves counts the evictions of each pod and its predecessors.
	moves     map[types.UID]int
	abandoned []Abandoned
}

func newFleet(t testing.TB) *fleet {
	f := &fleet{
		model: model{cluster: newCluster(t)}, random: rand.New(rand.NewPCG(0, 0)),
		stockedOut: map[string]bool{}, moves: map[types.UID]int{},
	}
	f.flags.Consolidation.Value = provider.ConsolidationReplace
	f.options.ScaleUp.Expanders = []scaleup.Expander{scaleup.LeastWaste}
	return f
}

// offer makes a group whose nodes have that much room, at an hourly price.
func (f *fleet) offer(id, cpu, memory string, price float64) {
	description := &f.record(id).Description
	size := description.Template.Status.Capacity
	size["cpu"], size["memory"] = resource.MustParse(cpu), resource.MustParse(memory)
	description.HourlyPrice = price
}

// fill adds a node with a pod for each size, in cores.
func (f *fleet) fill(group string, sizes ...int) (node string) {
	node = f.add(group, 0)
	for _, size := range sizes {
		f.pod(node, size)
	}
	return node
}

// ofWorkload makes a pod one of a workload's, with these requests.
func ofWorkload(name, cpu, memory string) podEdit {
	return func(p *corev1.Pod) {
		p.Labels = map[string]string{"app": name}
		p.OwnerReferences[0].Name, p.OwnerReferences[0].UID = name, types.UID(name)
		p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}
	}
}

func (f *fleet) propose(replica string) {
	v := f.view(replica)
	Propose(v, targetsOf(v), f.options).Store(f.shared.Drains)
}

// bind schedules the pending pods in the order of their revisions, and else at random. It uses a soft-tainted node only if no other fits.
func (f *fleet) bind() {
	v := f.view("")
	w := simulator.NewWorld(v.Cluster)
	var preferred, open []int
	for i := range v.Nodes {
		node := v.Nodes[i]
		if node.State != view.Ready || v.WantsEvacuationTaint(node) {
			continue
		}
		open = append(open, i)
		if _, unneeded := node.Group.Record.Timers.Unneeded[node.Name]; !unneeded && node.Proposal == nil && node.Replacement == nil {
			preferred = append(preferred, i)
		}
	}
	first, second := w.Scheduler(preferred), w.Scheduler(open)
	queue := slices.Clone(v.Cluster.Pending)
	f.random.Shuffle(len(queue), reflect.Swapper(queue))
	slices.SortStableFunc(queue, func(a, b *simulator.Pod) int { return cmp.Compare(a.Revision, b.Revision) })
	for _, pod := range queue {
		node, ok := first.Choose(pod)
		if !ok {
			node, ok = second.Choose(pod)
		}
		if ok {
			w.Place(pod, node)
			f.editPod(pod, moveTo(v.Nodes[node].Name))
		} else if !pod.Unschedulable {
			f.stranded++
			f.editPod(pod, func(p *simulator.Pod) { p.Unschedulable = true })
		}
	}
}

// step takes a drain one step on, as its controller would.
func (f *fleet) step(drain ledger.Drain) {
	if drain.Phase != ledger.Evicting {
		if drain.Phase == ledger.Tainting {
			f.shared.Drains.StartEviction(drain, f.now)
		} else {
			f.drain(drain)
		}
		return
	}
	step := NextStep(f.view(""), drain, StepOptions{Rules: f.options.Rules})
	for _, pod := range step.Evict {
		f.evicted++
		f.delete(pod)
		f.replace(pod)
		f.moves[types.UID(fmt.Sprint("web-", f.made["web"]-1))] = f.moves[pod.UID] + 1
	}
	if step.Done {
		f.shared.Drains.StartDeletion(drain, f.now)
	} else if step.Obstacle != nil {
		f.Errorf("the drain of %s is held up: %v", drain.Node, step.Obstacle)
		f.shared.Drains.Fail(drain, ledger.Watermarks{})
	}
}

// order runs scale-up as plan.Planner does.
func (f *fleet) order() {
	v := f.view("me")
	options := f.options.ScaleUp
	options.Limits = f.options.Limits
	options.Replaceable = func(groups []*view.Group) []scaleup.ReplaceableNode { return Replaceable(v, groups, f.options) }
	all := slices.Concat(Demand(v, f.options.Rules, options.Limits), headroom.Demand(targetsOf(v)))
	purchases := scaleup.Chosen(v, all, options.Limits)
	if len(purchases) == 0 {
		wanted := scaleup.NewDemand(all)
		wanted.Pods = append(wanted.Pods, v.Cluster.Pending...)
		components, _ := scaleup.Split(v, wanted, options)
		purchases = scaleup.Plan(v, components, options).Purchases
	}
	if err := scaleup.Commit(v, nil, purchases, options.Limits, &f.shared, f.shared.Orders); err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) supply() {
	for id := range f.stockedOut {
		if record := f.record(id); f.shared.Unstarted(id) > 0 {
			record.CancelUnstarted(f.shared.Orders.Groups[id].Ordered)
			record.Backoff = ledger.Backoff{Until: f.now.Add(24 * time.Hour), Reason: "outOfStock"}
		}
	}
	f.deliver()
}

// round gives everybody one turn, and reports whether anything is under way.
func (f *fleet) round() (busy bool) {
	replicas := []string{"me"}
	for _, g := range f.shared.Assignment.Groups {
		if holder, listed := f.holders[g.Shard]; listed && !slices.Contains(replicas, holder) {
			replicas = append(replicas, holder)
		}
	}
	bought := f.bought
	f.supply()
	f.bind()
	f.order()
	for _, replica := range replicas {
		f.propose(replica)
		d := f.passOf(replica)
		f.abandoned = append(f.abandoned, d.Abandoned...)
		busy = busy || timed(d) != ""
	}
	for _, drain := range slices.Clone(f.shared.Drains.Entries) {
		f.step(drain)
	}
	drains := f.shared.Drains
	return busy || f.bought > bought || len(drains.Entries)+len(drains.Replacements)+len(drains.Proposals) > 0
}

// rest runs until nothing is under way. Time passes quickly while only timers run.
func (f *fleet) rest() {
	f.Helper()
	for rounds, quiet := 0, 0; quiet < 2; rounds++ {
		quiet++
		if f.round() {
			quiet = 0
		}
		if drains := f.shared.Drains; len(drains.Entries)+len(drains.Replacements) == 0 && len(drains.Proposals) > 0 || f.anyUnneeded() {
			f.wait(unneededTime / 2)
		}
		f.wait(time.Second)
		if rounds > 500 {
			f.Fatalf("no rest after %d purchases and %d evictions: %+v", f.bought, f.evicted, f.shared.Drains)
		}
	}
}

func (f *fleet) anyUnneeded() bool {
	return len(f.shared.Drains.Entries)+len(f.shared.Drains.Replacements) == 0 && slices.ContainsFunc(f.view("").Groups, func(g *view.Group) bool {
		return len(g.Record.Timers.Unneeded) > 0
	})
}

// sizes has the groups that have nodes.
func (f *fleet) sizes() map[string]int {
	sizes := map[string]int{}
	for id, record := range f.shared.Records {
		if record.Target > 0 {
			sizes[id] = record.Target
		}
	}
	return sizes
}

func (f *fleet) bill() (sum float64) {
	for _, g := range f.shared.Assignment.Groups {
		record := f.record(g.ID)
		sum += float64(record.Target) * record.Description.HourlyPrice
	}
	return sum
}

func (f *fleet) movedTwice() (pods int) {
	for _, moves := range f.moves {
		if moves == 2 {
			pods++
		}
	}
	return pods
}
