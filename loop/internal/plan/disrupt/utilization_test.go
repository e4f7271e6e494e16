package disrupt

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestWhatMakesANodeUtilized(t *testing.T) {
	offering := func(name corev1.ResourceName) func(*cluster) {
		return func(c *cluster) {
			c.editNode("a-0", func(n *simulator.Node) { n.Allocatable.Extended = map[corev1.ResourceName]int64{name: 8} })
		}
	}
	publishing := func(driver string) func(*cluster) {
		return func(c *cluster) {
			c.store(&resourcev1.ResourceSlice{}, "metadata: {name: s}, spec: {driver: %s, nodeName: a-0, pool: {name: p}, devices: [{name: d}]}", driver)
		}
	}
	for name, test := range map[string]struct {
		prepare func(*cluster)
		want    reason.Reason
	}{
		"idle GPUs":                  {offering("nvidia.com/gpu"), reason.None},
		"idle network cards":         {offering("nvidia.com/mlnxnics"), reason.Utilized},
		"idle GPU devices":           {publishing("gpu.nvidia.com"), reason.None},
		"idle network devices":       {publishing("dra.net"), reason.Utilized},
		"dead":                       {func(c *cluster) { c.editNode("a-0", unready) }, reason.None},
		"Ready, but without its GPU": {func(c *cluster) { c.record("a").Description.GPULabel = "pool" }, reason.Utilized},
	} {
		c := newCluster(t)
		c.pod(c.add("a", 0), 6, daemon)
		c.add("b", 9)
		test.prepare(c)
		expect(t, name, c.pass().Kept["a-0"].Reason, test.want)
	}
}

func TestABusyNetworkDeviceMakesANodeUtilized(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0)
	c.store(&resourcev1.ResourceSlice{}, "metadata: {name: s}, spec: {driver: dra.net, nodeName: a-0, pool: {name: p}, devices: [{name: d}]}")
	c.store(&resourcev1.ResourceClaim{}, "metadata: {name: nic}, status: {allocation: {devices: {results: [{driver: dra.net, pool: p, device: d}]}}}")
	expect(t, "reason", c.pass().Kept["a-0"].Reason, reason.Utilized)
}
