package taint

import (
	"context"
	"slices"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// RunLeftovers takes our taints and cordon off the nodes that are no longer in any
// group, and so have no holder to do that. The coordinator runs it.
func (c *Controller) RunLeftovers(ctx context.Context) {
	reconcile.Every(access.BusyInterval, func(ctx context.Context) error {
		return c.writeAll(ctx, c.confirmed(ctx, c.leftovers(c.Views.Recent()), c.leftovers))
	}, c.Report.Errors("api")).Run(ctx)
}

// leftovers goes by our annotation or by a cancelled drain, since other autoscalers use the same taints.
// A node keeps its taints for as long as its instance may be on its way out.
func (c *Controller) leftovers(v *view.View) (found []update) {
	if v.Shared.Assignment == nil || v.Shared.Drains == nil || v.Now.Before(v.Drains().QuietUntil) {
		return nil
	}
	for _, i := range v.Marked {
		node := v.Nodes[i]
		if node.Group != nil || node.Deleting {
			continue
		}
		cancelled := slices.ContainsFunc(v.Drains().Cancelled, func(d ledger.Drain) bool {
			return d.Node == node.Name && d.Instance == node.ProviderID && d.Phase != ledger.Deleting
		})
		// A drained node that no record lists may be a deleted instance's, which a lost record has forgotten.
		if view.HasTaint(node.Taints, view.DrainTaint) && !cancelled && !listed(v, node) {
			continue
		}
		owner, annotated := node.Annotations[view.MarkedByAnnotation]
		ours := annotated && owner == c.Options.Installation || !annotated && cancelled
		if ours && !mayBeRemoved(v, node) {
			found = append(found, update{node: node.Node})
		}
	}
	return found
}

// listed says whether a record has the node's instance. That of a group that is gone is kept for a while.
func listed(v *view.View, node *view.Node) bool {
	for _, record := range v.Shared.Records {
		if record.Lists(node.ProviderID) {
			return true
		}
	}
	return false
}

// mayBeRemoved also asks the records of the groups that are gone.
func mayBeRemoved(v *view.View, node *view.Node) bool {
	for _, record := range v.Shared.Records {
		if record.Removes(node.ProviderID) {
			return true
		}
	}
	return slices.ContainsFunc(v.Drains().Entries, func(d ledger.Drain) bool { return d.Node == node.Name })
}
