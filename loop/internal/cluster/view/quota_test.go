package view

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/simulator"
)

func quotaOf(t *testing.T, spec string) *Quota {
	t.Helper()
	object := &optional.Object{}
	expect.NoError(t, yaml.Unmarshal([]byte("{metadata: {name: q}, spec: "+spec+"}"), &object.Object))
	return NewQuota(object)
}

func TestAMalformedQuotaNamesItsFault(t *testing.T) {
	const limits = "limits: {resources: {cpu: 4}}"
	for spec, want := range map[string]string{
		"null":                               "spec.limits.resources must be a map",
		"{limits: {cpu: 4}}":                 "spec.limits.resources must be a map",
		"{limits: {resources: [cpu]}}":       "spec.limits.resources must be a map",
		"{limits: {resources: {cpu: lots}}}": `resources[cpu] is "lots"`,
		"{limits: {resources: {cpu: -1}}}":   "resources[cpu] is -1",
		"{limits: {resources: {cpu: 500m}}}": `resources[cpu] is "500m"`,
		"{limits: {resources: {cpu: null}}}": "resources[cpu] is null",

		`{limits: {resources: {cpu: "1e-999999999"}}}`:                                 "must be a whole quantity",
		"{limits: {resources: {" + strings.Repeat("x", 64) + ": 1}}}":                  "longer than 63",
		"{selector: {team: red}, " + limits + "}":                                      `spec.selector: unknown field "team"`,
		"{selector: team=red, " + limits + "}":                                         "spec.selector: cannot unmarshal string",
		"{selector: {matchExpressions: [{key: a, operator: Equals}]}, " + limits + "}": `"Equals" is not a valid`,
	} {
		if q := quotaOf(t, spec); !strings.Contains(q.Invalid, want) || len(q.Limits) > 0 {
			t.Errorf("%s: got %q and %d limits, want %q", spec, q.Invalid, len(q.Limits), want)
		}
	}
}

func TestRoomUnderAQuota(t *testing.T) {
	const red = "selector: {matchLabels: {team: red}}, "
	labelled := func(f *fixture) {
		f.record.Description.Template.Labels = map[string]string{"team": "red"}
		for _, node := range f.nodes {
			node.Labels = map[string]string{"team": "red"}
		}
	}
	unlabelled := func(f *fixture) { f.nodes[0].Labels = nil }
	unmanaged := func(labels map[string]string) change {
		return func(f *fixture) {
			f.nodes = append(f.nodes, &simulator.NodeInfo{Node: &simulator.Node{Name: "other", Labels: labels, Ready: true}})
		}
	}
	none := all()
	for name, c := range map[string]struct {
		selector, resources string
		change              change
		want                int
	}{
		"cores":                       {"", `cpu: "23"`, none, 3},
		"the tightest resource":       {"", "cpu: 1k, nodes: 3", none, 1},
		"already exceeded":            {"", "nodes: 1", none, 0},
		"a huge limit":                {"", "cpu: 9E", none, 98},
		"a resource that none has":    {"", "example.com/fpga: 0", none, 98},
		"other nodes":                 {red, "nodes: 0", none, 98},
		"orders and upcoming nodes":   {red, "nodes: 9", all(labelled, ordered(2), requested(1)), 4},
		"a node that is being taken":  {red, "nodes: 3", all(labelled, drained), 1},
		"a label that is late":        {red, "nodes: 3", all(labelled, unlabelled, young), 1},
		"a label that was removed":    {red, "nodes: 3", all(labelled, unlabelled), 2},
		"an unmanaged node":           {"", "nodes: 4", unmanaged(nil), 1},
		"a virtual kubelet":           {"", "nodes: 4", unmanaged(map[string]string{"type": "virtual-kubelet"}), 2},
		"GPUs by their resource name": {"", "nvidia.com/gpu: 8", all(gpuTemplate, showsGPUs, secondShowsGPUs), 2},
		"GPUs by their label":         {"", "t4: 8", all(gpuTemplate, showsGPUs, secondShowsGPUs), 2},
		"GPUs that are late":          {"", "nvidia.com/gpu: 8", all(gpuTemplate, secondShowsGPUs, young, notReady), 2},
	} {
		f := newFixture(2)
		c.change(f)
		f.Quotas = []*Quota{quotaOf(t, "{"+c.selector+"limits: {resources: {"+c.resources+"}}}")}
		v := f.build()
		expect.Equal(t, name, Limits{}.RoomToGrow(v.Groups[0], 0, v.Total), c.want)
	}
}

func secondShowsGPUs(f *fixture) {
	shown := simulator.NewNode(f.record.Description.Template)
	f.nodes[1].Labels, f.nodes[1].Capacity, f.nodes[1].Allocatable = shown.Labels, shown.Capacity, shown.Allocatable
}
