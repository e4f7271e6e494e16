package view

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

var now = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// fixture has one group, g, in the shard blue. Its nodes, n0 and so on, have four cores and are an hour old.
type fixture struct {
	Inputs
	options Options
	group   *shard.Group
	record  *ledger.Record
	nodes   []*simulator.NodeInfo
}

func newFixture(nodes int) *fixture {
	size := corev1.ResourceList{"cpu": resource.MustParse("4")}
	template := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "template"}, Status: corev1.NodeStatus{Capacity: size, Allocatable: size}}
	defaults, groups := config.Defaults(), []shard.Group{{ID: "g", Shard: "blue", Max: 100}}
	f := &fixture{options: Options{defaults.Group, defaults.Health}, group: &groups[0], record: &ledger.Record{Group: "g", Target: nodes}}
	f.record.Description.Template = template
	f.Inputs = Inputs{
		Live: &config.Live{}, Holders: map[string]string{"blue": "me"},
		Shared: &ledger.State{
			Assignment: &shard.Assignment{Groups: groups}, Orders: &ledger.Orders{}, Drains: &ledger.Drains{}, Records: map[string]*ledger.Record{"g": f.record},
		},
	}
	for i := range nodes {
		node := simulator.NewNode(template)
		node.Name, node.ProviderID, node.Ready = fmt.Sprint("n", i), fmt.Sprint("i", i), true
		node.Created, node.ReadySince = now.Add(-time.Hour), now.Add(-time.Hour)
		f.nodes, f.record.Instances = append(f.nodes, &simulator.NodeInfo{Node: node}), append(f.record.Instances, node.ProviderID)
	}
	return f
}

func (f *fixture) build() *View {
	f.Cluster = &simulator.Snapshot{Nodes: f.nodes}
	return Build(f.Inputs, f.options, now)
}

// A change that concerns one node is made to n0.
type change func(*fixture)

func all(changes ...change) change {
	return func(f *fixture) {
		for _, change := range changes {
			change(f)
		}
	}
}

func young(f *fixture)    { f.nodes[0].Created = now.Add(-time.Minute) }
func notReady(f *fixture) { f.nodes[0].Ready = false }
func drained(f *fixture)  { f.Shared.Drains.Admit(ledger.Drain{Node: "n0", Instance: "i0"}) }

func deleted(f *fixture) {
	f.record.Target--
	f.record.Instances, f.record.Deleted = f.record.Instances[1:], map[string]time.Time{"i0": now}
}

func tainted(key string) change {
	return func(f *fixture) {
		f.nodes[0].Taints = append(f.nodes[0].Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

func ordered(n int) change   { return func(f *fixture) { f.Shared.Orders.Add(f.record, n, now) } }
func requested(n int) change { return func(f *fixture) { f.record.Target += n } }

// gpuTemplate promises two GPUs on each node.
func gpuTemplate(f *fixture) {
	f.record.Description.GPULabel, f.record.Description.Template.Labels = "accelerator", map[string]string{"accelerator": "t4"}
	f.record.Description.Template.Status.Capacity["nvidia.com/gpu"] = resource.MustParse("2")
}

func showsGPUs(f *fixture) {
	shown := simulator.NewNode(f.record.Description.Template)
	f.nodes[0].Labels, f.nodes[0].Capacity, f.nodes[0].Allocatable = shown.Labels, shown.Capacity, shown.Allocatable
}
