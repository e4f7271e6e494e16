package ledger

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestADrainMovesOnlyFromThePhaseItWasSeenIn(t *testing.T) {
	var drains Drains
	drains.Admit(Drain{Node: "n", Started: second(1)})
	tainting := drains.Entries[0]
	expect.Equal(t, "advanced", drains.StartEviction(tainting, second(9)), true)

	expect.Equal(t, "advanced again", drains.StartEviction(tainting, second(9)), false)
	expect.Equal(t, "cancelled by one who saw it tainting", drains.Cancel(tainting, Watermarks{Pods: "5"}), false)
	expect.Equal(t, "removed", drains.Fail(drains.Entries[0], Watermarks{Pods: "3"}), true)
	cancelled := []Drain{{Serial: 1, Node: "n", Phase: Evicting, Started: second(1), Deadline: second(9).Add(DrainDeadline)}}
	expect.Equal(t, "drains", drains, Drains{Entries: []Drain{}, Cancelled: cancelled, Admitted: 1, Watermarks: Watermarks{Pods: "3"}})

	var recreated Drains
	recreated.Admit(Drain{Node: "n", Started: second(2)})
	expect.Equal(t, "advanced as an earlier attempt of the same serial", recreated.StartEviction(tainting, second(9)), false)
}

func TestEachTransitionStartsOnlyFromItsOwnPhases(t *testing.T) {
	started, early, late := second(1), second(2), second(1000)
	listed := &Record{Instances: []string{"i"}}
	cancelled := &Record{Instances: []string{"i"}, CancelledDeletions: map[string]time.Time{"i": started}}
	var seen Watermarks
	const removed, undoing Phase = "removed", "undoing"
	type moves = map[Phase]Phase
	for name, c := range map[string]struct {
		try  func(*Drains, Drain) bool
		want moves
	}{
		"StartEviction": {func(d *Drains, e Drain) bool { return d.StartEviction(e, early) }, moves{Tainting: Evicting}},
		"StartDeletion": {func(d *Drains, e Drain) bool { return d.StartDeletion(e, early) }, moves{Evicting: Deleting}},
		"ExtendDeadline": {
			func(d *Drains, e Drain) bool { return d.ExtendDeadline(e, early) }, moves{Tainting: Tainting, Evicting: Evicting},
		},
		"ConfirmDeletion":                      {func(d *Drains, e Drain) bool { return d.ConfirmDeletion(e, &Record{}, early) }, moves{Deleting: Deleted}},
		"ConfirmDeletion of a listed instance": {func(d *Drains, e Drain) bool { return d.ConfirmDeletion(e, listed, early) }, moves{}},
		"ConfirmDeletion in an unreadable group": {
			func(d *Drains, e Drain) bool { return d.ConfirmDeletion(e, &Record{ReadError: "timeout"}, early) }, moves{},
		},
		"Finish": {func(d *Drains, e Drain) bool { return d.Finish(e, seen) }, moves{Deleted: removed}},
		"Cancel": {func(d *Drains, e Drain) bool { return d.Cancel(e, seen) }, moves{Tainting: undoing, Evicting: undoing}},
		"Cancel after the Node's deletion": {
			func(d *Drains, e Drain) bool {
				d.RecordNodeDeletion(e)
				return d.Cancel(e, seen) || d.Cancel(d.Entries[0], seen)
			}, moves{},
		},
		"Fail":                              {func(d *Drains, e Drain) bool { return d.Fail(e, seen) }, moves{Tainting: undoing, Evicting: undoing}},
		"CancelDeletion":                    {func(d *Drains, e Drain) bool { return d.CancelDeletion(e, cancelled, seen) }, moves{Deleting: undoing}},
		"CancelDeletion without the record": {func(d *Drains, e Drain) bool { return d.CancelDeletion(e, listed, seen) }, moves{}},
		"Expire in time":                    {func(d *Drains, e Drain) bool { return d.Expire(e, false, early, seen) }, moves{}},
		"Expire when overdue": {
			func(d *Drains, e Drain) bool { return d.Expire(e, false, late, seen) },
			moves{Tainting: undoing, Evicting: undoing, Deleted: removed},
		},
		"Expire without a group": {
			func(d *Drains, e Drain) bool { return d.Expire(e, true, early, seen) }, moves{Tainting: undoing, Evicting: undoing},
		},
		"Expire when overdue and without a group": {
			func(d *Drains, e Drain) bool { return d.Expire(e, true, late, seen) },
			moves{Tainting: undoing, Evicting: undoing, Deleting: undoing, Deleted: removed},
		},
	} {
		got := moves{}
		for _, from := range []Phase{Tainting, Evicting, Deleting, Deleted} {
			entry := Drain{Instance: "i", Phase: from, Started: started, Deadline: started.Add(DrainDeadline)}
			drains := Drains{Entries: []Drain{entry}}
			if !c.try(&drains, entry) {
				expect.Equal(t, name+" that is refused leaves the phase", drains.Entries[0].Phase, from)
				expect.Equal(t, name+" that is refused leaves drains to undo", len(drains.Cancelled), 0)
				continue
			}
			got[from] = removed
			if len(drains.Cancelled) > 0 {
				got[from] = undoing
			}
			if after := drains.Find(entry); after != nil {
				got[from] = after.Phase
				expect.Equal(t, name+" sets the deadline", after.Deadline, early.Add(DrainDeadline))
			}
		}
		expect.Equal(t, name, got, c.want)
	}
}

func TestANewDrainTakesOverTheUndoOfItsNode(t *testing.T) {
	var drains Drains
	for _, node := range []string{"a", "b", "a"} {
		drains.Admit(Drain{Node: node, Moves: []Move{{Pod: "p", To: "c"}}})
		drains.Cancel(drains.Entries[0], Watermarks{})
	}
	drains.ConfirmUndo(Drain{Serial: 1, Node: "a"}) // It is late, and about the first drain.
	expect.Equal(t, "cancelled", drains.Cancelled, []Drain{{Serial: 2, Node: "b", Phase: Tainting}, {Serial: 3, Node: "a", Phase: Tainting}})
}
