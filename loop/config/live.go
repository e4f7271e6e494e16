package config

import (
	"fmt"
	"path"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// The ConfigMap that holds the live configuration, and its key.
const (
	LiveName = "shardscaler-config"
	LiveKey  = "config.yaml"
)

// Live is the configuration that is applied without a restart. The zero value changes nothing.
type Live struct {
	Shards map[string]Shard `json:"shards,omitempty"`
	// Groups applies in order, so that a later rule wins.
	Groups []GroupRule `json:"groups,omitempty"`
}

// Shard configures a named shard.
type Shard struct {
	Mode shard.Mode `json:"mode,omitempty"`
	// Replica is the StatefulSet ordinal that should hold the shard while it lives.
	Replica *int `json:"replica,omitempty"`
}

// GroupRule configures the groups whose ID matches a glob.
type GroupRule struct {
	Match string `json:"match"`
	Shard string `json:"shard,omitempty"`
	provider.Options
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
	settings := flags.With(provided, "provider")
	for i, rule := range l.Groups {
		if rule.matches(id) {
			settings = settings.With(rule.Options, fmt.Sprintf("%s groups[%d] (%s)", LiveName, i, rule.Match))
		}
	}
	return settings
}

func (l *Live) pin(id string) (pin string) {
	for _, rule := range l.Groups {
		if rule.Shard != "" && rule.matches(id) {
			pin = rule.Shard
		}
	}
	return pin
}

func (r GroupRule) matches(id string) bool {
	matched, _ := path.Match(r.Match, id)
	return matched
}
