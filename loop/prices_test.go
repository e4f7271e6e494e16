package loop_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/pricespec"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// priceList is a provider's source of prices for the groups a and b.
type priceList struct {
	mu    sync.Mutex
	a, b  float64
	fault func(context.Context) error
	calls int
}

func (l *priceList) Prices(ctx context.Context, _ []string) (map[string]provider.Price, error) {
	l.mu.Lock()
	l.calls++
	prices, fault := map[string]provider.Price{"a": {Hourly: l.a}, "b": {Hourly: l.b}}, l.fault
	l.mu.Unlock()
	if fault != nil {
		return nil, fault(ctx)
	}
	return prices, nil
}

func (l *priceList) set(a, b float64, fault func(context.Context) error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.a, l.b, l.fault = a, b, fault
}

func (l *priceList) callCount() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls
}

func notAllowed(context.Context) error { return errors.New("not allowed") }

func withPriceList(t *testing.T, test func(*testing.T, *cluster, *priceList)) {
	inCluster(t, []sim.GroupConfig{group("a", 0), group("b", 0)}, func(t *testing.T, c *cluster) {
		list := &priceList{a: 2, b: 1}
		c.pricer = list
		c.options.ScaleUp.Expanders = "price"
		test(t, c, list)
	})
}

// priceEvents counts the events about prices, with their repeats.
func (c *cluster) priceEvents() map[string]int32 {
	counts := map[string]int32{}
	for _, event := range expect.Must(c.api.CoreV1().Events("").List(c.t.Context(), metav1.ListOptions{})).Items {
		if strings.HasPrefix(event.Reason, "Prices") {
			counts[event.Reason] += event.Count
		}
	}
	return counts
}

func (c *cluster) setLive(text string) {
	live := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: config.LiveName}, Data: map[string]string{config.LiveKey: text}}
	expect.Must(c.api.CoreV1().ConfigMaps(namespace).Create(c.t.Context(), live, metav1.CreateOptions{}))
	pass(5 * time.Second)
}

func TestOneReplicaRefreshesPricesAndAllBuyByThem(t *testing.T) {
	withPriceList(t, func(t *testing.T, c *cluster, list *priceList) {
		c.start(3)
		c.demand(1)
		pass(5 * time.Second)
		expect.Equal(t, "the cheaper group", c.stats("b").Size, 1)
		expect.Equal(t, "calls", list.callCount(), 1)

		c.takeWrites("", true)
		list.set(2.05, 0.97, nil)
		pass(10 * time.Minute)
		expect.Equal(t, "calls after a refresh", list.callCount(), 2)
		expect.Equal(t, "writes for a wobble", len(c.takeWrites("shardscaler-prices", true)), 0)

		c.lose("shardscaler-prices")
		pass(time.Minute)
		expect.Equal(t, "a price after a loss", c.state().Prices.Groups["b"].Hourly, 0.97)
		expect.Equal(t, "events", c.priceEvents(), map[string]int32{})
	})
}

func TestTheLastGoodPricesOutliveFailuresAndRestarts(t *testing.T) {
	withPriceList(t, func(t *testing.T, c *cluster, list *priceList) {
		c.start(1)
		list.set(0, 0, notAllowed)
		c.replicas[0].crash()
		c.start(1)
		pass(8 * time.Minute)
		c.demand(1)
		pass(5 * time.Second)
		expect.Equal(t, "the cheaper group", c.stats("b").Size, 1)
		c.wantEvent("PricesUnavailable", "not allowed")
		expect.Equal(t, "events, five minutes apart", c.priceEvents(), map[string]int32{"PricesUnavailable": 2})

		list.set(math.NaN(), 3, nil)
		pass(8 * time.Minute)
		expect.Equal(t, "after a bad answer", c.state().Prices.Groups, map[string]provider.Price{"a": {Hourly: 2}, "b": {Hourly: 3}})
		c.wantEvent("PricesUnavailable", "the answer for group a is not an hourly price")
	})
}

func TestALookupOfPricesThatHangsOrPanicsDelaysNothing(t *testing.T) {
	for _, fault := range []func(context.Context) error{
		func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		func(context.Context) error { panic("a bug") },
	} {
		withPriceList(t, func(t *testing.T, c *cluster, list *priceList) {
			list.set(0, 0, fault)
			c.start(1)
			c.demand(1)
			pass(time.Second)
			c.wantBought(1)
			expect.Equal(t, "calls", list.callCount(), 1)
		})
	}
}

func TestNobodyIsToldOfPricesThatTheyDoNotUse(t *testing.T) {
	withPriceList(t, func(t *testing.T, c *cluster, list *priceList) {
		c.options.ScaleUp.Expanders = "least-waste"
		list.set(0, 0, notAllowed)
		c.start(1)
		pass(11 * time.Minute)
		expect.Equal(t, "calls", list.callCount(), 1)
		expect.Equal(t, "events", c.priceEvents(), map[string]int32{})

		sent := c.recordEvents()
		c.setLive(`{groups: [{match: "*", consolidation: replace}], prices: {m6i.lrage: 1}}`)
		expect.Equal(t, "calls once they are used", list.callCount(), 2)
		_, page := c.replicas[0].get("/")
		for _, problem := range []string{"not allowed", "consolidation: replace goes by cores, memory and GPUs"} {
			expect.Equal(t, "the page says "+problem, strings.Contains(page, problem), true)
		}
		expect.Equal(t, "an event for the typo", sent("PricesUnmatched", "m6i.lrage"), true)
	})
}

func TestAProviderThatFailsIsNoProblemWhereEveryPriceIsGiven(t *testing.T) {
	withPriceList(t, func(t *testing.T, c *cluster, list *priceList) {
		list.set(0, 0, notAllowed)
		c.setLive(`groups: [{match: "*", hourlyPrice: 1}]`)
		c.start(1)
		expect.Equal(t, "the stored fault", c.state().Prices.Error, "not allowed")
		expect.Equal(t, "events", c.priceEvents(), map[string]int32{})
	})
}

func TestATypoInAPriceTagKeepsTheLastPrice(t *testing.T) {
	inCluster(t, []sim.GroupConfig{group("a", 0)}, func(t *testing.T, c *cluster) {
		redescribe := c.redescribe()
		c.start(1)
		priceAfter := func(change func(*provider.Description)) *float64 {
			redescribe(change)
			pass(2 * time.Minute)
			return c.state().Records["a"].Description.Options.HourlyPrice
		}
		expect.Equal(t, "tagged", priceAfter(func(d *provider.Description) { d.Options.HourlyPrice = new(0.1) }), new(0.1))
		expect.Equal(t, "mistyped", priceAfter(func(d *provider.Description) { _, d.Warning = pricespec.Parse("$0.2") }), new(0.1))
		expect.Equal(t, "removed", priceAfter(func(*provider.Description) {}), nil)
	})
}

func TestABadPriceInADescriptionKeepsTheLastOne(t *testing.T) {
	a := group("a", 0)
	a.HourlyPrice = 0.1
	inCluster(t, []sim.GroupConfig{a}, func(t *testing.T, c *cluster) {
		redescribe := c.redescribe()
		c.start(1)
		redescribe(func(d *provider.Description) { d.HourlyPrice = math.NaN() })
		pass(2 * time.Minute)
		expect.Equal(t, "the price", c.state().Records["a"].Description.HourlyPrice, 0.1)
		c.wantEvent("GroupSettingIgnored", "the provider's NaN is not an hourly price")
	})
}
