package scaleup

import (
	"slices"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Commit adds purchases that were planned on v to the latest orders. It returns
// ledger.ErrOutdated if somebody has since ordered from a component that they
// are for, which may have been for the same pods, or has used up a limit or a quota.
func Commit(v *view.View, components []Component, purchases []Purchase, limits view.Limits,
	latest *ledger.State, orders *ledger.Orders) error {
	seen := v.Shared.Orders
	if latest.Orders == nil || !orders.QuietUntil.Equal(seen.QuietUntil) {
		return ledger.ErrOutdated
	}
	moved := func(g *view.Group) bool { return orders.Groups[g.ID].Ordered != seen.Groups[g.ID].Ordered }
	for _, c := range components {
		bought := slices.ContainsFunc(purchases, func(p Purchase) bool { return slices.Contains(c.Groups, p.Group) })
		if bought && slices.ContainsFunc(c.Groups, moved) {
			return ledger.ErrOutdated
		}
	}
	total := v.Total.Clone()
	for id, order := range orders.Groups {
		if since := order.Ordered - seen.Groups[id].Ordered; since > 0 {
			if v.Group(id) == nil {
				return ledger.ErrOutdated
			}
			total.Add(v.Group(id).PerNode, int(since))
		}
	}
	for _, p := range purchases {
		room, _ := limits.Room(total, p.Group)
		if p.Count > room || moved(p.Group) || latest.Records[p.Group.ID] == nil {
			return ledger.ErrOutdated
		}
		total.Add(p.Group.PerNode, p.Count)
		orders.Add(latest.Records[p.Group.ID], p.Count, v.Now)
	}
	setDemandTimes(orders, seen, components, purchases)
	return nil
}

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
