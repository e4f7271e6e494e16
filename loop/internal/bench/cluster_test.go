package bench

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// The standard cluster has a group in each zone of each pool, whatever its size.
// With its DaemonSets, a full node runs 30 pods.
const (
	pools, zones = 50, 4
	groupCount   = pools * zones
	podsOnNode   = 28
	maxGroupSize = 10_000
)

var standardNode, standardPod = machine(32), amount{1130, 4096}

// sizes are a tenth of Kubernetes' limit on nodes, the limit, and ten times that.
var sizes = []int{500, 5000, 50_000}

type group struct {
	id, pool, zone string
	size           amount
}

func poolName(n int) string { return fmt.Sprintf("pool-%02d", n%pools) }

func standardGroups() (groups []group) {
	for i := range groupCount {
		pool, zone := poolName(i/zones), fmt.Sprint("zone-", i%zones)
		groups = append(groups, group{pool + "-" + zone, pool, zone, standardNode})
	}
	return groups
}

// cluster is what a replica's watches and shared state would hold.
type cluster struct {
	*simulator.Cluster
	interner  *simulator.Interner
	groups    []group
	daemons   []*simulator.Pod
	shared    *ledger.State
	workloads view.Workloads
	options   config.Options
	expander  scaleup.Expander
	// registered counts the nodes.
	registered int
}

// newCluster has the default options, but balances similar groups and has no limits.
func newCluster(tb testing.TB, groups []group) *cluster {
	c := &cluster{
		Cluster: simulator.NewCluster(), interner: simulator.NewInterner(), groups: groups, options: config.Defaults(),
		expander:  scaleup.LeastWaste,
		shared:    &ledger.State{Orders: &ledger.Orders{}, Drains: &ledger.Drains{}, Records: map[string]*ledger.Record{}},
		workloads: view.Workloads{Replicas: map[types.UID]int32{}, PDBs: map[string][]*view.PDB{}},
	}
	c.options.ScaleUp.Balance.Enabled = true
	var found []provider.Group
	for _, g := range groups {
		found = append(found, provider.Group{ID: g.id, Max: maxGroupSize})
		c.shared.Records[g.id] = &ledger.Record{Group: g.id, Description: ledger.Description{Template: apiNode("template", g.pool, g.zone, g.size)}}
	}
	placed, problems := shard.Rules{Shards: c.options.Shards}.AssignShards(found, nil)
	if len(problems) > 0 {
		tb.Fatal(problems)
	}
	c.shared.Assignment = &shard.Assignment{Groups: placed}
	for _, name := range daemonSets {
		c.daemons = append(c.daemons, c.interner.DaemonSet(apiDaemonSet(name)))
		c.SetDaemonSet(c.daemons[len(c.daemons)-1])
	}
	return c
}

// addNodes deals nodes out to some groups in turn.
func (c *cluster) addNodes(groups []group, count int) (nodes []*corev1.Node) {
	for i := range count {
		g := groups[i%len(groups)]
		c.shared.Records[g.id].Target++
		nodes = append(nodes, c.register(g, fmt.Sprintf("node-%05d.region-1.internal", i)))
	}
	return nodes
}

// register adds a node with its DaemonSet pods, and leaves its group's target size alone.
func (c *cluster) register(g group, name string) *corev1.Node {
	node := apiNode(name, g.pool, g.zone, g.size)
	c.SetNode(simulator.NewNode(node))
	for _, daemon := range c.daemons {
		c.addCopy(daemon, c.registered, node.Name)
	}
	c.registered++
	record := c.shared.Records[g.id]
	record.Instances = append(record.Instances, node.Spec.ProviderID)
	return node
}

// addCopy stands in for converting each of a workload's pods, which would give the same shared parts.
func (c *cluster) addCopy(model *simulator.Pod, n int, node string) {
	pod := *model
	pod.Name, pod.Node, pod.Unschedulable = fmt.Sprintf("%s-%05d", model.Traits.Owner.Name, n), node, node == ""
	pod.UID = types.UID(pod.Name)
	c.SetPod(&pod)
}

// declare notes a workload's controller and its disruption budget.
func (c *cluster) declare(model *corev1.Pod, replicas int) {
	owner := model.OwnerReferences[0]
	selector, _ := metav1.LabelSelectorAsSelector(siblings(model)) // One valid label always parses.
	budget := &view.PDB{Namespace: model.Namespace, Name: owner.Name, Selector: selector, Allowed: max(1, replicas/10)}
	budgets := c.workloads.PDBs[model.Namespace]
	at, _ := slices.BinarySearchFunc(budgets, budget, func(a, b *view.PDB) int { return cmp.Compare(a.Name, b.Name) })
	c.workloads.Replicas[owner.UID], c.workloads.PDBs[model.Namespace] = int32(replicas), slices.Insert(budgets, at, budget)
}

// workload describes some Deployments, which differ in name.
type workload struct {
	replicas int
	// model returns the pod of the nth.
	model func(name string, n int) *corev1.Pod
}

func deployments(constrain rule) workload {
	return sized(standardPod, constrain)
}

// sized Deployments have 100 replicas.
func sized(request amount, constrain rule) workload {
	return workload{100, func(name string, _ int) *corev1.Pod {
		pod := apiPod(name, request)
		constrain(pod)
		return pod
	}}
}

// run starts pods on nodes, a layer at a time, so that a workload's pods are on neighbouring nodes.
func (c *cluster) run(prefix string, w workload, nodes []*corev1.Node, layers int) {
	var model *simulator.Pod
	for i := range len(nodes) * layers {
		if n := i / w.replicas; i%w.replicas == 0 {
			pod := w.model(fmt.Sprint(prefix, n), n)
			c.declare(pod, w.replicas)
			model = c.interner.Pod(pod)
		}
		c.addCopy(model, i%w.replicas, nodes[i%len(nodes)].Name)
	}
}

// submit adds pods that the scheduler has refused.
func (c *cluster) submit(w workload, pods int) {
	var model *simulator.Pod
	for i := range pods {
		if n := i / w.replicas; i%w.replicas == 0 {
			model = c.interner.Pod(w.model(fmt.Sprint("new-", n), n))
		}
		c.addCopy(model, i%w.replicas, "")
	}
}

// fullCluster has no room for another standard pod.
func fullCluster(tb testing.TB, nodes int, w workload) *cluster {
	c := newCluster(tb, standardGroups())
	c.run("app-", w, c.addNodes(c.groups, nodes), podsOnNode)
	return c
}
