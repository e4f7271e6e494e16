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

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/pricespec"
)

// Options reads the keys that begin with prefix. The rest of a key names an option, in any case and
// with or without hyphens, so every provider takes every key. An empty value means the default.
// The error lists malformed values, which are left out as Cluster Autoscaler leaves them out.
func Options(tags map[string]string, prefix string) (provider.Options, error) {
	var (
		o       provider.Options
		ignored []error
	)
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		name, ours := strings.CutPrefix(key, prefix)
		value := strings.TrimSpace(tags[key])
		if !ours || value == "" {
			continue
		}
		if err := set(&o, strings.ToLower(strings.ReplaceAll(name, "-", "")), value); err != nil {
			ignored = append(ignored, fmt.Errorf("%s is %q: %w", key, value, err))
		}
	}
	return o, errors.Join(ignored...)
}

// set passes over unknown names, since other programs use the same prefixes.
func set(o *provider.Options, name, value string) error {
	switch name {
	case "ignoredaemonsetsutilization":
		return setBool(&o.IgnoreDaemonSetsUtilization, value)
	case "ignoremirrorpodsutilization":
		return setBool(&o.IgnoreMirrorPodsUtilization, value)
	case "zeroormaxnodescaling":
		return setBool(&o.ZeroOrMaxNodeScaling, value)
	case "scaledownutilizationthreshold":
		return setShare(&o.ScaleDownUtilizationThreshold, value, maxThreshold)
	case "scaledowngpuutilizationthreshold":
		return setShare(&o.ScaleDownGPUUtilizationThreshold, value, maxThreshold)
	case "scaledownunneededtime":
		return setDuration(&o.ScaleDownUnneededTime, value)
	case "scaledownunreadytime":
		return setDuration(&o.ScaleDownUnreadyTime, value)
	case "scaledowndelayafteradd":
		return setDuration(&o.ScaleDownDelayAfterAdd, value)
	case "maxnodeprovisiontime":
		return setDuration(&o.MaxNodeProvisionTime, value)
	case "maxnodestartuptime":
		return setDuration(&o.MaxNodeStartupTime, value)
	case "consolidation":
		return setConsolidation(&o.Consolidation, value)
	case "minsaving":
		return setShare(&o.MinSaving, value, 1)
	case "maxnodeage":
		return setDuration(&o.MaxNodeAge, value)
	case "replaceoutdated":
		return setBool(&o.ReplaceOutdated, value)
	case "surge":
		return setBool(&o.Surge, value)
	case "hourlyprice":
		return setPrice(&o.HourlyPrice, value)
	}
	return nil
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
