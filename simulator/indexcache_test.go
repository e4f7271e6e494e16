package simulator

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// eachSnapshot plays a random history on a few blocks of nodes. It checks each snapshot and an older one, in turn, against a copy without a cache.
func eachSnapshot(t *testing.T, check func(g *generator, pods []*corev1.Pod, cached, uncached *Snapshot)) {
	const nodes = 130
	g, c := newGenerator(t, 1), NewCluster()
	nodeName := func() string { return fmt.Sprintf("n%04d", g.IntN(nodes)) }
	for i := range nodes {
		c.SetNode(NewNode(apiNode(fmt.Sprintf("n%04d", i), "1")))
	}
	var pods []*corev1.Pod
	for range 20 {
		pod := g.pod()
		pod.OwnerReferences = []metav1.OwnerReference{{UID: types.UID(g.pick("", "a", "b", "c")), Controller: new(true)}}
		pods = append(pods, pod)
	}
	var history []*Snapshot
	sharedCache := 0
	for step := range 150 {
		for range 1 + g.IntN(8) {
			pod := pods[g.IntN(len(pods))].DeepCopy()
			pod.Name, pod.Spec.NodeName = fmt.Sprint(g.IntN(200)), g.pick("", nodeName(), nodeName())
			switch choice := g.IntN(30); {
			case choice == 0:
				c.DeleteNode(nodeName())
			case choice < 4:
				c.SetNode(NewNode(apiNode(nodeName(), g.pick("1", "2"))))
			case choice < 10:
				c.DeletePod(pod.Namespace, pod.Name)
			default:
				c.SetPod(interner.Pod(pod))
			}
		}
		history = append(history, c.Snapshot())
		older := history[max(0, step-g.IntN(4))]
		if older != c.Snapshot() && older.cache != nil && older.cache == c.Snapshot().cache {
			sharedCache++
		}
		for _, s := range []*Snapshot{c.Snapshot(), older} {
			uncached := new(*s)
			uncached.cache = nil
			check(g, pods, s, uncached)
		}
		if t.Failed() {
			t.Fatalf("at step %d", step)
		}
	}
	if sharedCache < 50 || history[0].cache == c.Snapshot().cache {
		t.Errorf("%d pairs of snapshots shared a cache, which should be many, though not for ever", sharedCache)
	}
}

func TestAWorldOwesNothingToEarlierWorlds(t *testing.T) {
	eachSnapshot(t, func(g *generator, pods []*corev1.Pod, cached, uncached *Snapshot) {
		got, want := NewWorld(cached), NewWorld(uncached)
		for range 4 {
			pod, node := interner.Pod(pods[g.IntN(len(pods))]), g.IntN(len(cached.Nodes))
			expect.Equal(t, "feasible nodes", slices.Collect(got.FeasibleNodes(pod)), slices.Collect(want.FeasibleNodes(pod)))
			expect.Equal(t, "free room", got.Free(node), want.Free(node))
			// None of this is rolled back.
			template := &NodeTemplate{Node: NewNode(apiNode("new", g.pick("1", "3")))}
			for _, w := range []*World{got, want} {
				w.Place(pod, node)
				w.CloseNode(node / 2)
				w.AddNode(template)
			}
		}
	})
}

func TestPodsByOwnerAgreesWithAScan(t *testing.T) {
	eachSnapshot(t, func(_ *generator, _ []*corev1.Pod, s, _ *Snapshot) {
		want := map[types.UID][]*Pod{}
		for _, node := range append(slices.Clip(s.Nodes), &NodeInfo{Pods: s.Pending}) {
			for _, pod := range node.Pods {
				want[pod.Traits.Owner.UID] = append(want[pod.Traits.Owner.UID], pod)
			}
		}
		delete(want, "")
		got := s.PodsByOwner()
		expect.Equal(t, "owners", len(got), len(want))
		for owner, pods := range want {
			if !slices.Equal(slices.SortedFunc(slices.Values(got[owner]), byName), slices.SortedFunc(slices.Values(pods), byName)) {
				t.Errorf("%s has %d pods, which are not the %d of a scan", owner, len(got[owner]), len(pods))
			}
		}
	})
}
