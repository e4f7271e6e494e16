package view

import (
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestCensus(t *testing.T) {
	nodeless := func(wait ledger.Wait) change {
		return func(f *fixture) { f.nodes, f.record.Upcoming = nil, map[string]ledger.Wait{"i0": wait} }
	}
	for name, c := range map[string]struct {
		change change
		want   NodeCounts
	}{
		"ready":               {all(), NodeCounts{Ready: 1}},
		"drained":             {drained, NodeCounts{Ready: 1}},
		"drained and unready": {all(drained, notReady), NodeCounts{Unready: 1}},
		"deleted":             {deleted, NodeCounts{BeingDeleted: 1}},
		"starting":            {all(young, notReady), NodeCounts{NotStarted: 1}},
		"unready":             {notReady, NodeCounts{Unready: 1}},
		"booting":             {nodeless(ledger.Wait{Since: now}), NodeCounts{Unregistered: 1}},
		"given up":            {nodeless(ledger.Wait{GivenUp: true}), NodeCounts{LongUnregistered: 1}},
	} {
		f := newFixture(1)
		c.change(f)
		v := f.build()
		expect.Equivalent(t, name+", in the group", v.NodeCounts(v.Group("g")), c.want)
		expect.Equivalent(t, name+", in the cluster", v.NodeCounts(nil), c.want)
	}
}
