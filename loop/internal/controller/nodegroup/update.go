package nodegroup

import (
	"maps"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// maxMessage keeps a provider's error page from filling the record.
const maxMessage = 1000

// calls is what a controller alone knows about operations, each named by its start.
type calls struct {
	// uncalled is an operation that we may have stored, and never called for.
	uncalled time.Time
	reply    reply
}

// reply is how our last call ended.
type reply struct {
	started time.Time
	ended   time.Time
	// repeat means that another call for the same operation may still be on its way.
	repeat bool
	err    error
	// retryUntil is when a transient refusal starts to count as a lasting one.
	retryUntil time.Time
}

// recordUpdate is the pure part of a reconcile. It takes in what was observed,
// finishes the operation in flight, and begins the next.
type recordUpdate struct {
	observed
	options config.Provider
	record  *ledger.Record
	ordered int64
	// demanded dates the pods behind the unstarted orders, if there are any.
	demanded time.Time
	drains   []ledger.Drain

	// call is the operation to carry out once the record is stored.
	call    *ledger.Operation
	retry   retryState
	notices []report.Notice
}

func updateRecord(obs observed, state *ledger.State, record *ledger.Record, options config.Provider) *recordUpdate {
	u := &recordUpdate{observed: obs, options: options, record: record, ordered: record.Applied}
	if state.Orders != nil {
		order := state.Orders.Groups[record.Group]
		u.ordered, u.demanded = order.Ordered, order.Demanded
		for _, reservation := range state.Orders.Reservations {
			record.CancelUnstarted(reservation.CancelledOrders[record.Group])
		}
	}
	if state.Drains != nil {
		u.drains = state.Drains.InGroup(record.Group)
	}
	if state.Records[record.Group] == nil {
		u.create(state)
	}
	u.updateDescription()
	if obs.groupState != nil || obs.readError != "" {
		record.SetReadResult(truncate(obs.readError), obs.gone)
	}

	if u.mayLag() {
		u.groupState = nil
	}
	if obs.standby {
		u.adoptGroupState()
		if record.ReadError == "" {
			record.MarkUnreadInStandby()
		}
		return u
	}
	u.finishOperation()
	u.adoptGroupState()
	u.timeOut()
	u.trackHalfBuilt()
	u.forgetCancelledDeletions()
	if record.Backoff.Active(obs.now) || !obs.group.Mode.Grows() {
		record.CancelUnstarted(u.ordered)
		u.retry.nodes = 0
	}
	if obs.now.Before(record.QuietUntil) {
		return u // Any deletion may be in flight, so not even cancelling one is safe.
	}
	u.cancelNeededDeletions()
	if record.Operation == nil && u.groupState != nil && !obs.handingOver {
		u.beginNext()
	}
	u.cancelOverdueDeletions()
	return u
}

// create fills in a new record. If it replaces one that we saw vanish, it keeps
// the operation that may still land, and a size that reads may not show yet,
// or those nodes would be bought elsewhere.
func (u *recordUpdate) create(state *ledger.State) {
	r := u.record
	r.Epoch, r.Applied = 1, u.ordered
	if u.groupState != nil {
		r.Target = u.groupState.Target
	}
	last := state.DeletedRecords[r.Group]
	if last != nil && u.readAt.Before(last.RecentSizes.Until) {
		r.Target, r.RecentSizes, r.Instances, r.Deleted = last.Target, last.RecentSizes, last.Instances, maps.Clone(last.Deleted)
	}
	if last != nil && last.Operation != nil && u.now.Sub(last.Operation.Started) <= u.options.SettleTime {
		r.Operation, r.Target = new(*last.Operation), last.Target
	}
	if r.Operation != nil || state.MayHaveOperation(r.Group) {
		r.QuietUntil = u.now.Add(u.options.SettleTime)
	}
}

// adoptGroupState takes in the read, if there is one to go by.
func (u *recordUpdate) adoptGroupState() {
	if u.groupState == nil {
		return
	}
	u.record.ScaleDownBlocked = truncate(u.groupState.ScaleDownBlocked)
	u.record.Rollout = truncate(u.groupState.Rollout)
	if u.record.Operation == nil {
		u.adoptTarget()
	}
	u.trackInstances()
	u.trackOutdated()
}

// adoptTarget takes the provider's word, and so a resize by a person.
func (u *recordUpdate) adoptTarget() {
	r := u.record
	if u.groupState.Target > r.Target && r.Unfulfilled.GivenUp {
		r.Unfulfilled = ledger.Wait{} // The new requests have not had their time yet.
	}
	if r.Target != u.groupState.Target {
		u.noteResize(r.Target, u.groupState.Target)
		r.Target = u.groupState.Target
		r.Epoch++
	}
}

// backOff reports one failure for each cause, however many instances share it.
func (u *recordUpdate) backOff(failure report.Notice) {
	for i, notice := range u.notices {
		if notice.Kind == failure.Kind {
			u.notices[i].Count += failure.Count
			return
		}
	}
	u.record.Backoff = u.record.Backoff.Fail(u.options.Backoff, u.now, string(failure.Kind), truncate(failure.Message))
	u.notices = append(u.notices, failure)
	if u.record.Unbuilt && u.record.HalfBuilt.IsZero() {
		u.record.HalfBuilt = u.now
	}
}

func truncate(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxMessage)], "?")
}

// set is assignment to a map that may not exist yet.
func set[V ledger.Wait | time.Time | string | int](entries *map[string]V, key string, value V) {
	if *entries == nil {
		*entries = map[string]V{}
	}
	(*entries)[key] = value
}
