package simulator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Claims are few enough to be shared now and then.
const claimNames = 14

func (g *generator) claimName() string { return fmt.Sprint("v", g.IntN(claimNames)) }

func (g *generator) nodeName() string { return g.pick("a", "b", "c", "d") }

// object draws a storage or device object, of which a later one may replace an earlier.
func (g *generator) object() metav1.Object {
	s, name, node := fixture{g.t}, g.claimName(), g.nodeName()
	switch g.IntN(10) {
	case 0:
		return s.bound(name, g.pick("", readWriteOncePod))
	case 1:
		return s.late(name, g.pick("1", "2"))
	case 2:
		return s.disk(name, g.pick("", volumeAffinity("zone", "1"), volumeAffinity("zone", "2")))
	case 3:
		return s.free("free-"+name, node, g.pick("1", "2"))
	case 4:
		return s.limit(node, "disk", 1+g.IntN(3))
	case 5:
		return s.attached(name, node)
	case 6:
		return s.gpus(node, g.pick(oneGPU, twoGPUs))
	case 7:
		return s.allocatedClaim(name, node, "g0")
	case 8:
		return s.lateClass(g.pick("disk", noProvisioner), "")
	default:
		return s.gpuClaim(name, 1+g.IntN(2), "")
	}
}

func (g *generator) podWithClaims(node string) *corev1.Pod {
	g.names++
	return fixture{g.t}.pod(fmt.Sprint("p", g.names), node, g.pick(
		mounting(g.claimName()), mounting(g.claimName()), mounting(g.claimName(), g.claimName()), claiming(g.claimName()), claiming(g.claimName()),
		"containers: [{"+requesting("x/dra: 1")+"}]", "volumes: [{iscsi: {iqn: "+g.claimName()+"}}]",
	))
}

func (g *generator) clusterWithClaims() *Snapshot {
	s := fixture{g.t}
	cluster := s.withGPUs(s.slice("rack", "nodeSelector: "+in("zone", "1"), oneGPU), s.lateClass("disk", ""))
	for i := range claimNames {
		name := fmt.Sprint("v", i)
		cluster = append(cluster, s.bound(name, ""), s.disk(name, ""), s.gpuClaim(name, 1, ""))
	}
	for range 40 {
		cluster = append(cluster, g.object())
	}
	for range 4 {
		cluster = append(cluster, g.podWithClaims(g.nodeName()))
	}
	return s.world(cluster...).snapshot
}

func refusals(w *World, probes []*Pod) (all []Refusal) {
	for _, pod := range probes {
		for node := range w.NodeCount() {
			all = append(all, w.FailedFilter(pod, node))
		}
	}
	return all
}

func (g *generator) probes(n int) (pods []*Pod) {
	for range n {
		pods = append(pods, interner.Pod(g.podWithClaims("")))
	}
	return pods
}

// step is a change to a World, and what is on each node afterwards.
type step struct {
	mark  Checkpoint
	apply func(*World)
	pods  [][]*Pod
}

func (g *generator) step(w *World, pods [][]*Pod, probes []*Pod) step {
	next, node, pod := step{mark: w.Checkpoint(), pods: slices.Clone(pods)}, g.IntN(len(pods)), probes[g.IntN(len(probes))]
	switch random := g.IntN(8); {
	case random == 0:
		template := &NodeTemplate{Node: NewNode(zonedNode("", g.pick("1", "2"))), Sample: g.pick("", "a", "b")}
		next.apply, next.pods = func(w *World) { w.AddNode(template) }, append(next.pods, nil)
	case random == 1:
		next.apply = func(w *World) { w.Nominate(pod, node) }
	case random < 5 && len(pods[node]) > 0:
		next.apply, next.pods[node] = func(w *World) { w.Unplace(pods[node][0], node) }, pods[node][1:]
	default:
		next.apply, next.pods[node] = func(w *World) { w.Place(pod, node) }, append(slices.Clip(pods[node]), pod)
	}
	return next
}

// A World that was questioned and rolled back all along must answer like a new one that made only the changes that stand.
func TestClaimsAgreeWithAReplay(t *testing.T) {
	seen := map[Refusal]bool{}
	for seed := range uint64(40) {
		g := newGenerator(t, seed)
		snapshot, probes := g.clusterWithClaims(), g.probes(8)
		w, steps := NewWorld(snapshot), []step{{apply: func(*World) {}}}
		for _, host := range snapshot.Nodes {
			steps[0].pods = append(steps[0].pods, host.Pods)
		}
		for i := range 30 {
			if back := 1 + g.IntN(len(steps)); back < len(steps) && g.IntN(5) == 0 {
				w.Rollback(steps[back].mark)
				steps = steps[:back]
			} else {
				steps = append(steps, g.step(w, steps[len(steps)-1].pods, probes))
				steps[len(steps)-1].apply(w)
			}
			replay, asked := NewWorld(snapshot), probes[:g.IntN(len(probes))]
			for _, s := range steps {
				s.apply(replay)
			}
			want := refusals(replay, asked)
			if diff := cmp.Diff(want, refusals(w, asked)); diff != "" {
				t.Fatalf("seed %d, step %d (-replay +got):\n%s", seed, i, diff)
			}
			for _, refusal := range want {
				seen[refusal] = true
			}
		}
	}
	for _, refusal := range []Refusal{"", RefusedClaimInUse, RefusedVolumeZone, RefusedStorage, RefusedDisk, RefusedAttachLimit, RefusedDeviceNode, RefusedDevices} {
		if !seen[refusal] {
			t.Errorf("no case came to %q", refusal)
		}
	}
}

func TestBatchesOfClaimsAgreeWithSinglePlacements(t *testing.T) {
	for seed := range uint64(100) {
		g := newGenerator(t, seed)
		snapshot, pods := g.clusterWithClaims(), g.probes(4+g.IntN(16))
		batch, single := NewWorld(snapshot), NewWorld(snapshot)
		for _, w := range []*World{batch, single} {
			w.Nominate(pods[0], int(seed%4))
			w.AddNode(&NodeTemplate{Node: snapshot.Nodes[1].Node, Sample: "b"})
		}
		for _, class := range batch.Classify(pods) {
			left := batch.Pack([]Class{class}, PackHooks{Placed: func(pod *Pod, node int) {
				if want := firstChecked(single, pod); node != want {
					t.Fatalf("seed %d: %s was packed onto %d, but the first to fit is %d", seed, pod.Name, node, want)
				}
				single.Place(pod, node)
			}})
			if len(left) > 0 && slices.ContainsFunc(left[0].Pods, func(pod *Pod) bool { return firstChecked(single, pod) >= 0 }) {
				t.Fatalf("seed %d: a pod that fits is left over", seed)
			}
		}
	}
}

func contents(store objectStore) (entries []string) {
	for _, entry := range slices.Concat(store.buckets...) {
		entries = append(entries, fmt.Sprintf("%d %p", entry.hash, entry.object))
	}
	return entries
}

func TestObjectsAgreeWithRebuilds(t *testing.T) {
	g, c, current := newGenerator(t, 1), NewCluster(), map[objectKey]*Object{}
	previous, previousWant := c.Snapshot(), []string(nil)
	for step := range 600 {
		whole := g.object()
		switch object := interner.Object(whole); g.IntN(8) {
		case 0:
			if c.DeleteObject(object.kind, object.namespace, object.name) != (current[object.objectKey] != nil) {
				t.Fatalf("step %d: a deletion is misreported", step)
			}
			delete(current, object.objectKey)
		case 1:
			maps.DeleteFunc(current, func(k objectKey, _ *Object) bool { return k.kind == object.kind && strings.Contains(k.name, "1") })
			c.ReplaceObjects(object.kind, slices.DeleteFunc(slices.Collect(maps.Values(current)), func(o *Object) bool { return o.kind != object.kind }))
		default:
			if c.SetObject(object) {
				current[object.objectKey] = object
			}
			if c.SetObject(interner.Object(whole)) {
				t.Fatalf("step %d: setting the same %T again is a change", step, whole)
			}
		}
		rebuilt := NewCluster()
		for _, object := range current {
			rebuilt.SetObject(object)
		}
		got, want := c.Snapshot(), contents(rebuilt.Snapshot().objects)
		if !slices.Equal(contents(got.objects), want) || !slices.Equal(contents(previous.objects), previousWant) {
			t.Fatalf("step %d: one of the last two snapshots differs from its rebuild", step)
		}
		previous, previousWant = got, want
	}
}
