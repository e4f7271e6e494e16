package view

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func deleting(f *fixture) {
	f.record.Operation = &ledger.Operation{Change: provider.Change{Delete: []provider.InstanceToDelete{{ID: "i0"}}}, Started: now}
}

func mode(m shard.Mode) change { return func(f *fixture) { f.group.Mode = m } }

func TestNodeStates(t *testing.T) {
	flags := func(f *fixture) {
		f.options.Health = config.Health{StartupTaints: []string{"cni"}, StartupTaintPrefixes: []string{"boot/"}, StatusTaints: []string{"busy"}}
	}
	labelled := func(f *fixture) { f.nodes[0].Labels = map[string]string{"accelerator": "t4"} }
	for name, test := range map[string]struct {
		change change
		want   NodeState
	}{
		"ready":     {young, Ready},
		"booting":   {all(young, notReady), Starting},
		"not ready": {notReady, Unready},
		"the group allows longer": {all(notReady, func(f *fixture) {
			f.record.Description.Options.MaxNodeStartupTime = &metav1.Duration{Duration: 2 * time.Hour}
		}), Starting},
		"start-up taint":          {all(young, flags, tainted("cni")), Starting},
		"start-up prefix":         {all(young, flags, tainted("boot/disk")), Starting},
		"well-known prefix":       {all(young, tainted("startup-taint.cluster-autoscaler.kubernetes.io/x")), Starting},
		"its old name":            {all(young, tainted("ignore-taint.cluster-autoscaler.kubernetes.io/x")), Starting},
		"not-ready taint lags":    {all(young, tainted("node.kubernetes.io/not-ready")), Starting},
		"Cluster API's taint":     {all(young, tainted("node.cluster.x-k8s.io/uninitialized")), Starting},
		"devices lag":             {all(young, foreseesDevices), Starting},
		"start-up never ended":    {all(flags, tainted("cni")), Unready},
		"status taint":            {all(young, flags, tainted("busy")), Ready},
		"GPUs lag":                {all(young, gpuTemplate), Starting},
		"GPUs came":               {all(young, gpuTemplate, showsGPUs), Ready},
		"GPUs never came":         {all(gpuTemplate, labelled), Unready},
		"older than GPUs":         {gpuTemplate, Ready},
		"in a drain":              {drained, Removing},
		"a drain of its namesake": {func(f *fixture) { f.Shared.Drains.Admit(ledger.Drain{Node: "n0", Instance: "earlier"}) }, Ready},
		"drain taint":             {tainted(DrainTaint), Removing},
		"deletion in flight":      {deleting, Removing},
		"machine deleted":         {deleted, Removing},
		"Node being deleted":      {func(f *fixture) { f.nodes[0].Deleting = true }, Removing},
	} {
		f := newFixture(1)
		test.change(f)
		expect.Equivalent(t, name, f.build().Nodes[0].State, test.want)
	}
}

func TestCounting(t *testing.T) {
	type counts struct{ Wanted, Upcoming, Staying, Total, Standing int }
	for name, test := range map[string]struct {
		change change
		want   counts
	}{
		"at rest":             {all(), counts{3, 0, 3, 3, 3}},
		"ordered":             {all(ordered(2), requested(1)), counts{6, 3, 3, 6, 3}},
		"starting":            {all(young, notReady), counts{3, 1, 3, 3, 3}},
		"unready":             {notReady, counts{3, 0, 3, 3, 3}},
		"doomed":              {all(drained, ordered(1)), counts{4, 1, 2, 4, 2}},
		"being deleted":       {all(deleting, ordered(1)), counts{4, 1, 2, 4, 2}},
		"deleted, still seen": {all(deleted, requested(1)), counts{3, 1, 2, 4, 2}},
		"shrunk by a person":  {requested(-1), counts{2, 0, 2, 3, 3}},
		"lost machine": {all(requested(2), func(f *fixture) {
			f.record.Upcoming = map[string]ledger.Wait{"i3": {GivenUp: true}, "i4": {}}
		}), counts{5, 1, 3, 5, 3}},
		"lost request":    {all(requested(2), ordered(1), func(f *fixture) { f.record.Unfulfilled.GivenUp = true }), counts{6, 1, 3, 6, 3}},
		"evacuating":      {all(requested(1), mode(shard.Evacuate)), counts{4, 0, 3, 4, 3}},
		"unmanaged node":  {all(requested(-1), func(f *fixture) { f.nodes[0].ProviderID = "" }), counts{2, 0, 2, 3, 3}},
		"twins are one":   {func(f *fixture) { f.nodes[0].ProviderID = "i1" }, counts{3, 1, 2, 4, 3}},
		"record lost":     {all(requested(1), func(f *fixture) { f.Shared.Records, f.Shared.DeletedRecords = nil, f.Shared.Records }), counts{4, 1, 3, 4, 3}},
		"objects missing": {func(f *fixture) { f.Shared.Orders, f.Shared.Drains = nil, nil }, counts{3, 0, 3, 3, 3}},
	} {
		f := newFixture(3)
		test.change(f)
		v := f.build()
		g := v.Group("g")
		expect.Equivalent(t, name, counts{g.Wanted, g.Upcoming, g.Staying, int(v.Total[NodeCount]), int(v.TotalAfterDrains[NodeCount])}, test.want)
		expect.Equivalent(t, name+": cores", v.Total[Cores], 4000*int64(test.want.Total))
	}
}

func TestGPUsCountBeforeTheyShow(t *testing.T) {
	for name, change := range map[string]change{"starting": young, "unready": notReady, "shown": showsGPUs, "shown while starting": all(showsGPUs, young, notReady)} {
		f := newFixture(1)
		all(gpuTemplate, ordered(1), change)(f)
		expect.Equivalent(t, name, f.build().Total[gpusOfType("t4")], 4)
	}
}

func TestClosedAndSluggish(t *testing.T) {
	soon := now.Add(time.Second)
	for name, test := range map[string]struct {
		change   change
		closed   string
		sluggish bool
	}{
		"open":      {deleting, "", false},
		"down-only": {mode(shard.DownOnly), "mode is down-only", false},
		"paused shard": {all(mode(shard.Both), func(f *fixture) {
			f.Live.Shards = map[string]config.Shard{"blue": {Mode: shard.Paused}}
		}), "mode is paused", false},
		"no record":   {func(f *fixture) { f.Shared.Records = nil }, "not read yet", false},
		"unreadable":  {func(f *fixture) { f.record.ReadError = "timeout" }, "provider cannot be read", true},
		"record lost": {func(f *fixture) { f.record.QuietUntil = soon }, "settling after its record was lost", false},
		"backed off":  {func(f *fixture) { f.record.Backoff = ledger.Backoff{Until: soon, Reason: "a stock-out"} }, "backed off after a stock-out", false},
		"no holder":   {func(f *fixture) { f.Holders = nil }, "", true},
		"slow call":   {func(f *fixture) { f.record.Operation = &ledger.Operation{Started: now.Add(-time.Minute)} }, "", true},
	} {
		f := newFixture(1)
		test.change(f)
		g := f.build().Group("g")
		expect.Equivalent(t, name+": closed", g.ScaleUpBlocked, test.closed)
		expect.Equivalent(t, name+": sluggish", g.Unresponsive, test.sluggish)
	}
}

func TestHaltNeedsBothCountAndShare(t *testing.T) {
	for _, test := range []struct {
		nodes, unready int
		age            time.Duration
		want           string
	}{
		{3, 3, time.Hour, ""},
		{20, 9, time.Hour, ""},
		{20, 10, time.Hour, "10 of 20 nodes are unready"},
		{20, 20, time.Minute, ""},
	} {
		f := newFixture(test.nodes)
		for _, node := range f.nodes[:test.unready] {
			node.Ready, node.Created = false, now.Add(-test.age)
		}
		v := f.build()
		expect.Equivalent(t, "halt", v.Halted, test.want)
		expect.Equivalent(t, "group is closed", v.Group("g").ScaleUpBlocked != "", test.want != "")
	}
}

func TestFenceFollowsTheModeAcrossARepin(t *testing.T) {
	for m, want := range map[shard.Mode]bool{shard.Evacuate: true, shard.Paused: true, shard.Both: false, shard.DownOnly: false} {
		f := newFixture(1)
		f.group.Mode = m
		f.Shared.Drains.SetEvacuation("earlier", &ledger.Evacuation{Groups: []string{"g", "removed"}, Tainted: true})
		v := f.build()
		expect.Equivalent(t, string(m), v.EvacuationTainted(v.Group("g")), want)
	}
}

func TestTwinsResolveToTheNewest(t *testing.T) {
	f := newFixture(3)
	young(f)
	f.nodes[1].ProviderID = "i0"
	v := f.build()
	expect.Equivalent(t, "node", v.NodeOf("i0").Name, "n0")
	expect.Equivalent(t, "twins", []bool{v.Nodes[0].DuplicateProviderID, v.Nodes[1].DuplicateProviderID, v.Nodes[2].DuplicateProviderID}, []bool{true, true, false})
}
