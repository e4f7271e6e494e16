package view

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/simulator"
)

// The sources of a real price, besides a rule of the live configuration.
const (
	FromTable    = config.LiveName + " prices"
	FromTag      = "the group's tag or annotation"
	FromProvider = "the provider"
)

// NodePrice returns the price of a node that exists. In a group of several instance types it may differ from the group's.
func (v *View) NodePrice(n *Node) Price {
	g, instanceType := n.Group, instanceTypeOf(n.Node)
	if g == nil {
		return RelativePrice(n.Capacity).WithHourly(v.Live.Prices[instanceType], FromTable)
	}
	instanceType = cmp.Or(instanceType, g.instanceType)
	return weigh(n.Capacity, g.deviceGPUs).WithHourly(v.hourlyPrice(g, instanceType, v.fetchedPrice(g).Of(instanceType)))
}

// priceGroup sets the price of the group's next node.
func (v *View) priceGroup(g *Group) {
	var capacity simulator.Resources
	if t := g.Template; t != nil {
		capacity = t.Node.Capacity
		g.instanceType = instanceTypeOf(t.Node)
		g.deviceGPUs = countGPUs(t.Devices)
		if t.Sample != "" && v.publishesGPUs(t.Sample) {
			g.deviceGPUs = countGPUs(v.Cluster.Devices(t.Sample))
		}
	}
	// Not every provider's template has the label.
	for i := 0; i < len(g.Nodes) && g.instanceType == ""; i++ {
		g.instanceType = instanceTypeOf(v.Nodes[g.Nodes[i]].Node)
	}
	g.Price = weigh(capacity, g.deviceGPUs).WithHourly(v.hourlyPrice(g, g.instanceType, v.fetchedPrice(g).Hourly))
}

// hourlyPrice goes through the sources in their order. The amount is zero if none has one.
func (v *View) hourlyPrice(g *Group, instanceType string, fetched float64) (amount float64, source string) {
	option, listed := g.Options.HourlyPrice, v.Live.Prices[instanceType]
	switch {
	case option.Value > 0 && option.Source != config.ProviderSource:
		return option.Value, option.Source
	case listed > 0:
		return listed, FromTable
	case option.Value > 0:
		return option.Value, FromTag
	case g.Record != nil && g.Record.Description.HourlyPrice > 0:
		return g.Record.Description.HourlyPrice, FromProvider
	}
	return fetched, FromProvider
}

func (v *View) fetchedPrice(g *Group) provider.Price {
	if v.Shared.Prices == nil {
		return provider.Price{}
	}
	return v.Shared.Prices.Groups[g.ID]
}

// UnmatchedPrices returns, in order, the instance types of the prices table that no group has.
// It returns none while a group has yet to be read.
func (v *View) UnmatchedPrices() []string {
	if len(v.Live.Prices) == 0 || len(v.Groups) == 0 {
		return nil
	}
	unmatched := maps.Clone(v.Live.Prices)
	for _, g := range v.Groups {
		if v.Shared.Records[g.ID] == nil {
			return nil
		}
		delete(unmatched, g.instanceType)
		for name := range v.fetchedPrice(g).ByInstanceType {
			delete(unmatched, name)
		}
	}
	for i := range v.Nodes {
		delete(unmatched, instanceTypeOf(v.Nodes[i].Node))
	}
	return slices.Sorted(maps.Keys(unmatched))
}

func instanceTypeOf(node *simulator.Node) string {
	return cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType])
}

func countGPUs(published []resourcev1.ResourceSliceSpec) (count int64) {
	for i := range published {
		if GPUDriver(published[i].Driver) {
			count += int64(len(published[i].Devices))
		}
	}
	return count
}
