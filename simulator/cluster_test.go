package simulator

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
)

// rebuild makes a snapshot the slow way.
func rebuild(nodes map[string]*Node, pods map[string]*Pod) *Snapshot {
	on := func(node string) []*Pod {
		return slices.DeleteFunc(slices.SortedFunc(maps.Values(pods), byName), func(p *Pod) bool { return p.Node != node })
	}
	s := &Snapshot{Pending: slices.DeleteFunc(on(""), (*Pod).Terminating)}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		s.Nodes = append(s.Nodes, newNodeInfo(nodes[name], on(name)))
	}
	return s
}

func TestSnapshotsAgreeWithRebuilds(t *testing.T) {
	fields := func(h *NodeInfo) []any {
		var reachShapes []string
		for _, shape := range h.reachShapes.get() {
			reachShapes = append(reachShapes, fmt.Sprintf("%p", shape))
		}
		return []any{h.Node, h.Pods, h.Daemons, h.Terminating, h.Used, h.Preemptible, h.HasConsumers, h.HasSurged, h.HasAutoscalerKeys, h.noAntiAffinity, reachShapes}
	}
	compare := []cmp.Option{cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(Snapshot{}), cmp.Transformer("fields", fields)}
	g, c := newGenerator(t, 1), NewCluster()
	nodes, pods := map[string]*Node{}, map[string]*Pod{}
	previous, previousWant := c.Snapshot(), &Snapshot{}
	for step := range 2000 {
		node, name := g.pick("a", "b", "c", "d"), fmt.Sprint(g.IntN(15))
		switch g.IntN(8) {
		case 0:
			nodes[node] = NewNode(apiNode(node, g.pick("1", "2")))
			c.SetNode(nodes[node])
		case 1:
			delete(nodes, node)
			c.DeleteNode(node)
		case 2:
			delete(pods, name)
			c.DeletePod("default", name)
		case 3:
			delete(pods, name)
			delete(nodes, node)
			c.ReplacePods(slices.Collect(maps.Values(pods)))
			c.ReplaceNodes(slices.Collect(maps.Values(nodes)))
		default:
			pod := g.pod()
			pod.Namespace, pod.Name, pod.Spec.NodeName = "default", name, g.pick("", node)
			pods[name] = interner.Pod(pod)
			c.SetPod(pods[name])
		}
		if g.IntN(4) > 0 {
			continue
		}
		got, want := c.Snapshot(), rebuild(nodes, pods)
		if diff := cmp.Diff([]*Snapshot{previousWant, want}, []*Snapshot{previous, got}, compare...); diff != "" {
			t.Fatalf("step %d, the last two snapshots (-want +got):\n%s", step, diff)
		}
		previous, previousWant = got, want
	}
}

func TestOnlyChangesAreChanges(t *testing.T) {
	c := NewCluster()
	pod := parse[corev1.Pod](t, podOn("a", "web", ""))
	apply := func() []bool {
		return []bool{
			c.SetNode(NewNode(apiNode("a", "1"))), c.SetNode(NewNode(apiNode("b", "1"))), c.SetPod(interner.Pod(pod)),
			c.SetDaemonSet(interner.Pod(pod)), c.SetNamespace("default", map[string]string{"team": "x"}),
		}
	}
	first, before := apply(), c.Snapshot()
	pod.Status.PodIP = "10.0.0.1"
	if second := apply(); slices.Contains(first, false) || slices.Contains(second, true) || c.Snapshot() != before {
		t.Errorf("changes: %v, then %v", first, second)
	}
	removed := []bool{c.DeletePod("default", ""), c.ReplaceDaemonSets(nil), c.DeleteNamespace("default")}
	after := c.Snapshot()
	if slices.Contains(removed, false) || len(after.DaemonSets)+len(after.Namespaces) > 0 || len(before.DaemonSets)+len(before.Namespaces) != 2 {
		t.Errorf("removals %v turned %+v into %+v", removed, before, after)
	}
	if after.Nodes[0] == before.Nodes[0] || after.Nodes[1] != before.Nodes[1] {
		t.Error("want the changed host rebuilt, and the other shared")
	}
}

func TestPodConversion(t *testing.T) {
	pod := parse[corev1.Pod](t, `
		metadata: {ownerReferences: [{kind: X}, {kind: Job, name: j, uid: u, controller: true}], labels: {a: b, empty: ''},
			annotations: {other: x, kubernetes.io/config.mirror: '', cluster-autoscaler.kubernetes.io/daemonset-pod: 'True'}},
		spec: {volumes: [{name: host, hostPath: {}}, {name: disk, emptyDir: {}}, {name: ram, emptyDir: {medium: Memory}}]},
		status: {nominatedNodeName: a, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}`)
	got := interner.Pod(pod)
	want := &Traits{
		Owner: Owner{"Job", "j", "u"}, Mirror: true, Daemon: true, GraceSeconds: 30,
		Annotations: map[string]string{"daemonset-pod": "True"}, LocalVolumes: []string{"host", "disk"},
	}
	if diff := cmp.Diff(want, got.Traits); diff != "" {
		t.Errorf("traits (-want +got):\n%s", diff)
	}
	if !got.Unschedulable || got.NominatedNode != "a" || got.Labels.Get("a") != "b" || !got.Labels.Has("empty") || got.Labels.Has("b") {
		t.Errorf("got %+v", got)
	}
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{}}
	if interner.Pod(pod).Unschedulable {
		t.Error("a gated pod counts as unschedulable")
	}
	pod.Status.Phase = corev1.PodSucceeded
	if interner.Pod(pod) != nil {
		t.Error("a finished pod is kept")
	}
}

func TestDaemonPodsShareAShape(t *testing.T) {
	on := func(node string) *Shape {
		return interner.Pod(parse[corev1.Pod](t, "metadata: {ownerReferences: [{kind: DaemonSet, controller: true}]}, spec: {"+
			nodeTerms("{matchFields: [{key: metadata.name, operator: In, values: ["+node+"]}]}")+"}")).Shape
	}
	if a, b := on("a"), on("b"); a != b {
		t.Error("each node's pod has its own shape")
	}
}

func TestNodeConversion(t *testing.T) {
	const ready = "{type: Ready, status: 'True', lastTransitionTime: '1970-01-01T00:01:00Z'}"
	for conditions, want := range map[string]bool{ready: true, "{type: NetworkUnavailable, status: 'True'}, " + ready: false} {
		got := NewNode(parse[corev1.Node](t, "metadata: {annotations: {a: b, x.cluster-autoscaler.kubernetes.io/c: d}}, status: {conditions: ["+conditions+"]}"))
		if got.Ready != want || got.ReadySince.Unix() != 60 || !cmp.Equal(got.Annotations, map[string]string{"x.cluster-autoscaler.kubernetes.io/c": "d"}) {
			t.Errorf("%s: got %+v", conditions, got)
		}
	}
}

func TestInternerForgets(t *testing.T) {
	in, g := NewInterner(), newGenerator(t, 1)
	original := g.pod()
	kept := in.Pod(original)
	for range 100 {
		in.Pod(g.pod())
	}
	for deadline := time.Now().Add(time.Minute); in.shapes.Len()+in.labels.Len()+in.traits.Len() > 3; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("%d shapes are still held", in.shapes.Len())
		}
	}
	if !kept.Equal(in.Pod(original)) {
		t.Error("a living pod's parts were forgotten")
	}
}
