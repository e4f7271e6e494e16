package view

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/simulator"
)

// Measure is something that the cluster's limits bound, or a quota.
type Measure string

// Cores are counted in thousandths and Memory in bytes.
const (
	NodeCount Measure = "nodes"
	Cores     Measure = "cores"
	Memory    Measure = "memory"
)

// gpusOfType measures the GPUs of one type.
func gpusOfType(kind string) Measure { return Measure("gpu " + kind) }

// quotaInfix joins a resource and a quota in the name of a measure.
const quotaInfix = " in CapacityQuota "

// OfQuota says whether a quota bounds the measure, and not a flag.
func (m Measure) OfQuota() bool { return strings.Contains(string(m), quotaInfix) }

// Totals holds an amount for each measure.
type Totals map[Measure]int64

// Clone returns a copy.
func (t Totals) Clone() Totals { return maps.Clone(t) }

// Add counts in n nodes of the given size; n may be negative.
func (t Totals) Add(perNode Totals, n int) {
	for measure, amount := range perNode {
		t[measure] += amount * int64(n)
	}
}

// isVirtualKubelet is true of a node that is no machine, and reports a size that is made up. It counts for nothing.
func isVirtualKubelet(node *simulator.Node) bool { return node.Labels["type"] == "virtual-kubelet" }

func (t Totals) addNode(node *simulator.Node, gpuLabel string) {
	if isVirtualKubelet(node) {
		return
	}
	t[NodeCount]++
	t[Cores] += node.Capacity.MilliCPU
	t[Memory] += node.Capacity.Memory
	if kind := node.Labels[gpuLabel]; kind != "" {
		t[gpusOfType(kind)] += GPUCount(node.Capacity)
	}
}

// addHiddenGPUs counts the GPUs that a node has but does not show while its driver is down.
func (t Totals) addHiddenGPUs(expected, shown Totals) {
	for measure, amount := range expected {
		if measure != Cores && measure != Memory && shown[measure] == 0 {
			t[measure] += amount
		}
	}
}

// TotalsOf returns what one of a group's nodes counts for.
func (g *Group) TotalsOf(node *simulator.Node) Totals {
	totals := Totals{}
	totals.addNode(node, g.Record.Description.GPULabel)
	return totals
}

// Limit bounds one measure.
type Limit struct {
	Measure  Measure
	Min, Max int64
}

// Limits are all of the cluster's bounds.
type Limits []Limit

// NewLimits converts the limits to the units of Totals.
func NewLimits(given config.Limits) Limits {
	limits := Limits{scaled(Cores, given.Cores, 1000), scaled(Memory, given.MemoryGiB, 1<<30)}
	if given.MaxNodes > 0 {
		limits = append(limits, Limit{NodeCount, 0, int64(given.MaxNodes)})
	}
	for _, kind := range slices.Sorted(maps.Keys(given.GPUs)) {
		limits = append(limits, scaled(gpusOfType(kind), given.GPUs[kind], 1))
	}
	return limits
}

// scaled does not overflow, since people write a huge number to mean no limit.
func scaled(measure Measure, given config.Range, unit int64) Limit {
	most := math.MaxInt64 / unit
	return Limit{measure, min(given.Min, most) * unit, min(given.Max, most) * unit}
}

// Room returns how many nodes of the given size can be added to total.
func (l Limit) Room(total, perNode Totals) int {
	size := perNode[l.Measure]
	if size <= 0 {
		return math.MaxInt32
	}
	return int(min(max(0, (l.Max-total[l.Measure])/size), math.MaxInt32))
}

// On returns all that bounds a group's growth: these limits, and those of the quotas that select it.
func (l Limits) On(g *Group) Limits {
	if len(g.quotaLimits) == 0 {
		return l
	}
	return slices.Concat(l, g.quotaLimits)
}

// Room returns how many of a group's nodes can be added to total within the limits On it, and the measure that stops more.
func (l Limits) Room(total Totals, g *Group) (int, Measure) {
	room, tightest := math.MaxInt32, Measure("")
	for _, limit := range l.On(g) {
		if fits := limit.Room(total, g.PerNode); fits < room {
			room, tightest = fits, limit.Measure
		}
	}
	return room, tightest
}

// AllowRemoval says whether total stays above every minimum without one node of the given size.
func (l Limits) AllowRemoval(total, perNode Totals) bool {
	return !slices.ContainsFunc(l, func(limit Limit) bool {
		size := perNode[limit.Measure]
		return size > 0 && total[limit.Measure]-size < limit.Min
	})
}
