package headroom

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/simulator"
)

var interner simulator.Interner

func parseRules(t testing.TB, list string) []Rule {
	t.Helper()
	live, err := config.Parse([]byte("headroom: [" + list + "]"))
	if err != nil {
		t.Fatal(err)
	}
	return FromConfig(live, &interner)
}

// newPod selects the pool, unless that is empty.
func newPod(pool string, milliCPU, mebibytes int64, edits ...func(*corev1.Pod)) *simulator.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
		"cpu": *resource.NewMilliQuantity(milliCPU, resource.DecimalSI), "memory": *resource.NewQuantity(mebibytes<<20, resource.BinarySI),
	}}}}}}
	if pool != "" {
		pod.Spec.NodeSelector = map[string]string{"pool": pool}
	}
	for _, edit := range edits {
		edit(pod)
	}
	return interner.Pod(pod)
}

func times(n int, pod *simulator.Pod) []*simulator.Pod {
	return slices.Repeat([]*simulator.Pod{pod}, n)
}

// cluster has the groups user and other, whose nodes have 10 cores, 40 GiB and room for 110 pods.
type cluster struct {
	groups []*view.Group
	nodes  []*view.Node
}

const user, other = 0, 1

func newCluster() *cluster {
	c := &cluster{}
	for _, pool := range []string{"user", "other"} {
		node := &simulator.Node{Labels: map[string]string{"pool": pool}, Ready: true, Allocatable: simulator.Resources{MilliCPU: 10_000, Memory: 40 << 30, Pods: 110}}
		c.groups = append(c.groups, &view.Group{ID: pool, Max: 50, Mode: shard.Both, Template: &simulator.NodeTemplate{Node: node}})
	}
	return c
}

func (c *cluster) add(group int, pods ...*simulator.Pod) int {
	node := *c.groups[group].Template.Node
	c.nodes = append(c.nodes, &view.Node{NodeInfo: &simulator.NodeInfo{Node: &node}, Group: c.groups[group], State: view.Ready})
	c.bind(len(c.nodes)-1, pods...)
	return len(c.nodes) - 1
}

func (c *cluster) bind(node int, pods ...*simulator.Pod) {
	for _, pod := range pods {
		info := c.nodes[node].NodeInfo
		info.Pods = append(info.Pods, pod)
		info.Used = info.Used.Plus(pod.Shape.Requests, 1)
	}
}

func (c *cluster) view() *view.View {
	snapshot := &simulator.Snapshot{}
	for i, node := range c.nodes {
		node.Name = fmt.Sprintf("node-%05d", i)
		snapshot.Nodes = append(snapshot.Nodes, node.NodeInfo)
	}
	return &view.View{Cluster: snapshot, Nodes: c.nodes, Groups: c.groups}
}

// shrink tries every node in turn, as scale-down would, and returns those that may go together.
func (c *cluster) shrink(targets []Target) (removed []int) {
	v := c.view()
	w := simulator.NewWorld(v.Cluster)
	check := NewRemovalCheck(w, v, targets, nil)
	destinations := map[int]bool{}
	for i, node := range c.nodes {
		if destinations[i] || node.Used.MilliCPU >= 5000 {
			continue
		}
		checkpoint := w.Checkpoint()
		w.CloseNode(i)
		var used []int
		hooks := simulator.PackHooks{Placed: func(_ *simulator.Pod, node int) { used = append(used, node) }}
		if check.NeededBy(i, node.Pods) != nil || len(w.Pack(w.Classify(node.Pods), hooks)) > 0 {
			w.Rollback(checkpoint)
			continue
		}
		check.Commit(i, node.Pods)
		removed = append(removed, i)
		for _, node := range used {
			destinations[node] = true
		}
	}
	return removed
}
