package lease

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

// A member's other Leases depend on its member Lease, as etcd's keys do on a session: their work stops with the
// membership, and they expire with it. So only the member Lease needs frequent renewals. The others also have a
// duration of their own, of so many Durations, which ends one that a living member has failed to release.
const dependentDurations = 3

// observedLease is a Lease, and when its latest renewal was first seen. Expiry
// counts from then, on the local clock, so that clocks need not agree. The zero
// value is a Lease that does not exist.
type observedLease struct {
	lease *coordinationv1.Lease
	at    time.Time
	// memberExpiry, unless zero, is when the holder's membership expires. It outlasts the member Lease,
	// which a replica releases while its work is still stopping.
	memberExpiry time.Time
}

// updated returns the observation that follows s when the Lease is seen again. Until the holder's
// member Lease says otherwise, a renewal counts as one of a membership that lasts for memberDuration.
func (s observedLease) updated(lease *coordinationv1.Lease, now time.Time, memberDuration time.Duration) observedLease {
	if s.lease != nil && s.holder() == holderOf(lease) && s.lease.Spec.RenewTime.Equal(lease.Spec.RenewTime) {
		return observedLease{lease, s.at, s.memberExpiry}
	}
	if isMemberLease(lease.Name) {
		return observedLease{lease: lease, at: now}
	}
	return observedLease{lease, now, now.Add(memberDuration)}
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

func (s observedLease) holder() string {
	if s.lease == nil {
		return ""
	}
	return holderOf(s.lease)
}

func (s observedLease) version() string {
	if s.lease == nil {
		return ""
	}
	return s.lease.ResourceVersion
}

func (s observedLease) expiry() time.Time {
	own := s.at.Add(time.Duration(ptr.Deref(s.lease.Spec.LeaseDurationSeconds, 0)) * time.Second)
	if !s.memberExpiry.IsZero() && s.memberExpiry.Before(own) {
		return s.memberExpiry
	}
	return own
}

func (s observedLease) held(now time.Time) bool { return s.holder() != "" && now.Before(s.expiry()) }

func (s observedLease) acquirableBy(identity string, now time.Time) bool {
	return !s.held(now) || s.holder() == identity
}

// dependsOn is false for a Lease that is left from an earlier membership of the same process.
func (s observedLease) dependsOn(member observedLease) bool {
	return s.holder() != "" && s.holder() == member.holder() && !s.lease.Spec.RenewTime.Before(member.lease.Spec.AcquireTime)
}

// observedLeases is keyed by Lease name.
type observedLeases map[string]observedLease

// followMembers passes the expiry of each member Lease on to the Leases that depend on it.
func (all observedLeases) followMembers() {
	members := map[string]observedLease{}
	for name, seen := range all {
		if isMemberLease(name) {
			members[seen.holder()] = seen
		}
	}
	for name, seen := range all {
		if member := members[seen.holder()]; !isMemberLease(name) && seen.dependsOn(member) {
			seen.memberExpiry = member.expiry()
			all[name] = seen
		}
	}
}

// nextExpiry returns the earliest that is after now, if any.
func (all observedLeases) nextExpiry(now time.Time) (next time.Time, found bool) {
	for _, seen := range all {
		if expiry := seen.expiry(); expiry.After(now) && (!found || expiry.Before(next)) {
			next, found = expiry, true
		}
	}
	return next, found
}
