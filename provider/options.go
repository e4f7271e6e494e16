package provider

import (
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Options are the settings that may differ from group to group. A nil field
// leaves the setting to the next source down.
type Options struct {
	IgnoreDaemonSetsUtilization      *bool            `json:"ignoreDaemonSetsUtilization,omitempty"`
	IgnoreMirrorPodsUtilization      *bool            `json:"ignoreMirrorPodsUtilization,omitempty"`
	ScaleDownUtilizationThreshold    *float64         `json:"scaleDownUtilizationThreshold,omitempty"`
	ScaleDownGPUUtilizationThreshold *float64         `json:"scaleDownGpuUtilizationThreshold,omitempty"`
	ScaleDownUnneededTime            *metav1.Duration `json:"scaleDownUnneededTime,omitempty"`
	ScaleDownUnreadyTime             *metav1.Duration `json:"scaleDownUnreadyTime,omitempty"`
	ScaleDownDelayAfterAdd           *metav1.Duration `json:"scaleDownDelayAfterAdd,omitempty"`
	MaxNodeProvisionTime             *metav1.Duration `json:"maxNodeProvisionTime,omitempty"`
	MaxNodeStartupTime               *metav1.Duration `json:"maxNodeStartupTime,omitempty"`
	ZeroOrMaxNodeScaling             *bool            `json:"zeroOrMaxNodeScaling,omitempty"`
	Consolidation                    *Consolidation   `json:"consolidation,omitempty"`
	// MinSaving is the least that a replacement must save, as a share of the price of the nodes that go.
	MinSaving *float64 `json:"minSaving,omitempty"`
	// MaxNodeAge is the age at which a node is replaced. Zero means never.
	MaxNodeAge *metav1.Duration `json:"maxNodeAge,omitempty"`
	// ReplaceOutdated asks for nodes to be replaced that differ from what the group makes now.
	ReplaceOutdated *bool `json:"replaceOutdated,omitempty"`
	// Surge asks for a Deployment's extra pod to be Ready before a pod that it cannot do without is evicted.
	Surge *bool `json:"surge,omitempty"`
	// HourlyPrice is what the operator says that one node costs. It wins over the provider's own price.
	HourlyPrice *float64 `json:"hourlyPrice,omitempty"`
}

// Consolidation says what may be done to a group's nodes to lower the bill.
type Consolidation string

// The kinds of consolidation.
const (
	// ConsolidationRemove only removes underutilized nodes, as Cluster Autoscaler does.
	ConsolidationRemove Consolidation = "remove"
	// ConsolidationReplace also replaces nodes with cheaper ones.
	ConsolidationReplace Consolidation = "replace"
)

// ParseConsolidation reads the name of a Consolidation, in any case.
func ParseConsolidation(text string) (Consolidation, error) {
	c := Consolidation(strings.ToLower(strings.TrimSpace(text)))
	if c != ConsolidationRemove && c != ConsolidationReplace {
		return "", errors.New("want remove or replace")
	}
	return c, nil
}
