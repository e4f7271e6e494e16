package shard

import (
	"fmt"
	"slices"
)

// Mode says in which directions a group may be scaled.
type Mode string

// The modes. Evacuate shrinks a group whether or not its nodes are busy.
const (
	Both     Mode = "both"
	UpOnly   Mode = "up-only"
	DownOnly Mode = "down-only"
	Evacuate Mode = "evacuate"
	Paused   Mode = "paused"
)

// ParseMode checks a mode's name. The empty string is no mode, and no error.
func ParseMode(name string) (Mode, error) {
	if mode := Mode(name); slices.Contains([]Mode{"", Both, UpOnly, DownOnly, Evacuate, Paused}, mode) {
		return mode, nil
	}
	return "", fmt.Errorf("unknown mode %q: use both, up-only, down-only, evacuate or paused", name)
}

// Within returns the mode that a group with mode m has in a shard with the
// given mode: its own, except that a paused shard pauses all.
func (m Mode) Within(shard Mode) Mode {
	switch {
	case m != "" && shard != Paused:
		return m
	case shard != "":
		return shard
	}
	return Both
}

// Grows says whether nodes may be added.
func (m Mode) Grows() bool { return m == Both || m == UpOnly }

// Shrinks says whether nodes may be removed.
func (m Mode) Shrinks() bool { return m == Both || m == DownOnly || m == Evacuate }
