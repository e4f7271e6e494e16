package plan

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/provreq"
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

func TestBookedRoomIsNotTakenForHeadroomAfterADrain(t *testing.T) {
	for phase, wantShort := range map[ledger.ReservationPhase]bool{ledger.Booked: true, ledger.Consumed: false} {
		p := Planner{Options: config.Defaults()}
		full := build(0, p.Options.Health)
		pod, cluster := new(*full.Nodes[0].Pods[0]), full.Cluster.Edit()
		cluster.DeletePod(pod.Namespace(), pod.Name)
		pod.Node = ""
		p.Headroom = []headroom.Rule{{Name: "one", Pod: pod, Count: 1}}

		request := &view.Request{
			Object: &optional.Object{}, UID: "job", Class: provreq.CheckCapacity,
			PodSets: []view.RequestedPods{{Template: "worker", Count: 1}},
		}
		full.Shared.Orders.Reservations = []ledger.Reservation{
			{UID: request.UID, Phase: phase, Until: full.Now.Add(time.Minute), Nodes: []string{"node"}},
		}
		v := view.Build(view.Inputs{
			Shared: full.Shared, Cluster: cluster.Snapshot(), Live: full.Live,
			Requests: view.Requests{All: []*view.Request{request}, Templates: []*view.PodTemplate{{Name: "worker", Pod: pod}}},
		}, view.Options{Group: p.Options.Group, Health: p.Options.Health}, full.Now)

		err := p.CheckHeadroom(v, ledger.Drain{Group: "pods", Started: v.Now, Moves: make([]ledger.Move, 1)})
		expect.Equal(t, "headroom is short beside a reservation that is "+string(phase), err != nil, wantShort)
	}
}
