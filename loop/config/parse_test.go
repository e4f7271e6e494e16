package config

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shardscaler/shardscaler/provider"
)

var compareLive = cmp.Options{
	cmp.AllowUnexported(GroupRule{}, glob{}, Budget{}, Window{}),
	cmp.Comparer(func(a, b *time.Location) bool { return a.String() == b.String() }),
}

func mustParse(t testing.TB, text string) *Live {
	t.Helper()
	live, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func example(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/examples/config.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestExample(t *testing.T) {
	live := mustParse(t, example(t))
	got := live.Headroom[1]
	if w := got.Windows[0]; w.duration != 2*time.Hour || w.zone.String() != "America/Los_Angeles" {
		t.Errorf("window = %+v", w)
	}
	got.Windows = nil
	want := HeadroomRule{
		Name: "classroom", NodeSelector: map[string]string{"pool": "gpu"}, Count: 30,
		Tolerations: []corev1.Toleration{{Key: "nvidia.com/gpu", Operator: "Exists", Effect: "NoSchedule"}},
		Pod:         corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("8Gi"), "nvidia.com/gpu": resource.MustParse("1")},
		PrePull:     []string{"registry.example.com/course/notebook:2.1"}, ImagePullSecrets: []string{"course-registry"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := live.Headroom[0].FreeBasisPoints; got != 2000 {
		t.Errorf("20%% is %d basis points", got)
	}
}

func TestEveryProviderOptionHasItsKey(t *testing.T) {
	for field := range reflect.TypeFor[provider.Options]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		text := map[reflect.Kind]string{reflect.Bool: "true", reflect.Float64: "0.5", reflect.Struct: "1m", reflect.String: "replace"}[field.Type.Elem().Kind()]
		options := mustParse(t, fmt.Sprintf("groups: [{match: a, %s: %s}]", key, text)).Groups[0].Options
		if reflect.ValueOf(options).FieldByName(field.Name).IsNil() {
			t.Errorf("%s does not set %s", key, field.Name)
		}
	}
}

func rule(fields string) string  { return "headroom: [{name: a, pod: {cpu: 1}, " + fields + "}]" }
func group(fields string) string { return "groups: [{match: a, " + fields + "}]" }
func pod(fields string) string   { return "headroom: [{name: a, count: 1, pod: {" + fields + "}}]" }
func window(fields string) string {
	return rule("count: 1, windows: [{" + fields + "}]")
}

func TestAsPeopleTypeIt(t *testing.T) {
	clean := example(t)
	for name, c := range map[string]struct{ typed, clean string }{
		"CRLF and BOM":     {"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), clean},
		"empty documents":  {"---\n# none\n---\n" + clean + "---\n", clean},
		"comments only":    {"# later\n", ""},
		"empty sections":   {"shards:\ngroups:\nheadroom: []\n", ""},
		"JSON":             {"{\n\t\"groups\":[{\"match\":\"a\",\"zeroOrMaxNodeScaling\":true}]\n}", group("zeroOrMaxNodeScaling: true")},
		"escaped slash":    {`{"groups": [{"match": "a\/b\\/"}]}`, `groups: [{match: a/b\/}]`},
		"True":             {group("zeroOrMaxNodeScaling: True, ignoreDaemonSetsUtilization: 'no'"), group("zeroOrMaxNodeScaling: true, ignoreDaemonSetsUtilization: false")},
		"threshold":        {group("scaleDownUtilizationThreshold: 57.7%"), group("scaleDownUtilizationThreshold: 0.577")},
		"quoted threshold": {group("scaleDownUtilizationThreshold: '.6'"), group("scaleDownUtilizationThreshold: 0.6")},
		"zero duration":    {group("scaleDownDelayAfterAdd: 0"), group("scaleDownDelayAfterAdd: 0s")},
		"percent":          {rule("freePercent: 12.50 %"), rule("freePercent: 12.5")},
		"count":            {rule("count: '030'"), rule("count: 30")},
		"cpu":              {pod("cpu: 0.5"), pod("cpu: '500m'")},
		"label values":     {rule("count: 1, nodeSelector: {gpu: true, v: 1.10}"), rule("count: 1, nodeSelector: {gpu: 'true', v: '1.10'}")},
		"secret":           {rule("count: 1, imagePullSecrets: [{name: s}]"), rule("count: 1, imagePullSecrets: [s]")},
		"mode":             {"shards: {a: {mode: Paused}}", "shards: {a: {mode: paused}}"},
		"merge":            {"groups: [&a {match: a, shard: x}, {<<: *a, match: b}]", "groups: [{match: a, shard: x}, {match: b, shard: x}]"},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(mustParse(t, c.clean), mustParse(t, c.typed), compareLive); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func mergeBomb() string {
	text := "groups:\n- &a0 {match: a}\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("- &a%d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestFaults(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"shards: {}\nheadrom:\n- name: a", `line 2: headrom: unknown key; the nearest known one is "headroom"`},
		{group("mode: paused"), "groups[0].mode: unknown key; the known ones here are consolidation, hourlyPrice,"},
		{group("ignoreDaemonsets: true"), `groups[0].ignoreDaemonsets: unknown key; the nearest known one is "ignoreDaemonSetsUtilization"`},
		{group("scale-down-unneeded-time: 1m"), `"scaleDownUnneededTime"`},
		{group("scaleDownGPUUtilizationThreshold: 1"), `"scaleDownGpuUtilizationThreshold"`},
		{`"a\nb": 1`, `a\nb: unknown key`},
		{"shards:\n  a: {}\n  a: {}", `line 3: shards: duplicate key "a", first on line 2`},
		{"shards: {a: {mode: down}}", `shards.a.mode: unknown mode "down"`},
		{"shards: {a: paused}", `shards.a: expected "key: value" pairs, found "paused"`},
		{"shards: {Blue: {}}", `invalid shard name "Blue"`},
		{"shards: {a: {replica: -1}}", "whole number"},
		{group("shard: hash.01"), "invalid shard name"},
		{"groups: {match: a}", "expected a list, found a mapping"},
		{"groups: [{shard: a}]", "groups[0]: match is required"},
		{"groups: [{match: ''}]", "is empty"},
		{"groups: [{match: 'a*['}]", "invalid glob"},
		{"groups: [{match: '^a.*$'}]", "only wildcards"},
		{"groups:\n- match: *-blue", "needs quotes"},
		{"groups:\n- match: *\n", "needs quotes"},
		{"groups:\n- match: !blue\n", "needs quotes"},
		{group("scaleDownUtilizationThreshold: 60"), "from 0 to 1"},
		{group("scaleDownUtilizationThreshold: NaN"), "from 0 to 1"},
		{group("scaleDownUtilizationThreshold: -1%"), "from 0 to 1"},
		{group("scaleDownUnneededTime: -1m"), "negative"},
		{group("scaleDownUnneededTime: 600"), "600 has no unit"},
		{group("scaleDownUnneededTime: 1w"), "in s, m or h"},
		{group("maxNodeAge: 30d"), "write 720h"},
		{group("zeroOrMaxNodeScaling: maybe"), "true or false"},
		{rule("count: 1, freePercent: 0"), "not both"},
		{rule("count: null"), "freePercent or count is required"},
		{rule("freePercent: 100"), "below 100"},
		{rule("freePercent: 0.2"), "write 20% or 0.2%"},
		{rule("count: 100001"), "from 0 to 100000"},
		{rule("count: 1, nodeSelector: {'a b': c}"), "invalid key"},
		{rule("count: 1, nodeSelector: {a: 'b,c'}"), "invalid value"},
		{rule("count: 1, tolerations: [{key: a, operator: Exists, value: b}]"), "takes no value"},
		{rule("count: 1, tolerations: [{effect: NoSchedule}]"), "key is required"},
		{rule("count: 1, tolerations: [{key: a, effect: Never}]"), "NoSchedule"},
		{rule("count: 1, prePull: [Team/App]"), "prePull[0]: invalid image"},
		{rule("count: 1, prePull: ['https://example.com/app']"), "invalid image"},
		{rule("count: 1, imagePullSecrets: [A]"), "invalid Secret name"},
		{pod(""), "requests nothing"},
		{pod("mem: 1Gi"), `"memory"`},
		{pod("requests: {cpu: 1}"), "directly"},
		{pod("memory: 1GB"), "expected a quantity"},
		{pod("memory: 512m"), "Mi or Gi"},
		{pod("cpu: -1"), "not from 0"},
		{pod("cpu: 1e-999999999"), "out of range"},
		{pod("a.io/gpu: 0.5"), "whole number"},
		{window("cron: '0 25 * * *', duration: 1h"), "invalid cron"},
		{window("cron: 'TZ=UTC', duration: 1h"), "timeZone"},
		{window("cron: '@every 1h', duration: 1h"), "five fields"},
		{window("cron: '0 0 30 2 *', duration: 1h"), "never comes"},
		{window("cron: '@daily'"), "duration is required"},
		{window("cron: '@daily', duration: 0s"), "not from 1s"},
		{window("cron: '@daily', duration: 1h, timeZone: Mars/Base"), "unknown time zone"},
		{window("cron: '@daily', duration: 1h, timeZone: Local"), "unknown time zone"},
		{"headroom: [&r {name: a, pod: {cpu: 1}, count: 1}, *r]", "already used by headroom[0]"},
		{"headroom: [{name: A, pod: {cpu: 1}, count: 1}]", "invalid name"},
		{"shards: {}\n---\ngroups: []", "line 3: a second YAML document"},
		{"kind: ConfigMap", "Kubernetes manifest"},
		{"shards:\n\ta: {}", "indent with spaces"},
		{strings.Repeat("#", maxSize+1), "256 KiB"},
		{"groups: [" + strings.Repeat("{match: a},", maxGroupRules+1) + "]", "the limit is 1000"},
		{mergeBomb(), "aliases"},
		{"&a {<<: *a}", "nested"},
	} {
		live, err := Parse([]byte(c.text))
		if live != nil || err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.90q: got %v, want one line with %q", c.text, err, c.want)
		}
	}
}

func TestParseFile(t *testing.T) {
	manifest := func(name, key, text string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n  %s: |\n    %s\n", name, key, strings.ReplaceAll(text, "\n", "\n    "))
	}
	clean := example(t)
	ours := manifest(LiveName, LiveKey, clean)
	for _, text := range []string{clean, ours, manifest("config", LiveKey, clean), manifest("other", LiveKey, "bad") + "---\n" + ours} {
		live, err := ParseFile([]byte(text))
		if diff := cmp.Diff(mustParse(t, clean), live, compareLive); err != nil || diff != "" {
			t.Errorf("%.60q: %v\n%s", text, err, diff)
		}
	}
	for text, want := range map[string]string{
		manifest(LiveName, "config.yml", ""):                 "no config.yaml",
		manifest(LiveName, LiveKey, "\nshard: {}"):           "line 2: shard: unknown key",
		"kind: ConfigMap\ndata: {config.yaml: {shards: {}}}": "config.yaml: |",
		"kind: Secret":                     "no ConfigMap named",
		ours + "---\n" + ours:              "more than one ConfigMap",
		strings.Repeat("#", MaxFileSize+1): "1 MiB",
	} {
		if _, err := ParseFile([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add(example(f))
	f.Add(window("cron: '*/5 1-3 * jan mon', duration: 1h"))
	f.Add(mergeBomb())
	f.Fuzz(func(t *testing.T, text string) {
		live, err := ParseFile([]byte(text))
		if (live == nil) == (err == nil) || err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v and %q", live, err)
		}
	})
}
