package sim

import (
	"slices"
	"time"
)

const stateFormat = 1

// state is a group as it is stored. Its methods do no I/O.
type state struct {
	Format int `json:"format"`
	// Serial is that of the newest instance. None is ever used twice.
	Serial    int        `json:"serial"`
	Instances []instance `json:"instances"`
	Bought    int        `json:"bought"`
	Removed   int        `json:"removed"`
	Harmed    int        `json:"harmed"`

	version string
}

type instance struct {
	Serial int   `json:"n"`
	Phase  phase `json:"phase"`
	// Due is when the next step may be taken, in Unix milliseconds.
	Due int64 `json:"due,omitempty"`
	// Taint is the key of the start-up taint, until it is lifted.
	Taint    string `json:"taint,omitempty"`
	Deleting bool   `json:"deleting,omitempty"`
	// Image is the group's at the time of purchase.
	Image string `json:"image,omitempty"`
}

type phase string

const (
	outOfStock phase = "outOfStock" // will never run
	lost       phase = "lost"       // runs, but will never register
	booting    phase = "booting"    // may be claimed when due
	claimed    phase = "claimed"    // one process has until Due to create the Node
	registered phase = "registered" // has had its Node, and never gets another
	vacated    phase = "vacated"    // its Node is deleted and counted; pods may be left
)

func initialState(size int, image string) state {
	s := state{Format: stateFormat}
	s.add(size, instance{Phase: booting, Image: image})
	return s
}

func (s *state) add(count int, model instance) {
	for range count {
		s.Serial++
		model.Serial = s.Serial
		s.Instances = append(s.Instances, model)
	}
}

func (s *state) target() int {
	target := 0
	for _, i := range s.Instances {
		if !i.Deleting {
			target++
		}
	}
	return target
}

// find returns nil for an instance that is gone.
func (s *state) find(serial int) *instance {
	at, found := slices.BinarySearchFunc(s.Instances, serial, func(i instance, serial int) int { return i.Serial - serial })
	if !found {
		return nil
	}
	return &s.Instances[at]
}

// nodeless says that the instance has no Node and that nobody is making one.
func (i instance) nodeless() bool {
	return i.Phase == outOfStock || i.Phase == lost || i.Phase == booting
}

// step is the next thing to do for an instance.
type step int

const (
	wait step = iota
	createNode
	liftTaint
	deleteNode
	deletePods
)

func (i instance) next(now time.Time) step {
	due := i.Due <= now.UnixMilli()
	switch {
	case i.Phase == vacated:
		return deletePods
	case i.Phase == claimed && !due:
		// Deleting now could be undone by the claimant's create.
		return wait
	case i.Deleting:
		return deleteNode
	case due && (i.Phase == booting || i.Phase == claimed):
		return createNode
	case due && i.Phase == registered && i.Taint != "":
		return liftTaint
	}
	return wait
}
