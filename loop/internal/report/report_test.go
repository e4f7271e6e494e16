package report

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	m.Run()
}

type rig struct {
	*Reporter
	t        *testing.T
	recorder *record.FakeRecorder
	page     http.Handler
	gauges   Gauges
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, recorder: record.NewFakeRecorder(10_000)}
	r.Reporter = New(r.recorder, "ns")
	r.page = r.Handler(func() Gauges { return r.gauges })
	return r
}

// wantSeries compares the scraped lines that start with prefix, without it.
func (r *rig) wantSeries(prefix string, want ...string) {
	r.t.Helper()
	response := httptest.NewRecorder()
	r.page.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	var got []string
	for line := range strings.SplitSeq(response.Body.String(), "\n") {
		if rest, found := strings.CutPrefix(line, prefix); found {
			got = append(got, strings.TrimSpace(rest))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || response.Code != http.StatusOK {
		r.t.Errorf("status %d, %s (-want +got):\n%s", response.Code, prefix, diff)
	}
}

func (r *rig) takeEvents() (events []string) {
	for len(r.recorder.Events) > 0 {
		events = append(events, <-r.recorder.Events)
	}
	return events
}

func (r *rig) wantEvents(want ...string) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.takeEvents()); diff != "" {
		r.t.Errorf("events (-want +got):\n%s", diff)
	}
}

// holding is a view of a blue and a green group, of which one is held.
func holding(held string) *view.View {
	cluster := simulator.NewCluster()
	cluster.SetNode(&simulator.Node{Name: "n", ProviderID: "n", Ready: true})
	state := &ledger.State{
		Assignment: &shard.Assignment{Groups: []shard.Group{{ID: "b", Shard: "blue"}, {ID: `g"`, Shard: "green"}}},
		Records:    map[string]*ledger.Record{"b": {Target: 3, Instances: []string{"n"}}},
		Drains:     &ledger.Drains{Evacuations: map[string]ledger.Evacuation{"blue": {Progress: ledger.Progress{Done: 4, Left: 1}}}},
	}
	inputs := view.Inputs{Shared: state, Cluster: cluster.Snapshot(), Live: &config.Live{}, Held: map[string]bool{held: true}}
	return view.Build(inputs, view.Options{}, time.Now())
}

func TestAShardsSeriesLeaveWithIt(t *testing.T) {
	r := newRig(t)
	r.wantSeries("shardscaler_group_")
	r.gauges.View = holding("blue")
	r.wantSeries("shardscaler_group_",
		`backed_off{node_group="b",shard="blue"} 0`, `interrupted_nodes{node_group="b",shard="blue"} 0`, `order_age_seconds{node_group="b",shard="blue"} 0`,
		`outdated_nodes{node_group="b",shard="blue"} 0`, `unneeded_nodes{node_group="b",shard="blue"} 0`,
		`unreadable{node_group="b",shard="blue"} 0`, `upcoming_nodes{node_group="b",shard="blue"} 2`, `wanted_nodes{node_group="b",shard="blue"} 3`)
	r.wantSeries(`shardscaler_evacuation_nodes{shard="blue",`, `state="blocked"} 0`, `state="done"} 4`, `state="left"} 1`)

	r.gauges.View = holding("green")
	r.wantSeries("shardscaler_group_wanted_nodes", `{node_group="g\"",shard="green"} 0`)
	r.wantSeries("shardscaler_shard_groups", `{mode="both",shard="green"} 1`)
	r.wantSeries("shardscaler_evacuation_")
}

func TestOnlyTheCoordinatorHasClusterGauges(t *testing.T) {
	r := newRig(t)
	twice := []headroom.Target{{Rule: "class", Count: 30}, {Rule: "class", Count: 30}}
	r.gauges = Gauges{View: holding("blue"), Coordinator: true, Headroom: twice}
	r.wantSeries(`cluster_autoscaler_nodes_count{state="ready"}`, "1")
	r.wantSeries("cluster_autoscaler_cluster_safe_to_autoscale", "1")
	r.wantSeries("shardscaler_headroom_pods", `{rule="class"} 30`)

	r.gauges.Coordinator = false
	r.wantSeries("shardscaler_coordinator", "0")
	for _, name := range []string{"cluster_autoscaler_nodes_count", "cluster_autoscaler_cluster_safe", "cluster_autoscaler_un", "shardscaler_headroom", "cluster_autoscaler_last", "shardscaler_shards"} {
		r.wantSeries(name)
	}
}

func TestNoticesAndRemovalsAreCountedAndTold(t *testing.T) {
	r, v := newRig(t), holding("blue")
	r.Group(t.Context(), v, &view.Group{ID: "100%s"}, []Notice{
		{Kind: Grown, Count: 3, Message: "size set to 3"}, {Kind: OutOfStock, Message: "0%d left"}, {Kind: RemovalFailed, Node: "n", Message: "refused"},
	})
	r.Removed(t.Context(), v, []ledger.Drain{{Node: "a", Reason: ledger.Empty}, {Node: "b", Reason: ledger.Underutilized, Busy: true}})
	r.wantEvents(
		"Normal ScaledUpGroup Scaled up: group 100%s: size set to 3",
		"Warning ScaleUpFailed Scale-up failed, backing off: group 100%s: 0%d left",
		"Warning ScaleDownFailed failed to remove the node: refused",
		"Normal ScaleDownEmpty Scale-down: node a removed",
		"Normal ScaleDown Scale-down: node b removed",
	)
	const plain = `{dra_drivers="",gpu_name="",gpu_resource_name=""`
	r.wantSeries("cluster_autoscaler_scaled_up_nodes_total"+plain, "} 3")
	r.wantSeries("cluster_autoscaler_scaled_down_nodes_total"+plain+",reason=", `"empty"} 1`, `"underutilized"} 1`, `"unready"} 0`)
	r.wantSeries("cluster_autoscaler_failed_scale_ups_total"+plain+",reason=", `"cloudProviderError"} 0`, `"outOfStock"} 1`, `"timeout"} 0`)
	r.wantSeries("shardscaler_failed_removals_total", "1")
}

func TestAStandingProblemIsRepeatedOnlyNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for range 2 * repeatAfter / time.Minute {
			r.Warn(t.Context(), "Broken", errors.New("still"))
			time.Sleep(time.Minute + time.Second)
		}
		r.Warn(t.Context(), "Broken", errors.New("otherwise"))
		r.wantEvents("Warning Broken still", "Warning Broken still", "Warning Broken otherwise")
	})
}

func TestABurstsPodsGetTheirEventsLittleByLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, interner, class := newRig(t), simulator.NewInterner(), scaleup.Unserved{Reason: "too big"}
		for i := range podEventBurst + podEventRate + 1 {
			class.Pods = append(class.Pods, interner.Pod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(i))}}))
		}
		for _, want := range []int{podEventBurst, podEventRate, 1, 0} {
			r.Unserved(t.Context(), []scaleup.Unserved{class})
			if got := len(r.takeEvents()); got != want {
				t.Errorf("got %d events, want %d", got, want)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestAnEvacuationTellsOnlyWhatChanged(t *testing.T) {
	r, blockers := newRig(t), []string{"n: a pod"}
	var before ledger.Progress
	for _, after := range []ledger.Progress{
		{Left: 2}, {Left: 2}, {Done: 1, Left: 1, Blocked: 1, Blockers: blockers}, {Done: 1, Left: 1, Blocked: 1, Blockers: blockers}, {Done: 2},
	} {
		r.Evacuation(t.Context(), "blue", before, after)
		before = after
	}
	r.wantEvents(
		"Normal EvacuationProgress shard blue: 0 nodes gone, 2 left",
		"Normal EvacuationProgress shard blue: 1 nodes gone, 1 left",
		"Warning EvacuationBlocked shard blue: 1 nodes cannot go: n: a pod",
		"Normal EvacuationDone shard blue: all 2 nodes are gone",
	)
}

func TestRoutineEventsDoNotSilenceWarnings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		correlator, status := record.NewEventCorrelatorWithOptions(Correlation), *newRig(t).status.Load()
		dropped := func(reason string) bool {
			result, err := correlator.EventCorrelate(&corev1.Event{InvolvedObject: status, Reason: reason})
			return err != nil || result.Skip
		}
		for range 1000 {
			dropped("ScaleDown")
		}
		if !dropped("ScaleDown") || dropped("ScaleUpFailed") {
			t.Error("want the routine event dropped, and the warning sent")
		}
	})
}
