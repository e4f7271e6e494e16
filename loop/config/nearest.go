package config

import (
	"cmp"
	"slices"
	"strings"
)

// nearest returns the first of the known words that has the most in common with word, whatever the case.
func nearest(word string, known []string) string {
	likeness := func(other string) float64 {
		return float64(commonLetters(strings.ToLower(word), strings.ToLower(other))) / float64(len(word)+len(other))
	}
	return slices.MaxFunc(known, func(a, b string) int { return cmp.Compare(likeness(a), likeness(b)) })
}

// commonLetters is the length of the longest common subsequence. Unlike an edit
// distance, it does not favour short keys when part of a long one was left out.
func commonLetters(a, b string) int {
	row := make([]int, len(b)+1)
	for i := range len(a) {
		diagonal := 0
		for j := range len(b) {
			if a[i] == b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], max(diagonal, row[j], row[j+1])
		}
	}
	return row[len(b)]
}
