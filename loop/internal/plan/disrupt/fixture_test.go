package disrupt

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

var (
	interner simulator.Interner
	epoch    = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
)

const unneededTime = 10 * time.Minute

// cluster is pods, nodes and shared state. Nodes have 10 cores and are named after their group: a-0, a-1.
// Each group starts in a shard of its own name, and replica "me" holds every shard that holders does not list.
type cluster struct {
	testing.TB
	now       time.Time
	options   Options
	flags     config.Group
	live      *config.Live
	holders   map[string]string
	shared    ledger.State
	workloads view.Workloads
	objects   *simulator.Cluster
	made      map[string]int
}

func newCluster(t testing.TB) *cluster {
	defaults := config.Defaults()
	defaults.ScaleDown.MaxDrains = 10
	return &cluster{
		TB: t, now: epoch, flags: defaults.Group, live: &config.Live{}, holders: map[string]string{},
		options: Options{ScaleDown: defaults.ScaleDown, Rules: drainrule.Options{Rules: defaults.Rules, ExpendableBelow: -10, Cordon: true}},
		shared: ledger.State{
			Assignment: &shard.Assignment{}, Orders: &ledger.Orders{}, Drains: &ledger.Drains{}, Records: map[string]*ledger.Record{},
		},
		workloads: view.Workloads{PDBs: map[string][]*view.PDB{}, Replicas: map[types.UID]int32{}},
		objects:   simulator.NewCluster(), made: map[string]int{},
	}
}

func cores(n int) corev1.ResourceList {
	return corev1.ResourceList{"cpu": *resource.NewQuantity(int64(n), resource.DecimalSI)}
}

// group returns a group's entry, making it if need be. The pointer is good until the next group is made.
func (c *cluster) group(id string) *shard.Group {
	groups := &c.shared.Assignment.Groups
	i, found := slices.BinarySearchFunc(*groups, id, func(g shard.Group, id string) int { return strings.Compare(g.ID, id) })
	if !found {
		size := cores(10)
		size["memory"], size["pods"] = resource.MustParse("40Gi"), resource.MustParse("110")
		template := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"pool": id}},
			Status:     corev1.NodeStatus{Capacity: size, Allocatable: size},
		}
		*groups = slices.Insert(*groups, i, shard.Group{ID: id, Shard: id, Max: 100})
		c.shared.Records[id] = &ledger.Record{Group: id, Description: ledger.Description{Template: template}}
	}
	return &(*groups)[i]
}

func (c *cluster) record(id string) *ledger.Record { return c.shared.Records[c.group(id).ID] }

func (c *cluster) name(prefix string) string {
	c.made[prefix]++
	return fmt.Sprintf("%s-%d", prefix, c.made[prefix]-1)
}

// add makes a node for each load, with one pod of that many cores unless it is zero. It returns the last.
func (c *cluster) add(group string, loads ...int) (name string) {
	record := c.record(group)
	for _, load := range loads {
		node := simulator.NewNode(record.Description.Template)
		name = c.name(group)
		node.Name, node.ProviderID, node.Ready, node.Created = name, name, true, c.now.Add(-time.Hour)
		c.objects.SetNode(node)
		record.Target, record.Instances = record.Target+1, append(record.Instances, name)
		if load > 0 {
			c.pod(name, load)
		}
	}
	return name
}

func (c *cluster) host(name string) *simulator.NodeInfo {
	snapshot := c.objects.Snapshot()
	i, found := snapshot.Index(name)
	if !found {
		c.Fatalf("there is no node %s", name)
	}
	return snapshot.Nodes[i]
}

func (c *cluster) editNode(name string, edit func(*simulator.Node)) {
	node := *c.host(name).Node
	edit(&node)
	c.objects.SetNode(&node)
}

type podEdit func(*corev1.Pod)

// pod makes a pod that is labelled app=web, and pending if node is empty. Pods of one size have one ReplicaSet.
func (c *cluster) pod(node string, size int, edits ...podEdit) *simulator.Pod {
	name, owner := c.name("web"), fmt.Sprint("web-of-", size)
	whole := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: name, UID: types.UID(name), Labels: map[string]string{"app": "web"},
			CreationTimestamp: metav1.NewTime(c.now.Add(-time.Hour)),
			OwnerReferences:   []metav1.OwnerReference{{Kind: "ReplicaSet", Name: owner, UID: types.UID(owner), Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cores(size)}}}},
	}
	for _, edit := range edits {
		edit(whole)
	}
	pod := interner.Pod(whole)
	pod.Unschedulable = node == ""
	c.workloads.Replicas[pod.Traits.Owner.UID] = 1000
	c.objects.SetPod(pod)
	return pod
}

func (c *cluster) editPod(pod *simulator.Pod, edit func(*simulator.Pod)) {
	edited := *pod
	edit(&edited)
	c.objects.SetPod(&edited)
}

func (c *cluster) terminate(pod *simulator.Pod) {
	c.editPod(pod, func(p *simulator.Pod) { p.DeletionTime = c.now.Add(24 * time.Hour) })
}

func (c *cluster) delete(pod *simulator.Pod) { c.objects.DeletePod(pod.Namespace(), pod.Name) }

func safeToEvict(value string) podEdit {
	return func(p *corev1.Pod) {
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, "cluster-autoscaler.kubernetes.io/safe-to-evict", value)
	}
}

func pinnedTo(pool string) podEdit {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"pool": pool} }
}

func daemon(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" }
func bare(p *corev1.Pod)   { p.OwnerReferences = nil }

func (c *cluster) setPDB(allowed int) {
	c.workloads.PDBs = map[string][]*view.PDB{"default": {{Selector: labels.SelectorFromSet(labels.Set{"app": "web"}), Allowed: allowed}}}
}

func (c *cluster) configure(text string) {
	live, err := config.Parse([]byte(text))
	if err != nil {
		c.Fatal(err)
	}
	c.live = live
}

// stored returns a value as it comes back from its ConfigMap.
func stored[T any](t testing.TB, value T) (copied T) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &copied)
	}
	if err != nil {
		t.Fatal(err)
	}
	return copied
}

// view returns what a replica sees now. Later changes do not reach it.
func (c *cluster) view(replica string) *view.View {
	shared := &ledger.State{
		Assignment: c.shared.Assignment, Orders: stored(c, c.shared.Orders), Drains: stored(c, c.shared.Drains), Records: map[string]*ledger.Record{},
	}
	in := view.Inputs{Shared: shared, Cluster: c.objects.Snapshot(), Workloads: c.workloads, Live: c.live, Holders: map[string]string{}, Held: map[string]bool{}}
	for _, g := range shared.Assignment.Groups {
		record := *c.shared.Records[g.ID]
		record.Instances, record.Deleted = slices.Clone(record.Instances), maps.Clone(record.Deleted)
		holder, listed := c.holders[g.Shard]
		if !listed {
			holder = "me"
		}
		shared.Records[g.ID], in.Holders[g.Shard], in.Held[g.Shard] = &record, holder, holder == replica
	}
	return view.Build(in, view.Options{Group: c.flags, Health: config.Defaults().Health}, c.now)
}

func targetsOf(v *view.View) []headroom.Target {
	return headroom.Targets(v, headroom.FromConfig(v.Live, &interner), v.Cluster.Pending)
}

// commit plans on a view, and stores the decision as the loop does.
func (c *cluster) commit(v *view.View) (d Decision, admitted bool) {
	d = Plan(v, targetsOf(v), c.options)
	for id, timers := range d.Unneeded {
		c.shared.Records[id].Timers.Unneeded = timers
	}
	_, admitted = d.Apply(v, c.shared.Drains)
	return d, admitted
}

func (c *cluster) passOf(replica string) Decision {
	d, _ := c.commit(c.view(replica))
	return d
}

func (c *cluster) pass() Decision { return c.passOf("me") }

func (c *cluster) wait(d time.Duration) { c.now = c.now.Add(d) }

// passAfterTimers starts the timers, lets them run out, and returns the decision after that.
func (c *cluster) passAfterTimers() Decision {
	c.pass()
	c.wait(unneededTime)
	return c.pass()
}

func (c *cluster) removeNode(group, name string) {
	record := c.record(group)
	record.Target, record.Instances = record.Target-1, slices.DeleteFunc(record.Instances, func(id string) bool { return id == name })
	c.objects.DeleteNode(name)
}

// finish carries out every drain exactly as planned.
func (c *cluster) finish() {
	for _, drain := range c.shared.Drains.Entries {
		for _, pod := range c.host(drain.Node).Pods {
			if i := slices.IndexFunc(drain.Moves, func(m ledger.Move) bool { return m.Pod == pod.UID }); i >= 0 {
				c.editPod(pod, func(p *simulator.Pod) { p.Node = drain.Moves[i].To })
			}
		}
		c.removeNode(drain.Group, drain.Node)
	}
	c.shared.Drains.Entries = nil
}

func nodesOf(drains []ledger.Drain) string {
	var names []string
	for _, drain := range drains {
		names = append(names, drain.Node)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func timed(d Decision) string {
	var names []string
	for _, timers := range d.Unneeded {
		names = slices.AppendSeq(names, maps.Keys(timers))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// movingPods returns the pods that the stored replacements ask scale-up to buy for.
func movingPods(v *view.View, o Options) []*simulator.Pod {
	pods, _ := Demand(v, o.Rules, nil).Pods()
	return pods
}
