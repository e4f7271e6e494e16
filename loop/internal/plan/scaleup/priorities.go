package scaleup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// PrioritiesKey holds the Priorities in the ConfigMap config.PrioritiesName.
const PrioritiesKey = "priorities"

// Priorities ranks groups by patterns on their IDs. The zero value ranks none.
type Priorities struct {
	// levels is sorted, highest first.
	levels []level
}

type level struct {
	priority int
	patterns []*regexp.Regexp
}

// ParsePriorities reads the "priorities" key of Cluster Autoscaler's priority
// expander ConfigMap: a map from integers to lists of regular expressions.
func ParsePriorities(text string) (Priorities, error) {
	lists, err := decodePriorities(text)
	if err != nil {
		return Priorities{}, err
	}
	var p Priorities
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		priority, err := strconv.Atoi(strings.TrimSpace(key))
		if err != nil {
			return Priorities{}, fmt.Errorf("priority %q is not an integer", key)
		}
		l := level{priority: priority}
		for _, pattern := range lists[key] {
			compiled, err := regexp.Compile(pattern)
			if err != nil {
				return Priorities{}, fmt.Errorf("priority %d: %s", priority, oneLine(err))
			}
			l.patterns = append(l.patterns, compiled)
		}
		p.levels = append(p.levels, l)
	}
	slices.SortStableFunc(p.levels, func(a, b level) int { return cmp.Compare(b.priority, a.priority) })
	return p, nil
}

// decodePriorities returns the one document that is not empty, if there is one.
func decodePriorities(text string) (map[string][]string, error) {
	var found map[string][]string
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var lists map[string][]string
		switch err := decoder.Decode(&lists); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, fmt.Errorf("priorities must map integers to lists of patterns: %s", oneLine(err))
		case len(lists) == 0:
		case found != nil:
			return nil, errors.New("priorities must be one YAML document, not several")
		default:
			found = lists
		}
	}
}

// of returns the highest priority with a pattern that matches anywhere in the ID.
func (p Priorities) of(groupID string) (int, bool) {
	for _, l := range p.levels {
		if slices.ContainsFunc(l.patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(groupID) }) {
			return l.priority, true
		}
	}
	return 0, false
}

// Empty says whether there is no pattern.
func (p Priorities) Empty() bool {
	return !slices.ContainsFunc(p.levels, func(l level) bool { return len(l.patterns) > 0 })
}

// UnmatchedPatterns returns those that match none of the IDs, quoted.
func (p Priorities) UnmatchedPatterns(groupIDs []string) (unmatched []string) {
	for _, l := range p.levels {
		for _, pattern := range l.patterns {
			if !slices.ContainsFunc(groupIDs, pattern.MatchString) {
				unmatched = append(unmatched, strconv.Quote(pattern.String()))
			}
		}
	}
	return unmatched
}

// score is lower for a higher priority, and infinite for a group that has none.
func (p Priorities) score(groupID string) float64 {
	if priority, ok := p.of(groupID); ok {
		return -float64(priority)
	}
	return math.Inf(1)
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

// Unranked returns the component's unblocked groups that no pattern matches, and whether that is all of them.
func (p Priorities) Unranked(c Component) (ids []string, all bool) {
	all = true
	for _, g := range c.Groups {
		if g.ScaleUpBlocked != "" {
			continue
		}
		if _, ranked := p.of(g.ID); ranked {
			all = false
		} else {
			ids = append(ids, g.ID)
		}
	}
	return ids, all && len(ids) > 0
}
