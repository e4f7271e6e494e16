package aws

import (
	"context"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/provider"
)

const (
	// rolloutEvery is the shortest time between two checks for a rollout during Read.
	rolloutEvery = 20 * time.Second
	// deniedPause is how long a call that the IAM policy lacks is not tried again.
	deniedPause = time.Hour
)

// rollout is what is known about a replacement of a group's instances.
type rollout struct {
	// reason is empty unless one is under way.
	reason string
	// instances were the group's at the last answer.
	instances          []provider.Instance
	asked, deniedUntil time.Time
}

// needsCheck is false while the instances stay as they are, since a rollout begins by changing them.
func (r *rollout) needsCheck(g *group) bool {
	moved := len(g.instances) > 0 && !slices.Equal(g.instances, r.instances)
	return (moved || r.reason != "") && time.Since(r.asked) >= rolloutEvery && !r.denied()
}

func (r *rollout) denied() bool { return time.Now().Before(r.deniedUntil) }

// checkRollout keeps the last answer when AWS gives none.
func (c *cloud) checkRollout(ctx context.Context, g *group, r *rollout) {
	ctx, cancel := context.WithTimeout(ctx, groupCallTimeout)
	defer cancel()
	ask := c.instanceRefresh
	if _, managed := nodegroupOf(g); managed {
		ask = c.nodegroupUpdate
	}
	r.asked = time.Now()
	switch reason, err := ask(ctx, g); {
	case err == nil:
		r.reason, r.instances = reason, g.instances
	case denied(err):
		*r = rollout{deniedUntil: time.Now().Add(deniedPause)}
		klog.FromContext(ctx).Info("Scale-down will not wait for a rollout, for lack of an optional permission", "err", err)
	default:
		klog.FromContext(ctx).Error(err, "Could not tell whether a rollout is under way")
	}
}

// scaleDownBlockNow asks whatever the rate limit says, for a rollout may have begun since the last read.
func (c *cloud) scaleDownBlockNow(ctx context.Context, name string) (reason string, err error) {
	g, err := c.recent(ctx, name, maxAgeForDescribe)
	if err != nil {
		return "", err
	}
	err = c.histories.with(ctx, name, func(h *history) {
		if !h.rollout.denied() {
			c.checkRollout(ctx, g, &h.rollout)
		}
		reason = h.rollout.reason
	})
	return reason, err
}

func (c *cloud) instanceRefresh(ctx context.Context, g *group) (string, error) {
	// A group has one refresh at a time, and the newest comes first.
	page, err := c.api.describeRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{
		AutoScalingGroupName: &g.name,
		MaxRecords:           sdk.Int32(1),
	}, noRetries)
	if err != nil {
		return "", err
	}
	for _, refresh := range page.InstanceRefreshes {
		switch refresh.Status {
		case types.InstanceRefreshStatusPending, types.InstanceRefreshStatusInProgress, types.InstanceRefreshStatusBaking,
			types.InstanceRefreshStatusCancelling, types.InstanceRefreshStatusRollbackInProgress:
			return fmt.Sprintf("instance refresh %s is under way", sdk.ToString(refresh.InstanceRefreshId)), nil
		}
	}
	return "", nil
}

func (c *cloud) nodegroupUpdate(ctx context.Context, g *group) (string, error) {
	key, _ := nodegroupOf(g)
	found, err := c.fetchNodegroup(ctx, key)
	if err != nil || found.Status != ekstypes.NodegroupStatusUpdating {
		return "", err
	}
	return fmt.Sprintf("EKS is updating node group %s", key.name), nil
}
