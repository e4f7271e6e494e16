package overview

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

var now = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func ago(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }

func viewOf(shared *ledger.State, nodes ...string) *view.View {
	cluster := simulator.NewCluster()
	for _, name := range nodes {
		cluster.SetNode(&simulator.Node{Name: name, ProviderID: name, Ready: true})
	}
	live := &config.Live{Shards: map[string]config.Shard{"blue": {Mode: shard.Evacuate}}}
	in := view.Inputs{Shared: shared, Cluster: cluster.Snapshot(), Live: live, Holders: map[string]string{"green": "r0"}}
	return view.Build(in, view.Options{Group: config.Defaults().Group}, now)
}

func TestABusyCluster(t *testing.T) {
	profile := ledger.Description{Template: &corev1.Node{}}
	shared := &ledger.State{
		Assignment: &shard.Assignment{
			Groups:   []shard.Group{{ID: "new", Shard: "green", Max: 20}, {ID: "old", Shard: "blue", Max: 5}, {ID: "scarce", Shard: "green", Max: 1}},
			Replicas: map[string]string{"blue": "r1", "green": "r0"},
		},
		Orders: &ledger.Orders{Groups: map[string]ledger.Order{"new": {Ordered: 7, Since: ago(1)}}},
		Records: map[string]*ledger.Record{
			"new": {
				Description: profile, Target: 6, Applied: 6, Unfulfilled: ledger.Wait{Since: ago(2)}, Upcoming: map[string]ledger.Wait{"i": {Since: ago(30)}},
				Operation: &ledger.Operation{Change: provider.Change{From: 4, To: 6}, Started: ago(2)},
			},
			"old":    {Target: 2, Instances: []string{"n1", "n2"}, ScaleDownBlocked: "a rollout"},
			"scarce": {Description: profile, Backoff: ledger.Backoff{Until: ago(-60), Reason: "outOfStock"}},
		},
		Drains: &ledger.Drains{
			Entries:     []ledger.Drain{{Node: "n1", Instance: "n1", Group: "old", Reason: ledger.Evacuated, Phase: ledger.Evicting, Started: ago(5), Moves: make([]ledger.Move, 3)}},
			Evacuations: map[string]ledger.Evacuation{"blue": {Groups: []string{"old"}, Tainted: true, Progress: ledger.Progress{Done: 1, Left: 2}}},
		},
		History: &ledger.History{Decisions: []ledger.Decision{
			{Time: ago(9), Group: "old", Change: -2, Reason: ledger.Empty, Example: "n0"},
			{Time: ago(1), Group: "new", Change: 1, Reason: ledger.PendingPods, Pods: 1, Example: "shop/web"},
		}},
	}
	want := Overview{
		Time: now, Nodes: Nodes{Ready: 2, Leaving: 1}, Upcoming: 7,
		Replicas: []Replica{{Name: "r0", Coordinator: true, Shards: []string{"green"}}},
		Shards:   []Shard{{Name: "blue", Assignee: "r1", Mode: shard.Evacuate, Groups: 1}, {Name: "green", Holder: "r0", Assignee: "r0", Mode: shard.Both, Groups: 2}},
		Groups: []Group{
			{ID: "new", Shard: "green", Holder: "r0", Mode: shard.Both, Max: 20, Wanted: 7, Upcoming: 7},
			{ID: "old", Shard: "blue", Mode: shard.Evacuate, Max: 5, Wanted: 2, Nodes: Nodes{Ready: 1, Leaving: 1}, Notes: []string{"may not shrink: a rollout"}},
			{ID: "scarce", Shard: "green", Holder: "r0", Mode: shard.Both, Max: 1, Backoff: &Backoff{Until: ago(-60), Reason: "outOfStock"}},
		},
		InFlight: []Flight{
			{Kind: Order, Group: "new", Count: 1, Since: ago(1), Message: "ordered, and waiting for the holder"},
			{Kind: Call, Group: "new", Count: 2, Since: ago(2), Message: "the provider is asked to go from 4 to 6"},
			{Kind: Boot, Group: "new", Count: 4, Since: ago(30), Message: "bought, and not usable yet"},
			{Kind: Drain, Group: "old", Count: 1, Since: ago(5), Node: "n1", Phase: ledger.Evicting, Message: "evicting: n1, evacuated, with 3 pods to move"},
		},
		Evacuations: []Evacuation{{Shard: "blue", State: Running, Groups: []string{"old"}, Tainted: true, Progress: ledger.Progress{Done: 1, Left: 2}}},
		Decisions: []Decision{
			{Time: ago(1), Group: "new", Action: Ordered, Count: 1, Cause: ledger.PendingPods, Message: "for 1 pending pod, such as shop/web"},
			{Time: ago(9), Group: "old", Action: Removed, Count: 2, Cause: ledger.Empty, Message: "n0 and 1 more, empty"},
		},
	}
	if diff := cmp.Diff(want, Build(viewOf(shared, "n1", "n2", "unmanaged"), []string{"r0"}, "r0")); diff != "" {
		t.Errorf("overview (-want +got):\n%s", diff)
	}
}

func TestNothingStoredAndNobodyRunning(t *testing.T) {
	got := Build(viewOf(&ledger.State{Unreadable: map[string]error{"x": errors.New("x is corrupt")}}), nil, "")
	want := Overview{Time: now, Problems: []string{"no replica is running, so what is stored may be out of date", "x is corrupt"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("overview (-want +got):\n%s", diff)
	}
}
