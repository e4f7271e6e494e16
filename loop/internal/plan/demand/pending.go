package demand

import (
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Pending returns the pending pods that may cause a purchase, and when the next
// one that is too young will be old enough, or zero.
func Pending(v *view.View, o config.Demand) (d Demand, next time.Time) {
	d.Source = ledger.PendingPods
	for _, pod := range v.Cluster.Pending {
		if why, due := WhyIgnored(pod, o, v.Now); why == reason.None {
			d.Pods = append(d.Pods, pod)
		} else if why == reason.TooYoung && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return d, next
}

// WhyIgnored says why a pending pod causes no purchase, or None if it is demand.
// The time is when one that is TooYoung will be.
func WhyIgnored(pod *simulator.Pod, o config.Demand, now time.Time) (reason.Reason, time.Time) {
	switch {
	case pod.Traits.Unreadable:
		return reason.PodUnreadable, time.Time{}
	case len(o.Schedulers) > 0 && !slices.Contains(o.Schedulers, pod.Shape.Scheduler):
		return reason.OtherScheduler, time.Time{}
	case o.Requests.Enabled && pod.Traits.Consumes != "":
		return reason.ConsumesRequest, time.Time{}
	case !pod.Unschedulable:
		return reason.Untried, time.Time{}
	}
	delay := o.NewPodDelay
	if text, annotated := pod.Traits.Annotations["pod-scale-up-delay"]; annotated {
		own, _ := time.ParseDuration(strings.TrimSpace(text))
		delay = max(delay, own)
	}
	// Without a delay, a pod must count even if the API server's clock is ahead of ours.
	if due := pod.Created.Add(delay); delay != 0 && due.After(now) {
		return reason.TooYoung, due
	}
	return reason.None, time.Time{}
}
