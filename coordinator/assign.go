package coordinator

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

const (
	publishTimeout = 10 * time.Second
	publishRetry   = 500 * time.Millisecond
)

// coordinate is what the elected coordinator does.
func (r *Replica) coordinate(ctx context.Context) {
	klog.FromContext(ctx).Info("Elected coordinator", "replica", r.options.Name)
	listings := make(chan listing)
	// Not waited for: a provider that hangs must not delay a handover.
	go r.discover(ctx, listings)
	var running sync.WaitGroup
	running.Go(func() { r.work.Coordinate(ctx) })
	running.Go(func() { r.leases.Sweep(ctx, r.hasGroups) })
	r.assign(ctx, listings)
	running.Wait()
}

func (r *Replica) hasGroups(shard string) bool {
	assignment, _ := r.board.Assignment()
	return assignment.Replicas[shard] != ""
}

// facts are what an assignment is made from.
type facts struct {
	members []string
	rules   shard.Rules
	// groups is the last good listing, if listed.
	groups []provider.Group
	listed bool
	// listErr is set while listing fails.
	listErr error
}

func (f *facts) learn(l listing) {
	if f.listErr = l.err; l.err == nil {
		f.groups, f.listed = l.groups, true
	}
}

// next returns the assignment that should follow the current one.
func (f *facts) next(current shard.Assignment) shard.Assignment {
	if f.listed {
		current.Groups, _ = f.rules.Place(f.groups, current.Groups)
	} else {
		current.Groups = f.rules.Repin(current.Groups)
	}
	return current.Rebalance(f.members, f.rules.Preferred)
}

func (f *facts) problems() problems {
	_, found := f.rules.Place(f.groups, nil)
	if f.listErr != nil {
		found[""] = f.listErr
	}
	return found
}

// assign keeps the published assignment in line with the facts until ctx ends.
func (r *Replica) assign(ctx context.Context, listings <-chan listing) {
	var known facts
	var reported problems
	for ctx.Err() == nil {
		published, _ := r.board.Assignment()
		ownership, _ := r.Ownership()
		rules, rulesChanged := r.work.Rules()
		known.members, known.rules = ownership.Members, rules

		found := known.problems()
		found.report(reported, r.work.Problem)
		reported = found

		var retry <-chan time.Time
		if err := r.publish(ctx, &known, published); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot publish the assignment")
			retry = time.After(publishRetry)
		}
		round, endRound := context.WithCancel(ctx)
		select {
		case l := <-listings:
			known.learn(l)
		case <-r.departureFrom(round, published, known.members):
		case <-rulesChanged:
		case <-retry:
		}
		endRound()
	}
}

func (r *Replica) publish(ctx context.Context, known *facts, published shard.Assignment) error {
	// A coordinator that is not a member itself is about to resign.
	if !slices.Contains(known.members, r.options.Name) || !known.listed && len(published.Groups) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	return r.board.Publish(ctx, known.next)
}

// departureFrom returns a channel that closes when the board or the members
// differ from those given, or ctx ends. Most signals from either mean neither.
func (r *Replica) departureFrom(ctx context.Context, published shard.Assignment, members []string) <-chan struct{} {
	departed := make(chan struct{})
	go func() {
		defer close(departed)
		for ctx.Err() == nil {
			assignment, assignmentChanged := r.board.Assignment()
			ownership, ownershipChanged := r.Ownership()
			if !assignment.Equal(published) || !slices.Equal(ownership.Members, members) {
				return
			}
			select {
			case <-assignmentChanged:
			case <-ownershipChanged:
			case <-ctx.Done():
			}
		}
	}()
	return departed
}
