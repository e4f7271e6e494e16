package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/internal/suggest"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// UnusedRules has a message for each rule under groups that matches none of the groups, or that
// later rules override for all of them. It costs a match for each rule and group.
func (l *Live) UnusedRules(ids []string) (messages []string) {
	matched := make([]bool, len(l.Groups))
	type ruleKey struct {
		rule int
		key  string
	}
	inForce := map[ruleKey]bool{}
	for _, id := range ids {
		name, lastRule := flatten(id), map[string]int{}
		for i := range l.Groups {
			if l.Groups[i].match.matches(name) {
				matched[i] = true
				for _, key := range l.Groups[i].keys {
					lastRule[key] = i
				}
			}
		}
		for key, i := range lastRule {
			inForce[ruleKey{i, key}] = true
		}
	}
	for i, rule := range l.Groups {
		overridden := slices.DeleteFunc(slices.Clone(rule.keys), func(key string) bool { return inForce[ruleKey{i, key}] })
		switch {
		case !matched[i]:
			messages = append(messages, fmt.Sprintf("the rule %s does nothing, because it matches no node group: "+
				"a glob must match a whole ID, such as %s", rule.label, ids[0]))
		case len(overridden) > 0 && rule.match != glob{rest: "*"}: // A default for all groups may be meant for those to come.
			messages = append(messages, fmt.Sprintf("the rule %s sets %s in vain, because a later rule does so too for each of its groups, and the last wins",
				rule.label, strings.Join(overridden, " and ")))
		}
	}
	return messages
}

// UnusedShards has a message for each entry under shards, and each name in PauseAnnotation, that applies to none of the groups.
func (l *Live) UnusedShards(groups []shard.Group) (messages []string) {
	hasGroups, modeApplies := map[string]bool{}, map[string]bool{}
	for _, g := range groups {
		name := l.ShardOf(g)
		mode := l.Shards[name].Mode
		hasGroups[name] = true
		modeApplies[name] = modeApplies[name] || mode == "" || g.Mode.Within(mode) == mode
	}
	names := slices.Sorted(maps.Keys(hasGroups))
	for _, name := range slices.Sorted(maps.Keys(l.Shards)) {
		switch {
		case l.Shards[name] == Shard{}:
		case !hasGroups[name]:
			messages = append(messages, fmt.Sprintf("shards.%s does nothing, because no node group is pinned to that shard%s", name, suggest.Hint(name, names)))
		case !modeApplies[name]:
			messages = append(messages, fmt.Sprintf("shards.%s.mode does nothing, because each of its groups has a mode of its own at the provider", name))
		}
	}
	for _, name := range l.Paused {
		if name != AllShards && !hasGroups[name] {
			hint := cmp.Or(suggest.Hint(name, names), " (true pauses all)")
			messages = append(messages, fmt.Sprintf("the annotation %s names %.63q, which is no shard%s", PauseAnnotation, name, hint))
		}
	}
	return messages
}

// UnpinnedShards is what UnusedShards can tell without the groups, any of which may be pinned by a label.
func (l *Live) UnpinnedShards() (messages []string) {
	var pins []string
	for _, rule := range l.Groups {
		pins = append(pins, rule.Shard)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Shards)) {
		if l.Shards[name] != (Shard{}) && !slices.Contains(pins, name) {
			messages = append(messages, fmt.Sprintf("no rule pins a group to the shard %s%s, so shards.%[1]s does nothing unless a group has the label %[3]s=%[1]s",
				name, suggest.Hint(name, pins), provider.ShardLabel))
		}
	}
	return messages
}
