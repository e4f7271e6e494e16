package config

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// The ConfigMap that holds the live configuration, and its key.
const (
	LiveName = "shardscaler-config"
	LiveKey  = "config.yaml"
)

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

// UnmatchedRules names the rules that have options of some kind, and match none of the groups.
func (l *Live) UnmatchedRules(ids []string, ofKind func(provider.Options) bool) (labels []string) {
	for i := range l.Groups {
		rule := &l.Groups[i]
		if ofKind(rule.Options) && !slices.ContainsFunc(ids, func(id string) bool { return rule.match.matches(flatten(id)) }) {
			labels = append(labels, rule.label)
		}
	}
	return labels
}

// Mode returns a group's effective mode. It goes by this configuration's own pins:
// the assignment lags an edit, and its shard's mode may have gone with that edit.
func (l *Live) Mode(g shard.Group) shard.Mode {
	return g.Mode.Within(l.Shards[cmp.Or(l.pin(g.ID), g.Pin, g.Shard)].Mode)
}

func (l *Live) pin(id string) (pin string) {
	name := flatten(id)
	for i := range l.Groups {
		if rule := &l.Groups[i]; rule.Shard != "" && rule.match.matches(name) {
			pin = rule.Shard
		}
	}
	return pin
}
