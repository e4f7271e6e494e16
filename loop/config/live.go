package config

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// The ConfigMap that holds the live configuration, and its key.
const (
	LiveName = "shardscaler-config"
	LiveKey  = "config.yaml"
)

// PrioritiesName is the ConfigMap of the priority expander.
const PrioritiesName = "cluster-autoscaler-priority-expander"

// PauseAnnotation on the live configuration's ConfigMap pauses shards whatever the text says. The tool that manages the
// text does not own the annotation, so it neither conflicts with a pause nor ends it.
const PauseAnnotation = "shardscaler.dev/pause"

// AllShards stands for every shard in Live.Paused.
const AllShards = "*"

// Live is the configuration that is applied without a restart. The zero value
// changes nothing; any other comes from Parse, and is never changed.
type Live struct {
	Shards map[string]Shard
	// Groups applies in order, so that a later rule wins.
	Groups   []GroupRule
	Headroom []HeadroomRule
	Budgets  []Budget
	// Prices has the hourly price of a node by its instance type.
	Prices map[string]float64
	// Paused has the shards that PauseAnnotation names.
	Paused []string
}

// Shard configures a named shard.
type Shard struct {
	Mode shard.Mode
	// Replica is the StatefulSet ordinal that should hold the shard while it lives.
	Replica *int
}

// GroupRule configures the groups whose ID matches a glob.
type GroupRule struct {
	Shard string
	provider.Options

	match glob
	// label names the rule by its position and its glob, and source adds where it is from.
	label, source string
	// keys are those that it sets, sorted.
	keys []string
}

// Rules returns what the coordinator needs to place groups and shards.
func (l *Live) Rules(shards int) shard.Rules {
	preferred := map[string]int{}
	for name, named := range l.Shards {
		if named.Replica != nil {
			preferred[name] = *named.Replica
		}
	}
	return shard.Rules{Shards: shards, Pin: l.pin, Preferred: preferred}
}

// Group returns a group's effective settings: the flags, under the provider's, under ours.
func (l *Live) Group(id string, flags Group, provided provider.Options) Group {
	settings, name := flags.With(provided, ProviderSource), flatten(id)
	for i := range l.Groups {
		if rule := &l.Groups[i]; rule.match.matches(name) {
			settings = settings.With(rule.Options, rule.source)
		}
	}
	return settings
}

// PauseOf returns the PauseAnnotation of a ConfigMap that may be nil.
func PauseOf(configMap *corev1.ConfigMap) string {
	if configMap == nil {
		return ""
	}
	return configMap.Annotations[PauseAnnotation]
}

// WithPause returns the configuration with a value of PauseAnnotation: the names of shards, or true for all.
// It is typed in a hurry, and no tool checks it, so the likely variants of both count too.
func (l *Live) WithPause(annotation string) *Live {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"'[]`, r) }
	paused := strings.FieldsFunc(strings.ToLower(annotation), isSeparator)
	for i, word := range paused {
		if word == "all" || slices.Contains(wordsForTrue, word) {
			paused[i] = AllShards
		}
	}
	if len(paused) == 1 && slices.Contains(wordsForFalse, paused[0]) {
		paused = nil
	}
	if slices.Equal(paused, l.Paused) {
		return l
	}
	edited := *l
	edited.Paused = paused
	return &edited
}

// Pauses says whether PauseAnnotation pauses a shard.
func (l *Live) Pauses(name string) bool {
	return slices.Contains(l.Paused, name) || slices.Contains(l.Paused, AllShards)
}

// ShardMode is empty for a shard that is given none.
func (l *Live) ShardMode(name string) shard.Mode {
	if l.Pauses(name) {
		return shard.Paused
	}
	return l.Shards[name].Mode
}

// ShardOf goes by this configuration's own pins: the assignment lags an edit, and its shard's mode may have gone with that edit.
func (l *Live) ShardOf(g shard.Group) string { return cmp.Or(l.pin(g.ID), g.Pin, g.Shard) }

// Mode returns a group's effective mode.
func (l *Live) Mode(g shard.Group) shard.Mode { return g.Mode.Within(l.ShardMode(l.ShardOf(g))) }

func (l *Live) pin(id string) (pin string) {
	name := flatten(id)
	for i := range l.Groups {
		if rule := &l.Groups[i]; rule.Shard != "" && rule.match.matches(name) {
			pin = rule.Shard
		}
	}
	return pin
}
