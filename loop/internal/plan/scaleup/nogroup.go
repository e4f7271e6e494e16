package scaleup

import (
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// WhyNoGroupFits returns a function that says why a pod fits no group's new node, or "" if it fits one.
// Whether a group may grow now plays no part.
func WhyNoGroupFits(v *view.View) func(*simulator.Pod) string {
	templates := newTemplateIndex(v, v.Groups, nil)
	return func(pod *simulator.Pod) string {
		if len(templates.fits(pod)) > 0 {
			return ""
		}
		return templates.whyNoGroupFits(pod)
	}
}
