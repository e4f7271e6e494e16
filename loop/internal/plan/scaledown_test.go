package plan

import (
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestAShardWhoseSearchPanicsCostsNoOtherItsProposals(t *testing.T) {
	v := &view.View{Shared: &ledger.State{Drains: &ledger.Drains{}}}
	for shard, held := range map[string]bool{"sound": true, "broken": true, "foreign": false} {
		g := &view.Group{Held: held}
		g.Shard = shard
		v.Groups = append(v.Groups, g)
	}
	found, err := SkipPanickingShards(v, func(v *view.View) disrupt.Proposals {
		proposals := disrupt.Proposals{}
		for _, g := range v.Groups {
			if g.Held && g.Shard == "broken" {
				panic("a bug")
			}
			if g.Held {
				proposals[g.Shard] = []ledger.Proposal{{Load: 1}}
			}
		}
		return proposals
	})
	expect.Equal(t, "proposals", found, disrupt.Proposals{"sound": {{Load: 1}}, "broken": nil})
	expect.Equal(t, "the panic is reported", err != nil, true)
}
