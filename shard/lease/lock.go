package lease

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
)

var errNotRenewed = errors.New("not renewed within the renew deadline")

// lock is what an elector sees of one Lease, for one term.
type lock struct {
	client *Client
	name   string
	logger klog.Logger
	// end stops the elector and the work.
	end context.CancelCauseFunc

	// lease is the version that the next update is conditional on. It starts as the one that the
	// observer found acquirable, or nil if there was none.
	lease *coordinationv1.Lease
	// deadline is nil until the Lease is acquired. It counts from the last
	// renewal, whereas the elector's counts from the first failure, which would
	// let a process that wakes from a freeze work on.
	deadline *time.Timer
	// writtenAt is when the write of that version was sent, or zero if it was read.
	writtenAt time.Time
	// mayHold is set by any write that was not certainly refused.
	mayHold bool
}

func (l *lock) Identity() string   { return l.client.identity }
func (l *lock) Describe() string   { return l.name }
func (l *lock) RecordEvent(string) {}

// Get shows an acquirable Lease without its holder, or the elector would wait for it
// to expire all over again. If it was renewed after all, the update conflicts.
func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if l.deadline != nil {
		return l.reread(ctx)
	}
	if l.lease == nil {
		return nil, nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), l.name)
	}
	record := resourcelock.LeaseSpecToLeaderElectionRecord(&l.lease.Spec)
	record.HolderIdentity = ""
	return record, []byte(l.lease.ResourceVersion), nil
}

// reread follows a renewal that failed.
func (l *lock) reread(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, l.requestTimeout())
	defer cancel()
	lease, err := l.client.api.Get(ctx, l.name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	if holder := holderOf(lease); holder != l.Identity() {
		err := fmt.Errorf("its holder is now %q", holder)
		l.end(err)
		return nil, nil, err
	}
	l.lease, l.writtenAt = lease, time.Time{}
	return resourcelock.LeaseSpecToLeaderElectionRecord(&lease.Spec), []byte(lease.ResourceVersion), nil
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	err := l.write(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.name}}, record)
	if apierrors.IsAlreadyExists(err) {
		l.restoreLabel(ctx)
	}
	return err
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if l.needsNoRenewal() {
		return nil
	}
	return l.write(ctx, l.lease.DeepCopy(), record)
}

// renewalPause is how long after a write the Lease needs no renewal. Its duration and its renew deadline are that much longer.
func (l *lock) renewalPause() time.Duration {
	if isMemberLease(l.name) {
		return 0
	}
	return (dependentDurations - 1) * l.client.timings.Duration
}

// needsNoRenewal is true of a Lease that our membership keeps, and that is as we lately wrote it.
func (l *lock) needsNoRenewal() bool {
	latest := l.client.observer.snapshot()
	return l.keptByMembership(latest) && latest.leases[l.name].version() == l.lease.ResourceVersion && time.Since(l.writtenAt) < l.renewalPause()
}

// keptByMembership says whether a watch that is current shows the Lease as held by virtue of our member Lease.
func (l *lock) keptByMembership(s snapshot) bool {
	seen := s.leases[l.name]
	return !isMemberLease(l.name) && time.Since(s.currentAt) < 2*l.client.timings.RetryPeriod &&
		seen.holder() == l.Identity() && seen.held(time.Now()) && seen.dependsOn(s.leases[l.client.memberLease])
}

func (l *lock) write(ctx context.Context, lease *coordinationv1.Lease, record resourcelock.LeaderElectionRecord) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	lease.Spec = resourcelock.LeaderElectionRecordToLeaseSpec(&record)
	sentAt := time.Now()
	written, err := l.save(ctx, lease)
	l.mayHold = l.mayHold || !lostRace(err)
	if err != nil {
		// NotFound from a creation means that the namespace is missing.
		if !lostRace(err) || apierrors.IsNotFound(err) && lease.ResourceVersion == "" {
			l.logger.Error(err, "Cannot write Lease")
		}
		if l.deadline == nil {
			l.end(err)
		}
		return err
	}
	l.lease, l.writtenAt = written, sentAt
	l.stopDeadline()
	l.deadline = time.AfterFunc(l.renewalPause()+l.client.timings.RenewDeadline-time.Since(sentAt), func() { l.end(errNotRenewed) })
	return nil
}

// save is not cancelled with the term: an abandoned write might land after the
// release, and leave the Lease held by nobody until it expires.
func (l *lock) save(ctx context.Context, lease *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.requestTimeout())
	defer cancel()
	ctx = klog.NewContext(ctx, l.logger) // The elector's is silent, and -v=6 should show every request.
	metav1.SetMetaDataLabel(&lease.ObjectMeta, label, "true")
	if lease.ResourceVersion == "" {
		return l.client.api.Create(ctx, lease, metav1.CreateOptions{})
	}
	return l.client.api.Update(ctx, lease, metav1.UpdateOptions{})
}

// restoreLabel brings back into view a Lease that somebody stripped of its
// label, and that could otherwise be neither seen nor created.
func (l *lock) restoreLabel(ctx context.Context) {
	err := l.getAndUpdate(ctx, func(lease *coordinationv1.Lease) bool { return !metav1.HasLabel(lease.ObjectMeta, label) })
	if err != nil {
		l.logger.Error(err, "Cannot check the label of Lease")
	}
}

// release blanks the holder, if that is still this process. The elector and the
// work must have stopped.
func (l *lock) release(ctx context.Context) {
	l.stopDeadline()
	if !l.mayHold {
		return
	}
	blank := func(lease *coordinationv1.Lease) bool {
		mine := holderOf(lease) == l.Identity()
		lease.Spec.HolderIdentity = nil
		return mine
	}
	err := l.getAndUpdate(ctx, blank)
	// While our membership keeps the Lease, its expiry is far off.
	for err != nil && l.keptByMembership(l.client.observer.snapshot()) {
		time.Sleep(l.client.timings.RetryPeriod)
		err = l.getAndUpdate(ctx, blank)
	}
	if err != nil {
		l.logger.Error(err, "Cannot release Lease; it will expire")
	}
}

// getAndUpdate reads the Lease and, if edit says so, stores the edited version in a conditional update.
func (l *lock) getAndUpdate(ctx context.Context, edit func(*coordinationv1.Lease) bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.requestTimeout())
	defer cancel()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := l.client.api.Get(ctx, l.name, metav1.GetOptions{})
		if err == nil && edit(lease) {
			_, err = l.save(ctx, lease)
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// requestTimeout leaves time for a second try after a request that hangs.
func (l *lock) requestTimeout() time.Duration { return l.client.timings.RenewDeadline / 2 }

func (l *lock) stopDeadline() {
	if l.deadline != nil {
		l.deadline.Stop()
	}
}
