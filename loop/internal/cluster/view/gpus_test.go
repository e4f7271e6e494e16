package view

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestGPUsAreKnownByName(t *testing.T) {
	for name, isGPU := range map[corev1.ResourceName]bool{
		"nvidia.com/gpu": true, "nvidia.com/gpu.shared": true, "nvidia.com/mig-1g.5gb": true, "nvidia.com/mig-3g.20gb.shared": true,
		"amd.com/gpu": true, "amd.com/cpx_nps4": true, "gpu.intel.com/i915": true, "habana.ai/gaudi": true,
		"nvidia.com/mlnxnics": false, "nvidia.com/hostdev": false, "nvidia.com/gpumem": false, "gpu.intel.com/i915_monitoring": false,
	} {
		f := newFixture(1)
		gpuTemplate(f)
		offered := map[corev1.ResourceName]int64{name: 7}
		f.nodes[0].Labels, f.nodes[0].Capacity.Extended, f.nodes[0].Allocatable.Extended = f.record.Description.Template.Labels, offered, offered
		v := f.build()
		wantState, wantTotal := Unready, int64(2) // The template's, which the node has yet to show.
		if isGPU {
			wantState, wantTotal = Ready, 7
		}
		expect.Equivalent(t, string(name)+" counts", GPUCount(simulator.Resources{Extended: offered}) == 7, isGPU)
		expect.Equivalent(t, string(name)+" state", v.Nodes[0].State, wantState)
		expect.Equivalent(t, string(name)+" total", v.Total[gpusOfType("t4")], wantTotal)
	}
}

func TestANodeWhosePodsUseAGPUOfAnotherNameIsReady(t *testing.T) {
	for name, want := range map[corev1.ResourceName]NodeState{"nvidia.com/GA102GL_A10": Ready, "nvidia.com/pgpu": Ready, "hugepages-2Mi": Unready} {
		f := newFixture(1)
		gpuTemplate(f)
		offered := map[corev1.ResourceName]int64{name: 1}
		f.nodes[0].Labels, f.nodes[0].Capacity.Extended, f.nodes[0].Allocatable.Extended = f.record.Description.Template.Labels, offered, offered
		f.nodes[0].Used.Extended = offered
		expect.Equivalent(t, string(name), f.build().Nodes[0].State, want)
	}
}
