package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// MaxFileSize is the most bytes that ParseFile accepts.
const MaxFileSize = 1 << 20

const (
	maxSize       = 256 << 10
	maxShards     = 256
	maxGroupRules = 1000
	maxPrices     = 5000
	maxOrdinal    = 9999
)

// ErrNoConfigMap is ParseFile's error for a manifest without the live configuration.
var ErrNoConfigMap = errors.New("the manifest has no ConfigMap named " + LiveName)

// Parse reads the text of config.yaml, as YAML or JSON. An error is one line
// that names the first fault and its place.
func Parse(text []byte) (*Live, error) {
	if len(text) > maxSize {
		return nil, fmt.Errorf("the configuration is larger than the limit of %d KiB", maxSize>>10)
	}
	roots, err := documents(text)
	switch {
	case err != nil:
		return nil, err
	case len(roots) == 0:
		return &Live{}, nil
	case len(roots) > 1:
		return nil, fmt.Errorf("line %d: a second YAML document: put everything in one", roots[1].node.Line)
	case isManifest(roots[0]):
		return nil, fmt.Errorf("%s holds a Kubernetes manifest: it should hold only shards, groups, prices, headroom and disruptionBudgets", LiveKey)
	}
	live := readLive(roots[0])
	if roots[0].err != nil {
		return nil, roots[0].err
	}
	return live, nil
}

// ParseFile is Parse for a file that may also be a manifest with the ConfigMap in it.
func ParseFile(text []byte) (*Live, error) {
	if len(text) > MaxFileSize {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	roots, err := documents(text)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(roots, isManifest) {
		return Parse(text)
	}
	configMap, err := findConfigMap(roots)
	if err != nil {
		return nil, err
	}
	held := configMap.get("data").get(LiveKey)
	if held.empty() {
		configMap.failf("the ConfigMap has no %s under data", LiveKey)
	}
	if !held.is(yaml.ScalarNode, fmt.Sprintf("text (write %q)", LiveKey+": |")) {
		return nil, held.err
	}
	live, err := Parse([]byte(held.node.Value))
	if err != nil {
		return nil, fmt.Errorf("in %s, counted from its own first line: %w", LiveKey, err)
	}
	return live, nil
}

func isManifest(root value) bool { return root.get("kind").text() != "" }

// findConfigMap takes a lone ConfigMap under any name but that of the priorities, since tools such as Kustomize rename it later.
func findConfigMap(roots []value) (value, error) {
	var found []value
	for _, root := range roots {
		name := root.get("metadata").get("name").text()
		if root.get("kind").text() == "ConfigMap" && (name == LiveName || len(roots) == 1 && name != PrioritiesName) {
			found = append(found, root)
		}
		if root.err != nil {
			return value{}, root.err
		}
	}
	switch len(found) {
	case 0:
		return value{}, ErrNoConfigMap
	case 1:
		return found[0], nil
	}
	return value{}, errors.New("the manifest has more than one ConfigMap named " + LiveName)
}

// get returns a mapping's value, which is empty if the key is missing.
func (v value) get(key string) value {
	for _, e := range v.entries() {
		if e.key == key {
			return e.value
		}
	}
	return v.child(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: v.node.Line}, v.pathTo(key))
}

func readLive(v value) *Live {
	live := &Live{}
	v.fields(keys{
		"shards":            func(v value) { live.Shards = readShards(v) },
		"groups":            func(v value) { live.Groups = list(v, maxGroupRules, readGroupRule) },
		"headroom":          func(v value) { live.Headroom = readHeadroom(v) },
		"prices":            func(v value) { live.Prices = readPrices(v) },
		"disruptionBudgets": func(v value) { live.Budgets = readBudgets(v) },
	})
	return live
}

func readShards(v value) map[string]Shard {
	entries := v.entries()
	if len(entries) > maxShards {
		v.failf("%d entries, but the limit is %d", len(entries), maxShards)
	}
	shards := map[string]Shard{}
	for _, e := range entries {
		var named Shard
		e.check(shard.ValidateName(e.key))
		e.fields(keys{
			"mode":    func(v value) { named.Mode = readMode(v) },
			"replica": func(v value) { named.Replica = new(v.whole(maxOrdinal)) },
		})
		shards[e.key] = named
	}
	return shards
}

func readPrices(v value) map[string]float64 {
	entries := v.entries()
	if len(entries) > maxPrices {
		v.failf("%d entries, but the limit is %d", len(entries), maxPrices)
	}
	prices := make(map[string]float64, len(entries))
	for _, e := range entries {
		if e.key == "" || len(validation.IsValidLabelValue(e.key)) > 0 {
			e.failf("no node can have this instance type: write a whole one, such as m6i.large")
		}
		// Between braces, YAML reads 1,10 as the price 1 and a key 10.
		if e.empty() {
			e.failf("has no price (decimals need a point, not a comma)")
		}
		prices[e.key] = e.price()
	}
	return prices
}

func readMode(v value) shard.Mode {
	mode, err := shard.ParseMode(strings.ToLower(v.text()))
	v.check(err)
	return mode
}

func readGroupRule(rule value) GroupRule {
	var r GroupRule
	boolean := func(to **bool) func(value) { return func(v value) { *to = new(v.boolean()) } }
	fraction := func(to **float64) func(value) { return func(v value) { *to = new(v.fraction()) } }
	period := func(to **metav1.Duration) func(value) {
		return func(v value) { *to = &metav1.Duration{Duration: v.duration()} }
	}
	given := rule.fields(keys{
		"match": func(v value) {
			r.match, r.label = readGlob(v), fmt.Sprintf("%s (%s)", rule.path, v.text())
			r.source = LiveName + " " + r.label
		},
		"shard": func(v value) {
			r.Shard = v.text()
			v.check(shard.ValidateName(r.Shard))
		},
		"ignoreDaemonSetsUtilization":      boolean(&r.IgnoreDaemonSetsUtilization),
		"ignoreMirrorPodsUtilization":      boolean(&r.IgnoreMirrorPodsUtilization),
		"scaleDownUtilizationThreshold":    fraction(&r.ScaleDownUtilizationThreshold),
		"scaleDownGpuUtilizationThreshold": fraction(&r.ScaleDownGPUUtilizationThreshold),
		"scaleDownUnneededTime":            period(&r.ScaleDownUnneededTime),
		"scaleDownUnreadyTime":             period(&r.ScaleDownUnreadyTime),
		"scaleDownDelayAfterAdd":           period(&r.ScaleDownDelayAfterAdd),
		"maxNodeProvisionTime":             period(&r.MaxNodeProvisionTime),
		"maxNodeStartupTime":               period(&r.MaxNodeStartupTime),
		"zeroOrMaxNodeScaling":             boolean(&r.ZeroOrMaxNodeScaling),
		"consolidation":                    func(v value) { r.Consolidation = new(readConsolidation(v)) },
		"minSaving":                        fraction(&r.MinSaving),
		"maxNodeAge":                       period(&r.MaxNodeAge),
		"replaceOutdated":                  boolean(&r.ReplaceOutdated),
		"surge":                            boolean(&r.Surge),
		"hourlyPrice":                      func(v value) { r.HourlyPrice = new(v.price()) },
	}, "match")
	delete(given, "match")
	r.keys = slices.Sorted(maps.Keys(given))
	return r
}

func readConsolidation(v value) provider.Consolidation {
	consolidation, err := provider.ParseConsolidation(v.text())
	if err != nil {
		v.failf("%v, found %q", err, v.text())
	}
	return consolidation
}

func readGlob(v value) glob {
	if v.text() == "" {
		v.failf(`is empty: write "*" for every group`)
	}
	compiled, err := compileGlob(v.text())
	if err != nil {
		v.failf("invalid glob %q: %v", v.text(), err)
	}
	return compiled
}
