package oracle

import (
	"math/rand/v2"
	"slices"
)

// feature is a part of the vocabulary. A case uses only a few, or nearly every
// node would be refused for several reasons, each of which would hide the others.
type feature uint

const (
	taints feature = iota
	nodeAffinity
	resources
	ports
	spread
	affinity
	antiAffinity
	volumes
	devices
	features
)

type dice struct {
	*rand.Rand
	enabled [features]bool
}

func (d *dice) chance(percent int) bool { return d.IntN(100) < percent }

// uses is true for so many percent of the calls in a case that has the feature.
func (d *dice) uses(f feature, percent int) bool { return d.enabled[f] && d.chance(percent) }

func (d *dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func pick[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some returns from one to most different choices.
func some[T any](d *dice, most int, choices ...T) []T {
	choices = slices.Clone(choices)
	d.Shuffle(len(choices), func(i, j int) { choices[i], choices[j] = choices[j], choices[i] })
	return choices[:d.between(1, min(most, len(choices)))]
}

// maybe returns a choice or, as often as each, nil.
func maybe[T any](d *dice, choices ...T) *T {
	if d.IntN(len(choices)+1) == 0 {
		return nil
	}
	return new(pick(d, choices...))
}

func repeat[T any](n int, next func() T) []T {
	var list []T
	for range n {
		list = append(list, next())
	}
	return list
}
