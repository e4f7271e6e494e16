package view

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// expectation is what a node must show, and by when, to count as started.
type expectation struct {
	startupTime time.Duration
	gpuLabel    string
	gpus        bool
	// awaited has the waits for the group's instances.
	awaited map[string]ledger.Wait
}

func newExpectation(record *ledger.Record, options config.Group) expectation {
	description := record.Description
	return expectation{
		awaited:     record.Upcoming,
		startupTime: options.MaxNodeStartupTime.Value,
		gpuLabel:    description.GPULabel,
		gpus:        description.Template != nil && GPUCount(simulator.NewResources(description.Template.Status.Allocatable)) > 0,
	}
}

// withoutGPUs is for a node that offers its GPUs as devices, and so never among its resources.
func (e expectation) withoutGPUs() expectation {
	return expectation{startupTime: e.startupTime, awaited: e.awaited}
}

func (e expectation) stateOf(node *simulator.NodeInfo, health config.Health, now time.Time) NodeState {
	started := node.Created
	if wait := e.awaited[node.ProviderID]; wait.Resumed {
		started = wait.Since
	}
	young := now.Sub(started) < e.startupTime
	// The template only speaks for nodes that were made from it lately.
	wantsGPUs := e.gpus && young || node.Labels[e.gpuLabel] != ""
	settingUp := wantsGPUs && GPUCount(node.Allocatable) == 0 && !usesVendorDevice(node.Used) ||
		slices.ContainsFunc(node.Taints, func(t corev1.Taint) bool { return startupTaint(t.Key, health) })
	switch {
	case node.Ready && !settingUp:
		return Ready
	case young:
		return Starting
	default:
		return Unready
	}
}

// tooManyUnready is the sign of a fault that buying or removing nodes would make worse.
func tooManyUnready(unready, all int, health config.Health) bool {
	return unready > health.OKUnreadyCount && float64(unready)*100 > health.MaxUnreadyPercent*float64(all)
}

// ProviderFault says how the provider fails the whole cluster, if it does. One bad group among good ones is not that.
func (v *View) ProviderFault() string {
	if v.Shared.StandingBy() {
		return ""
	}
	if v.NoGroupReadable() {
		return fmt.Sprintf("no node group can be read from the provider (%s: %s)", v.Groups[0].ID, v.Groups[0].Record.ProviderError())
	}
	if setup := v.Shared.Setup; setup != nil && setup.DiscoveryError != "" {
		return "the provider cannot list the node groups: " + setup.DiscoveryError
	}
	return ""
}

// NoGroupReadable is true if there are groups, and the provider's last read of each has failed.
func (v *View) NoGroupReadable() bool {
	return len(v.Groups) > 0 && !slices.ContainsFunc(v.Groups, func(g *Group) bool { return g.Record.ProviderError() == "" })
}

// Healthy is false while too many of the group's nodes are unready, or the provider cannot be read for it.
func (g *Group) Healthy() bool { return !g.Unhealthy && g.Record.ProviderError() == "" }

// StandInNode takes the place of a node that cannot be read. It still counts as its
// machine's Node, but it is unready, offers no room, and is never removed.
func StandInNode(node *simulator.Node) *simulator.Node {
	return &simulator.Node{
		Name: node.Name, ProviderID: node.ProviderID, UID: node.UID, Created: node.Created,
		Unreadable: true,
	}
}

// StandInRecord takes the place of a record that cannot be read. Its group keeps its size and its nodes, and is not scaled.
func StandInRecord(record *ledger.Record) *ledger.Record {
	const reason = "shardscaler panics on the group's record"
	return &ledger.Record{
		Group: record.Group, Target: record.Target, Applied: record.Applied, Epoch: record.Epoch,
		Instances: record.Instances, Deleted: record.Deleted, ReadError: reason, ScaleDownBlocked: reason,
	}
}
