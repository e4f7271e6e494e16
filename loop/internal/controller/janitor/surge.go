package janitor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/surge"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// undoSurges reattaches those of the pods that are still detached.
func (c *Controller) undoSurges(ctx context.Context, surges []ledger.Surge) error {
	var errs []error
	for _, s := range surges {
		reattached, err := surge.Reattach(ctx, c.Client, s)
		if err != nil {
			errs = append(errs, fmt.Errorf("reattaching pod %s/%s to its ReplicaSet: %w", s.Namespace, s.Name, err))
		} else if reattached {
			c.Report.SurgeUndone(ctx, s)
		}
	}
	return errors.Join(errs...)
}

// UndoLeftoverSurges reattaches the pods that no running drain accounts for. The drains were lost, or a replica that was
// frozen detached the pod after its drain had been undone. It visits every pod.
func (c *Controller) UndoLeftoverSurges(ctx context.Context) error {
	leftovers := leftoverSurges(c.Views.Recent())
	if len(leftovers) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, undoTimeout)
	defer cancel()
	if err := c.Store.CatchUp(ctx); err != nil { // The pod watch may be ahead.
		return fmt.Errorf("checking for surges that are left over: %w", err)
	}
	drains := c.Store.State().Drains
	if drains == nil {
		return nil
	}
	return c.undoSurges(ctx, slices.DeleteFunc(leftovers, func(s ledger.Surge) bool { return drains.Surging(s.Pod) }))
}

func leftoverSurges(v *view.View) (all []ledger.Surge) {
	for i := range v.Nodes {
		node := v.Nodes[i]
		if !node.HasSurged {
			continue
		}
		if node.Group == nil && view.HasTaint(node.Taints, view.DrainTaint) {
			continue // Another installation may be draining it. If we were, it is about to lose the taint.
		}
		for _, pod := range node.Pods {
			if pod.Traits.Surged && !pod.Terminating() && !v.Drains().Surging(pod.UID) {
				all = append(all, ledger.Surge{Namespace: pod.Namespace(), Name: pod.Name, Pod: pod.UID})
			}
		}
	}
	return all
}
