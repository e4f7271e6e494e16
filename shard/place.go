package shard

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shardscaler/shardscaler/provider"
)

// These keep the assignment within one ConfigMap.
const (
	maxGroups   = 2000
	maxIDLength = 350
)

// Rules are the operator's say in where groups and shards go.
type Rules struct {
	// Shards is the number of hashed shards.
	Shards int
	// Pin gives a group's pin from the live configuration, or "". It wins over
	// the group's label, and may be nil.
	Pin func(groupID string) string
	// Preferred maps a named shard to the StatefulSet ordinal that should hold
	// it while that replica lives.
	Preferred map[string]int
}

// AssignShards gives each discovered group its shard and returns them sorted by ID,
// with the faults found, by group ID.
//
// A group that is unreadable or has impossible bounds keeps its entry in
// previous, if it has one, and one with unreadable labels keeps its pin and mode.
// An invalid pin is ignored. An invalid mode pauses the group, since it may have
// been meant to hold the group back. Past the limit on groups, those in previous
// keep their places.
func (r Rules) AssignShards(found []provider.Group, previous []Group) ([]Group, map[string]error) {
	placed := make(map[string]Group, len(found))
	unusable := map[string]error{}
	problems := map[string]error{}
	for _, group := range found {
		if err := checkUsable(group); err != nil {
			unusable[group.ID] = err
			continue
		}
		if group.LabelErr != nil {
			group.Pin, group.Mode = lastLabels(group.ID, previous)
			problems[group.ID] = fmt.Errorf("its pin and mode stay as they were: %w", group.LabelErr)
		}
		entry, err := r.place(group)
		if other, twice := placed[group.ID]; twice && other != entry {
			unusable[group.ID] = errors.New("listed twice, with different settings")
		}
		placed[group.ID] = entry
		if err != nil {
			problems[group.ID] = err
		}
	}
	for id, err := range unusable {
		delete(placed, id)
		problems[id] = err
	}
	for _, entry := range r.Repin(previous) {
		if unusable[entry.ID] != nil {
			placed[entry.ID] = entry
		}
	}
	if left := surplus(placed, previous); len(left) > 0 {
		problems[left[0]] = fmt.Errorf("left out, with %d more after it: the limit is %d node groups", len(left)-1, maxGroups)
		for _, id := range left {
			delete(placed, id)
		}
	}
	return slices.SortedFunc(maps.Values(placed), func(a, b Group) int { return cmp.Compare(a.ID, b.ID) }), problems
}

func lastLabels(id string, previous []Group) (pin, mode string) {
	if i := slices.IndexFunc(previous, func(g Group) bool { return g.ID == id }); i >= 0 {
		return previous[i].Pin, string(previous[i].Mode)
	}
	return "", ""
}

// surplus returns the new groups for which there is no room, sorted.
func surplus(placed map[string]Group, previous []Group) []string {
	excess := len(placed) - maxGroups
	if excess <= 0 {
		return nil
	}
	added := maps.Clone(placed)
	for _, group := range previous {
		delete(added, group.ID)
	}
	return slices.Sorted(maps.Keys(added))[max(0, len(added)-excess):]
}

// Repin applies the configured pins to groups that were placed earlier, so
// that an operator can move a group while the provider cannot be read.
func (r Rules) Repin(groups []Group) []Group {
	groups = slices.Clone(groups)
	for i, group := range groups {
		if pin := r.configuredPin(group.ID); pin != "" && ValidateName(pin) == nil {
			groups[i].Shard = pin
		}
	}
	return groups
}

func checkUsable(group provider.Group) error {
	switch {
	case group.Err != nil:
		return group.Err
	case group.ID == "":
		return errors.New("the provider listed a group without an ID")
	case len(group.ID) > maxIDLength:
		return fmt.Errorf("its ID has %d bytes, and the limit is %d", len(group.ID), maxIDLength)
	case group.Min < 0 || group.Min > group.Max:
		return fmt.Errorf("min size %d and max size %d are impossible: need 0 <= min <= max", group.Min, group.Max)
	}
	return nil
}

// place returns an entry that is usable even with an error.
func (r Rules) place(group provider.Group) (Group, error) {
	shard, pinErr := r.shardOf(group)
	mode, modeErr := ParseMode(group.Mode)
	entry := Group{ID: group.ID, Shard: shard, Min: group.Min, Max: group.Max, Mode: mode}
	if ValidateName(group.Pin) == nil {
		entry.Pin = group.Pin
	}
	if modeErr == nil {
		return entry, pinErr
	}
	entry.Mode = Paused
	modeErr = fmt.Errorf("paused, because of label %s: %w", provider.ModeLabel, modeErr)
	if pinErr != nil {
		return entry, fmt.Errorf("%w; %w", modeErr, pinErr)
	}
	return entry, modeErr
}

func (r Rules) shardOf(group provider.Group) (string, error) {
	var problem error
	for _, pin := range []string{r.configuredPin(group.ID), group.Pin} {
		if pin == "" {
			continue
		}
		err := ValidateName(pin)
		if err == nil {
			return pin, problem
		}
		problem = fmt.Errorf("pin ignored: %w", err)
	}
	return hashedShard(group.ID, r.Shards), problem
}

func (r Rules) configuredPin(groupID string) string {
	if r.Pin == nil {
		return ""
	}
	return r.Pin(groupID)
}

// hashedPrefix has a dot, which no pin may have.
const hashedPrefix = "hash."

// Rank is a group's place in hash order, the same on every replica.
func Rank(groupID string) uint64 { return xxhash.Sum64String(groupID) }

// ValidateName checks a pin, which becomes part of a Lease's name.
func ValidateName(pin string) error {
	if len(validation.IsDNS1123Label(pin)) > 0 {
		return fmt.Errorf("invalid shard name %q: use up to 63 lower-case letters, digits and dashes, with no dash at either end", pin)
	}
	return nil
}

func hashedShard(groupID string, shards int) string {
	return fmt.Sprintf("%s%02d", hashedPrefix, Rank(groupID)%uint64(max(shards, 1)))
}

func isHashed(shard string) bool { return strings.HasPrefix(shard, hashedPrefix) }
