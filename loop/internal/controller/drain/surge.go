package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/surge"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// surgesAmong returns the surges that are for some of the pods.
func surgesAmong(pods []*simulator.Pod, surges []ledger.Surge) []ledger.Surge {
	return slices.DeleteFunc(slices.Clone(surges), func(s ledger.Surge) bool { return !slices.Contains(uids(pods), s.Pod) })
}

// storeSurges comes before their pods are detached. With none, it forgets those that are over.
func (c *Controller) storeSurges(ctx context.Context, surges []ledger.Surge) (time.Duration, error) {
	return access.PollInterval, c.Store.UpdateExistingDrains(ctx, func(drains *ledger.Drains) { drains.SetSurges(c.Drain, surges) })
}

// startSurges detaches those of the pods whose surges are stored.
func (c *Controller) startSurges(ctx context.Context, pods []*simulator.Pod) (time.Duration, error) {
	for _, pod := range pods {
		s := c.Drain.SurgeOf(pod.UID)
		if s == nil {
			continue
		}
		if time.Now().After(c.Drain.Deadline) {
			return 0, errOverdue
		}
		detached, err := surge.Detach(ctx, c.Client, *s)
		switch {
		case apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err): // RBAC, or an admission policy.
			return access.PollInterval, c.fail(ctx, fmt.Errorf("%w: %w", &drainrule.Blocker{Pod: pod, Reason: reason.SurgeRefused}, err))
		case err != nil:
			return 0, fmt.Errorf("detaching pod %s/%s: %w", s.Namespace, s.Name, err)
		case detached:
			c.Report.SurgeStarted(ctx, *s, c.Drain.Node)
		}
	}
	return liveReadInterval, nil
}

// reattach leaves a pod to its ReplicaSet, which wants no pod any more.
func (c *Controller) reattach(ctx context.Context, s ledger.Surge) (time.Duration, error) {
	reattached, err := surge.Reattach(ctx, c.Client, s)
	if reattached {
		c.Report.SurgeUndone(ctx, s)
	}
	return liveReadInterval, err
}

// errNotReplaced means that the live read does not show a surged pod's extra pod as available. It is no refusal.
var errNotReplaced = errors.New("its extra pod is not available")

// versionToEvict returns the resourceVersion at which a surged pod may be evicted.
func (c *Controller) versionToEvict(ctx context.Context, pod *simulator.Pod) (string, error) {
	s := c.Drain.SurgeOf(pod.UID)
	if s == nil {
		return "", errNotReplaced
	}
	v := c.Views.Recent()
	deployment, _ := v.Workloads.DeploymentOf(pod)
	replaced, err := surge.Replaced(ctx, c.Client, *s, v.ExpectedReplicas(s.Owner, s.Replicas), deployment.MinReady)
	if err != nil {
		return "", err
	}
	if replaced == nil {
		return "", errNotReplaced
	}
	return replaced.ResourceVersion, nil
}
