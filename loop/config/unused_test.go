package config

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/shard"
)

func TestUnusedPartsAreNamed(t *testing.T) {
	groups := []shard.Group{
		{ID: "gpu-a", Shard: "hash.01"}, {ID: "web-a", Shard: "hash.02"}, {ID: "web-b", Shard: "green", Pin: "green", Mode: shard.Both},
	}
	for text, want := range map[string]string{
		`groups: [{match: gpu, surge: true}]`:                                           "groups[0] (gpu) does nothing",
		`groups: [{match: "gpu-*", surge: true, shard: x}, {match: "*", surge: false}]`: "groups[0] (gpu-*) sets surge in vain",
		`groups: [{match: "web-*", surge: true}, {match: "*-a", surge: false}]`:         "",
		`groups: [{match: "*", surge: true}, {match: "*-?", surge: false}]`:             "",
		`shards: {gren: {replica: 1}}`:                                                  "(did you mean green?)",
		`shards: {green: {mode: evacuate}}`:                                             "a mode of its own",
		`shards: {green: {mode: paused}, later: {}}`:                                    "",
		// The assignment has yet to follow this pin.
		`{shards: {blue: {mode: evacuate}}, groups: [{match: web-a, shard: blue}]}`: "",
	} {
		live := mustParse(t, text)
		got := append(live.UnusedRules([]string{"gpu-a", "web-a", "web-b"}), live.UnusedShards(groups)...)
		if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
