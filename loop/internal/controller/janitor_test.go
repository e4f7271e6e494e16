package controller

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/controller/janitor"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func (r *rig) janitor() (reconcileAfter func(time.Duration)) {
	c := r.Janitor()
	return func(pause time.Duration) {
		r.t.Helper()
		pass(pause)
		expect.NoError(r.t, c.Reconcile(r.t.Context()))
		pass(0)
	}
}

func TestAnUnstartedOrderIsCancelledWithoutBackoff(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		reconcileAfter := r.janitor()
		r.order(3)
		reconcileAfter(janitor.OrderTimeout)
		expect.Equivalent(t, "unstarted", r.state().Unstarted("g"), 3)
		reconcileAfter(time.Second)
		expect.Equivalent(t, "unstarted", r.state().Unstarted("g"), 0)
		expect.Equivalent(t, "back-off", r.state().Records["g"].Backoff, ledger.Backoff{})
	})
}

func TestAnOrderWaitsBehindACallForAsLongAsThatMayTake(t *testing.T) {
	for timeout, patience := range map[time.Duration]time.Duration{0: janitor.OrderTimeout, 5 * time.Second: janitor.OrderTimeout, 90 * time.Second: 90 * time.Second} {
		inRig(t, 1, func(t *testing.T, r *rig) {
			r.Options.Provider.AllowCallsOf(timeout)
			reconcileAfter := r.janitor()
			r.editRecord(func(record *ledger.Record) { record.Operation = &ledger.Operation{Started: time.Now()} })
			r.order(3)
			reconcileAfter(patience)
			expect.Equivalent(t, "unstarted", r.state().Unstarted("g"), 3)
			reconcileAfter(time.Second)
			expect.Equivalent(t, "unstarted", r.state().Unstarted("g"), 0)
		})
	}
}

func TestOverdueDrainsAreExpiredUnlessDeleting(t *testing.T) {
	inRig(t, 4, func(t *testing.T, r *rig) {
		reconcileAfter, phases := r.janitor(), []ledger.Phase{ledger.Tainting, ledger.Evicting, ledger.Deleting, ledger.Deleted}
		for i, phase := range phases {
			r.admit(r.nodes[i])
			expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) { drains.Entries[i].Phase = phase }))
		}
		reconcileAfter(ledger.DrainDeadline)
		r.wantPhases(phases...)
		reconcileAfter(time.Second)
		r.wantPhases(ledger.Deleting)
		expect.Equivalent(t, "watermarks", r.state().Drains.Watermarks, r.Recent().Position.Changed)
		r.assign()
		reconcileAfter(0)
		r.wantPhases()
	})
}

func TestLostObjectsComeBackQuiet(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		expect.Equivalent(t, "quiet at a first install", r.state().Orders.QuietUntil.IsZero() && r.state().Drains.QuietUntil.IsZero(), true)
		r.editRecord(func(record *ledger.Record) { record.Applied = 7 })
		watermarks := ledger.Watermarks{Pods: "3", Nodes: "2"}
		expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) { drains.Watermarks = watermarks }))
		r.lose("shardscaler-orders")
		r.lose("shardscaler-drains")
		r.janitor()(0)
		quietUntil := time.Now().Add(r.Options.Provider.SettleTime)
		expect.Equivalent(t, "orders", r.state().Orders, &ledger.Orders{Groups: map[string]ledger.Order{"g": {Ordered: 7}}, QuietUntil: quietUntil})
		expect.Equivalent(t, "drains", r.state().Drains, &ledger.Drains{QuietUntil: quietUntil, Watermarks: watermarks})
	})
}

func TestOnlyAnAssignmentCanShowThatAGroupIsGone(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		reconcileAfter := r.janitor()
		kept := func() []int {
			return []int{len(r.state().Records), len(r.state().Drains.Waiting), len(r.state().Drains.Evacuations)}
		}
		expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) {
			drains.SetWaiter("s", &ledger.Waiter{})
			drains.SetEvacuation("s", &ledger.Evacuation{Groups: []string{"g"}})
		}))
		r.lose("shardscaler-assignment")
		reconcileAfter(0)
		reconcileAfter(2 * janitor.RecordRetention)
		expect.Equivalent(t, "records, waiters and evacuations", kept(), []int{1, 1, 1})

		r.assign(shard.Group{ID: "other", Shard: "t"})
		reconcileAfter(0)
		reconcileAfter(janitor.RecordRetention)
		expect.Equivalent(t, "records, waiters and evacuations", kept(), []int{1, 0, 0})
		reconcileAfter(time.Second)
		expect.Equivalent(t, "records, waiters and evacuations", kept(), []int{0, 0, 0})
	})
}

func TestARollIsForgottenWithItsGroup(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) { drains.SetRoll("gone", ledger.Roll{Blocked: 1}) }))
		r.janitor()(0)
		expect.Equivalent(t, "rolls", len(r.state().Drains.Rolls), 0)
	})
}
