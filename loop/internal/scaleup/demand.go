package scaleup

import (
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// Waiting returns the pending pods that may cause a purchase, and when the next
// one that is too young will be old enough, or zero.
func Waiting(v *view.View, o config.Demand) (pods []*simulator.Pod, next time.Time) {
	for _, pod := range v.Cluster.Pending {
		if !pod.Unschedulable || len(o.Schedulers) > 0 && !slices.Contains(o.Schedulers, pod.Shape.Scheduler) {
			continue
		}
		delay := o.NewPodDelay
		if text, annotated := pod.Traits.Annotations["pod-scale-up-delay"]; annotated {
			own, _ := time.ParseDuration(strings.TrimSpace(text))
			delay = max(delay, own)
		}
		// Without a delay, a pod must count even if the API server's clock is ahead of ours.
		if due := pod.Created.Add(delay); delay == 0 || !due.After(v.Now) {
			pods = append(pods, pod)
		} else if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return pods, next
}

// TopUp returns the purchases that bring the held groups up to their minimum sizes.
func TopUp(v *view.View, limits view.Limits) (purchases []Purchase) {
	total := v.Total.Clone()
	for _, g := range v.Groups {
		room, _ := limits.Room(total, g.Each)
		count := min(g.Min-g.Wanted, room)
		if g.AllOrNothing && count > 0 {
			count = g.Max - g.Wanted
		}
		if g.Held && g.Closed == "" && count > 0 && count <= room {
			purchases = append(purchases, Purchase{Group: g, Count: count})
			total.Add(g.Each, count)
		}
	}
	return purchases
}
