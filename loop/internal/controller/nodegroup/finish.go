package nodegroup

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// finishOperation ends the operation in flight once it is certain that it has had its
// effect or never will. Until then nothing else may be tried on the group.
func (u *recordUpdate) finishOperation() {
	op := u.record.Operation
	if op == nil {
		return
	}
	replied := u.reply.started.Equal(op.Started)
	accepted := u.accepted(op)
	// The refusal of one call says nothing of another for the same operation, be it ours or another holder's.
	u.reply.repeat = u.reply.repeat || op.Repeated
	refused := replied && !u.reply.repeat && errors.Is(u.reply.err, provider.ErrRefused)

	switch {
	case u.groupState != nil && u.tookEffect(op, accepted):
		u.succeed(op)
	case replied && u.reply.transient():
		u.finishTransient(op)
	case refused && !errors.Is(u.reply.err, provider.ErrStale):
		u.fail(op, u.reply.err)
	case u.uncalled.Equal(op.Started) && !repeatable(op):
		u.end(op, op.From)
	case u.groupState == nil:
		u.finishUnreadable(op, accepted)
	case refused:
		u.end(op, op.From)
	case u.versionMoved(op) || u.readAt.Sub(op.Started) > u.options.SettleTime || replied && u.purchaseHasShown(op):
		u.finishLate(op)
	case repeatable(op) && !accepted && !u.handingOver && u.now.Before(callDeadline(op, u.options)):
		op.Repeated = op.Repeated || !u.uncalled.Equal(op.Started)
		u.call = op
	}
}

func (u *recordUpdate) accepted(op *ledger.Operation) bool {
	return u.reply.started.Equal(op.Started) && u.reply.err == nil
}

// repeatable operations may be called for again: of any number of calls with one
// precondition, at most one succeeds. A deletion would need another live read of its nodes.
func repeatable(op *ledger.Operation) bool { return op.Version != "" && len(op.Delete) == 0 }

// takesBack is true of a shrinking that removes no node.
func takesBack(op *ledger.Operation) bool {
	return op.To < op.From && (len(op.Delete) == 0 || op.Delete[0].Node == "")
}

func (u *recordUpdate) versionMoved(op *ledger.Operation) bool {
	return op.Version != "" && u.groupState.Version != op.Version
}

func (u *recordUpdate) tookEffect(op *ledger.Operation, accepted bool) bool {
	switch target := u.groupState.Target; {
	case accepted && (target != op.From || u.versionMoved(op)):
		return true
	case len(op.Delete) > 0:
		return target <= op.To && !slices.ContainsFunc(op.Delete, u.alive)
	default:
		return target == op.To
	}
}

// purchaseHasShown is true once the read has all that a call which failed part-way has bought. A deletion
// waits out the settle time all the same: should the provider be wrong, a node that we kept would go with its new pods.
func (u *recordUpdate) purchaseHasShown(op *ledger.Operation) bool {
	return op.To > op.From && !u.reply.repeat && errors.Is(u.reply.err, provider.ErrPartial) &&
		u.readAt.Sub(u.reply.ended) > u.options.MaxLag()
}

// finishLate judges an operation by a read from when it could no longer land.
// A size that has moved far enough counts, even if the instances to delete are still listed:
// to delete them again would shrink the group twice, and to keep them would invite pods.
func (u *recordUpdate) finishLate(op *ledger.Operation) {
	switch target := u.groupState.Target; {
	case op.To > op.From && target >= op.To, op.To < op.From && target <= op.To:
		u.succeed(op)
	case u.versionMoved(op):
		u.end(op, op.From)
	case u.reply.started.Equal(op.Started) && u.reply.err != nil:
		u.fail(op, u.reply.err)
	case op.Started.Before(u.record.QuietUntil):
		// It is from a lost record. A restore of etcd may have undone it, which is no fault of the group's.
		u.end(op, op.From)
	default:
		u.fail(op, fmt.Errorf("no effect after %s", u.options.SettleTime))
	}
}

// finishUnreadable lets pods go elsewhere when the provider stays unreadable. A
// deletion waits for a read, since its nodes must take no pod until then.
func (u *recordUpdate) finishUnreadable(op *ledger.Operation, accepted bool) {
	switch {
	case u.record.ReadError == "" || u.now.Sub(op.Started) <= u.options.SettleTime || len(op.Delete) > 0:
	case accepted:
		u.succeed(op)
	default:
		u.fail(op, fmt.Errorf("no sign of an effect after %s", u.options.SettleTime))
	}
}

// alive is true of an instance that the provider lists and is not deleting, or might.
func (u *recordUpdate) alive(instance provider.InstanceToDelete) bool {
	return u.groupState == nil || slices.ContainsFunc(u.groupState.Instances, func(i provider.Instance) bool {
		return i.ID == instance.ID && i.State != provider.Deleting
	})
}

func (u *recordUpdate) succeed(op *ledger.Operation) {
	for _, instance := range op.Delete {
		set(&u.record.Deleted, instance.ID, u.now)
	}
	switch {
	case op.To > op.From:
		u.notices = append(u.notices, report.Notice{Kind: report.Grown, Count: op.To - op.From, Message: fmt.Sprintf("size set to %d", op.To)})
	case takesBack(op):
		u.notices = append(u.notices, report.Notice{Kind: report.TakenBack, Count: op.From - op.To, Message: fmt.Sprintf("size set to %d", op.To)})
	}
	u.end(op, op.To)
}

func (u *recordUpdate) fail(op *ledger.Operation, err error) {
	u.end(op, op.From)
	switch {
	case op.To > op.From:
		kind := report.ProviderError
		if errors.Is(err, provider.ErrOutOfStock) {
			kind = report.OutOfStock
		}
		u.backOff(report.Notice{Kind: kind, Count: op.To - op.From, Message: err.Error(), OfCall: true})
	case takesBack(op):
		kind := report.TakeBackFailed
		if len(op.Delete) == 0 {
			kind = report.RevertFailed
		}
		u.record.Timers.LastFailedCleanup = u.now
		u.notices = append(u.notices, report.Notice{Kind: kind, Message: err.Error()})
	default:
		for _, instance := range op.Delete {
			u.cancelDeletion(instance.ID, err.Error())
		}
	}
}

// end frees the slot. Nodes that a failed purchase was for are not ordered
// again here: the planner sees that they are missing, and chooses afresh.
func (u *recordUpdate) end(op *ledger.Operation, target int) {
	for _, instance := range op.Delete {
		if !u.alive(instance) {
			set(&u.record.Deleted, instance.ID, u.now)
		}
	}
	u.noteResize(op.From, target)
	u.record.Operation = nil
	u.record.Target = target
	u.record.Epoch++
}
