package plan

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// build returns a view of two held groups: "pods" has one full node and suits the pending pods, and "small" is below its minimum.
func build(pending int, health config.Health) *view.View {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	size := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("1")}
	shared := &ledger.State{
		Assignment: &shard.Assignment{Groups: []shard.Group{{ID: "pods", Shard: "s", Max: 10}, {ID: "small", Shard: "s", Min: 2, Max: 10}}},
		Orders:     &ledger.Orders{}, Drains: &ledger.Drains{}, Records: map[string]*ledger.Record{},
	}
	for _, g := range shared.Assignment.Groups {
		template := &corev1.Node{Status: corev1.NodeStatus{Capacity: size, Allocatable: size}}
		template.Labels = map[string]string{"pool": g.ID}
		shared.Records[g.ID] = &ledger.Record{Group: g.ID, Description: ledger.Description{Template: template}}
	}

	cluster, interner, record := simulator.NewCluster(), simulator.NewInterner(), shared.Records["pods"]
	node := simulator.NewNode(record.Description.Template)
	node.Name, node.ProviderID, node.Created = "node", "node", now.Add(-time.Hour)
	node.Ready = !health.NeedsReadyNode
	cluster.SetNode(node)
	record.Target, record.Instances = 1, []string{"node"}
	for i, nodeName := range append([]string{"node"}, make([]string, pending)...) {
		pod := interner.Pod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("web-", i), CreationTimestamp: metav1.NewTime(node.Created)},
			Spec:       corev1.PodSpec{NodeName: nodeName, NodeSelector: node.Labels},
		})
		pod.Unschedulable = nodeName == ""
		cluster.SetPod(pod)
	}
	in := view.Inputs{
		Shared: shared, Cluster: cluster.Snapshot(), Live: &config.Live{},
		Holders: map[string]string{"s": "me"}, Held: map[string]bool{"s": true},
	}
	return view.Build(in, view.Options{Group: config.Defaults().Group, Health: health}, now)
}

func enforcingMinimums() Planner {
	p := Planner{Options: config.Defaults(), Expanders: []scaleup.Expander{scaleup.LeastWaste}}
	p.Options.ScaleUp.EnforceMinSize = true
	return p
}

func describe(purchases []scaleup.Purchase) (all []string) {
	for _, p := range purchases {
		all = append(all, fmt.Sprint(p.Group.ID, "+", p.Count))
	}
	return all
}

func TestAReplicaAndTheCommandsTopUpOnlyWhenPodsNeedNothing(t *testing.T) {
	for pending, want := range map[int][]string{0: {"small+2"}, 3: {"pods+3"}} {
		p, v := enforcingMinimums(), build(pending, config.Defaults().Health)
		if got := describe(p.ScaleUp(v, Memory{}, true).Purchases); !slices.Equal(got, want) {
			t.Errorf("%d pending pods: a replica buys %v, want %v", pending, got, want)
		}
		if got := describe(p.ExplainScaleUp(v, nil).Purchases); !slices.Equal(got, want) {
			t.Errorf("%d pending pods: the explanation buys %v, want %v", pending, got, want)
		}
	}
}

func TestChurnIsIgnoredOnlyWhilePodsJustWaitForTheirNodes(t *testing.T) {
	for name, c := range map[string]struct {
		pending, upcoming int
		arrange           func(*view.View)
		want              bool
	}{
		"nothing is pending":            {want: true},
		"each pod has an upcoming node": {pending: 2, upcoming: 2, want: true},
		"a pod needs a purchase":        {pending: 2, upcoming: 1},
		"a pod counts on free room":     {pending: 1, arrange: func(v *view.View) { v.Cluster.Nodes[0].Allocatable.Pods = 2 }},
		"a pod fits no group":           {pending: 1, arrange: func(v *view.View) { v.Group("pods").Template = nil }},
		"a node is only unneeded":       {arrange: func(v *view.View) { v.Marked = []int{0} }, want: true},
		"a node is to be replaced": {arrange: func(v *view.View) {
			v.Marked = []int{0}
			v.Nodes[0].ReplaceFor = ledger.Expired
		}},
	} {
		v := build(c.pending, config.Defaults().Health)
		v.Group("pods").Upcoming = c.upcoming
		if c.arrange != nil {
			c.arrange(v)
		}
		if got := enforcingMinimums().ScaleUp(v, Memory{}, true).IgnoresChurn; got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestExplainingAHaltedClusterBuysNothingAndLeavesTheViewAlone(t *testing.T) {
	health := config.Defaults().Health
	health.NeedsReadyNode = true
	v := build(3, health)
	if v.Halted == "" {
		t.Fatal("the cluster is not halted")
	}
	if got := describe(enforcingMinimums().ExplainScaleUp(v, nil).Purchases); got != nil {
		t.Errorf("bought %v", got)
	}
	for _, g := range v.Groups {
		if g.ScaleUpBlocked != "" {
			t.Errorf("the view's group %s is now blocked: %s", g.ID, g.ScaleUpBlocked)
		}
	}
}

func TestACopyOfAViewLosesNothing(t *testing.T) {
	v := build(3, config.Defaults().Health)
	copied := v.WithGroups(func(*view.Group) {})
	if !reflect.DeepEqual(v, copied) {
		t.Errorf("got %+v, want %+v", copied, v)
	}
	if got := copied.Node("node").Group; got != copied.Group("pods") || got == v.Group("pods") {
		t.Error("the copy's node does not point to the copy's group")
	}
}
