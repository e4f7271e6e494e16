package simulator

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// TestReach runs on nodes a and b in zone 1, of which b is tainted, and c in zone 2.
func TestReach(t *testing.T) {
	c := NewCluster()
	nodes := []*corev1.Node{apiNode("a", "1"), apiNode("b", "1"), apiNode("c", "2")}
	nodes[1].Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoSchedule}}
	for _, node := range nodes {
		c.SetNode(NewNode(node))
	}
	w := NewWorld(c.Snapshot())
	const claim = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
	for _, test := range []struct{ node, spec, want string }{
		{"a", "", "a"},
		{"a", podTerms("podAntiAffinity", term("web", corev1.LabelHostname, "")), "a"},
		{"a", claim, "a"},
		{"a", spreading("web", ""), "ab"},
		{"a", spreading("web", "nodeAffinityPolicy: Ignore"), "abc"},
		{"a", podTerms("podAntiAffinity", term("web", "zone", "")), "abc"},
		{"a", podTerms("podAffinity", term("web", corev1.LabelHostname, "")), "abc"},
		{"a", "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {}}}}]", "abc"},
		{"a", "resourceClaims: [{name: gpu, resourceClaimName: gpu}]", "abc"},
		{"a", "schedulingGroup: {podGroupName: gang}", "abc"},
		{"", claim, "abc"},
	} {
		pod, got := interner.Pod(parse[corev1.Pod](t, podOn(test.node, "web", "nodeSelector: {zone: '1'}, "+test.spec))), ""
		for node := range w.Reach(pod).Nodes() {
			got += nodes[node].Name
		}
		if got != test.want {
			t.Errorf("a pod on %q with %s reaches %q, want %q", test.node, test.spec, got, test.want)
		}
	}
}
