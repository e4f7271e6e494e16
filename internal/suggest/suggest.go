// Package suggest finds the known name that somebody may have meant. It ignores case, dashes and underscores.
package suggest

import (
	"fmt"
	"strings"
)

// maxEdits is the most edits in a typo. A short name is allowed one for every four letters.
const maxEdits = 2

var separators = strings.NewReplacer("-", "", "_", "")

func normalize(name string) string { return separators.Replace(strings.ToLower(name)) }

// Typo returns the known name that is fewest edits away, or "" if none is within a slip of the fingers.
// It suits keys that other programs may write too, where only a near miss is a mistake.
func Typo(name string, known []string) (meant string) {
	name = normalize(name)
	limit := min(len(name)/4, maxEdits)
	for _, candidate := range known {
		other := normalize(candidate)
		if len(other) > len(name)+limit || len(other) < len(name)-limit {
			continue
		}
		if edits := editDistance(name, other); edits <= limit {
			meant, limit = candidate, edits-1
		}
	}
	return meant
}

// Nearest is Typo, or else the shortest known name from which at most half was left out.
func Nearest(name string, known []string) string {
	meant := Typo(name, known)
	if meant != "" {
		return meant
	}
	name = normalize(name)
	longest := 2 * len(name)
	for _, candidate := range known {
		if other := normalize(candidate); len(other) <= longest && isSubsequence(name, other) {
			meant, longest = candidate, len(other)-1
		}
	}
	return meant
}

// Hint is a question to append to a message, or "" if no known name is near.
func Hint(name string, known []string) string {
	if meant := Nearest(name, known); meant != "" {
		return fmt.Sprintf(" (did you mean %s?)", meant)
	}
	return ""
}

// editDistance is the optimal string alignment distance: Levenshtein's, with a swap of neighbours as one edit. It costs O(len(a) × len(b)).
func editDistance(a, b string) int {
	edits := make([][]int, len(a)+1)
	for i := range edits {
		edits[i] = make([]int, len(b)+1)
		for j := range edits[i] {
			switch {
			case i == 0 || j == 0:
				edits[i][j] = i + j
			case a[i-1] == b[j-1]:
				edits[i][j] = edits[i-1][j-1]
			default:
				edits[i][j] = 1 + min(edits[i-1][j], edits[i][j-1], edits[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					edits[i][j] = min(edits[i][j], 1+edits[i-2][j-2])
				}
			}
		}
	}
	return edits[len(a)][len(b)]
}

func isSubsequence(part, whole string) bool {
	found := 0
	for i := 0; i < len(whole) && found < len(part); i++ {
		if whole[i] == part[found] {
			found++
		}
	}
	return found == len(part)
}
