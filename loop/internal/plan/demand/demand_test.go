package demand

import (
	"slices"
	"testing"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestPendingPodsCountBeforeThoseThatMustMove(t *testing.T) {
	type pods = []*simulator.Pod
	pending, first, second := &simulator.Pod{}, &simulator.Pod{Node: "n1"}, &simulator.Pod{Node: "n2"}
	all := List{
		{Source: ledger.PendingPods, Pods: pods{pending}},
		{Source: ledger.Headroom, ID: "n1", Pods: pods{{}}},
		{Source: ledger.Evacuated, ID: "n1", Pods: pods{first}},
		{Source: ledger.Evacuated, ID: "n2", Pods: pods{second}},
	}
	for _, test := range []struct {
		asked pods
		want  Demand
	}{
		{nil, Demand{}},
		{pods{first, second}, Demand{Source: ledger.Evacuated, ID: "n1", Pods: pods{first, second}}},
		{pods{first, pending}, Demand{Source: ledger.PendingPods, Pods: pods{pending}}},
	} {
		if got := all.Behind(test.asked); got.Source != test.want.Source || got.ID != test.want.ID || !slices.Equal(got.Pods, test.want.Pods) {
			t.Errorf("got %+v, want %+v", got, test.want)
		}
	}
}
