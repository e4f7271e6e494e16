package actuate

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// facts is what a group's worker has found out, all of it after the record's present epoch began.
type facts struct {
	now   time.Time
	view  *view.View
	group *view.Group
	// reading is nil when the provider could not be read; trouble then may say why.
	reading *provider.Reading
	trouble string
	// profile is nil unless it was just fetched.
	profile *ledger.Profile
	// reply is how our own call ended, if the operation in flight is ours.
	reply *reply

	// empty and occupied are the nodes of Deleting drains, by what a direct list found on them.
	empty    []provider.Victim
	occupied []string
	// nodeless has the lost machines for which a direct list found no Node.
	nodeless map[string]bool
	// leaving forbids a new operation, because the shard is being handed over.
	leaving bool
}

// reply is the end of our attempt at an operation.
type reply struct {
	started time.Time
	// sent is false when the call was never made.
	sent bool
	err  error
}

// turn is one pure step of a group's record: take in the facts, settle the
// operation in flight, and begin the next.
type turn struct {
	facts
	options config.Provider
	record  *ledger.Record
	bought  int64
	drains  []ledger.Drain

	// call is the operation to carry out once the record is stored.
	call    *ledger.Operation
	notices []report.Notice
}

func takeTurn(f facts, state *ledger.State, record *ledger.Record, options config.Provider) *turn {
	t := &turn{facts: f, options: options, record: record, bought: record.Applied}
	if state.Orders != nil {
		t.bought = state.Orders.Groups[record.Group].Bought
	}
	if state.Drains != nil {
		t.drains = state.Drains.InGroup(record.Group)
	}
	if state.Records[record.Group] == nil {
		record.Epoch, record.Applied = 1, t.bought
		if state.Touched(record.Group) {
			record.QuietUntil = f.now.Add(options.SettleTime)
		}
	}
	if f.profile != nil {
		record.Profile = *f.profile
	}
	if f.reading != nil || f.trouble != "" {
		record.Trouble = f.trouble
	}

	t.settle()
	if f.reading != nil {
		if record.Operation == nil {
			t.setTarget(f.reading.Target) // This adopts a resize by a person.
		}
		t.trackMachines()
	}
	t.timeOut()
	t.trackSpared()
	if record.Backoff.Active(f.now) || !f.group.Mode.Grows() {
		record.CancelUnstarted(t.bought)
	}
	if record.Operation == nil && f.reading != nil && !f.leaving && !f.now.Before(record.QuietUntil) {
		t.beginNext()
	}
	return t
}

func (t *turn) setTarget(target int) {
	if t.record.Target != target {
		t.record.Target = target
		t.record.Epoch++
	}
}

// backOff reports one failure for each cause, however many machines share it.
func (t *turn) backOff(kind report.NoticeKind, message string) {
	for _, notice := range t.notices {
		if notice.Kind == kind {
			return
		}
	}
	t.record.Backoff = t.record.Backoff.Fail(t.options.Backoff, t.now, string(kind), message)
	t.notices = append(t.notices, report.Notice{Kind: kind, Message: message})
}

// set is assignment to a map that may not exist yet.
func set[V ledger.Wait | time.Time](entries *map[string]V, key string, value V) {
	if *entries == nil {
		*entries = map[string]V{}
	}
	(*entries)[key] = value
}
