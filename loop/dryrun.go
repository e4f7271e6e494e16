package loop

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/page"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

var errDryRun = fmt.Errorf("%w: this is a dry run", provider.ErrRefused)

// dryRun is the output that only reports decisions.
type dryRun struct {
	report *report.DryRun
	// store is in memory.
	store *ledger.Store
}

func (d dryRun) order(ctx context.Context, v *view.View, _ []scaleup.Component, purchases []scaleup.Purchase) error {
	d.report.WouldBuy(ctx, v.Now, purchases)
	return nil
}

// reserve stores the reservations whose room is there, so that the other planners leave it alone.
// The others would wait for nodes that nobody orders, so their gangs are planned afresh in each pass.
func (d dryRun) reserve(ctx context.Context, v *view.View, decision reserve.Decision) error {
	d.report.WouldBuyForGangs(ctx, v.Now, decision.Purchases)
	var kept reserve.Decision
	for _, r := range decision.Reservations {
		if r.Phase != ledger.Provisioning && r.Bought() == 0 {
			kept.Reservations = append(kept.Reservations, r)
		}
	}
	if !kept.Changes(v) {
		return nil
	}
	return d.store.UpdateOrders(ctx, func(latest *ledger.State, orders *ledger.Orders) error {
		return kept.Commit(v, nil, latest, orders)
	})
}

func (d dryRun) drain(ctx context.Context, v *view.View, decision disrupt.Decision) error {
	d.report.WouldRemove(ctx, v.Now, decision.Admit)
	d.report.WouldReplace(ctx, v, decision.Started)
	return nil
}

func (dryRun) act(context.Context, func(context.Context)) {}

func (d dryRun) intents() *page.DryRun {
	now, lately := d.report.Intents()
	return &page.DryRun{Now: now, Lately: lately}
}

// disarm prepares a dry run: a lone replica that attempts no write. Should a
// part attempt one all the same, it gets no further than this process.
func disarm(api *rest.Config, cloud provider.Provider, o config.Options) (*rest.Config, provider.Provider, config.Options) {
	o.Election.Elect = false
	o.Guard.Lease = ""
	o.Status.Write = false
	o.Events.Record = false
	return ReadOnly(api), readOnlyCloud{cloud}, o
}

// ReadOnly returns a copy whose clients refuse every write. Open a dry run's provider with it, since reading may write too.
func ReadOnly(api *rest.Config) *rest.Config {
	api = rest.CopyConfig(api)
	api.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnlyAPI{next} })
	return api
}

type readOnlyAPI struct{ next http.RoundTripper }

func (r readOnlyAPI) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return nil, errDryRun
	}
	return r.next.RoundTrip(request)
}

type readOnlyCloud struct{ provider.Provider }

func (readOnlyCloud) Apply(context.Context, string, provider.Change) error { return errDryRun }
