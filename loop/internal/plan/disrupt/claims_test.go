package disrupt

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/simulator"
)

func (c *cluster) store(object metav1.Object, format string, args ...any) {
	c.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+fmt.Sprintf(format, args...)+"}"), object); err != nil {
		c.Fatal(err)
	}
	c.objects.SetObject(interner.Object(object))
}

// withVolume puts a pod on a node, with a volume that it cannot share and that only some pools reach.
func (c *cluster) withVolume(node, pools string) {
	c.store(&corev1.PersistentVolumeClaim{}, `metadata: {namespace: default, name: %s, annotations: {pv.kubernetes.io/bind-completed: 'yes'}},
		spec: {volumeName: %[1]s, accessModes: [ReadWriteOncePod]}`, node)
	c.store(&corev1.PersistentVolume{},
		"metadata: {name: %s}, spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [%s]}]}]}}}", node, pools)
	c.pod(node, 1, func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: node}}}}
	})
}

func (c *cluster) equip(node string, devices string) {
	c.store(&resourcev1.DeviceClass{}, "metadata: {name: gpu}")
	c.store(&resourcev1.ResourceSlice{}, "metadata: {name: %s}, spec: {driver: gpu.test, nodeName: %[1]s, pool: {name: %[1]s, resourceSliceCount: 1}, devices: [%s]}", node, devices)
}

// withDevice puts a pod on a node, with that node's device g0.
func (c *cluster) withDevice(node, selector string) {
	c.store(&resourcev1.ResourceClaim{}, `metadata: {namespace: default, name: %s},
		spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 1, selectors: [{cel: {expression: '%s'}}]}}]}},
		status: {allocation: {devices: {results: [{driver: gpu.test, pool: %[1]s, device: g0}]},
			nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [%[1]s]}]}]}}}`, node, selector)
	c.pod(node, 1, func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{ResourceClaimName: &node}} })
}

// outcome returns where the one pod of a-0 is moved to, or why it stays.
func (c *cluster) outcome() string {
	keep := c.passAfterTimers().Kept["a-0"]
	for _, drain := range c.shared.Drains.Entries {
		if drain.Node == "a-0" {
			return drain.Moves[0].To
		}
	}
	if keep.Blocker != nil {
		return keep.Blocker.Reason.Message
	}
	return keep.Reason.Message
}

func TestPodsThatDifferOnlyInTheirVolumesAreAllMovedToCheaperNodes(t *testing.T) {
	f := newFleet(t)
	for _, zone := range []string{"a", "b", "c"} {
		f.offer("large-"+zone, "16", "64Gi", 0.8)
		f.offer("small-"+zone, "4", "16Gi", 0.2)
		f.withVolume(f.add("large-"+zone, 0), "large-"+zone+", small-"+zone)
	}
	f.rest()
	expect(t, "sizes", f.sizes(), sizes{"small-a": 1, "small-b": 1, "small-c": 1})
	expect(t, "evictions and stranded pods", [2]int{f.evicted, f.stranded}, [2]int{3, 0})
}

func TestPodsFollowTheirVolumes(t *testing.T) {
	for _, mode := range []shard.Mode{shard.Both, shard.Evacuate} {
		for pools, want := range map[string]string{"a, c": "c-0", "a": reason.NoRoom.Message} {
			c := newCluster(t)
			c.withVolume(c.add("a", 0), pools)
			c.add("b", 6)
			c.add("c", 6)
			c.group("a").Mode, c.group("c").Max = mode, 1
			if got := c.outcome(); got != want {
				t.Errorf("%s, a volume in %s: got %q, want %q", mode, pools, got, want)
			}
		}
	}
}

func TestPodsWithDevices(t *testing.T) {
	const one, three = "{name: g0}", "{name: g0}, {name: g1}, {name: g2}"
	for name, test := range map[string]struct{ here, there, selector, want string }{
		"allocated anew":      {three, three, "true", "c-0"},
		"no device is free":   {three, one, "true", reason.NoRoom.Message},
		"its devices are all": {one, three, "true", reason.Utilized.Message},
		"an unknown selector": {three, three, "device.later()", reason.UnmodelledPod.Message},
	} {
		c := newCluster(t)
		c.equip(c.add("a", 0), test.here)
		c.add("b", 6)
		c.equip(c.add("c", 0), test.there)
		c.group("c").Min = 1
		c.withDevice("a-0", test.selector)
		c.withDevice("c-0", "true")
		if got := c.outcome(); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAYoungNodeStartsUntilItHasDevices(t *testing.T) {
	c := newCluster(t)
	c.add("a", 0, 0)
	c.editNode("a-1", func(n *simulator.Node) { n.Created = c.now })
	expect := func(when string, state view.NodeState, upcoming int) {
		t.Helper()
		if v := c.view("me"); v.Node("a-1").State != state || v.Group("a").Upcoming != upcoming {
			t.Errorf("%s: %s with %d upcoming, want %s with %d", when, v.Node("a-1").State, v.Group("a").Upcoming, state, upcoming)
		}
	}
	expect("in a group without devices", view.Ready, 0)
	c.equip("a-0", "{name: g0}")
	expect("beside a node with devices", view.Starting, 1)
	c.equip("a-1", "{name: g0}")
	expect("with its own", view.Ready, 0)
	c.record("a").Description.GPULabel = "pool"
	expect("labelled as having GPUs, which are those devices", view.Ready, 0)
}
