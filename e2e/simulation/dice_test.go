//go:build e2e

package simulation

import (
	"math/rand/v2"
	"slices"
	"time"
)

// dice are the source of every choice that the simulation makes.
type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

// between includes both ends.
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) seconds(low, high float64) time.Duration {
	return time.Duration((low + (high-low)*d.Float64()) * float64(time.Second))
}

// pick returns the zero value if there is no choice.
func pick[T any](d dice, choices ...T) (chosen T) {
	if len(choices) > 0 {
		chosen = choices[d.IntN(len(choices))]
	}
	return chosen
}

func those[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(each T) bool { return !wanted(each) })
}

func count[T any](all []T, wanted func(T) bool) (n int) {
	for _, each := range all {
		if wanted(each) {
			n++
		}
	}
	return n
}

func ahead(moment time.Time) bool { return time.Now().Before(moment) }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// succeed is for the simulation's own requests, which meet no fault.
func succeed(err error) {
	if err != nil {
		panic(err)
	}
}
