package simulator

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestSchedule(t *testing.T) {
	const owned = "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]"
	asking := func(list string) string { return "containers: [{" + requesting(list) + "}]" }
	type pod struct{ metadata, spec string }
	tests := map[string]struct {
		queue []pod
		// want has each pod's node, or -1.
		want []int
	}{
		"the least allocated node wins, which strands a large pod": {
			[]pod{{"", asking("cpu: 1")}, {"", asking("cpu: 1")}, {"", asking("cpu: 4")}}, []int{0, 1, -1},
		},
		"a pod goes where it balances the resources": {
			[]pod{{"", asking("cpu: 2")}, {"", asking("memory: 4Gi")}, {"", asking("cpu: 1")}}, []int{0, 0, 1},
		},
		"a controller's pods keep apart, even from an emptier node": {
			[]pod{{"", asking("cpu: 1")}, {owned, asking("cpu: 100m")}, {owned, asking("cpu: 100m")}}, []int{0, 1, 0},
		},
		"a pod is tried again when its affinity has a match": {
			[]pod{{"", podTerms("podAffinity", "{labelSelector: {matchLabels: {role: db}}, topologyKey: zone}")}, {"", ""}}, []int{0, 0},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			c := NewCluster()
			c.SetNode(NewNode(apiNode("a", "1")))
			c.SetNode(NewNode(apiNode("b", "2")))
			var queue []*Pod
			for i, p := range test.queue {
				full := parse[corev1.Pod](t, fmt.Sprintf("metadata: {name: p%d, namespace: default, %s}, spec: {%s}", i, p.metadata, p.spec))
				if p.spec == "" {
					full.Labels = map[string]string{"role": "db"}
				}
				queue = append(queue, interner.Pod(full))
			}
			got := slices.Repeat([]int{-1}, len(queue))
			left := NewWorld(c.Snapshot()).Schedule(queue, 0, func(pod *Pod, node int) { got[slices.Index(queue, pod)] = node })
			if !slices.Equal(got, test.want) || slices.Contains(got, -1) != (len(left) == 1) {
				t.Errorf("got nodes %v with %d pods left, want %v", got, len(left), test.want)
			}
		})
	}
}

func TestQueueOrder(t *testing.T) {
	pending := func(name, version, spec string) *Pod {
		return interner.Pod(parse[corev1.Pod](t, fmt.Sprintf("metadata: {name: %s, resourceVersion: %q}, spec: {%s}", name, version, spec)))
	}
	want := []*Pod{
		pending("urgent", "40", "priority: 1"),
		pending("older", "30", ""),
		pending("refused-first", "9", ""),
		pending("refused-after", "10", ""),
	}
	want[1].Created = want[1].Created.Add(-time.Second)
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, QueueOrder)
	if !slices.Equal(got, want) {
		t.Errorf("got %s, %s, %s, %s", got[0].Name, got[1].Name, got[2].Name, got[3].Name)
	}
}
