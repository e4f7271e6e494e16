package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// evictionRetry is the pause after a refusal.
	evictionRetry       = 2 * time.Second
	delayDeletionPrefix = "delay-deletion.cluster-autoscaler.kubernetes.io/"
)

var errOverdue = errors.New("the drain is overdue, and may have been cancelled") // The process was frozen.

// evict empties the node: workloads band by band, and last the DaemonSet pods that served them.
func (c *Controller) evict(ctx context.Context) (time.Duration, error) {
	live, err := c.Nodes.Read(ctx, c.Drain)
	if err != nil {
		return 0, err
	}
	switch err := revalidate(live, c.Drain); {
	case errors.Is(err, errNodeGone) && c.Drain.Reason == ledger.Interrupted && c.Drain.Cancellable():
		return access.PollInterval, c.cancel(ctx, err) // A failure would hold up the group's other interrupted nodes.
	case err != nil:
		return access.PollInterval, c.fail(ctx, err)
	}
	if err := overBudget(c.Views.Recent(), c.Drain); err != nil && len(live.Moved)+len(live.Surged) == len(c.Drain.Moves) {
		return access.PollInterval, c.cancel(ctx, err)
	}
	step := c.nextStep(live)
	if c.blockedTooLong(step) {
		return access.PollInterval, c.fail(ctx, step.Obstacle)
	}
	switch {
	case step.Reattach != nil:
		return c.reattach(ctx, *step.Reattach)
	case len(step.Evict) == 0 && !step.Done:
		return liveReadInterval, nil
	case len(live.Surged) > 0:
		return c.evictWorkloads(ctx, only(live.Evicted(), uids(step.Evict)))
	}
	inTurn := only(podsInTurn(live.DrainSet, c.Options.Eviction.Bands), uids(step.Evict, live.Dropped))
	surges := surgesAmong(inTurn, step.Surge)
	switch {
	case !c.Drain.HasSurges(surges):
		return c.storeSurges(ctx, surges)
	case len(surges) > 0:
		return c.startSurges(ctx, inTurn)
	case len(live.Evicted())+len(live.Ending) > 0:
		return c.evictWorkloads(ctx, inTurn)
	}
	c.emptySince = cmp.Or(c.emptySince, time.Now())
	switch {
	case live.Node != nil && c.deletionDelayed(live):
		return liveReadInterval, nil
	case step.DeleteNode:
		return c.deleteNode(ctx, live)
	case len(live.Returned) > 0:
		return c.evictWorkloads(ctx, live.Returned)
	case c.evictDaemons(ctx, live.Daemons):
		return liveReadInterval, nil
	}
	return 0, c.advance(ctx, (*ledger.Drains).StartDeletion)
}

// only returns those of the pods that have one of the UIDs.
func only(pods []*simulator.Pod, wanted []types.UID) []*simulator.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *simulator.Pod) bool { return !slices.Contains(wanted, pod.UID) })
}

// podsInTurn returns the pods to evict now: those of the lowest band that is not gone yet.
func podsInTurn(set drainrule.DrainSet, bands []config.Band) []*simulator.Pod {
	lowest := len(bands)
	for _, pod := range slices.Concat(set.Evicted(), set.Ending) {
		lowest = min(lowest, drainrule.BandOf(pod, bands))
	}
	pods := set.Evicted()
	// An expendable pod's replacement pod could take the room of a pod that never preempts, so that one goes first.
	goesFirst := func(pod *simulator.Pod) bool {
		return pod.Shape.NeverPreempts && drainrule.BandOf(pod, bands) == lowest
	}
	if slices.ContainsFunc(slices.Concat(set.Moved, set.Ending), goesFirst) {
		pods = slices.Clone(set.Moved)
	}
	return slices.DeleteFunc(pods, func(pod *simulator.Pod) bool { return drainrule.BandOf(pod, bands) != lowest })
}

// gracePeriod takes a band's zero for no cap: a grace of zero would remove the pod
// from the API while it still runs.
func gracePeriod(pod *simulator.Pod, bands []config.Band) int64 {
	if most := bands[drainrule.BandOf(pod, bands)].MaxGrace; most > 0 {
		return min(pod.Traits.GraceSeconds, int64(math.Ceil(most.Seconds())))
	}
	return pod.Traits.GraceSeconds
}

func (c *Controller) evictWorkloads(ctx context.Context, pods []*simulator.Pod) (time.Duration, error) {
	evicted, refusal := c.evictAll(ctx, pods)
	if len(evicted) > 0 {
		c.lastEnding = time.Now()
	} else if refusal != nil && !errors.Is(refusal, errNotReplaced) {
		return c.refused(ctx, pods, refusal)
	}
	c.refusedSince = time.Time{}
	return liveReadInterval, nil
}

// refused gives up when the API has refused every eviction for too long.
func (c *Controller) refused(ctx context.Context, pods []*simulator.Pod, refusal error) (time.Duration, error) {
	c.refusedSince = cmp.Or(c.refusedSince, time.Now())
	if time.Since(c.refusedSince) < disrupt.RetryFor(c.Drain, c.Options.Eviction.RetryFor) {
		return evictionRetry, nil
	}
	c.Report.EvictionFailed(pods)
	return access.PollInterval, c.fail(ctx, refusal)
}

// evictDaemons makes one attempt, and reports whether those it evicted are still ending.
func (c *Controller) evictDaemons(ctx context.Context, present []*simulator.Pod) (ending bool) {
	if c.daemons == nil {
		byDefault := c.Options.Eviction.DaemonsFromEmpty
		if c.Drain.Busy {
			byDefault = c.Options.Eviction.DaemonsFromBusy
		}
		chosen := slices.DeleteFunc(slices.Clone(present), func(pod *simulator.Pod) bool { return !drainrule.EvictsDaemon(pod, byDefault) })
		evicted, _ := c.evictAll(ctx, chosen)
		c.daemons = append([]*simulator.Pod{}, evicted...)
	}
	return slices.ContainsFunc(present, func(pod *simulator.Pod) bool {
		return slices.ContainsFunc(c.daemons, func(evicted *simulator.Pod) bool { return evicted.UID == pod.UID })
	})
}

func (c *Controller) deletionDelayed(live access.LiveNode) bool {
	for key := range live.Node.Annotations {
		if strings.HasPrefix(key, delayDeletionPrefix) {
			return time.Since(c.emptySince) < c.Options.Eviction.MaxDeletionDelay
		}
	}
	return false
}

// evictAll returns the pods that are now ending or gone, and one of the refusals.
func (c *Controller) evictAll(ctx context.Context, pods []*simulator.Pod) (evicted []*simulator.Pod, refusal error) {
	outcomes := make([]*simulator.Pod, len(pods))
	var evicting errgroup.Group
	evicting.SetLimit(access.ParallelCalls)
	for i, pod := range pods {
		evicting.Go(func() error {
			if err := recovery.Do(func() error { return c.evictPod(ctx, pod) }); err != nil {
				return fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace(), pod.Name, err)
			}
			outcomes[i] = pod
			return nil
		})
	}
	refusal = evicting.Wait()
	return slices.DeleteFunc(outcomes, func(pod *simulator.Pod) bool { return pod == nil }), refusal
}

func (c *Controller) evictPod(ctx context.Context, pod *simulator.Pod) error {
	err := c.requestEviction(ctx, pod)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err == nil {
		c.Report.Evicted(pod)
	}
	return err
}

// requestEviction names the pod's UID, so that it can never hit a replacement pod of the same name.
func (c *Controller) requestEviction(ctx context.Context, pod *simulator.Pod, dryRun ...string) error {
	if time.Now().After(c.Drain.Deadline) {
		return errOverdue
	}
	preconditions := &metav1.Preconditions{UID: &pod.UID}
	if pod.Traits.Surged {
		version, err := c.versionToEvict(ctx, pod)
		if err != nil {
			return err
		}
		preconditions.ResourceVersion = &version
	}
	grace := gracePeriod(pod, c.Options.Eviction.Bands)
	eviction := &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace(), Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{
			GracePeriodSeconds: &grace, Preconditions: preconditions, DryRun: dryRun,
		},
	}
	// The typed client would sit out a PDB's Retry-After, and evict after the drain was cancelled.
	return c.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace()).
		Resource("pods").Name(pod.Name).SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
}
