package actuate

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/wake"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// busyPoll is the time between readings while something is on its way.
	busyPoll = time.Second
	// readTimeout bounds the gathering of one turn's facts.
	readTimeout = 30 * time.Second
)

// groupWorker is the only caller of the provider for one group.
type groupWorker struct {
	*Actuator
	id string

	// reply is how our last attempt at an operation ended.
	reply *reply
	// failedReads counts the readings that failed in a row.
	failedReads int
	describedAt time.Time
}

// agenda is the part of the shared state that asks the worker for something.
type agenda struct {
	bought int64
	// deleting sums the serials of the drains that wait for their deletion.
	deleting int64
}

func (w *groupWorker) run(ctx context.Context) {
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithValues("group", w.id))
	for {
		state, _ := w.Store.State()
		called, err := w.turn(ctx, false)
		if called && ctx.Err() != nil {
			// Writing down how the call went spares the successor from waiting out the settle time.
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), handoverGrace)
			_, err = w.turn(last, true)
			cancel()
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, ledger.ErrOutdated) {
			w.Report.Error(ctx, "group", err)
		}
		if ctx.Err() != nil || !called && !w.sleep(ctx, w.agenda(state), err != nil) {
			return
		}
	}
}

// turn gathers facts, swaps the record, and makes the call that the swap allows, if any.
// It reports whether there is a new reply to take in.
func (w *groupWorker) turn(ctx context.Context, leaving bool) (called bool, err error) {
	before, _ := w.Store.State()
	f, err := w.gather(ctx, before)
	if err != nil {
		return false, err
	}
	f.leaving = leaving

	// From here on a stop must not separate the swap from its call.
	ctx = context.WithoutCancel(ctx)
	var t *turn
	err = w.Store.UpdateRecord(ctx, w.id, func(state *ledger.State, record *ledger.Record) error {
		if t = nil; epoch(state.Records[w.id]) != epoch(before.Records[w.id]) {
			return ledger.ErrOutdated
		}
		t = takeTurn(f, state, record, w.Options.Provider)
		return nil
	})
	if t != nil && t.call != nil && t.call.Started.Equal(f.now) {
		// Should the write have landed in spite of an error, we alone know that no call followed.
		w.reply, called = &reply{started: f.now}, err == nil
	}
	if err != nil {
		return false, err
	}
	if t.profile != nil {
		w.describedAt = f.now
	}
	w.Report.Group(ctx, w.id, t.notices)
	if t.call != nil {
		called = w.call(ctx, t.call) || called
	}
	return called, w.concludeDrains(ctx)
}

func epoch(record *ledger.Record) int64 {
	if record == nil {
		return 0
	}
	return record.Epoch
}

// call reports whether the provider accepted. A replica that was frozen past the deadline does not call at all.
func (w *groupWorker) call(ctx context.Context, op *ledger.Operation) bool {
	ctx, cancel := context.WithDeadline(ctx, callDeadline(op, w.Options.Provider))
	defer cancel()
	if !time.Now().Before(callDeadline(op, w.Options.Provider)) {
		return false
	}
	err := w.Provider.Apply(ctx, w.id, op.Change)
	w.reply = &reply{started: op.Started, sent: true, err: err}
	klog.FromContext(ctx).V(1).Info("Called the provider", "from", op.From, "to", op.To, "err", err)
	return err == nil
}

// concludeDrains moves Deleting drains on, as far as the record has settled them.
func (w *groupWorker) concludeDrains(ctx context.Context) error {
	state, _ := w.Store.State()
	record, due := state.Records[w.id], w.deleting(state)
	if record == nil || len(due) == 0 {
		return nil
	}
	var removed []ledger.Drain
	seen := w.Views.Recent().Position.Changed
	err := w.editDrains(ctx, func(drains *ledger.Drains) {
		removed = nil
		for _, drain := range due {
			_, listed := slices.BinarySearch(record.Instances, drain.Instance)
			switch {
			case spared(record, drain):
				drains.Retire(drain, seen)
			case !listed && record.Trouble == "" && drains.Advance(drain, ledger.Deleted, time.Now().Add(ledger.Patience)):
				removed = append(removed, drain)
			}
		}
	})
	if err == nil {
		w.Report.Removed(ctx, removed)
	}
	return err
}

func (w *groupWorker) deleting(state *ledger.State) []ledger.Drain {
	if state.Drains == nil {
		return nil
	}
	return slices.DeleteFunc(state.Drains.InGroup(w.id), func(d ledger.Drain) bool { return d.Phase != ledger.Deleting })
}

func (w *groupWorker) agenda(state *ledger.State) (a agenda) {
	if state.Orders != nil {
		a.bought = state.Orders.Groups[w.id].Bought
	}
	for _, drain := range w.deleting(state) {
		a.deleting += drain.Serial
	}
	return a
}

// sleep waits for the next reading, or for more to be asked than was handled.
func (w *groupWorker) sleep(ctx context.Context, handled agenda, retry bool) bool {
	state, _ := w.Store.State()
	pause := w.Options.ScanInterval
	if retry || w.failedReads == 1 || w.failedReads == 0 && w.busy(state) {
		pause = min(pause, busyPoll)
	}
	for until := time.Now().Add(pause); time.Now().Before(until); {
		state, changed := w.Store.State()
		if w.agenda(state) != handled {
			break
		}
		if !wake.Wait(ctx, changed, time.Until(until)) {
			return false
		}
	}
	return true
}

func (w *groupWorker) busy(state *ledger.State) bool {
	record := state.Records[w.id]
	if record == nil || record.Operation != nil || state.Unstarted(w.id) > 0 || len(w.deleting(state)) > 0 {
		return true
	}
	return len(record.Awaited)+max(0, record.Target-len(record.Instances)) > record.Lost()
}
