package lease

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// State says who lives and who holds what, by replica name.
type State struct {
	// Members is sorted.
	Members []string
	// Coordinator is empty while no member is elected.
	Coordinator string
	// Holders has the shards that a member holds.
	Holders map[string]string
}

// StateOf is for a reader that has only one list of the Leases. Unlike a replica,
// it must trust that its clock agrees with the times written in them.
func StateOf(leases []*coordinationv1.Lease, now time.Time) State {
	all := observedLeases{}
	for _, lease := range leases {
		if renewed := lease.Spec.RenewTime; renewed != nil {
			all[lease.Name] = observedLease{lease: lease, at: renewed.Time}
		}
	}
	return all.state(now)
}

func (all observedLeases) state(now time.Time) State {
	state := State{Holders: map[string]string{}}
	// By identity: a restarted replica does not inherit its namesake's Leases.
	living := map[string]bool{}
	for name, seen := range all {
		if isMemberLease(name) && seen.held(now) {
			living[seen.holder()] = true
			state.Members = append(state.Members, replicaOf(seen.holder()))
		}
	}
	slices.Sort(state.Members)
	for name, seen := range all {
		if !seen.held(now) || !living[seen.holder()] {
			continue
		}
		if shard, ok := strings.CutPrefix(name, shardPrefix); ok {
			state.Holders[shard] = replicaOf(seen.holder())
		} else if name == coordinatorLease {
			state.Coordinator = replicaOf(seen.holder())
		}
	}
	return state
}

// garbage returns the Leases of members that are gone, of shards whose holder
// let them expire, and of unheld shards that are no longer in use.
func (all observedLeases) garbage(now time.Time, inUse func(shard string) bool) []*coordinationv1.Lease {
	var garbage []*coordinationv1.Lease
	for name, seen := range all {
		if seen.held(now) {
			continue
		}
		shard, isShard := strings.CutPrefix(name, shardPrefix)
		if isMemberLease(name) || isShard && (seen.holder() != "" || !inUse(shard)) {
			garbage = append(garbage, seen.lease)
		}
	}
	slices.SortFunc(garbage, func(a, b *coordinationv1.Lease) int { return strings.Compare(a.Name, b.Name) })
	return garbage
}

// expiryCutoff is the moment up to which others' silence can be believed, given
// that the cache was complete at currentAt. A replica that was frozen or cut
// off has heard from nobody, which says nothing about them.
//
// It reaches a little past currentAt, so that an expiry need not wait for the
// next proof, but never far enough to outlast a Lease that is being renewed, or its holder's work.
func (t Timings) expiryCutoff(currentAt, now time.Time) time.Time {
	if limit := currentAt.Add(min(t.RetryPeriod, (t.Duration-t.RetryPeriod)/2, t.Duration-t.RenewDeadline)); limit.Before(now) {
		return limit
	}
	return now
}

const (
	// label is on all our Leases, so that one watch sees them in one order.
	label = "shardscaler.dev/lease"

	coordinatorLease = "shardscaler-coordinator"
	memberPrefix     = "shardscaler-member-"
	shardPrefix      = "shardscaler-shard-"
)

// memberLease falls back on a hash because a host's name, unlike a pod's, need
// not be a valid name for an object.
func memberLease(replica string) string {
	if name := memberPrefix + replica; len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	return fmt.Sprintf("%s%016x", memberPrefix, xxhash.Sum64String(replica))
}

func isMemberLease(name string) bool { return strings.HasPrefix(name, memberPrefix) }

// newIdentity tells this process from any other that has the same name.
func newIdentity(replica string) string { return replica + "_" + rand.Text()[:10] }

func replicaOf(identity string) string {
	if i := strings.LastIndexByte(identity, '_'); i >= 0 {
		return identity[:i]
	}
	return identity
}
