package lease

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func renewed(name, holder string, stamp time.Time) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: stamp}},
	}
}

func TestStateAndLitter(t *testing.T) {
	all := observedLeases{}
	for _, seen := range []struct {
		name, holder string
		at           int
	}{
		{memberPrefix + "a", "a_new", 10},
		{memberPrefix + "b", "b_b_1", 6},
		{memberPrefix + "dead", "dead_1", 5},
		{memberPrefix + "left", "", 19},
		{coordinatorLease, "b_b_1", 10},
		{shardPrefix + "held", "a_new", 10},
		{shardPrefix + "expired", "a_new", 5},
		{shardPrefix + "namesake", "a_old", 10},
		{shardPrefix + "orphan", "dead_1", 10},
		{shardPrefix + "released", "", 19},
		{shardPrefix + "unused", "", 19},
		{shardPrefix + "unused-but-held", "a_new", 19},
	} {
		// The holders' clocks are far off, which must not matter.
		all[seen.name] = observedLease{lease: renewed(seen.name, seen.holder, second(-9999)), at: second(seen.at)}
	}
	want := State{Members: []string{"a", "b_b"}, Coordinator: "b_b", Holders: map[string]string{"held": "a", "unused-but-held": "a"}}
	if diff := cmp.Diff(want, all.state(second(20))); diff != "" {
		t.Error(diff)
	}
	var garbage []string
	for _, lease := range all.garbage(second(20), func(shard string) bool { return !strings.HasPrefix(shard, "unused") }) {
		garbage = append(garbage, lease.Name)
	}
	if diff := cmp.Diff([]string{memberPrefix + "dead", memberPrefix + "left", shardPrefix + "expired", shardPrefix + "unused"}, garbage); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyARenewalPutsOffExpiry(t *testing.T) {
	seen := observedLease{}.updated(renewed("x", "a_1", second(500)), second(0), time.Minute)
	if got := seen.updated(renewed("x", "a_1", second(500)), second(9), time.Minute).expiry(); got != second(15) {
		t.Errorf("seen again: expires at %v, want 15", got.Unix())
	}
	if got := seen.updated(renewed("x", "a_1", second(502)), second(9), time.Minute).expiry(); got != second(24) {
		t.Errorf("renewed: expires at %v, want 24", got.Unix())
	}
}

func TestAShardsLeaseExpiresWithItsHoldersMembership(t *testing.T) {
	const shard, member = shardPrefix + "blue", memberPrefix + "a"
	all := observedLeases{}
	see := func(name string, acquired, at int) {
		lease := renewed(name, "a_1", second(at))
		lease.Spec.AcquireTime = &metav1.MicroTime{Time: second(acquired)}
		if name == shard {
			lease.Spec.LeaseDurationSeconds = new(int32(45))
		}
		all[name] = all[name].updated(lease, second(at), 15*time.Second)
		all.followMembers()
	}
	want := func(when string, expiry int) {
		t.Helper()
		if got := all[shard].expiry(); got != second(expiry) {
			t.Errorf("%s: expires at %d, want %d", when, got.Unix(), expiry)
		}
	}
	see(shard, 1, 1)
	want("without a member Lease", 16)
	see(member, 0, 10)
	want("after the member's renewal", 25)
	delete(all, member)
	all.followMembers()
	want("after the member has left", 25)
	see(member, 20, 20)
	want("after the same process has joined again", 25)
	see(shard, 21, 21)
	see(member, 20, 60)
	want("after its own duration", 66)
}

func TestAStaleCacheOutlastsNoRenewedLease(t *testing.T) {
	for _, retry := range []time.Duration{time.Second, 2 * time.Second, 8 * time.Second, 12 * time.Second} {
		timings := Timings{Duration: 15 * time.Second, RetryPeriod: retry}
		peer := observedLease{lease: renewed("x", "a_1", second(0)), at: second(100).Add(-retry)}
		if !peer.held(timings.expiryCutoff(second(100), second(9999))) {
			t.Errorf("retry period %v: the peer counts as dead", retry)
		}
		if got := timings.expiryCutoff(second(100), second(101)); got != second(101) {
			t.Errorf("retry period %v: a current cache reaches only to %v", retry, got.Unix())
		}
	}
	// A renewal that the cache lacks came after second 100, and the one before it allows work until 14 s later.
	timings := Timings{Duration: 15 * time.Second, RenewDeadline: 14 * time.Second, RetryPeriod: 2 * time.Second}
	if got := timings.expiryCutoff(second(100), second(9999)); got != second(101) {
		t.Errorf("with a late renew deadline, the cache reaches to %v, want 101", got.Unix())
	}
}

func TestAnyHostNameMakesAMember(t *testing.T) {
	taken := map[string]bool{}
	for _, host := range []string{"scaler-0", "Scaler-0", "a_b", "Zoë's laptop.local", strings.Repeat("a", 253)} {
		name := memberLease(host)
		if faults := validation.IsDNS1123Subdomain(name); len(faults) > 0 || taken[name] {
			t.Errorf("%q gives %q, which is taken or invalid: %v", host, name, faults)
		}
		taken[name] = true
		if got := replicaOf(newIdentity(host)); got != host {
			t.Errorf("%q comes back as %q", host, got)
		}
	}
}

func TestOneLookGoesByTheWrittenTimes(t *testing.T) {
	got := StateOf([]*coordinationv1.Lease{
		renewed(memberPrefix+"a", "a_1", second(10)), renewed(shardPrefix+"held", "a_1", second(10)),
		renewed(memberPrefix+"dead", "dead_1", second(4)), renewed(coordinatorLease, "dead_1", second(10)), {},
	}, second(20))
	if diff := cmp.Diff(State{Members: []string{"a"}, Holders: map[string]string{"held": "a"}}, got); diff != "" {
		t.Error(diff)
	}
}
