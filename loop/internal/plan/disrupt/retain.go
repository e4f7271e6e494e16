package disrupt

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// releaseDelay is how long an evacuation still leaves a node alone after the need for it has ended. It covers the gap
// between an old pod and its successor, and between lifting a taint and the binding.
const releaseDelay = 10 * time.Second

// delayRelease returns when a need that has ended is forgotten, and whether that is still ahead.
func (e *evacuationUpdate) delayRelease(until time.Time) (time.Time, bool) {
	until = cmp.Or(until, e.view.Now.Add(releaseDelay))
	return until, e.planner.requeueIfAhead(until)
}

// keepUntainted keeps the evacuation taint off a node while a pending pod needs it, and says whether it does.
func (e *evacuationUpdate) keepUntainted(i int) bool {
	name := e.view.Nodes[i].Name
	until, untainted := e.before.Untainted[name]
	if e.planner.neededByPending[i] {
		untainted = true
		until = time.Time{}
	} else if untainted {
		until, untainted = e.delayRelease(until)
	}
	if untainted {
		e.next.KeepUntainted(name, until)
	}
	return untainted
}

// retain notes the controllers of a node's pods that fit only the evacuated groups. It reports whether
// such a pod has left the node and is not back anywhere: the node would look empty, and never come again.
func (e *evacuationUpdate) retain(c *candidate, d destinationCheck) (restarting bool) {
	var confined, present []types.UID
	pods := e.planner.rules.Classify(c.Pods)
	for _, pod := range slices.Concat(pods.Moved, pods.Ending) {
		if !d.exists(pod, c.index) {
			confined = append(confined, pod.Traits.Owner.UID)
		}
		present = append(present, pod.Traits.Owner.UID)
	}
	before := e.before.Retained[c.Name]
	departed := slices.DeleteFunc(slices.Clone(before.Owners), func(owner types.UID) bool {
		return slices.Contains(present, owner)
	})
	lacking := slices.DeleteFunc(slices.Clone(departed), func(owner types.UID) bool { return !lacksPods(e.view, owner) })

	next := ledger.Retention{Owners: slices.Concat(confined, lacking)}
	if len(next.Owners) == 0 && len(departed) > 0 {
		if until, delayed := e.delayRelease(before.Until); delayed {
			next = ledger.Retention{Owners: departed, Until: until}
		}
	}
	if len(next.Owners) > 0 {
		slices.Sort(next.Owners)
		next.Owners = slices.Compact(next.Owners)
		e.next.Retain(c.Name, next)
	}
	return len(next.Owners) > 0 && len(confined) == 0
}

// keepRetention carries over the stored entry of a node that this plan does not evaluate.
func (e *evacuationUpdate) keepRetention(node string) {
	if retention, retained := e.before.Retained[node]; retained {
		e.next.Retain(node, retention)
	}
}

// lacksPods says whether a controller has fewer pods than it wants, or one that has only just become pending.
// An older one that needed the node would have had its taint lifted.
func lacksPods(v *view.View, owner types.UID) bool {
	pods := v.Owner(owner)
	return v.Now.Sub(pods.NewestPending) < untriedTimeout || pods.Count < int(v.Workloads.Replicas[owner])
}
