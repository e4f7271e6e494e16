package loop

import (
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
)

// timerFallback paces the passes in which a holder sets its groups' unneeded timers in case their lead does not.
type timerFallback struct {
	// at is when the next such pass is due.
	at time.Time
	// found has, by group, the nodes that the last one found unneeded.
	found map[string][]string
}

// fallbackPause grows with the cost of such a pass, which repeats the leads' work and would otherwise undo its division.
func fallbackPause(underusedNodes int) time.Duration {
	const perNode, longest = 10 * time.Millisecond, 20 * time.Second
	return min(max(component.FallbackDelay, time.Duration(underusedNodes)*perNode), longest)
}

// timersToSave leaves out the groups in which the fallback finds the same nodes as last time. Replicas that try different
// components can disagree for good. The lead then has the last word, or the two would undo each other's writes for ever.
func (f *timerFallback) timersToSave(decision disrupt.Decision, v *view.View) map[string]map[string]time.Time {
	if v.Now.Before(f.at) {
		return decision.Unneeded
	}
	timers, found := maps.Clone(decision.Unneeded), map[string][]string{}
	for _, group := range decision.Fallback {
		found[group] = slices.Sorted(maps.Keys(timers[group]))
		if last, known := f.found[group]; known && slices.Equal(last, found[group]) {
			delete(timers, group)
		}
	}
	f.at, f.found = v.Now.Add(fallbackPause(len(v.Underused))), found
	return timers
}

// forget has the next such pass save all that it finds.
func (f *timerFallback) forget() { f.found = nil }
