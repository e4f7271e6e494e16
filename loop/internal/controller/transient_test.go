package controller

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

// refuseFor makes the provider refuse changes for a while from the first, and counts the calls.
func (r *rig) refuseFor(duration time.Duration) *atomic.Int64 {
	var (
		calls atomic.Int64
		first time.Time
	)
	r.apply = func(provider.Change) error {
		if calls.Add(1) == 1 {
			first = time.Now()
		}
		if time.Since(first) < duration {
			return provider.ErrTransient
		}
		return nil
	}
	return &calls
}

func (r *rig) wantSize(want int) {
	r.t.Helper()
	expect.Equivalent(r.t, "size", expect.Must(r.sim.Read(r.t.Context(), "g")).Target, want)
}

func TestAPurchaseOutlastsATransientRefusal(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		r.refuseFor(20 * time.Second)
		r.order(2)
		r.start()
		pass(19 * time.Second)
		expect.Equivalent(t, "the nodes are still upcoming", r.state().Records["g"].Target, 3)
		pass(time.Minute)
		r.wantSize(3)
		expect.Equivalent(t, "backed off", r.state().Records["g"].Backoff.Active(time.Now()), false)
	})
}

func TestATransientRefusalThatLastsBacksTheGroupOff(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		calls := r.refuseFor(time.Hour)
		r.order(2)
		r.start()
		pass(36 * time.Second)
		expect.Equivalent(t, "calls, after 0, 1, 2, 4, 8, 13, 18, 23 and 28 s", calls.Load(), 9)
		expect.Equivalent(t, "backed off", r.state().Records["g"].Backoff.Active(time.Now()), true)
		expect.Equivalent(t, "target", r.state().Records["g"].Target, 1)
	})
}

func TestADeletionOutlastsATransientRefusal(t *testing.T) {
	inRig(t, 2, func(t *testing.T, r *rig) {
		r.refuseFor(10 * time.Second)
		r.admit(r.nodes[0])
		r.start()
		pass(time.Minute)
		r.wantSize(1)
		expect.Equivalent(t, "a removal failed", !r.state().Records["g"].Timers.LastFailedRemoval.IsZero(), false)
	})
}

func TestAPodThatArrivesBetweenAttemptsKeepsItsNode(t *testing.T) {
	inRig(t, 2, func(t *testing.T, r *rig) {
		calls := r.refuseFor(10 * time.Second)
		r.admit(r.nodes[0])
		r.start()
		pass(10 * time.Second)
		expect.Equivalent(t, "the deletion was tried", calls.Load() > 0, true)
		r.pod("late", r.nodes[0], "ReplicaSet")
		pass(time.Minute)
		r.wantSize(2)
		r.wantEvent("a pod arrived")
	})
}
