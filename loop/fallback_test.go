package loop

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
)

func TestAFallbackSavesEachFindingOnce(t *testing.T) {
	var f timerFallback
	now := time.Now()
	saved := func(node string) []string {
		now = now.Add(component.FallbackDelay)
		timers := map[string]map[string]time.Time{"led": {"n": now}, "followed": {node: now}}
		return slices.Sorted(maps.Keys(f.timersToSave(disrupt.Decision{Unneeded: timers, Fallback: []string{"followed"}}, &view.View{Now: now})))
	}
	both := []string{"followed", "led"}
	expect.Equal(t, "at first", saved("x"), both)
	expect.Equal(t, "the same node again", saved("x"), []string{"led"})
	expect.Equal(t, "another node", saved("y"), both)
	f.forget()
	expect.Equal(t, "after a failed write", saved("y"), both)
}

func TestAFallbackPausesLongerWhereItsPassCostsMore(t *testing.T) {
	now := time.Now()
	for underused, want := range map[int]time.Duration{0: 2 * time.Second, 200: 2 * time.Second, 500: 5 * time.Second, 9000: 20 * time.Second} {
		var f timerFallback
		f.timersToSave(disrupt.Decision{}, &view.View{Now: now, Underused: make([]int, underused)})
		expect.Equal(t, "the pause", f.at.Sub(now), want)
	}
}
