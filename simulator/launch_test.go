package simulator

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestALaunchedNodeIsLikeOneAddedToAWorld(t *testing.T) {
	s := fixture{t}
	c := NewCluster()
	for _, object := range (objects{zonedNode("a", "1"), s.limit("a", "disk", 3), s.gpus("a", "{name: first}"), s.pod("p", "a", "")}) {
		add(c, object)
	}
	c.SetDaemonSet(interner.DaemonSet(named[appsv1.DaemonSet](t, "default", "logs",
		"spec: {template: {spec: {containers: [{"+requesting("cpu: 100m")+"}]}}}")))
	before := c.Snapshot()
	template := &NodeTemplate{Node: before.Nodes[0].Node, Sample: "a", Static: Resources{MilliCPU: 250, Memory: 1 << 20, Pods: 2}}

	edited := before.Edit()
	edited.Launch(template, before, []string{"b", "c"}, time.Unix(1, 0))
	after := edited.Snapshot()

	supposed := NewWorld(before)
	expect.Equal(t, "free", NewWorld(after).Free(2), supposed.Free(supposed.AddNode(template)))
	expect.Equal(t, "host", after.Nodes[2].Labels[corev1.LabelHostname], "c")
	expect.Equal(t, "attach limits", after.AttachLimits("c"), map[string]int{"disk": 3})
	expect.Equal(t, "pool", after.Devices("c")[0].Pool.Name, "c/a")
	expect.Equal(t, "the old node's pods", len(after.Nodes[0].Pods), 1)
	for _, pod := range after.Nodes[2].Pods {
		expect.Equal(t, pod.Name+" is per node", pod.PerNode(), true)
	}
	expect.Equal(t, "nodes of the first snapshot", len(before.Nodes), 1)
	expect.Equivalent(t, "devices in the first snapshot", before.Devices("c"), nil)
}
