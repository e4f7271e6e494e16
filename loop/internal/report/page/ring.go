package page

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// Past these, labels would overlap or leave the picture. The tooltips still have the names.
const mostLabels, longestLabel = 64, 11

// arc is a shard's part of the ring, in degrees clockwise from the right.
type arc struct {
	overview.Shard
	Start, Length, Middle float64
	Label                 string
	// Flipped means that the label would otherwise stand on its head.
	Flipped bool
}

// Ring gives each shard an equal arc, starting at the top, with each holder's side by side.
func (d templateData) Ring() (arcs []arc) {
	shards := slices.SortedStableFunc(slices.Values(d.Shards), func(a, b overview.Shard) int { return cmp.Compare(a.Holder, b.Holder) })
	for i, shard := range shards {
		each := 360 / float64(len(shards))
		gap, middle := min(1.5, each/8), (float64(i)+0.5)*each-90
		a := arc{Shard: shard, Start: middle - (each-gap)/2, Length: each - gap, Middle: middle, Flipped: middle > 90}
		if len(shards) <= mostLabels {
			a.Label = shorten(shard.Name)
		}
		arcs = append(arcs, a)
	}
	return arcs
}

// shorten keeps both ends, since names often differ only in the last letters.
func shorten(name string) string {
	if letters := []rune(name); len(letters) > longestLabel {
		return string(letters[:longestLabel/2]) + "…" + string(letters[len(letters)-longestLabel/2:])
	}
	return name
}
