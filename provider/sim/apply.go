package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/provider"
)

// Apply resizes a group. A change without a Version, as a person would make it,
// needs only the right From. The maximum size is enforced, the minimum is not.
func (p *Provider) Apply(ctx context.Context, group string, change provider.Change) error {
	g, err := p.group(ctx, group)
	if err != nil {
		return refuse("%w", err)
	}
	if g.Faults.Hang {
		<-ctx.Done()
		return ctx.Err()
	}
	s, err := g.commit(ctx, change)
	if err != nil {
		return err
	}
	if _, err := g.reconcile(ctx, s, applyTimeLimit); err != nil {
		klog.FromContext(ctx).Error(err, "The change is stored, and the next read will carry it out", "group", group)
	}
	return nil
}

func (g group) commit(ctx context.Context, change provider.Change) (state, error) {
	for {
		s, err := g.load(ctx)
		if err != nil {
			return state{}, refuse("%w", err)
		}
		if err := g.resize(&s, change, time.Now()); err != nil {
			return state{}, err
		}
		s, err = g.save(ctx, s)
		switch {
		case apierrors.IsConflict(err):
			// Nothing was stored. The next load tells whether the change is now stale.
		case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsNotFound(err):
			return state{}, refuse("%w", err)
		default:
			return s, err
		}
	}
}

func (g group) resize(s *state, change provider.Change, now time.Time) error {
	delta := change.To - change.From
	switch {
	case change.From != s.target(), change.Version != "" && change.Version != s.version:
		return provider.ErrStale
	case len(change.Delete) > 0 && len(change.Delete) != -delta:
		return refuse("deleting %d instances does not take the size from %d to %d", len(change.Delete), change.From, change.To)
	case len(change.Delete) > 0:
		return g.markDeleting(s, change.Delete)
	case delta <= 0:
		return s.takeBack(-delta)
	case change.To > g.Max:
		return refuse("size %d is above the maximum of %d", change.To, g.Max)
	}
	s.Bought += delta
	s.add(delta, g.newInstance(now))
	return nil
}

func (g group) newInstance(now time.Time) instance {
	switch {
	case g.Faults.Stockout:
		return instance{Phase: outOfStock, Image: g.Image}
	case g.Faults.NeverRegister:
		return instance{Phase: lost, Image: g.Image}
	}
	return instance{Phase: booting, Due: now.Add(g.BootTime.Duration).UnixMilli(), Taint: g.Faults.StartupTaint, Image: g.Image}
}

func (g group) markDeleting(s *state, toDelete []provider.InstanceToDelete) error {
	byID := map[string]*instance{}
	for at, i := range s.Instances {
		byID[g.providerID(i)] = &s.Instances[at]
	}
	for _, instance := range toDelete {
		i := byID[instance.ID]
		if i == nil || i.Deleting {
			return refuse("%s is not a live instance of group %s", instance.ID, g.Name)
		}
		i.Deleting = true
	}
	s.dropCancelled()
	return nil
}

// takeBack cancels instances that have no Node: those that will never have one first, then the newest.
func (s *state) takeBack(count int) error {
	left := count
	for _, phase := range []phase{outOfStock, lost, booting} {
		for at, i := range slices.Backward(s.Instances) {
			if left > 0 && i.Phase == phase {
				s.Instances[at].Deleting = true
				left--
			}
		}
	}
	if left != 0 {
		return refuse("cannot take back %d instances when only %d have no node", count, count-left)
	}
	s.dropCancelled()
	return nil
}

func (s *state) dropCancelled() {
	s.Instances = slices.DeleteFunc(s.Instances, func(i instance) bool { return i.Deleting && i.nodeless() })
}

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %w", provider.ErrRefused, fmt.Errorf(format, args...))
}
