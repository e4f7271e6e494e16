package provider

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
}
