// Package tags reads a group's options from its tags or annotations.
package tags

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/suggest"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/pricespec"
)

// Options reads the keys that begin with prefix. The rest of a key names an option, in any case and
// with or without hyphens, so every provider takes every key. An empty value means the default.
// The error lists misspelt keys, and malformed values, which are left out as Cluster Autoscaler leaves them out.
func Options(tags map[string]string, prefix string) (provider.Options, error) {
	var (
		o       provider.Options
		ignored []error
	)
	setters := settersOf(&o)
	names := slices.Sorted(maps.Keys(setters))
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		name, hasPrefix := strings.CutPrefix(key, prefix)
		set, value := setters[strings.ToLower(strings.ReplaceAll(name, "-", ""))], strings.TrimSpace(tags[key])
		if value == "" {
			continue
		}
		if hasPrefix && set != nil {
			if err := set(value); err != nil {
				ignored = append(ignored, fmt.Errorf("%s is %q: %w", key, value, err))
			}
		} else if meant := meantKey(key, prefix, names); meant != "" {
			ignored = append(ignored, fmt.Errorf("%s is not read (did you mean %s?)", key, meant))
		}
	}
	return o, errors.Join(ignored...)
}

// meantKey corrects an unknown key. It passes over all but near misses, since other programs use the same prefixes.
func meantKey(key, prefix string, options []string) string {
	if key == provider.ShardLabel || key == provider.ModeLabel {
		return ""
	}
	name, hasPrefix := strings.CutPrefix(key, prefix)
	if !hasPrefix {
		var ours bool
		if name, ours = strings.CutPrefix(key, labelPrefix); !ours {
			return ""
		}
		if label := suggest.Typo(name, []string{"shard", "mode"}); label != "" {
			return labelPrefix + label
		}
	}
	if option := suggest.Nearest(name, options); option != "" {
		return prefix + option
	}
	return ""
}

// labelPrefix begins provider.ShardLabel and provider.ModeLabel.
const labelPrefix = "shardscaler.dev/"

func settersOf(o *provider.Options) map[string]func(value string) error {
	boolean := func(to **bool) func(string) error { return func(v string) error { return setBool(to, v) } }
	duration := func(to **metav1.Duration) func(string) error {
		return func(v string) error { return setDuration(to, v) }
	}
	share := func(to **float64, most float64) func(string) error {
		return func(v string) error { return setShare(to, v, most) }
	}
	return map[string]func(string) error{
		"ignoredaemonsetsutilization":      boolean(&o.IgnoreDaemonSetsUtilization),
		"ignoremirrorpodsutilization":      boolean(&o.IgnoreMirrorPodsUtilization),
		"zeroormaxnodescaling":             boolean(&o.ZeroOrMaxNodeScaling),
		"scaledownutilizationthreshold":    share(&o.ScaleDownUtilizationThreshold, maxThreshold),
		"scaledowngpuutilizationthreshold": share(&o.ScaleDownGPUUtilizationThreshold, maxThreshold),
		"scaledownunneededtime":            duration(&o.ScaleDownUnneededTime),
		"scaledownunreadytime":             duration(&o.ScaleDownUnreadyTime),
		"scaledowndelayafteradd":           duration(&o.ScaleDownDelayAfterAdd),
		"maxnodeprovisiontime":             duration(&o.MaxNodeProvisionTime),
		"maxnodestartuptime":               duration(&o.MaxNodeStartupTime),
		"consolidation":                    func(v string) error { return setConsolidation(&o.Consolidation, v) },
		"minsaving":                        share(&o.MinSaving, 1),
		"maxnodeage":                       duration(&o.MaxNodeAge),
		"replaceoutdated":                  boolean(&o.ReplaceOutdated),
		"surge":                            boolean(&o.Surge),
		"hourlyprice":                      func(v string) error { return setPrice(&o.HourlyPrice, v) },
	}
}

func setBool(option **bool, value string) error {
	parsed, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return errors.New("want true or false")
	}
	*option = &parsed
	return nil
}

func setConsolidation(option **provider.Consolidation, value string) error {
	parsed, err := provider.ParseConsolidation(value)
	if err != nil {
		return err
	}
	*option = &parsed
	return nil
}

// maxThreshold is above 1, since people give Cluster Autoscaler a little more to mean every node.
const maxThreshold = 2

func setShare(option **float64, value string, most float64) error {
	parsed, err := Share(value, most)
	if err != nil {
		return err
	}
	*option = &parsed
	return nil
}

// Share reads 0.6 or 60%. A number between 1 and most is read as 1.
func Share(text string, most float64) (float64, error) {
	if number, percent := strings.CutSuffix(text, "%"); percent {
		text = strings.TrimSpace(number) + "e-2" // Dividing would round twice.
	}
	parsed, err := strconv.ParseFloat(text, 64)
	if inRange := parsed >= 0 && parsed <= most; err != nil || !inRange {
		return 0, errors.New("want a share from 0 to 1, such as 0.6 or 60%")
	}
	return min(parsed, 1), nil
}

func setPrice(option **float64, value string) error {
	parsed, err := pricespec.Parse(value)
	if err != nil {
		return err
	}
	*option = &parsed
	return nil
}

func setDuration(option **metav1.Duration, value string) error {
	parsed, err := time.ParseDuration(strings.ToLower(value))
	if err != nil || parsed < 0 {
		return errors.New("want a duration, such as 90s or 1h30m")
	}
	*option = &metav1.Duration{Duration: parsed}
	return nil
}
