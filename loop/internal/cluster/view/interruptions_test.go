package view

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const spotNotice = "aws-node-termination-handler/spot-itn"

func TestWhichTaintsAreTerminationNotices(t *testing.T) {
	named := func(f *fixture) { f.options.Health.InterruptionTaints = []string{"example.com/notice"} }
	for name, test := range map[string]struct {
		change change
		want   ledger.Reason
	}{
		"well known":       {tainted(spotNotice), ledger.Interrupted},
		"named":            {all(named, tainted("example.com/notice")), ledger.Interrupted},
		"not named":        {tainted("example.com/notice"), ""},
		"a recommendation": {tainted("aws-node-termination-handler/rebalance-recommendation"), ""},
		"while evacuating": {all(tainted(spotNotice), func(f *fixture) { f.group.Mode = shard.Evacuate }), ledger.Interrupted},
		"declared a status taint": {all(tainted(spotNotice), func(f *fixture) {
			f.options.Health.StatusTaints = []string{spotNotice}
		}), ""},
		"on every new node": {all(named, tainted("example.com/notice"), func(f *fixture) {
			f.record.Description.Template.Spec.Taints = f.nodes[0].Taints
		}), ""},
	} {
		f := newFixture(1)
		test.change(f)
		expect.Equivalent(t, name, f.build().Nodes[0].ReplaceFor, test.want)
	}
}

func TestAnInterruptedNodeIsNoRoomAndItsNoticeIsNotInherited(t *testing.T) {
	f := newFixture(1)
	f.options.Health.InterruptionTaints = []string{"example.com/notice"}
	f.nodes[0].Taints = []corev1.Taint{{Key: spotNotice}, {Key: "example.com/notice"}}
	v := f.build()
	expect.Equivalent(t, "takes pods", v.Nodes[0].TakesPods(), false)
	expect.Equivalent(t, "sample", v.Group("g").Template.Sample, "n0")
	expect.Equivalent(t, "the template's taints", v.Group("g").Template.Node.Taints, nil)

	all(young, notReady)(f)
	expect.Equivalent(t, "upcoming, while it starts", f.build().Group("g").Upcoming, 0)
}
