package scaleup

import (
	"slices"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// setDemandTimes lets the holder tell how long pods waited for its call. Headroom and bound pods set no time.
func setDemandTimes(orders, seen *ledger.Orders, components []Component, purchases []Purchase) {
	forPods := map[*view.Group]bool{}
	for _, p := range purchases {
		forPods[p.Group] = slices.ContainsFunc(p.Pods, unbound)
	}
	for _, c := range components {
		demanded := sync.OnceValue(func() time.Time { return c.demandedAt(seen) })
		for _, g := range c.Groups {
			if forPods[g] {
				orders.SetDemandTime(g.ID, demanded())
			}
		}
	}
}

// demandedAt returns when the pod was made that a purchase for the component answers. That is the oldest
// since the component's last order, which was for the earlier ones. With none so new, that order
// has failed them, or a limit has held them back, and it is the oldest of all.
func (c Component) demandedAt(seen *ledger.Orders) time.Time {
	var lastOrder time.Time
	for _, g := range c.Groups {
		if since := seen.Groups[g.ID].Since; since.After(lastOrder) {
			lastOrder = since
		}
	}
	// The API server stores whole seconds.
	if fresh := oldestPending(c.Pods, lastOrder.Truncate(time.Second)); !fresh.IsZero() {
		return fresh
	}
	return oldestPending(c.Pods, time.Time{})
}

func oldestPending(pods []*simulator.Pod, from time.Time) (oldest time.Time) {
	for _, pod := range pods {
		if unbound(pod) && !pod.Created.Before(from) && (oldest.IsZero() || pod.Created.Before(oldest)) {
			oldest = pod.Created
		}
	}
	return oldest
}

// unbound is false for a pod that a replacement is about to move.
func unbound(pod *simulator.Pod) bool { return pod.Node == "" }
