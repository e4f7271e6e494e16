package suggest

import (
	"strings"
	"testing"
)

func TestOnlyANearNameIsSuggested(t *testing.T) {
	known := []string{
		"blue", "match", "shard", "maxNodeAge", "maxNodeStartupTime", "ignoreDaemonSetsUtilization",
		"scale-down-gpu-utilization-threshold", "scale-down-utilization-threshold", "v",
	}
	for name, want := range map[string]struct{ typo, nearest string }{
		"bleu":                            {"blue", "blue"},
		"shards":                          {"shard", "shard"},
		"MAX_NODE_AGE":                    {"maxNodeAge", "maxNodeAge"},
		"scale-down-utilisation-treshold": {"scale-down-utilization-threshold", "scale-down-utilization-threshold"},
		"scale-down-treshold":             {"", "scale-down-utilization-threshold"},
		"ignoreDaemonsets":                {"", "ignoreDaemonSetsUtilization"},
		"mode":                            {},
		"x":                               {},
		"":                                {},
		strings.Repeat("blue", 1<<18):     {},
	} {
		if typo, nearest := Typo(name, known), Nearest(name, known); typo != want.typo || nearest != want.nearest {
			t.Errorf("%.40q: got %q and %q, want %q", name, typo, nearest, want)
		}
	}
}
