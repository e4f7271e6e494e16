package janitor

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// undoTimeout keeps requests that hang from holding up the coordinator's other work for long.
const undoTimeout = 5 * time.Second

// undoCancelledDrains forgets each cancelled drain whose undo is complete. It is the coordinator's job,
// because the drain's group, and so its holder, may be gone.
func (c *Controller) undoCancelledDrains(ctx context.Context, v *view.View) error {
	reading, cancel := context.WithTimeout(ctx, undoTimeout)
	defer cancel()
	var undone []ledger.Drain
	var errs []error
	for _, drain := range v.Drains().Cancelled {
		done, err := c.undo(reading, v, drain)
		if err != nil {
			errs = append(errs, fmt.Errorf("undoing the drain of node %s: %w", drain.Node, err))
		} else if done {
			undone = append(undone, drain)
		}
	}
	if len(undone) > 0 {
		errs = append(errs, unlessOutdated(c.Store.UpdateExistingDrains(ctx, func(drains *ledger.Drains) {
			for _, drain := range undone {
				drains.ConfirmUndo(drain)
			}
		})))
	}
	return errors.Join(errs...)
}

// undo reports whether nothing is left of what the drain did. It is called again until that is so, perhaps by
// another replica, and is the place to take back whatever a drain does that no other controller removes: its surges.
//
// The taint controller removes the taint and the cordon, so here they are only waited for. That ends with
// a live read, since the view may be from before they were set. A provider's deletion marks are no part of
// the drain: they are set during an operation, and the provider clears those that lead to no deletion.
func (c *Controller) undo(ctx context.Context, v *view.View, drain ledger.Drain) (done bool, err error) {
	if err := c.undoSurges(ctx, drain.Surges); err != nil {
		return false, err
	}
	if node := v.Node(drain.Node); node != nil && view.HasTaint(node.Taints, view.DrainTaint) {
		return false, nil
	}
	node, err := c.Client.CoreV1().Nodes().Get(ctx, drain.Node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return !view.HasTaint(node.Spec.Taints, view.DrainTaint) && !metav1.HasAnnotation(node.ObjectMeta, view.CordonAnnotation), nil
}
