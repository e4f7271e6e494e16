package scaleup

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestATemplatesBetaLabelsDoNotSetItApartFromALiveNode(t *testing.T) {
	live := map[string]string{corev1.LabelOSStable: "linux", corev1.LabelInstanceTypeStable: "large"}
	compared := func(labels map[string]string) string {
		return Balance{}.comparedLabels(&view.Group{Template: &simulator.NodeTemplate{Node: &simulator.Node{Labels: labels}}})
	}
	if template := provider.WithBetaLabels(live); compared(live) != compared(template) {
		t.Errorf("%v and %v are not alike", live, template)
	}
}

func TestTheLabelThatPreventsBalancingIsNamed(t *testing.T) {
	f := newFixture()
	f.options.Balance = balanced
	for _, g := range append(f.zonal("w", 4, "abc"), f.group("w/large", 64)) {
		g.Mode, g.Template.Node.Labels["team-zone"] = shard.Both, g.ID
	}
	f.want(replicas("web", 6, 3000))
	got := f.expect(t, counts{"w/a": 6}).Purchases[0].Unlike
	if diff := cmp.Diff([]Unlike{{"w/b", []string{"team-zone"}}, {"w/c", []string{"team-zone"}}}, got); diff != "" {
		t.Errorf("unlike groups (-want +got):\n%s", diff)
	}

	f.options.Balance.IgnoreLabels = []string{"team-zone"}
	f.want(replicas("more", 6, 3000))
	for _, p := range f.expect(t, counts{"w/b": 3, "w/c": 3}).Purchases {
		if len(p.Unlike) > 0 {
			t.Errorf("balanced groups are called unlike: %v", p.Unlike)
		}
	}
}

func TestSimilar(t *testing.T) {
	edits := map[string]func(g *view.Group, b *Balance){
		"same":                func(*view.Group, *Balance) {},
		"own label":           func(g *view.Group, _ *Balance) { g.Template.Node.Labels["shardscaler.dev/shard"] = "blue" },
		"AWS label":           func(g *view.Group, _ *Balance) { g.Template.Node.Labels["eks.amazonaws.com/nodegroup"] = "x" },
		"ignored label":       func(g *view.Group, b *Balance) { g.Template.Node.Labels["x"], b.IgnoreLabels = "y", []string{"x"} },
		"only labels":         func(g *view.Group, b *Balance) { g.Template.Node.Capacity.Pods, b.OnlyLabels = 1, []string{"pool"} },
		"1% memory":           func(g *view.Group, _ *Balance) { g.Template.Node.Capacity.Memory -= 160 << 20 },
		"4% allocatable":      func(g *view.Group, _ *Balance) { g.Template.Node.Allocatable.MilliCPU -= 160 },
		"not: other label":    func(g *view.Group, _ *Balance) { g.Template.Node.Labels["x"] = "" },
		"not: label missing":  func(_ *view.Group, b *Balance) { b.OnlyLabels = []string{"x"} },
		"not: 2% memory":      func(g *view.Group, _ *Balance) { g.Template.Node.Capacity.Memory -= 330 << 20 },
		"not: any CPU":        func(g *view.Group, _ *Balance) { g.Template.Node.Capacity.MilliCPU-- },
		"not: 6% allocatable": func(g *view.Group, b *Balance) { g.Template.Node.Allocatable.MilliCPU, b.FreeRatio = 3760, 1 },
		"not: 6% free":        func(g *view.Group, _ *Balance) { g.Template.Static.MilliCPU = 240 },
		"not: all or nothing": func(g *view.Group, _ *Balance) { g.AllOrNothing = true },
		"not: GPU": func(g *view.Group, _ *Balance) {
			g.Template.Node.Allocatable.Extended = map[corev1.ResourceName]int64{"nvidia.com/gpu": 1}
		},
	}
	for name, edit := range edits {
		groups, balance := newFixture().zonal("p", 4, "ab"), balanced
		edit(groups[1], &balance)
		want := !strings.HasPrefix(name, "not:")
		similar := func(a, b *view.Group) bool {
			return balance.comparedLabels(a) == balance.comparedLabels(b) && balance.similarSize(a, b)
		}
		if got := []bool{similar(groups[0], groups[1]), similar(groups[1], groups[0])}; !cmp.Equal(got, []bool{want, want}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
