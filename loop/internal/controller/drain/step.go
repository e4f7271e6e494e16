package drain

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// creationTime is how long a controller gets to make a replacement pod, once the evicted pods have ended.
const creationTime = 5 * time.Second

// blockage is since when one pod has blocked the drain for one cause.
type blockage struct {
	pod   types.UID
	cause reason.Reason
	since time.Time
}

// nextStep asks what the drain may do. It waits while the view is behind the live read, or it would plan an eviction twice.
func (c *Controller) nextStep(live access.LiveNode) disrupt.Step {
	if live.Node == nil { // We have deleted it, so nothing can come back.
		return disrupt.Step{Evict: live.Returned, Done: len(live.Returned) == 0}
	}
	if slices.ContainsFunc(live.Ending, (*simulator.Pod).Terminating) {
		c.lastEnding = time.Now()
	}
	if !c.Drain.Busy {
		return disrupt.Step{Done: true}
	}
	v := c.Views.Recent()
	node := v.Node(c.Drain.Node)
	if node == nil || node.Drain == nil {
		return disrupt.Step{}
	}
	rules := drainrule.Rules{Options: c.Nodes.Rules, Workloads: v.Workloads, Now: v.Now}
	cached := rules.ClassifyDraining(node.Node, node.Pods, c.Drain)
	if !slices.Equal(uids(cached.Moved, cached.Returned), uids(live.Moved, live.Returned)) ||
		!slices.Equal(uids(cached.Surged), uids(live.Surged)) {
		return disrupt.Step{}
	}
	return disrupt.NextStep(v, c.Drain, disrupt.StepOptions{
		Rules: c.Nodes.Rules, Bands: c.Options.Eviction.Bands, RetryFor: disrupt.RetryFor(c.Drain, c.Options.Eviction.RetryFor),
		AwaitCreation: time.Since(c.lastEnding) < creationTime,
	})
}

func uids(lists ...[]*simulator.Pod) (all []types.UID) {
	for _, pod := range slices.Concat(lists...) {
		all = append(all, pod.UID)
	}
	slices.Sort(all)
	return all
}

// blockedTooLong times the step's obstacle, and says whether its timeout has passed.
func (c *Controller) blockedTooLong(step disrupt.Step) bool {
	if step.Obstacle == nil {
		c.blockage = blockage{}
		return false
	}
	pod, cause := step.Obstacle.Pod.UID, step.Obstacle.Reason
	if c.blockage.pod != pod || c.blockage.cause != cause {
		c.blockage = blockage{pod, cause, time.Now()}
	}
	return time.Since(c.blockage.since) >= step.Timeout
}

// deleteNode is the only way to keep pods off a node that they tolerate in every state. The kubelet
// still ends its pods gracefully. The API server must first agree to the evictions, because
// a pod that is left on a deleted Node is soon removed whatever its PDB says.
func (c *Controller) deleteNode(ctx context.Context, live access.LiveNode) (time.Duration, error) {
	for _, pod := range live.Returned {
		if err := c.requestEviction(ctx, pod, metav1.DryRunAll); err != nil && !apierrors.IsNotFound(err) {
			return c.refused(ctx, live.Returned, fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace(), pod.Name, err))
		}
	}
	if !c.Drain.DeletesNode {
		return access.PollInterval, c.Store.UpdateExistingDrains(ctx, func(drains *ledger.Drains) { drains.RecordNodeDeletion(c.Drain) })
	}
	err := c.Client.CoreV1().Nodes().Delete(ctx, live.Node.Name, *metav1.NewPreconditionDeleteOptions(string(live.Node.UID)))
	if apierrors.IsForbidden(err) {
		pod := live.Returned[0]
		return access.PollInterval, c.fail(ctx, fmt.Errorf("pod %s/%s tolerates the drain and came back, and deleting the Node to keep it off failed: %w",
			pod.Namespace(), pod.Name, err))
	}
	if err != nil {
		return 0, fmt.Errorf("deleting the Node: %w", err)
	}
	return access.PollInterval, nil
}
