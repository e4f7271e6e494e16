package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/provider"
)

func TestGroupPrecedence(t *testing.T) {
	live := mustParse(t, `
groups:
- {match: "*", scaleDownUtilizationThreshold: 0.6, ignoreDaemonSetsUtilization: false}
- {match: "*/small-*", scaleDownUtilizationThreshold: 0}
- {match: "large-*", zeroOrMaxNodeScaling: true}
`)
	flags := Group{
		ScaleDownUtilizationThreshold: Setting[float64]{Value: 0.5},
		ScaleDownUnneededTime:         Setting[time.Duration]{Value: time.Hour},
		ScaleDownUnreadyTime:          Setting[time.Duration]{Value: time.Hour},
	}
	provided := provider.Options{IgnoreDaemonSetsUtilization: new(true), ScaleDownUnneededTime: &metav1.Duration{Duration: time.Minute}}
	want := Group{
		ScaleDownUnreadyTime:          Setting[time.Duration]{time.Hour, ""},
		ScaleDownUnneededTime:         Setting[time.Duration]{time.Minute, "provider"},
		IgnoreDaemonSetsUtilization:   Setting[bool]{false, "shardscaler-config groups[0] (*)"},
		ScaleDownUtilizationThreshold: Setting[float64]{0, "shardscaler-config groups[1] (*/small-*)"},
	}
	if diff := cmp.Diff(want, live.Group("MachineDeployment/team/small-a", flags, provided)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(flags, new(Live).Group("a", flags, provider.Options{})); diff != "" {
		t.Error(diff)
	}
}

func TestRules(t *testing.T) {
	rules := mustParse(t, `
shards: {blue: {replica: 0}, green: {mode: up-only}}
groups:
- {match: "a*", shard: blue}
- {match: "a2", shard: green}
- {match: "*", zeroOrMaxNodeScaling: true}
`).Rules(16)
	if diff := cmp.Diff(map[string]int{"blue": 0}, rules.Preferred); diff != "" || rules.Shards != 16 {
		t.Errorf("%d shards\n%s", rules.Shards, diff)
	}
	for id, want := range map[string]string{"a1": "blue", "a2": "green", "b": ""} {
		if got := rules.Pin(id); got != want {
			t.Errorf("%s is pinned to %q, want %q", id, got, want)
		}
	}
}

func TestAPauseAsPeopleTypeIt(t *testing.T) {
	for want, annotations := range map[string][]string{
		"blue green red": {"true", "True\r\n", `"true"`, "yes", "ON", "all", "*", "blue,true"},
		"blue green":     {"blue,green", "Blue green", "blue; green", `["blue", 'green']`},
		"":               {"", "false", "No", "off", "bleu"},
	} {
		for _, annotation := range annotations {
			live := new(Live).WithPause(annotation)
			paused := slices.DeleteFunc([]string{"blue", "green", "red"}, func(name string) bool { return !live.Pauses(name) })
			if got := strings.Join(paused, " "); got != want {
				t.Errorf("%q pauses %q, want %q", annotation, got, want)
			}
		}
	}
}

func TestGlob(t *testing.T) {
	for _, c := range []struct {
		pattern, id string
		want        bool
	}{
		{"*", "MachineSet/ns/a", true},
		{"*-blue", "MachineSet/ns/a-blue", true},
		{"MachineSet/*/a?", "MachineSet/ns/a1", true},
		{"a?b", "a/b", true},
		{"small", "small-1", false},
		{"small-*", "x-small-1", false},
		{"a.b", "axb", false},
		{"z[a-c]", "zb", true},
		{"z[!a-c]", "zb", false},
		{"z[!a-c]", "zd", true},
		{`a\*`, "ab", false},
	} {
		compiled, err := compileGlob(c.pattern)
		if got := compiled.matches(flatten(c.id)); err != nil || got != c.want {
			t.Errorf("%q on %q: %v, %v", c.pattern, c.id, got, err)
		}
	}
}

func BenchmarkGroup100Rules(b *testing.B) {
	text := "groups:\n"
	for i := range 100 {
		text += fmt.Sprintf("- {match: 'MachineDeployment/team-%d/*', zeroOrMaxNodeScaling: true}\n", i)
	}
	live := mustParse(b, text)
	for b.Loop() {
		if !live.Group("MachineDeployment/team-50/small", Group{}, provider.Options{}).ZeroOrMaxNodeScaling.Value {
			b.Fatal("no rule matched")
		}
	}
}
