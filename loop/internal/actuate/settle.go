package actuate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// settle ends the operation in flight once it is certain that it has had its
// effect or never will. Until then nothing else may be tried on the group.
func (t *turn) settle() {
	op := t.record.Operation
	if op == nil {
		return
	}
	ours := t.reply != nil && t.reply.started.Equal(op.Started)
	accepted := ours && t.reply.sent && t.reply.err == nil
	fenced := op.Version != "" && t.reading != nil

	switch {
	case t.reading != nil && t.tookEffect(op, accepted):
		t.succeed(op)
	case ours && errors.Is(t.reply.err, provider.ErrStale):
		t.end(op)
	case ours && errors.Is(t.reply.err, provider.ErrRefused):
		t.fail(op, t.reply.err)
	case ours && !t.reply.sent && op.Version == "", fenced && t.reading.Version != op.Version:
		t.end(op)
	case t.now.Sub(op.Started) > t.options.SettleTime:
		t.fail(op, fmt.Errorf("no effect after %s", t.options.SettleTime))
	case fenced && !accepted && !t.leaving && len(op.Victims) == 0 && t.now.Before(callDeadline(op, t.options)):
		// Of any number of calls with one precondition, at most one succeeds.
		t.call = op
	}
}

func (t *turn) tookEffect(op *ledger.Operation, accepted bool) bool {
	target := t.reading.Target
	switch {
	case accepted && (target != op.From || op.Version != "" && t.reading.Version != op.Version):
		return true
	case len(op.Victims) > 0:
		return target <= op.To && !slices.ContainsFunc(op.Victims, t.alive)
	}
	return target == op.To
}

// alive is true of a machine that the provider lists and is not deleting, or might.
func (t *turn) alive(victim provider.Victim) bool {
	return t.reading == nil || slices.ContainsFunc(t.reading.Instances, func(i provider.Instance) bool {
		return i.ID == victim.ID && i.State != provider.Deleting
	})
}

func (t *turn) succeed(op *ledger.Operation) {
	for _, victim := range op.Victims {
		set(&t.record.Deleted, victim.ID, t.now)
	}
	switch {
	case op.To > op.From:
		t.notices = append(t.notices, report.Notice{Kind: report.Grown, Count: op.To - op.From, Message: fmt.Sprintf("size set to %d", op.To)})
	case len(op.Victims) == 0 || op.Victims[0].Node == "":
		t.notices = append(t.notices, report.Notice{Kind: report.TakenBack, Count: op.From - op.To, Message: fmt.Sprintf("size set to %d", op.To)})
	}
	t.end(op)
}

func (t *turn) fail(op *ledger.Operation, err error) {
	t.end(op)
	switch {
	case op.To > op.From && errors.Is(err, provider.ErrOutOfStock):
		t.backOff(report.OutOfStock, err.Error())
	case op.To > op.From:
		t.backOff(report.ProviderError, err.Error())
	case len(op.Victims) == 0 || op.Victims[0].Node == "":
		t.record.Timers.LastFailedCleanup = t.now
		t.notices = append(t.notices, report.Notice{Kind: report.TakeBackFailed, Message: err.Error()})
	default:
		for _, victim := range op.Victims {
			if t.alive(victim) {
				t.spare(victim.ID, err.Error())
			}
		}
	}
}

// end frees the slot. Nodes that a failed purchase was for are not ordered
// again here: the planner sees that they are missing, and chooses afresh.
func (t *turn) end(op *ledger.Operation) {
	for _, victim := range op.Victims {
		if !t.alive(victim) {
			set(&t.record.Deleted, victim.ID, t.now)
		}
	}
	t.record.Operation, t.record.Target = nil, op.From
	t.record.Epoch++
}
