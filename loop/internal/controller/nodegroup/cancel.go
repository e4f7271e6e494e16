package nodegroup

import (
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// cancelDeletion gives up an instance's Deleting drain, unless its deletion has begun.
// Written in the record, that also stops any earlier holder from beginning it.
func (u *recordUpdate) cancelDeletion(instance, why string) {
	for _, drain := range u.drains {
		if drain.Instance == instance && undecided(u.record, drain) {
			set(&u.record.CancelledDeletions, instance, drain.Started)
			u.record.Timers.LastFailedRemoval = u.now
			u.record.Epoch++
			u.notices = append(u.notices, report.Notice{Kind: report.RemovalFailed, Node: drain.Node, Message: why})
		}
	}
}

// undecided is true of an emptied node whose instance is neither kept nor on its way out.
func undecided(record *ledger.Record, drain ledger.Drain) bool {
	return drain.Phase == ledger.Deleting && record.Lists(drain.Instance) &&
		!record.Removes(drain.Instance) && !record.DeletionCancelled(drain)
}

// cancelNeededDeletions keeps the nodes that are wanted again while they wait for the slot.
func (u *recordUpdate) cancelNeededDeletions() {
	for _, drain := range u.drains {
		if why, needed := u.needed[drain.Instance]; needed {
			u.cancelDeletion(drain.Instance, why)
		} else if node := u.view.Node(drain.Node); node != nil && node.Reserved && !drain.Reason.Mandatory() {
			u.cancelDeletion(drain.Instance, "its room was reserved while it was being emptied")
		} else if !u.group.Mode.Shrinks() {
			u.cancelDeletion(drain.Instance, "its group's mode is now "+string(u.group.Mode))
		} else if u.record.ScaleDownBlocked != "" {
			u.cancelDeletion(drain.Instance, u.record.ScaleDownBlocked)
		}
	}
}

// cancelOverdueDeletions keeps a node from staying tainted for ever, which nobody else may prevent.
func (u *recordUpdate) cancelOverdueDeletions() {
	due := func(drain ledger.Drain) bool { return u.now.After(drain.Deadline) }
	if u.group.AllOrNothing && slices.ContainsFunc(u.drains, func(d ledger.Drain) bool { return !due(d) }) {
		return
	}
	for _, drain := range u.drains {
		if due(drain) {
			u.cancelDeletion(drain.Instance, "its deletion could not be started in time")
		}
	}
}

// forgetCancelledDeletions drops the entries whose drains have ended.
func (u *recordUpdate) forgetCancelledDeletions() {
	maps.DeleteFunc(u.record.CancelledDeletions, func(instance string, _ time.Time) bool {
		return !slices.ContainsFunc(u.drains, func(d ledger.Drain) bool { return d.Instance == instance && u.record.DeletionCancelled(d) })
	})
}
