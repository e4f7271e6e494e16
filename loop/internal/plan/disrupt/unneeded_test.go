package disrupt

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func unready(n *simulator.Node) { n.Ready = false }

func balancing(c *cluster) { c.options.ScaleUp.Balance.Enabled = true }

func wholeOnly(c *cluster, group string) {
	c.record(group).Description.Options.ZeroOrMaxNodeScaling = new(true)
}

// In each case a-0 has a pod of one core, which a-1 has room for.
func TestWhyANodeStays(t *testing.T) {
	onNode := func(edit func(*simulator.Node)) func(*cluster) { return func(c *cluster) { c.editNode("a-0", edit) } }
	for name, test := range map[string]struct {
		change func(*cluster)
		want   reason.Reason
	}{
		"it does not": {func(*cluster) {}, reason.None},
		"flag":        {func(c *cluster) { c.options.Enabled = false }, reason.ScaleDownOff},
		"up-only":     {func(c *cluster) { c.group("a").Mode = shard.UpOnly }, reason.ScaleDownOff},
		"paused":      {func(c *cluster) { c.configure("shards: {a: {mode: paused}}") }, reason.ScaleDownOff},
		"rollout":     {func(c *cluster) { c.record("a").ScaleDownBlocked = "rolling" }, reason.OnHold},
		"down-only":   {func(c *cluster) { c.group("a").Mode = shard.DownOnly }, reason.None},
		"annotation": {onNode(func(n *simulator.Node) {
			n.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
		}), reason.Annotated},
		"unreadable":                    {onNode(func(n *simulator.Node) { *n = *view.StandInNode(n) }), reason.NodeUnreadable},
		"twin":                          {onNode(func(n *simulator.Node) { n.ProviderID = "a-1" }), reason.DuplicateProviderID},
		"starting":                      {onNode(func(n *simulator.Node) { n.Ready, n.Created = false, epoch }), reason.NotStarted},
		"unready":                       {onNode(unready), reason.None},
		"unready, flag off":             {func(c *cluster) { c.editNode("a-0", unready); c.options.UnreadyEnabled = false }, reason.UnreadyKept},
		"group minimum":                 {func(c *cluster) { c.group("a").Min = 2 }, reason.AtMinimum},
		"minimum, with a node on order": {func(c *cluster) { c.group("a").Min, c.record("a").Target = 2, 3 }, reason.AtMinimum},
		"cluster minimum":               {func(c *cluster) { c.options.Limits = view.Limits{{Measure: view.Cores, Min: 10_001}} }, reason.AtClusterFloor},
		"cluster just above":            {func(c *cluster) { c.options.Limits = view.Limits{{Measure: view.Cores, Min: 10_000}} }, reason.None},
		"utilized":                      {func(c *cluster) { c.pod("a-0", 5) }, reason.Utilized},
		"bare pod":                      {func(c *cluster) { c.pod("a-0", 1, bare) }, reason.PodBlocks},
		"exhausted PDB":                 {func(c *cluster) { c.setPDB(0) }, reason.PodBlocks},
		"exhausted PDB, safe to evict": {func(c *cluster) {
			c.delete(c.host("a-0").Pods[0])
			c.pod("a-0", 1, safeToEvict("true"))
			c.setPDB(0)
		}, reason.PodBlocks},
		"no room":                 {func(c *cluster) { c.pod("a-0", 4) }, reason.NoDestination},
		"expendable needs none":   {func(c *cluster) { c.pod("a-0", 4, func(p *corev1.Pod) { p.Spec.Priority = new(int32(-11)) }) }, reason.None},
		"destination unready":     {func(c *cluster) { c.editNode("a-1", unready); c.options.UnreadyEnabled = false }, reason.NoDestination},
		"a dead node needs it":    {func(c *cluster) { c.editNode("a-1", unready) }, reason.RoomNeeded},
		"destination is deleting": {func(c *cluster) { c.editNode("a-1", func(n *simulator.Node) { n.Deleting = true }) }, reason.NoDestination},
		"a pending pod needs it":  {func(c *cluster) { c.pod("", 9) }, reason.RoomNeeded},
		"pending pod fits none":   {func(c *cluster) { c.pod("", 11) }, reason.None},
		"pending pod is gated":    {func(c *cluster) { c.editPod(c.pod("", 9), func(p *simulator.Pod) { p.Unschedulable = false }) }, reason.None},
		"pending pod's shape is backed off": {func(c *cluster) {
			c.record("a").ShapeBackoffs = map[string]ledger.ShapeBackoff{c.pod("", 9).Shape.Fingerprint(): {Lasting: true}}
		}, reason.None},
		"pod is nominated to it": {func(c *cluster) { c.editPod(c.pod("", 10), func(p *simulator.Pod) { p.NominatedNode = "a-0" }) }, reason.RoomNeeded},
		"headroom":               {func(c *cluster) { c.configure("headroom: [{name: h, pod: {cpu: 1}, count: 4}]") }, reason.Headroom},
		"headroom just fits":     {func(c *cluster) { c.configure("headroom: [{name: h, pod: {cpu: 1}, count: 3}]") }, reason.None},
		"all or nothing":         {func(c *cluster) { wholeOnly(c, "a") }, reason.WholeGroup},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("a", 1, 6)
			test.change(c)
			d := c.pass()
			expect(t, "reason", d.Kept["a-0"].Reason, test.want)
			expect(t, "has a timer", !d.Unneeded["a"]["a-0"].IsZero(), test.want == reason.None)
		})
	}
}

func TestUtilization(t *testing.T) {
	asking := func(name corev1.ResourceName, amount string) podEdit {
		return func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests[name] = resource.MustParse(amount) }
	}
	mirror := func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} }
	ending := func(ago time.Duration) podEdit {
		return func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(epoch.Add(-ago))) }
	}
	for name, test := range map[string]struct {
		// The node has a pod of 2 cores, and one of 5 with this edit.
		edit             podEdit
		options          string
		share, threshold float64
	}{
		"cores":            {func(*corev1.Pod) {}, "scaleDownUtilizationThreshold: 0.6", 0.7, 0.6},
		"memory is larger": {asking("memory", "32Gi"), "", 0.8, 0.5},
		"only GPUs count":  {asking("nvidia.com/gpu", "1"), "scaleDownGpuUtilizationThreshold: 0.3", 0.25, 0.3},
		"daemons count":    {daemon, "ignoreMirrorPodsUtilization: true", 0.7, 0.5},
		"daemons ignored":  {daemon, "ignoreDaemonSetsUtilization: true", 0.4, 0.5},
		"mirrors count":    {mirror, "ignoreDaemonSetsUtilization: true", 0.7, 0.5},
		"mirrors ignored":  {mirror, "ignoreMirrorPodsUtilization: true", 0.4, 0.5},
		"terminating":      {ending(0), "", 0.7, 0.5},
		"long overdue":     {ending(time.Minute), "", 0.2, 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.configure("groups: [{match: a, " + test.options + "}]")
			if pod := c.pod(c.add("a", 2), 5, test.edit); len(pod.Shape.Requests.Extended) > 0 {
				c.editNode("a-0", func(n *simulator.Node) { n.Allocatable.Extended = map[corev1.ResourceName]int64{"nvidia.com/gpu": 4} })
			}
			share, threshold := utilization(&simulator.Snapshot{}, c.view("me").Node("a-0"), c.now)
			expect(t, "share and threshold", []float64{share, threshold}, []float64{test.share, test.threshold})
		})
	}
}

func TestWhichNodesAreUnneeded(t *testing.T) {
	const headroomRule = "headroom: [{name: h, pod: {cpu: 10}, count: 4}]"
	for name, test := range map[string]struct {
		build func(*cluster)
		want  string
	}{
		"at the threshold":    {func(c *cluster) { c.add("a", 5, 5) }, "a-1"},
		"the emptiest":        {func(c *cluster) { c.add("a", 4, 2, 5) }, "a-1"},
		"room is used once":   {func(c *cluster) { c.add("a", 6, 4, 4, 4) }, "a-2 a-3"},
		"down to the minimum": {func(c *cluster) { c.add("a", 1, 0, 0, 1); c.group("a").Min = 2 }, "a-1 a-2"},
		"one minimum for groups": {func(c *cluster) {
			c.add("a", 0, 0)
			c.add("b", 0)
			c.options.Limits = view.Limits{{Measure: view.Cores, Min: 15_000}}
		}, "b-0"},
		"room in another shard": {func(c *cluster) { c.add("a", 3); c.add("b", 7); c.holders["b"] = "other" }, "a-0"},
		"a whole group":         {func(c *cluster) { c.add("a", 1, 0); c.add("b", 7); wholeOnly(c, "a") }, "a-0 a-1"},
		"part of a whole group leaves its room to others": {func(c *cluster) {
			c.add("a", 3)
			c.pod(c.add("a", 0), 4, pinnedTo("a"))
			c.add("b", 4)
			c.editNode("a-0", func(n *simulator.Node) { n.Taints = []corev1.Taint{{Key: "own", Effect: corev1.TaintEffectNoSchedule}} })
			c.editNode("a-1", func(n *simulator.Node) { n.Taints = []corev1.Taint{{Key: "own", Effect: corev1.TaintEffectNoSchedule}} })
			c.add("c", 6)
			wholeOnly(c, "a")
		}, "b-0"},
		"unbalanced": {func(c *cluster) { c.add("a", 4, 4, 4, 4); c.add("b", 4, 4) }, "a-3 b-0 b-1"},
		"balanced":   {func(c *cluster) { c.add("a", 4, 4, 4, 4); c.add("b", 4, 4); balancing(c) }, "a-2 a-3 b-1"},
		"balanced around headroom": {func(c *cluster) {
			c.add("a", 0, 0, 0, 0, 0)
			c.add("b", 0, 0, 0)
			c.configure(headroomRule)
			balancing(c)
		}, "a-2 a-3 a-4 b-2"},
		"headroom moves off down-only": {func(c *cluster) {
			c.add("a", 0, 0)
			c.add("b", 0, 0, 0, 0)
			c.group("b").Mode = shard.DownOnly
			c.configure(headroomRule)
		}, "b-0 b-1 b-2 b-3"},
		"unless no group could carry it": {func(c *cluster) {
			c.add("b", 0, 0, 0, 0)
			c.group("b").Mode = shard.DownOnly
			c.group("a").Max = 3
			c.configure(headroomRule)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			test.build(c)
			expect(t, "at first", timed(c.pass()), test.want)
			expect(t, "removed", nodesOf(c.passAfterTimers().Admit), test.want)
		})
	}
}

func TestHoldersOfSimilarGroupsPickTheSameNodes(t *testing.T) {
	c := newCluster(t)
	c.add("a", 4, 4, 4, 4)
	c.add("b", 4, 4)
	c.holders["b"] = "other"
	balancing(c)
	var got []string
	for _, v := range []*view.View{c.view("me"), c.view("other")} {
		d, _ := c.commit(v)
		maps.DeleteFunc(d.Unneeded, func(group string, _ map[string]time.Time) bool { return !v.Group(group).Held })
		got = append(got, timed(d))
	}
	expect(t, "timers", got, []string{"a-2 a-3", "b-1"})
}

// In each case the timer of a-1, which has a pod of 2 cores, has run for a minute.
func TestTimerSurvives(t *testing.T) {
	young := func(c *cluster) podEdit {
		return func(p *corev1.Pod) { p.CreationTimestamp = metav1.NewTime(c.now) }
	}
	for name, test := range map[string]struct {
		change func(*cluster)
		want   bool
	}{
		"a pod more":                 {func(c *cluster) { c.pod("a-1", 1) }, true},
		"a pod replaced":             {func(c *cluster) { c.terminate(c.host("a-1").Pods[0]); c.pod("a-1", 2) }, true},
		"a pending pod":              {func(c *cluster) { c.pod("", 1) }, true},
		"a better newcomer":          {func(c *cluster) { c.add("a", 0); c.group("a").Min = 2 }, true},
		"a new holder":               {func(c *cluster) { c.group("a").Shard = "elsewhere" }, true},
		"a PDB that is recovering":   {func(c *cluster) { c.setPDB(0); c.pod("a-0", 2, young(c)) }, true},
		"a PDB that stays exhausted": {func(c *cluster) { c.setPDB(0) }, false},
		"its room being taken":       {func(c *cluster) { c.pod("a-0", 3) }, false},
		"getting busy":               {func(c *cluster) { c.pod("a-1", 4) }, false},
		"a new node of its name":     {func(c *cluster) { c.wait(time.Hour); c.editNode("a-1", func(n *simulator.Node) { n.Created = c.now }) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.add("a", 6, 2)
			c.pass()
			c.wait(time.Minute)
			test.change(c)
			expect(t, "timer kept", c.pass().Unneeded["a"]["a-1"].Equal(epoch), test.want)
		})
	}
}

func TestTimersSurviveOtherDrains(t *testing.T) {
	c := newCluster(t)
	c.add("a", slices.Repeat([]int{2}, 10)...)
	c.options.MaxDrains = 1
	c.pass()
	c.wait(unneededTime)
	for left := 10; left > 2; left-- {
		expect(t, "drains admitted", len(c.pass().Admit), 1)
		expect(t, "timers beside the drain", len(c.pass().Unneeded["a"]), left-3)
		c.finish()
	}
}

func TestNewCandidateIsNotMadeADestinationNeedlessly(t *testing.T) {
	c := newCluster(t)
	c.add("a", 6, 6, 2)
	c.pass()
	c.delete(c.host("a-0").Pods[0])
	expect(t, "timers", timed(c.pass()), "a-0 a-2")
}

func TestTwoNodesDoNotTakeTurnsAtBeingUnneeded(t *testing.T) {
	c := newCluster(t)
	for range 2 {
		node := c.add("a", 1)
		c.pod(node, 1, app("picky"), pinnedTo("b"))
	}
	// First-fit gives this room to the plain pod, unless the other node of a is open.
	c.add("b", 9)
	for range 3 {
		expect(t, "unneeded", timed(c.pass()), "a-0")
		c.wait(time.Second)
	}
}
