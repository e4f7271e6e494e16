package coordinator

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/internal/wake"
)

const failover = leaseDuration + 5*time.Second

// loseOne runs a test with three replicas, once for each kind of victim.
func loseOne(t *testing.T, test func(t *testing.T, c *cluster, victim *process, others []*process)) {
	for i, role := range []string{"coordinator", "member"} {
		t.Run(role, func(t *testing.T) {
			simulate(t, func(t *testing.T, c *cluster) {
				all := c.startSettled(3)
				test(t, c, all[i], slices.Delete(slices.Clone(all), i, i+1))
			})
		})
	}
}

func TestOneReplicaDoesEverythingAtOnce(t *testing.T) {
	for _, elect := range []bool{true, false} {
		simulate(t, func(t *testing.T, c *cluster) {
			options := defaults("Some_Host")
			options.Elect = elect
			p := c.start(options)
			c.settles(0, p)
			c.staysQuiet()
			if requests := p.link.requests.now(); !elect && len(requests) > 0 {
				t.Errorf("a lone replica made requests: %v", requests)
			}
			p.stop()
			<-p.stopped
			options.Name = "successor"
			c.settles(0, c.start(options))
		})
	}
}

func TestReplicasThatStartTogether(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		for i := range 5 {
			c.start(defaults(fmt.Sprint("scaler-", i)))
		}
		c.settles(2*promptly, c.all...)
	})
}

func TestAnIdleClusterOnlyRenews(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		p := c.startSettled(3)[0]
		ownership, changed := p.Ownership(), p.OwnershipChanged.Next()
		want := p.link.requests.now()
		c.staysQuiet()
		// Its member Lease every 2 s, and those of its shards and of the coordinator every 30 s.
		want = maps.Clone(want)
		want[http.MethodPut] += 30 + (len(ownership.Held)+1)*2
		if diff := cmp.Diff(want, p.link.requests.now()); diff != "" {
			t.Error(diff)
		}
		select {
		case <-changed:
			t.Error("renewals count as a change of ownership")
		default:
		}
	})
}

func TestPoliteStop(t *testing.T) {
	loseOne(t, func(t *testing.T, c *cluster, victim *process, others []*process) {
		ownership := victim.Ownership()
		_, before := c.doers()
		victim.stop()
		c.settles(promptly, others...)
		if _, after := c.doers(); after-before > len(ownership.Held)+1 {
			t.Errorf("%d jobs moved, though only %d shards had to", after-before, len(ownership.Held))
		}
		if slices.Contains(c.leaseNames(), "shardscaler-member-"+victim.name) {
			t.Error("its member Lease remains")
		}
	})
}

func TestCrash(t *testing.T) {
	loseOne(t, func(t *testing.T, c *cluster, victim *process, others []*process) {
		victim.crash()
		c.settles(failover, others...)
		c.staysQuiet()
		if names := c.leaseNames(); len(names) != 16+2+1 {
			t.Errorf("want Leases for 16 shards, 2 members and a coordinator, got %v", names)
		}
		for _, p := range others {
			if gone := p.Ownership().Gone; len(gone) != 1 || gone[victim.name].IsZero() {
				t.Errorf("%s has %v as gone, want only %s", p.name, gone, victim.name)
			}
		}
	})
}

func TestFailoverNeedsNoPublication(t *testing.T) {
	loseOne(t, func(t *testing.T, c *cluster, victim *process, others []*process) {
		c.assignments.jam.shut.set(true)
		victim.crash()
		time.Sleep(failover)
		jobs, before := c.doers()
		if len(jobs) != 16+1 || c.busy(victim) {
			t.Fatalf("only %d jobs run", len(jobs))
		}
		c.assignments.jam.shut.set(false)
		c.settles(time.Second, others...)
		if _, after := c.doers(); after != before {
			t.Errorf("the coordinator disagreed about %d shards", after-before)
		}
	})
}

// The newcomer has not watched the dead replica's Leases for long enough to
// know by itself that they expired.
func TestCrashAndReplacement(t *testing.T) {
	for _, name := range []string{"same name", "new name"} {
		t.Run(name, func(t *testing.T) {
			loseOne(t, func(_ *testing.T, c *cluster, victim *process, others []*process) {
				victim.crash()
				time.Sleep(10 * time.Second)
				options := defaults("newcomer")
				if name == "same name" {
					options.Name = victim.name
				}
				c.settles(failover-10*time.Second, append(others, c.start(options))...)
			})
		})
	}
}

func TestTheOnlyReplicaCrashesAndRestarts(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		c.startSettled(1)[0].crash()
		c.settles(failover, c.start(defaults("scaler-0")))
	})
}

func TestTwoProcessesWithOneName(t *testing.T) {
	loseOne(t, func(t *testing.T, c *cluster, first *process, others []*process) {
		twin := c.start(defaults(first.name))
		c.staysQuiet()
		if requests := twin.link.requests.now(); len(requests) != 1 {
			t.Errorf("the twin did more than read: %v", requests)
		}
		first.stop()
		c.settles(2*promptly, append(others, twin)...)
	})
}

// A frozen process finds the same on waking: old caches and overdue timers.
func TestCutOffAndBack(t *testing.T) {
	loseOne(t, func(t *testing.T, c *cluster, victim *process, others []*process) {
		victim.cutOff(true)
		time.Sleep(renewDeadline + promptly)
		if c.busy(victim) {
			t.Error("it works on past the renew deadline")
		}
		c.settles(failover-renewDeadline-promptly, others...)
		time.Sleep(time.Minute)
		if ownership := victim.Ownership(); len(ownership.Members) != 3 {
			t.Errorf("it takes its own deafness for others' death: %v", ownership.Members)
		}
		victim.cutOff(false)
		c.settles(promptly, c.all...)
		c.staysQuiet()
	})
}

func TestADeadWatchOnLeases(t *testing.T) {
	loseOne(t, func(t *testing.T, c *cluster, victim *process, others []*process) {
		victim.link.reads.shut.set(true)
		for range 2 * failover / time.Second {
			time.Sleep(time.Second)
			if ownership := victim.Ownership(); len(ownership.Members) != 3 {
				t.Fatalf("it takes its own deafness for others' death: %v", ownership.Members)
			}
		}
		c.settles(0, others...)
		c.staysQuiet()
		victim.link.reads.shut.set(false)
		c.settles(promptly, c.all...)
	})
}

func TestAPIServerOutage(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		all := c.startSettled(3)
		outage := func(duration time.Duration) {
			// A renewal first seen after the outage would rightly count from then.
			synctest.Wait()
			for _, p := range all {
				p.cutOff(true)
			}
			time.Sleep(duration)
			for _, p := range all {
				p.cutOff(false)
			}
		}
		_, before := c.doers()
		outage(7 * time.Second)
		time.Sleep(failover)
		if _, after := c.doers(); after != before {
			t.Errorf("a short outage restarted %d jobs", after-before)
		}
		outage(time.Minute)
		c.settles(5*time.Second, all...)
		c.staysQuiet()
	})
}

func TestRejoinAfterRefusedConnections(t *testing.T) {
	loseOne(t, func(_ *testing.T, c *cluster, victim *process, others []*process) {
		victim.link.refused.Store(true)
		victim.cutOff(true)
		c.settles(failover, others...)
		time.Sleep(time.Minute)
		victim.link.refused.Store(false)
		victim.cutOff(false)
		c.settles(victim.options.RetryPeriod+promptly, c.all...)
	})
}

func TestUnhealthyReplicaResignsUntilItRecovers(t *testing.T) {
	loseOne(t, func(_ *testing.T, c *cluster, victim *process, others []*process) {
		victim.health.set(errors.New("the loop has stalled"))
		c.settles(healthInterval+promptly, others...)
		c.staysQuiet()
		victim.health.set(nil)
		c.settles(healthInterval+promptly, c.all...)
	})
}

func TestWedgedWorkLosesItsLeasesByExpiry(t *testing.T) {
	loseOne(t, func(_ *testing.T, c *cluster, victim *process, others []*process) {
		victim.wedge.shut.set(true)
		victim.health.set(errors.New("the loop has stalled"))
		// Until then, a takeover would count as two workers on one job.
		time.Sleep(renewDeadline)
		c.drop(func(_ string, doer *process) bool { return doer == victim })
		c.settles(failover-renewDeadline, others...)
	})
}

// The replica stays a member, so only the Lease's own duration can end its hold.
func TestAShardThatAMemberCannotReleaseExpires(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		first := c.startSettled(1)[0]
		first.wedge.shut.set(true)
		second := c.start(defaults("second"))
		time.Sleep(renewDeadline)
		published := c.assignments.assignment.now().Replicas
		c.drop(func(job string, _ *process) bool { return published[job] == second.name })
		c.within(3*leaseDuration, func() string {
			if held := len(second.Ownership().Held); held != 8 {
				return fmt.Sprintf("the second replica holds %d shards", held)
			}
			return ""
		})
	})
}

func TestAFailedReleaseIsTriedAgain(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		first := c.startSettled(1)[0]
		first.link.refused.Store(true) // Its watch stays open.
		second := c.start(defaults("second"))
		time.Sleep(promptly)
		first.link.refused.Store(false)
		c.settles(2*first.options.RetryPeriod, first, second)
	})
}

func TestALeaseThatWasEditedIsRenewedAtOnce(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		p := c.startSettled(1)[0]
		shortened := []byte(`{"spec":{"leaseDurationSeconds":10}}`)
		expect.Must(c.leases().Patch(t.Context(), "shardscaler-coordinator", types.MergePatchType, shortened, metav1.PatchOptions{}))
		time.Sleep(p.options.RetryPeriod + promptly)
		lease := expect.Must(c.leases().Get(t.Context(), "shardscaler-coordinator", metav1.GetOptions{}))
		expect.Equal(t, "seconds", *lease.Spec.LeaseDurationSeconds, int32(3*leaseDuration/time.Second))
	})
}

func TestAReplicaWithAStaleWatchRenewsEveryLease(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		p := c.startSettled(1)[0]
		p.link.reads.shut.set(true)
		writes := p.link.requests.now()[http.MethodPut]
		time.Sleep(4 * p.options.RetryPeriod)
		if writes, leases := p.link.requests.now()[http.MethodPut]-writes, len(p.Ownership().Held)+2; writes < leases {
			t.Errorf("%d renewals for %d Leases: only a conflict can tell it of another holder", writes, leases)
		}
	})
}

// A write to the shard's Lease would succeed, since its holder has not touched it.
func TestAReplicaWithAStaleWatchTakesNoShardFromALivingOne(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		first := c.startSettled(1)[0]
		first.wedge.shut.set(true)
		second := c.start(defaults("second"))
		// The last event that it hears is its own renewal, which comes after that of the first.
		time.Sleep(2*second.options.RetryPeriod + 100*time.Millisecond)
		second.link.reads.shut.set(true)
		time.Sleep(failover)
		if c.busy(second) {
			t.Error("it took a shard on which the first still works")
		}
	})
}

func TestShardsFollowAMemberLeaseThatWasEdited(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		p := c.startSettled(1)[0]
		later := fmt.Appendf(nil, `{"spec":{"acquireTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro))
		if _, err := c.leases().Patch(t.Context(), "shardscaler-member-"+p.name, types.MergePatchType, later, metav1.PatchOptions{}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * p.options.RetryPeriod)
		c.settles(promptly, p)
		changed := p.OwnershipChanged.Next()
		c.staysQuiet()
		if wake.Fired(changed) {
			t.Error("a shard's Lease lapsed while its holder was a member again")
		}
	})
}

func TestLeasesThatSomebodyTamperedWith(t *testing.T) {
	simulate(t, func(t *testing.T, c *cluster) {
		p := c.startSettled(1)[0]
		patch := func(name, body string) {
			if _, err := c.leases().Patch(t.Context(), name, types.MergePatchType, []byte(body), metav1.PatchOptions{}); err != nil {
				t.Fatal(err)
			}
		}
		const unlabel = `{"metadata":{"labels":null}}`
		patch("shardscaler-shard-hash.01", unlabel)
		if err := c.leases().Delete(t.Context(), "shardscaler-shard-hash.02", metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		c.staysQuiet()
		c.settles(0, p)

		patch("shardscaler-shard-hash.03", `{"spec":{"holderIdentity":"intruder_1"}}`)
		time.Sleep(p.options.RetryPeriod + promptly)
		if ownership := p.Ownership(); ownership.Held["hash.03"] {
			t.Error("it works on under another's Lease")
		}
		c.settles(failover, p)

		p.stop()
		<-p.stopped
		patch("shardscaler-coordinator", unlabel)
		c.settles(0, c.start(defaults("successor")))
	})
}
