package ledger

import (
	"slices"
	"time"
)

// This file is the drain's state machine. Nothing else changes a stored drain.
//
//	Admit         StartEviction     StartDeletion     ConfirmDeletion
//	  ──► Tainting ───────► Evicting ───────► Deleting ───────► Deleted
//	         │                 │                 │                 │
//	       Cancel            Cancel        CancelDeletion        Finish
//	       Fail              Fail              Expire            Expire
//	       Expire            Expire              │                 │
//	         └─────────────────┼─────────────────┘                 │
//	                           ▼                ConfirmUndo        ▼
//	                   Drains.Cancelled ──────────────────────► removed
//
//	Transition                    Who may make it
//	Admit                         the scale-down planner of the group's holder
//	StartEviction, StartDeletion  the drain controller
//	SetSurges                     the drain controller, in Evicting
//	RecordNodeDeletion            the drain controller, in Evicting
//	ExtendDeadline                the drain controller, in Tainting and Evicting
//	Cancel                        the drain controller, or the holder's planner
//	Fail, Finish                  the drain controller
//	ConfirmDeletion               the node group controller
//	CancelDeletion                the node group controller
//	Expire, ConfirmUndo           the janitor
//
// Each method but Admit takes the drain as its caller last saw it. Those that change the phase or remove
// the entry do nothing, and report false, if the entry has moved on since. Of two replicas that race,
// the loser therefore changes nothing when its conditional update is tried again.
//
// Those that take a drain out of Entries raise the watermarks to seen, the caller's position: whoever
// plans without the entry must have seen at least as much.
//
// A drain stores what it will do before it does it. If it ends early, endEarly keeps it in Cancelled
// until that is undone, so that no crash can lose the undo. See janitor/undo.go.

// Phase is how far a drain has come.
type Phase string

// The phases, in order.
const (
	// Tainting keeps new pods away. Nothing has been evicted yet.
	Tainting Phase = "tainting"
	Evicting Phase = "evicting"
	// Deleting is final: only the group's holder may end it, having made sure
	// that no deletion is in flight.
	Deleting Phase = "deleting"
	// Deleted keeps the room until the replacement pods have it.
	Deleted Phase = "deleted"
)

// Cancellable says whether anyone may still cancel the drain.
func (p Phase) Cancellable() bool { return p == Tainting || p == Evicting }

// Cancellable says whether the drain may be cancelled just because the plan has changed.
func (d Drain) Cancellable() bool { return d.Phase.Cancellable() && !d.DeletesNode }

// Admit adds a drain in its first phase. It takes over the taint and the cordon from a cancelled drain of the node.
// That one has no surge left, since no plan drains a node with a detached pod.
func (d *Drains) Admit(drain Drain) {
	d.Cancelled = slices.DeleteFunc(d.Cancelled, func(earlier Drain) bool { return earlier.Node == drain.Node })
	d.Admitted++
	drain.Serial = d.Admitted
	drain.Phase = Tainting
	d.Entries = append(d.Entries, drain)
}

// StartEviction follows once the node is tainted, and a live read has shown that the plan still holds.
func (d *Drains) StartEviction(drain Drain, now time.Time) bool {
	return drain.Phase == Tainting && d.advance(drain, Evicting, now)
}

// ExtendDeadline shows the janitor that somebody still works on the drain.
func (d *Drains) ExtendDeadline(drain Drain, now time.Time) bool {
	return drain.Phase.Cancellable() && d.advance(drain, drain.Phase, now)
}

// SetSurges comes before pods are detached from their ReplicaSets. None of the earlier surges' pods may still be detached.
func (d *Drains) SetSurges(drain Drain, surges []Surge) {
	if entry := d.Find(drain); entry != nil && entry.Phase == Evicting && entry.HasSurges(drain.Surges) {
		entry.Surges = surges
	}
}

// RecordNodeDeletion comes before the Node is deleted ahead of its instance. It rules out Cancel.
func (d *Drains) RecordNodeDeletion(drain Drain) {
	if entry := d.Find(drain); entry != nil {
		entry.DeletesNode = true
	}
}

// StartDeletion passes an emptied node to the node group controller.
func (d *Drains) StartDeletion(drain Drain, now time.Time) bool {
	return drain.Phase == Evicting && d.advance(drain, Deleting, now)
}

// ConfirmDeletion moves the drain on if the group's record shows that the instance is gone, and not kept.
func (d *Drains) ConfirmDeletion(drain Drain, record *Record, now time.Time) bool {
	gone := !record.Lists(drain.Instance) && record.ReadError == ""
	return drain.Phase == Deleting && gone && !record.DeletionCancelled(drain) && d.advance(drain, Deleted, now)
}

// Finish ends a drain whose destinations are no longer needed.
func (d *Drains) Finish(drain Drain, seen Watermarks) bool {
	return drain.Phase == Deleted && d.remove(drain, seen)
}

// Cancel ends a drain whose plan no longer holds.
func (d *Drains) Cancel(drain Drain, seen Watermarks) bool {
	return drain.Cancellable() && d.endEarly(drain, seen)
}

// Fail ends a drain that cannot go on, even if its Node is already deleted.
func (d *Drains) Fail(drain Drain, seen Watermarks) bool {
	return drain.Phase.Cancellable() && d.endEarly(drain, seen)
}

// CancelDeletion ends the drain if the group's record has cancelled its deletion.
// Only the record can say so, because it also decides whether the provider is called.
func (d *Drains) CancelDeletion(drain Drain, record *Record, seen Watermarks) bool {
	return drain.Phase == Deleting && record.DeletionCancelled(drain) && d.endEarly(drain, seen)
}

// DeletionCancelled says whether the instance stays, although the drain has emptied its node.
func (r *Record) DeletionCancelled(drain Drain) bool {
	return r.CancelledDeletions[drain.Instance].Equal(drain.Started)
}

// Expire ends a drain that nobody works on: it is overdue, or its group is gone.
// A deletion may be in flight for a Deleting one, so that must be both.
func (d *Drains) Expire(drain Drain, groupGone bool, now time.Time, seen Watermarks) bool {
	expired := now.After(drain.Deadline)
	switch drain.Phase {
	case Tainting, Evicting:
		expired = expired || groupGone
	case Deleting:
		expired = expired && groupGone
	case Deleted:
		return expired && d.remove(drain, seen)
	}
	return expired && d.endEarly(drain, seen)
}

// ConfirmUndo forgets a cancelled drain, once nothing is left of what it did.
func (d *Drains) ConfirmUndo(drain Drain) {
	d.Cancelled = slices.DeleteFunc(d.Cancelled, drain.Same)
}

// endEarly is the one exit for a drain whose instance stays. Its slot and its room are free at once.
func (d *Drains) endEarly(drain Drain, seen Watermarks) bool {
	entry := d.Find(drain)
	if entry == nil {
		return false
	}
	cancelled := *entry
	cancelled.Moves, cancelled.Replicas = nil, nil
	if !d.remove(drain, seen) {
		return false
	}
	d.Cancelled = append(d.Cancelled, cancelled)
	return true
}

func (d *Drains) advance(drain Drain, to Phase, now time.Time) bool {
	entry := d.Find(drain)
	if entry == nil || entry.Phase != drain.Phase {
		return false
	}
	entry.Phase = to
	entry.Deadline = now.Add(DrainDeadline)
	return true
}

func (d *Drains) remove(drain Drain, seen Watermarks) bool {
	entry := d.Find(drain)
	if entry == nil || entry.Phase != drain.Phase || entry.DeletesNode != drain.DeletesNode {
		return false
	}
	d.Entries = slices.DeleteFunc(d.Entries, drain.Same)
	d.Watermarks = d.Watermarks.raise(seen)
	return true
}
