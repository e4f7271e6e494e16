package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/shardscaler/shardscaler/provider"
)

// maxAgeForGrowth is how old a read may be for a scale-up, which so seldom needs a second one.
// What somebody else has asked for in so short a time has no pods yet.
const maxAgeForGrowth = 500 * time.Millisecond

// Apply checks the change against the group as it is now, and never repeats a write that may have
// landed. AWS takes an absolute size, and would meet one that is too low by terminating busy instances.
func (c *cloud) Apply(ctx context.Context, name string, change provider.Change) error {
	instances := slices.DeleteFunc(slices.Clone(change.Delete), func(v provider.InstanceToDelete) bool {
		return strings.HasPrefix(v.ID, placeholderPrefix)
	})
	// Each termination lowers the capacity by one, from this size.
	size := change.To + len(instances)

	if len(instances) > 0 {
		why, err := c.scaleDownBlockNow(ctx, name)
		if err != nil {
			return asRefusal(fmt.Errorf("reading the group: %w", err))
		}
		if why != "" {
			return fmt.Errorf("%w: %s", provider.ErrStale, why)
		}
	}
	g, err := c.stateForChange(ctx, name, change)
	if err != nil {
		return asRefusal(fmt.Errorf("reading the group: %w", err))
	}
	if err := validateChange(g, change, instances); err != nil {
		return err
	}
	if size < change.From {
		// This comes last, to leave AWS the least time for beginning a launch.
		if err := c.checkNoLaunch(ctx, g); err != nil {
			return err
		}
	}

	if size != change.From {
		input := &autoscaling.SetDesiredCapacityInput{
			AutoScalingGroupName: &name,
			DesiredCapacity:      sdk.Int32(int32(size)),
			HonorCooldown:        sdk.Bool(false),
		}
		if _, err := c.api.setCapacity(ctx, input, noRetries); err != nil {
			return classifyWriteError(err)
		}
	}
	for i, instance := range instances {
		input := &autoscaling.TerminateInstanceInAutoScalingGroupInput{
			InstanceId:                     new(instanceID(instance.ID)),
			ShouldDecrementDesiredCapacity: sdk.Bool(true),
		}
		if size-i == change.From {
			if _, err := c.api.terminate(ctx, input, noRetries); err != nil {
				return classifyWriteError(err)
			}
			continue
		}
		// A change that has begun can no longer be refused and tried anew, so the rest of it is retried here.
		if _, err := c.api.terminate(ctx, input, retryWhileTransient); err != nil {
			return fmt.Errorf("stopped at size %d, on the way to %d: %w", size-i, change.To, err)
		}
	}
	return nil
}

// stateForChange returns the state that a change is checked against. None serves two changes.
func (c *cloud) stateForChange(ctx context.Context, name string, change provider.Change) (*group, error) {
	var age time.Duration
	if err := c.histories.with(ctx, name, func(h *history) {
		if change.To > change.From && h.latest != h.lastUsed {
			age = maxAgeForGrowth
		}
	}); err != nil {
		return nil, err
	}
	g, err := c.recent(ctx, name, age)
	if err != nil {
		return nil, err
	}
	return g, c.histories.with(ctx, name, func(h *history) { h.lastUsed = h.latest })
}

// validateChange refuses a change that the group, as it is now, would not take whole or without harm.
func validateChange(g *group, change provider.Change, instances []provider.InstanceToDelete) error {
	grows := change.To > change.From
	takenBack := change.From - change.To - len(instances)
	living := g.living()
	switch {
	case len(change.Delete) > 0 && len(change.Delete) != change.From-change.To:
		return fmt.Errorf("%w: deleting %d instances cannot take the size from %d to %d", provider.ErrRefused,
			len(change.Delete), change.From, change.To)
	case g.desired != change.From:
		return fmt.Errorf("%w: its desired capacity is %d, not %d", provider.ErrStale, g.desired, change.From)
	case change.To < g.min || change.To > g.max:
		return fmt.Errorf("%w: size %d is outside the group's MinSize %d and MaxSize %d", provider.ErrRefused, change.To,
			g.min, g.max)
	case len(instances) > 0 && g.suspended[terminateProcess]:
		return fmt.Errorf("%w: %s", provider.ErrStale, terminateSuspended)
	case grows && g.suspended[launchProcess]:
		return fmt.Errorf("%w: the group's Launch process is suspended", provider.ErrRefused)
	case takenBack > g.missing():
		return fmt.Errorf("%w: only %d of its requests have no instance", provider.ErrStale, g.missing())
	}
	for _, instance := range instances {
		// The call names no group, and would take an instance from any.
		i := slices.Index(living, instance.ID)
		if i < 0 {
			return fmt.Errorf("%w: %s is not in the group, or is terminating already", provider.ErrStale, instance.ID)
		}
		living = slices.Delete(living, i, i+1)
	}
	return nil
}
