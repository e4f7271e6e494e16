package history

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestTheCauseOfAPurchase(t *testing.T) {
	shape := &simulator.Shape{Namespace: "shop"}
	pending, leaving := &simulator.Pod{Name: "new", Shape: shape}, &simulator.Pod{Name: "old", Node: "n1", Shape: shape}
	for want, p := range map[ledger.Decision]scaleup.Purchase{
		{Reason: ledger.MinimumSize}:                               {},
		{Reason: ledger.Headroom, Example: "web"}:                  {For: demand.Demand{Source: ledger.Headroom, ID: "web"}},
		{Reason: ledger.Evacuated, Pods: 2, Example: "shop/old"}:   {For: demand.Demand{Source: ledger.Evacuated, Pods: []*simulator.Pod{leaving, leaving}}},
		{Reason: ledger.PendingPods, Pods: 2, Example: "shop/new"}: {For: demand.Demand{Source: ledger.PendingPods, Pods: []*simulator.Pod{pending, pending}}},
	} {
		p.Group = &view.Group{}
		if got := OfPurchase(p); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAnOrderFallsBackOnlyForPodsThatWaitedForTheFailedGroup(t *testing.T) {
	failed := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	spot := &view.Group{
		ID: "spot", Template: &simulator.NodeTemplate{Node: &simulator.Node{Allocatable: simulator.Resources{MilliCPU: 4000}}},
		Record: &ledger.Record{Backoff: ledger.Backoff{}.Fail(ledger.BackoffPolicy{Initial: 5 * time.Minute}, failed, "outOfStock", "")},
	}
	for name, test := range map[string]struct {
		created, ordered time.Duration
		milliCPU         int64
		want             string
	}{
		"it waited":            {-time.Minute, time.Second, 1000, "spot"},
		"it came later":        {time.Second, time.Minute, 1000, ""},
		"it is too large":      {-time.Minute, time.Second, 8000, ""},
		"the back-off is over": {-time.Minute, time.Hour, 1000, ""},
	} {
		pod := &simulator.Pod{Created: failed.Add(test.created), Shape: &simulator.Shape{Requests: simulator.Resources{MilliCPU: test.milliCPU}}}
		v := &view.View{Now: failed.Add(test.ordered), Groups: []*view.Group{spot}}
		if got := fallbackFrom(v, scaleup.Purchase{Pods: []*simulator.Pod{pod}}); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

type flaky struct {
	next http.RoundTripper
	down *atomic.Bool
}

func (f flaky) RoundTrip(request *http.Request) (*http.Response, error) {
	if f.down.Load() {
		return nil, errors.New("down")
	}
	return f.next.RoundTrip(request)
}

func TestNeitherAnOutageNorAStopLosesADecision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := memapi.New()
		defer server.Close()
		var down, failed atomic.Bool
		api := server.Config()
		api.Wrap(func(next http.RoundTripper) http.RoundTripper { return flaky{next, &down} })
		w := &Writer{Store: ledger.NewStore(kubernetes.NewForConfigOrDie(api).CoreV1().ConfigMaps("state"))}
		ctx, stop := context.WithCancel(t.Context())
		go w.Run(ctx, func(context.Context, error) { failed.Store(true) })

		down.Store(true)
		w.Removed([]ledger.Drain{{Group: "a", Node: "n1"}, {Group: "a", Node: "n2"}})
		time.Sleep(5 * time.Second)
		down.Store(false)
		time.Sleep(5 * time.Second)
		w.Removed([]ledger.Drain{{Group: "b", Node: "n3"}})
		stop()
		synctest.Wait()

		state := w.Store.State()
		if got := state.History.Decisions; len(got) != 2 || got[0].Change != -2 || got[1].Example != "n3" || !failed.Load() {
			t.Errorf("stored %+v, and a failure was reported: %v", got, failed.Load())
		}
	})
}
