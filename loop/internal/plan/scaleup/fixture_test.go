package scaleup

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const zoneKey, hostKey = corev1.LabelTopologyZone, corev1.LabelHostname

var (
	interner simulator.Interner
	balanced = Balance{Enabled: true, MemoryRatio: 0.015, AllocatableRatio: 0.05, FreeRatio: 0.05}
)

type counts = map[string]int

// fixture is a cluster whose purchases become upcoming nodes.
type fixture struct {
	cluster *simulator.Cluster
	groups  []*view.Group
	states  map[string]view.NodeState
	options Options
	demand  Demand
	now     time.Time
}

func newFixture() *fixture {
	return &fixture{now: noon, cluster: simulator.NewCluster(), states: map[string]view.NodeState{}, options: Options{Expanders: []Expander{LeastWaste}}}
}

// group adds an empty group, with 4 GiB to a core. Its ID is its pool, then "/" and its zone if it has one.
func (f *fixture) group(id string, cores int64) *view.Group {
	pool, zone, zoned := strings.Cut(id, "/")
	size := simulator.Resources{MilliCPU: cores * 1000, Memory: cores << 32, Pods: 110}
	node := &simulator.Node{Name: id, Labels: map[string]string{"pool": pool}, Capacity: size, Allocatable: size}
	if zoned {
		node.Labels[zoneKey] = zone
	}
	g := &view.Group{ID: id, Max: 10000, Template: &simulator.NodeTemplate{Node: node}, PerNode: view.Totals{view.NodeCount: 1, view.Cores: size.MilliCPU}}
	f.groups = append(f.groups, g)
	slices.SortFunc(f.groups, func(a, b *view.Group) int { return strings.Compare(a.ID, b.ID) })
	return g
}

func (f *fixture) zonal(pool string, cores int64, zones string) (groups []*view.Group) {
	for _, zone := range zones {
		groups = append(groups, f.group(pool+"/"+string(zone), cores))
	}
	return groups
}

// node registers one more node of a group, running the given pods.
func (f *fixture) node(g *view.Group, state view.NodeState, pods ...*simulator.Pod) (bound []*simulator.Pod) {
	node := *g.Template.Node
	node.Name, node.Labels = fmt.Sprintf("%s-%d", g.ID, g.Wanted), maps.Clone(node.Labels)
	node.Labels[hostKey] = node.Name
	g.Wanted++
	f.cluster.SetNode(&node)
	f.states[node.Name] = state
	for _, pod := range pods {
		copied := *pod
		copied.Name, copied.Node = node.Name+"-"+pod.Name, node.Name
		f.cluster.SetPod(&copied)
		bound = append(bound, &copied)
	}
	return bound
}

func (f *fixture) want(pods []*simulator.Pod) { f.demand.Pods = append(f.demand.Pods, pods...) }

func (f *fixture) view() *view.View {
	v := &view.View{Now: f.now, Cluster: f.cluster.Snapshot(), Groups: f.groups, Total: view.Totals{}}
	for _, info := range v.Cluster.Nodes {
		v.Nodes = append(v.Nodes, &view.Node{NodeInfo: info, State: f.states[info.Name]})
	}
	for _, g := range f.groups {
		v.Total.Add(g.PerNode, g.Wanted)
	}
	return v
}

func (f *fixture) plan() Decision {
	v := f.view()
	components, unplanned := Split(v, f.demand, f.options)
	d := Plan(v, components, f.options)
	d.Unserved = append(d.Unserved, unplanned...)
	return d
}

func (f *fixture) order(d Decision) counts {
	bought := counts{}
	for _, p := range d.Purchases {
		bought[p.Group.ID] = p.Count
		p.Group.Wanted += p.Count
		p.Group.Upcoming += p.Count
	}
	return bought
}

// expect plans, checks what is bought, and checks that a second plan adds nothing.
func (f *fixture) expect(t *testing.T, want counts) Decision {
	t.Helper()
	d := f.plan()
	if diff := cmp.Diff(want, f.order(d)); diff != "" {
		t.Errorf("purchases (-want +got):\n%s", diff)
	}
	if again := f.order(f.plan()); len(again) > 0 && f.options.MaxNodesPerScaleUp == 0 {
		t.Errorf("a second plan bought %v", again)
	}
	return d
}

func total(d Decision) (nodes, unserved int) {
	for _, p := range d.Purchases {
		nodes += p.Count
	}
	for _, u := range d.Unserved {
		unserved += len(u.Pods)
	}
	return nodes, unserved
}

type tweak func(*corev1.Pod)

// replicas returns pods labelled with their app, which ask for 1 GiB each.
func replicas(app string, n int, milliCPU int64, tweaks ...tweak) []*simulator.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Labels: map[string]string{"app": app}}}
	pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewMilliQuantity(milliCPU, resource.DecimalSI), corev1.ResourceMemory: resource.MustParse("1Gi"),
	}}}}
	for _, apply := range tweaks {
		apply(pod)
	}
	model, pods := interner.Pod(pod), make([]*simulator.Pod, n)
	for i := range pods {
		pods[i] = new(*model)
		pods[i].Name = fmt.Sprintf("%s-%d", app, i)
	}
	return pods
}

func inPool(pool string) tweak {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"pool": pool} }
}

func memory(amount string) tweak {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse(amount)
	}
}

func spreadOver(key string, minDomains int32) tweak {
	return func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: key, MinDomains: &minDomains, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: &metav1.LabelSelector{MatchLabels: p.Labels},
		})
	}
}

func appTerm(app, key string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}}}
}

func awayFrom(app, key string) tweak {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: appTerm(app, key)}}
	}
}

func beside(app, key string) tweak {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: appTerm(app, key)}}
	}
}

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// sharedView is the fixture's view at a time, with the shared state that its groups imply.
func (f *fixture) sharedView(now time.Time) *view.View {
	v := f.view()
	v.Now, v.Shared = now, &ledger.State{Orders: &ledger.Orders{}, Records: map[string]*ledger.Record{}}
	for _, g := range v.Groups {
		if g.Record == nil {
			g.Record, g.Mode = &ledger.Record{Group: g.ID}, shard.Both
		}
		v.Shared.Records[g.ID], g.Nodes = g.Record, nil
		for i := range v.Nodes {
			if strings.HasPrefix(v.Nodes[i].Name, g.ID+"-") {
				v.Nodes[i].Group, g.Nodes = g, append(g.Nodes, i)
			}
		}
	}
	return v
}
