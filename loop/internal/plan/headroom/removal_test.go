package headroom

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestRemovalCheck(t *testing.T) {
	core, whole, tiny := newPod("user", 1000, 1024), newPod("user", 10_000, 1024), newPod("", 10, 10)
	half, foreign := newPod("user", 5000, 1024), newPod("other", 1000, 1024)
	type nodes = [][]*simulator.Pod
	for name, c := range map[string]struct {
		user, other nodes
		targets     []Target
		want        []int
	}{
		"no targets":                   {user: nodes{nil, nil}, want: []int{0, 1}},
		"just enough":                  {user: nodes{nil, nil, nil}, targets: []Target{{Pod: core, Count: 20}}, want: []int{0}},
		"one too few":                  {user: nodes{nil, nil, nil}, targets: []Target{{Pod: core, Count: 21}}},
		"equal pods, enough":           {user: nodes{times(3, core), times(2, core), times(5, core), nil}, targets: []Target{{Pod: core, Count: 10}}, want: []int{0, 3}},
		"equal pods, one too few":      {user: nodes{times(3, core), times(2, core), times(5, core), nil}, targets: []Target{{Pod: core, Count: 11}}, want: []int{0}},
		"would move to the empty node": {user: nodes{{core}, times(6, core), nil}, targets: []Target{{Pod: whole, Count: 1}}},
		"fits beside the headroom pod": {user: nodes{{core}, nil}, targets: []Target{{Pod: newPod("user", 8000, 1024), Count: 1}}, want: []int{0}},
		"small pods add up":            {user: nodes{times(100, tiny), nil}, targets: []Target{{Pod: core, Count: 9}}, want: []int{0}},
		"cannot move there":            {user: nodes{nil}, other: nodes{{foreign}, times(6, foreign)}, targets: []Target{{Pod: whole, Count: 1}}, want: []int{1}},
		"short keeps only its own":     {user: nodes{nil}, other: nodes{nil}, targets: []Target{{Pod: core, Count: 99}}, want: []int{1}},
		"fits nowhere":                 {user: nodes{{core}, times(6, core), nil}, targets: []Target{{Pod: newPod("user", 11_000, 1), Count: 1}}, want: []int{0, 2}},
		"alike rules add up":           {user: nodes{nil, nil, nil}, targets: []Target{{Pod: core, Count: 10}, {Pod: core, Count: 10}}, want: []int{0}},
		"overlapping rules share":      {user: nodes{nil, nil, nil, nil}, targets: []Target{{Pod: core, Count: 5}, {Pod: half, Count: 3}}, want: []int{0, 1}},
		"overlapping, one too many":    {user: nodes{nil, nil, nil, nil}, targets: []Target{{Pod: core, Count: 6}, {Pod: half, Count: 3}}, want: []int{0}},
		"overlapping and short":        {user: nodes{nil}, other: nodes{nil}, targets: []Target{{Pod: core, Count: 9}, {Pod: half, Count: 2}}, want: []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newCluster()
			for group, list := range []nodes{user: c.user, other: c.other} {
				for _, pods := range list {
					cluster.add(group, pods...)
				}
			}
			if diff := cmp.Diff(c.want, cluster.shrink(c.targets)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Each case leaves 20 slots on three empty nodes less their changes, so that one node may go if 10 are wanted, but not 11.
func TestRemovalCheckReadsTheWorld(t *testing.T) {
	core := newPod("user", 1000, 1024)
	for name, prepare := range map[string]func(*cluster) (w *simulator.World, underWay []*simulator.Pod){
		"moves under way count once": func(c *cluster) (*simulator.World, []*simulator.Pod) {
			removing := c.add(user, times(10, core)...)
			w := simulator.NewWorld(c.view().Cluster)
			c.nodes[removing].State = view.Removing
			w.CloseNode(removing)
			w.PlaceAll(times(10, core))
			return w, times(10, core)
		},
		"pending pods take room": func(c *cluster) (*simulator.World, []*simulator.Pod) {
			w := simulator.NewWorld(c.view().Cluster)
			w.PlaceAll(times(10, core))
			return w, nil
		},
		"expendable pods do not": func(c *cluster) (*simulator.World, []*simulator.Pod) {
			c.bind(0, times(10, core)...)
			c.bind(1, core)
			w := simulator.NewWorld(c.view().Cluster)
			w.Unplace(core, 1)
			return w, nil
		},
		"unready nodes have none": func(c *cluster) (*simulator.World, []*simulator.Pod) {
			c.nodes[0].State = view.Unready
			return simulator.NewWorld(c.view().Cluster), nil
		},
	} {
		for count, want := range map[int]bool{10: true, 11: false} {
			c := newCluster()
			for range 3 {
				c.add(user)
			}
			w, underWay := prepare(c)
			check := NewRemovalCheck(w, c.view(), []Target{{Pod: core, Count: count}}, underWay)
			w.CloseNode(2)
			checkpoint := w.Checkpoint()
			if (check.NeededBy(2, nil) == nil) != want || w.Checkpoint() != checkpoint {
				t.Errorf("%s: for %d pods, want %v and an unchanged world", name, count, want)
			}
		}
	}
}

// BenchmarkRemovalCheck judges 2,000 candidates among 5,000 nodes. It leaves out placing their pods.
func BenchmarkRemovalCheck(b *testing.B) {
	c, core := newCluster(), newPod("user", 1000, 1024)
	for i := range 5000 {
		if i < 2000 {
			c.add(user, times(10, newPod("", 100, int64(100+i%200)))...)
		} else {
			c.add(user, times(30, newPod("", 300, 100))...)
		}
	}
	v := c.view()
	for name, targets := range map[string][]Target{
		"one rule":          {{Pod: core, Count: 3000}},
		"overlapping rules": {{Pod: core, Count: 3000}, {Pod: newPod("user", 4000, 1024), Count: 500}},
	} {
		b.Run(name, func(b *testing.B) {
			w, removed := simulator.NewWorld(v.Cluster), 0
			for b.Loop() {
				w.Rollback(0)
				check := NewRemovalCheck(w, v, targets, nil)
				removed = 0
				for node := range 2000 {
					checkpoint := w.Checkpoint()
					w.CloseNode(node)
					if check.NeededBy(node, c.nodes[node].Pods) == nil {
						check.Commit(node, c.nodes[node].Pods)
						removed++
					} else {
						w.Rollback(checkpoint)
					}
				}
			}
			if removed == 0 || removed == 2000 {
				b.Fatalf("%d nodes may go", removed)
			}
			b.ReportMetric(float64(removed), "removed")
		})
	}
}

// The group other is down-only, and its two empty nodes have all 20 slots.
func TestDownOnlyNodesAreExempt(t *testing.T) {
	anywhere, pinned := newPod("", 1000, 1024), newPod("other", 1000, 1024)
	for name, test := range map[string]struct {
		pod  *simulator.Pod
		edit func(*cluster)
		want []int
	}{
		"another group can grow":    {anywhere, func(c *cluster) { c.groups[user].Max = 2 }, []int{0, 1}},
		"but not far enough":        {anywhere, func(c *cluster) { c.groups[user].Max = 1 }, nil},
		"but is backed off":         {anywhere, func(c *cluster) { c.groups[user].ScaleUpBlocked = "backed off" }, nil},
		"but has too small nodes":   {anywhere, func(c *cluster) { c.groups[user].Template.Node.Allocatable.MilliCPU = 500 }, nil},
		"but is not selected":       {pinned, func(*cluster) {}, nil},
		"its empty nodes then stay": {anywhere, func(c *cluster) { c.add(user); c.add(user) }, []int{0, 1}},
	} {
		c := newCluster()
		c.groups[other].Mode, c.groups[other].ScaleUpBlocked = shard.DownOnly, "mode is down-only"
		c.add(other)
		c.add(other)
		test.edit(c)
		if diff := cmp.Diff(test.want, c.shrink([]Target{{Pod: test.pod, Count: 20}})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestExpendablePodsTakeTheRoomOfHeadroomPodsThatNeverPreempt(t *testing.T) {
	filler := interner.ExpendablePod(&corev1.Pod{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("3")}}}},
	}})
	for policy, want := range map[corev1.PreemptionPolicy]bool{corev1.PreemptLowerPriority: true, corev1.PreemptNever: false} {
		headroomPod := newPod("user", 8000, 1024, func(p *corev1.Pod) { p.Spec.PreemptionPolicy = &policy })
		c := newCluster()
		filled, empty := c.add(user, filler), c.add(user)
		c.nodes[filled].Preemptible = filler.Shape.Preemptible
		v := c.view()
		check := NewRemovalCheck(simulator.NewWorld(v.Cluster), v, []Target{{Pod: headroomPod, Count: 1}}, nil)
		if got := check.NeededBy(empty, nil) == nil; got != want {
			t.Errorf("%s: may the empty node go? %t", policy, got)
		}
		if got := check.NeededBy(filled, []*simulator.Pod{filler}) == nil; got != want {
			t.Errorf("%s: may the expendable pod move to the empty node? %t", policy, got)
		}
	}
}
