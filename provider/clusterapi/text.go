package clusterapi

import (
	"iter"
	"strings"
)

// entries yields the parts of a comma-separated list, trimmed, but for empty ones.
func entries(list string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for entry := range strings.SplitSeq(list, ",") {
			if entry = strings.TrimSpace(entry); entry != "" && !yield(entry) {
				return
			}
		}
	}
}

// cutPair is strings.Cut with both sides trimmed.
func cutPair(text, separator string) (before, after string, found bool) {
	before, after, found = strings.Cut(text, separator)
	return strings.TrimSpace(before), strings.TrimSpace(after), found
}
