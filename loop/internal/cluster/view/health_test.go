package view

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestAResumedMachineIsUpcomingForTheStartupTime(t *testing.T) {
	for ago, upcoming := range map[time.Duration]int{time.Minute: 1, 30 * time.Minute: 0} {
		f := newFixture(1)
		notReady(f)
		f.record.Upcoming = map[string]ledger.Wait{"i0": {Since: now.Add(-ago), Resumed: true}}
		expect.Equivalent(t, "upcoming after "+ago.String(), f.build().Group("g").Upcoming, upcoming)
	}
}

func TestAResumedMachineIsUpcomingWhileItHasTheTaintOfAnOldDrain(t *testing.T) {
	f := newFixture(1)
	tainted(DrainTaint)(f)
	f.record.Upcoming = map[string]ledger.Wait{"i0": {Since: now, Resumed: true}}
	expect.Equivalent(t, "upcoming", f.build().Group("g").Upcoming, 1)
}
