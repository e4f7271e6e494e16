package loop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/pricespec"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	pricesEvery, pricesTimeout = 10 * time.Minute, 5 * time.Minute
	// After a failure, the pause doubles from firstPriceRetry up to pricesEvery.
	firstPriceRetry = 30 * time.Second
	// unusedPriceRetry spares the audit log of an account that neither uses prices nor may read them.
	unusedPriceRetry = 12 * time.Hour
)

// priceKeeper refreshes the provider's prices. It runs in the coordinator.
type priceKeeper struct {
	*Replica

	// asked is when the provider was last asked, and about which groups.
	asked  time.Time
	groups []string
	// retry is zero unless that failed.
	retry time.Duration
}

func (r *Replica) keepPrices(ctx context.Context) {
	k := &priceKeeper{Replica: r}
	reconcile.Every(sweepEvery, k.reconcile, r.report.Warnings("StateNotWritten")).Run(ctx)
}

func (k *priceKeeper) reconcile(ctx context.Context) error {
	v, planner := k.views.Recent(), k.settings.planner()
	if k.pricer != nil && k.due(v, planner.UsesPrices(v)) {
		return k.refresh(ctx, v.GroupIDs())
	}
	return nil
}

func (k *priceKeeper) due(v *view.View, used bool) bool {
	waited := time.Since(k.asked)
	switch {
	case len(v.Groups) == 0:
		return false
	case k.retry > 0 && !used:
		return waited >= unusedPriceRetry
	case !slices.Equal(v.GroupIDs(), k.groups):
		return true
	case k.retry > 0:
		return waited >= k.retry
	case v.Shared.Prices == nil:
		return true // They were deleted.
	}
	return waited >= pricesEvery
}

func (k *priceKeeper) refresh(ctx context.Context, groups []string) error {
	fetched, fetchErr := k.fetch(ctx, groups)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var message string
	if fetchErr != nil {
		message = fmt.Sprintf("%.*s", maxErrorText, fetchErr)
		klog.FromContext(ctx).V(2).Info("Could not get all prices from the provider", "cause", fetchErr)
	}
	storeErr := k.store.UpdatePrices(ctx, func(_ *ledger.State, prices *ledger.Prices) error {
		prices.Refresh(groups, fetched)
		prices.Error = message
		return nil
	})
	k.asked, k.groups = time.Now(), groups
	if fetchErr == nil && storeErr == nil {
		k.retry = 0
	} else {
		k.retry = min(max(firstPriceRetry, 2*k.retry), pricesEvery)
	}
	return storeErr
}

// fetch leaves out the prices that cannot be true.
func (k *priceKeeper) fetch(ctx context.Context, groups []string) (map[string]provider.Price, error) {
	ctx, cancel := context.WithTimeout(ctx, pricesTimeout)
	defer cancel()
	fetched, err := recovery.Get(func() (map[string]provider.Price, error) { return k.pricer.Prices(ctx, groups) })
	good := make(map[string]provider.Price, len(fetched))
	for _, id := range slices.Sorted(maps.Keys(fetched)) {
		price := fetched[id]
		bad := pricespec.Check(price.Hourly)
		for _, name := range slices.Sorted(maps.Keys(price.ByInstanceType)) {
			bad = cmp.Or(bad, pricespec.Check(price.ByInstanceType[name]))
		}
		if bad == nil {
			good[id] = price
		} else if err == nil {
			err = fmt.Errorf("the answer for group %s is %w", id, bad)
		}
	}
	return good, err
}
