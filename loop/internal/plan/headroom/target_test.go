package headroom

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestFreePercent(t *testing.T) {
	core, anywhere := newPod("user", 1000, 1024), newPod("", 1000, 1024)
	running := func(pods ...*simulator.Pod) func(*cluster) { return func(c *cluster) { c.add(user, pods...) } }
	for name, c := range map[string]struct {
		percent string
		setUp   func(*cluster)
		pending []*simulator.Pod
		want    int
	}{
		"rounds up":            {"20", running(times(90, core)...), nil, 23},
		"exact":                {"20", running(times(80, core)...), nil, 20},
		"exact where floats":   {"70", running(times(3, core)...), nil, 7},
		"decimals":             {"12.5", running(times(70, core)...), nil, 10},
		"scarcest resource":    {"50", running(newPod("", 1000, 8192)), nil, 8},
		"pod count is no size": {"50", running(times(100, newPod("", 10, 1))...), nil, 1},
		"bounded":              {"99.99", running(times(90, core)...), nil, config.MaxSpare},
		"with pending":         {"20", running(times(90, core)...), times(60, core), 38},
		"from zero nodes":      {"20", func(*cluster) {}, times(8, core), 2},
		"too big to come":      {"20", func(*cluster) {}, times(8, newPod("user", 11_000, 1)), 0},
		"other nodes":          {"20", func(c *cluster) { c.add(other, anywhere) }, nil, 0},
		"could go elsewhere":   {"20", func(*cluster) {}, times(8, anywhere), 0},
		"elsewhere is full":    {"20", func(c *cluster) { c.groups[other].Max = 0 }, times(8, anywhere), 2},
		"elsewhere is paused":  {"20", func(c *cluster) { c.groups[other].Mode = shard.Paused }, times(8, anywhere), 2},
		"no templates":         {"20", func(c *cluster) { c.groups[user].Template = nil }, times(8, core), 0},
		"draining node": {"20", func(c *cluster) {
			node := c.nodes[c.add(user, times(8, core)...)]
			node.State, node.Taints = view.Removing, []corev1.Taint{{Key: "leaving", Effect: "NoSchedule"}}
		}, nil, 2},
		"tainted group": {"20", func(c *cluster) {
			c.groups[user].Template.Node.Taints = []corev1.Taint{{Key: "gpu", Effect: "NoSchedule"}}
			c.add(user, core)
		}, nil, 0},
		"daemons, mirror and terminating pods": {"20", running(
			newPod("", 1000, 1, func(p *corev1.Pod) {
				p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
			}),
			newPod("", 1000, 1, func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} }),
			newPod("", 1000, 1, func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Unix(1, 0)) }),
		), nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newCluster()
			c.setUp(cluster)
			rules := parseRules(t, "{name: a, nodeSelector: {pool: user}, pod: {cpu: 1, memory: 1Gi}, freePercent: "+c.percent+"}")
			if got := len(virtualPods(Targets(cluster.view(), rules, c.pending))); got != c.want {
				t.Errorf("%d headroom pods, want %d", got, c.want)
			}
		})
	}
}

func TestHugeRulesDoNotStarveTheSmallOne(t *testing.T) {
	list := ""
	for i := range 20 {
		list += fmt.Sprintf("{name: r%d, pod: {cpu: 1}, count: 100000},", i)
	}
	targets := Targets(newCluster().view(), parseRules(t, list+"{name: small, pod: {cpu: 1}, count: 30}"), nil)
	if total(targets) > maxTotal || targets[20].Count != 30 {
		t.Errorf("%d in all, and %+v", total(targets), targets[20])
	}
}

func BenchmarkTargets(b *testing.B) {
	c := newCluster()
	for range 5000 {
		c.add(user, times(30, newPod("", 100, 100))...)
	}
	v, rules := c.view(), parseRules(b, "{name: a, nodeSelector: {pool: user}, pod: {cpu: 1}, freePercent: 20}")
	for b.Loop() {
		if got := total(Targets(v, rules, nil)); got != 3750 {
			b.Fatal(got)
		}
	}
}
