package config

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/provider"
)

// Group is the settings that may differ from group to group.
type Group struct {
	IgnoreDaemonSetsUtilization      Setting[bool]                   `json:"IgnoreDaemonSetsUtilization"`
	IgnoreMirrorPodsUtilization      Setting[bool]                   `json:"IgnoreMirrorPodsUtilization"`
	ScaleDownUtilizationThreshold    Setting[float64]                `json:"ScaleDownUtilizationThreshold"`
	ScaleDownGPUUtilizationThreshold Setting[float64]                `json:"ScaleDownGPUUtilizationThreshold"`
	ScaleDownUnneededTime            Setting[time.Duration]          `json:"ScaleDownUnneededTime"`
	ScaleDownUnreadyTime             Setting[time.Duration]          `json:"ScaleDownUnreadyTime"`
	ScaleDownDelayAfterAdd           Setting[time.Duration]          `json:"ScaleDownDelayAfterAdd"`
	MaxNodeProvisionTime             Setting[time.Duration]          `json:"MaxNodeProvisionTime"`
	MaxNodeStartupTime               Setting[time.Duration]          `json:"MaxNodeStartupTime"`
	ZeroOrMaxNodeScaling             Setting[bool]                   `json:"ZeroOrMaxNodeScaling"`
	Consolidation                    Setting[provider.Consolidation] `json:"Consolidation"`
	// MinSaving is a share of the price of the nodes that go.
	MinSaving Setting[float64] `json:"MinSaving"`
	// MaxNodeAge is zero if nodes never expire. NodeLifetime is what applies.
	MaxNodeAge      Setting[time.Duration] `json:"MaxNodeAge"`
	ReplaceOutdated Setting[bool]          `json:"ReplaceOutdated"`
	Surge           Setting[bool]          `json:"Surge"`
	// HourlyPrice has no flag, and is zero unless it is set.
	HourlyPrice Setting[float64] `json:"-"`
}

// Replaces says whether the group's nodes may be replaced with cheaper ones.
func (g Group) Replaces() bool { return g.Consolidation.Value == provider.ConsolidationReplace }

// MinNodeLifetime keeps a short MaxNodeAge from making new nodes expire before pods have moved to them.
const MinNodeLifetime = 10 * time.Minute

// NodeLifetime returns the age at which the group's nodes expire, or zero if they never do.
func (g Group) NodeLifetime() time.Duration {
	if g.MaxNodeAge.Value <= 0 {
		return 0
	}
	return max(g.MaxNodeAge.Value, MinNodeLifetime)
}

// SettingValue is the types that a Setting may have.
type SettingValue interface {
	bool | float64 | time.Duration | provider.Consolidation
}

// ProviderSource is the Source of a setting that the group has at its provider.
const ProviderSource = "provider"

// Setting is a value and where it came from.
type Setting[T SettingValue] struct {
	Value T `json:"Value"`
	// Source is empty for a flag or its default.
	Source string `json:"Source"`
}

// With returns g overridden by the options that are set, which came from source.
func (g Group) With(options provider.Options, source string) Group {
	g.IgnoreDaemonSetsUtilization.override(options.IgnoreDaemonSetsUtilization, source)
	g.IgnoreMirrorPodsUtilization.override(options.IgnoreMirrorPodsUtilization, source)
	g.ScaleDownUtilizationThreshold.override(options.ScaleDownUtilizationThreshold, source)
	g.ScaleDownGPUUtilizationThreshold.override(options.ScaleDownGPUUtilizationThreshold, source)
	g.ScaleDownUnneededTime.override(duration(options.ScaleDownUnneededTime), source)
	g.ScaleDownUnreadyTime.override(duration(options.ScaleDownUnreadyTime), source)
	g.ScaleDownDelayAfterAdd.override(duration(options.ScaleDownDelayAfterAdd), source)
	g.MaxNodeProvisionTime.override(duration(options.MaxNodeProvisionTime), source)
	g.MaxNodeStartupTime.override(duration(options.MaxNodeStartupTime), source)
	g.ZeroOrMaxNodeScaling.override(options.ZeroOrMaxNodeScaling, source)
	g.Consolidation.override(options.Consolidation, source)
	g.MinSaving.override(options.MinSaving, source)
	g.MaxNodeAge.override(duration(options.MaxNodeAge), source)
	g.ReplaceOutdated.override(options.ReplaceOutdated, source)
	g.Surge.override(options.Surge, source)
	g.HourlyPrice.override(options.HourlyPrice, source)
	return g
}

// Options returns the settings in the form that providers use.
func (g Group) Options() provider.Options {
	return provider.Options{
		IgnoreDaemonSetsUtilization:      &g.IgnoreDaemonSetsUtilization.Value,
		IgnoreMirrorPodsUtilization:      &g.IgnoreMirrorPodsUtilization.Value,
		ScaleDownUtilizationThreshold:    &g.ScaleDownUtilizationThreshold.Value,
		ScaleDownGPUUtilizationThreshold: &g.ScaleDownGPUUtilizationThreshold.Value,
		ScaleDownUnneededTime:            &metav1.Duration{Duration: g.ScaleDownUnneededTime.Value},
		ScaleDownUnreadyTime:             &metav1.Duration{Duration: g.ScaleDownUnreadyTime.Value},
		ScaleDownDelayAfterAdd:           &metav1.Duration{Duration: g.ScaleDownDelayAfterAdd.Value},
		MaxNodeProvisionTime:             &metav1.Duration{Duration: g.MaxNodeProvisionTime.Value},
		MaxNodeStartupTime:               &metav1.Duration{Duration: g.MaxNodeStartupTime.Value},
		ZeroOrMaxNodeScaling:             &g.ZeroOrMaxNodeScaling.Value,
		Consolidation:                    &g.Consolidation.Value,
		MinSaving:                        &g.MinSaving.Value,
		MaxNodeAge:                       &metav1.Duration{Duration: g.MaxNodeAge.Value},
		ReplaceOutdated:                  &g.ReplaceOutdated.Value,
		Surge:                            &g.Surge.Value,
	}
}

func (s *Setting[T]) override(value *T, source string) {
	if value != nil {
		*s = Setting[T]{Value: *value, Source: source}
	}
}

func duration(d *metav1.Duration) *time.Duration {
	if d == nil {
		return nil
	}
	return &d.Duration
}
