package ledger

import "time"

// Roll is what holds up the replacement of a group's due nodes. Those that are being replaced are in the Replacements.
type Roll struct {
	// Blocked counts the due nodes that cannot go. Blocker explains the first of them.
	Blocked int    `json:"blocked,omitempty"`
	Blocker string `json:"blocker,omitempty"`
	// Delay names a disruption budget that lets none of them go, until DelayedUntil if that is set.
	Delay        string    `json:"delay,omitempty"`
	DelayedUntil time.Time `json:"delayedUntil,omitzero"`
	// Stop is zero unless a new node was bad.
	Stop RollStop `json:"stop,omitzero"`
}

// RollStop keeps a group's nodes from being replaced with more bad ones.
type RollStop struct {
	// Since is when the bad node was created, or else when it was given up.
	Since time.Time `json:"since"`
	// Message says what was wrong with it.
	Message string `json:"message"`
	// Node is the one that it should have replaced, and Outdated how that differed from the group's template then.
	Node     string `json:"node"`
	Outdated string `json:"outdated,omitempty"`
}

// rollStopLength is finite, or one faulty machine could end a group's patching for good.
const rollStopLength = 24 * time.Hour

// Until is when one node is tried again, unless the roll has resumed before.
func (s RollStop) Until() time.Time { return s.Since.Add(rollStopLength) }

// Stopped says whether the roll has a Stop.
func (r Roll) Stopped() bool { return !r.Stop.Since.IsZero() }

// maxExplainedRolls bounds the texts of Blocker and Delay to about 75 KiB.
const maxExplainedRolls = 250

// SetRoll stores what holds up a group's roll. The zero Roll removes the entry.
func (d *Drains) SetRoll(group string, roll Roll) {
	if roll == (Roll{}) {
		delete(d.Rolls, group)
		return
	}
	if len(d.Rolls) > maxExplainedRolls {
		roll.Blocker, roll.Delay = "", ""
	}
	setEntry(&d.Rolls, group, &roll)
}
