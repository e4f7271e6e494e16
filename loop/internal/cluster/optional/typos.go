package optional

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/internal/suggest"
)

// CheckSpelling fails for a field whose name is close to one that is read. Other unknown fields pass, since the kind's schema is not at hand.
func (a *API) CheckSpelling(o *Object) error {
	return checkSpelling(o.Object, "", slices.Concat(a.Fields, a.Inner))
}

// checkSpelling checks the map whose fields' paths begin with prefix.
func checkSpelling(fields map[string]any, prefix string, paths []string) error {
	var known []string
	for _, path := range paths {
		if rest, below := strings.CutPrefix(path, prefix); below {
			name, _, _ := strings.Cut(rest, ".")
			known = append(known, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(known, name) {
			inner, _ := fields[name].(map[string]any)
			if err := checkSpelling(inner, prefix+name+".", paths); err != nil {
				return err
			}
		} else if meant := suggest.Typo(name, known); meant != "" {
			return fmt.Errorf("unknown field %.100q (did you mean %s?)", prefix+name, meant)
		}
	}
	return nil
}
