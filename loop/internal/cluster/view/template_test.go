package view

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestTemplateSource(t *testing.T) {
	alone := func(f *fixture) { f.nodes = f.nodes[:1] }
	justReady := func(f *fixture) { f.nodes[0].ReadySince = now.Add(-time.Second) }
	cordoned := func(f *fixture) { f.nodes[0].Cordoned = true }
	undescribed := func(f *fixture) { f.record.Description.Template = nil }
	othersHaveAnFPGA := func(f *fixture) {
		f.nodes[1].Allocatable.Extended = map[corev1.ResourceName]int64{"example.com/fpga": 1}
	}
	remembers := func(f *fixture) {
		f.record.Description.Sample = &ledger.Sample{}
		f.record.Description.Sample.Node.Name = "gone"
	}
	for name, test := range map[string]struct {
		change change
		want   string
	}{
		"the newest":                            {young, "n0"},
		"unless it is immature":                 {all(young, justReady), "n1"},
		"or singled out":                        {all(young, tainted("quarantine")), "n1"},
		"or doomed":                             {all(young, drained), "n1"},
		"or cordoned":                           {all(young, cordoned), "n1"},
		"or lacks a plugin's resource":          {all(young, othersHaveAnFPGA), "n1"},
		"the provider's beats an immature node": {all(young, justReady, alone), "template"},
		"and a cordoned one":                    {all(cordoned, alone), "template"},
		"a stored sample beats the provider's":  {all(justReady, alone, remembers), "gone"},
		"but not a live one":                    {all(alone, remembers), "n0"},
		"any node beats nothing":                {all(justReady, alone, undescribed), "n0"},
		"stored, if none is ready":              {all(notReady, alone), "template"},
		"stored, at zero":                       {func(f *fixture) { f.nodes = nil }, "template"},
	} {
		f := newFixture(2)
		test.change(f)
		expect.Equivalent(t, name, f.build().Group("g").Template.Node.Name, test.want)
	}
}

func foreseesDevices(f *fixture) {
	f.record.Description.Devices = []resourcev1.ResourceSliceSpec{{Driver: "gpu.test"}}
}

func TestStoredTemplateHasDevicesAndLimits(t *testing.T) {
	f := newFixture(0)
	foreseesDevices(f)
	f.record.Description.AttachLimits = map[string]int{"disk": 8}
	template := f.build().Group("g").Template
	expect.Equivalent(t, "devices", template.Devices, f.record.Description.Devices)
	expect.Equivalent(t, "limits", template.AttachLimits, f.record.Description.AttachLimits)
}

func TestNoTemplate(t *testing.T) {
	f := newFixture(0)
	f.record.Description.Template = nil
	g := f.build().Group("g")
	expect.Equivalent(t, "has a template", g.Template != nil, false)
	expect.Equivalent(t, "each", g.PerNode, Totals{NodeCount: 1})
}

func TestTemplateShedsItsSamplesState(t *testing.T) {
	f := newFixture(1)
	f.options.Health.StatusTaints = []string{"busy"}
	for _, key := range []string{UnneededTaint, EvacuationTaint, "dedicated", "busy", corev1.TaintNodeUnschedulable, "status-taint.cluster-autoscaler.kubernetes.io/x"} {
		tainted(key)(f)
	}
	core := &simulator.Shape{Requests: simulator.Resources{MilliCPU: 1000}}
	f.nodes[0].Pods = []*simulator.Pod{{Shape: core, Traits: &simulator.Traits{Mirror: true}}, {Shape: core, Traits: &simulator.Traits{}}}

	template := f.build().Group("g").Template
	expect.Equivalent(t, "taints", template.Node.Taints, []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}})
	expect.Equivalent(t, "sample", template.Sample, "n0")
	expect.Equivalent(t, "static pods", template.Static.MilliCPU, 1000)
	expect.Equivalent(t, "the sample's first taint", f.nodes[0].Taints[0].Key, UnneededTaint)
}

func TestASampleGainsTheDeclaredResourcesThatItLacks(t *testing.T) {
	f := newFixture(1)
	f.record.Description.DeclaredResources = corev1.ResourceList{"cpu": resource.MustParse("64"), "example.com/fuse": resource.MustParse("20")}
	g := f.build().Group("g")
	want := simulator.Resources{MilliCPU: 4000, Extended: map[corev1.ResourceName]int64{"example.com/fuse": 20}}
	expect.Equivalent(t, "capacity", g.Template.Node.Capacity, want)
	expect.Equivalent(t, "allocatable", g.Template.Node.Allocatable, want)
	expect.Equivalent(t, "the live node", f.nodes[0].Allocatable, simulator.Resources{MilliCPU: 4000})
}

func TestWellKnownStartupTaints(t *testing.T) {
	for _, key := range []string{
		"node.cilium.io/agent-not-ready", "ebs.csi.aws.com/agent-not-ready", "disk.csi.azure.com/agent-not-ready", "cni.istio.io/not-ready",
		"node.projectcalico.org/network-not-ready", "node.gardener.cloud/critical-components-not-ready", "readiness.k8s.io/StorageReady",
	} {
		f := newFixture(1)
		all(young, tainted(key))(f)
		f.record.Description.Template.Spec.Taints = f.nodes[0].Taints
		v := f.build()
		expect.Equivalent(t, key+": state", v.Nodes[0].State, Starting)
		expect.Equivalent(t, key+": the template's taints", v.Group("g").Template.Node.Taints, nil)
		f.options.Health.StatusTaints = []string{key}
		expect.Equivalent(t, key+": state, if declared a status taint", f.build().Nodes[0].State, Ready)
	}
}

func TestASampleSurvivesInTheRecord(t *testing.T) {
	f := newFixture(1)
	node := f.nodes[0]
	node.Labels, node.Features = map[string]string{"team": "a", "local-disk": "n0", corev1.LabelHostname: "n0"}, []string{"Feature"}
	node.Allocatable = simulator.Resources{MilliCPU: 3900, Extended: map[corev1.ResourceName]int64{"example.com/fpga": 1}}
	node.Pods = []*simulator.Pod{{Shape: &simulator.Shape{Requests: simulator.Resources{MilliCPU: 100}}, Traits: &simulator.Traits{Mirror: true}}}
	v := f.build()
	f.record.Description.Sample, f.nodes = v.SampleToStore(v.Group("g")), nil

	next := f.build().Group("g").Template
	expect.Equivalent(t, "labels", next.Node.Labels, map[string]string{"team": "a", "local-disk": simulator.NodeNamePlaceholder})
	expect.Equivalent(t, "allocatable", next.Node.Allocatable, node.Allocatable)
	expect.Equivalent(t, "features", next.Node.Features, node.Features)
	expect.Equivalent(t, "static pods", next.Static.MilliCPU, 100)
}
