package ledger

import (
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

func TestPricesFollowADriftButNoWobble(t *testing.T) {
	var prices Prices
	for _, step := range []struct{ fetched, want float64 }{{100, 100}, {104, 100}, {96, 100}, {103, 100}, {106, 106}, {102, 106}, {50, 50}} {
		prices.Refresh([]string{"g"}, map[string]provider.Price{"g": {Hourly: step.fetched}})
		expect.Equal(t, "the stored price", prices.Groups["g"].Hourly, step.want)
	}
}

func TestRefreshKeepsWhatWasNotFetchedAndForgetsWhatIsGone(t *testing.T) {
	prices := Prices{Groups: map[string]provider.Price{"failed": {Hourly: 1}, "gone": {Hourly: 1}, "mixed": {Hourly: 1}}}
	mixed := provider.Price{Hourly: 1.01, ByInstanceType: map[string]float64{"cheap": 0.5}}
	prices.Refresh([]string{"failed", "mixed", "unpriced"}, map[string]provider.Price{"mixed": mixed, "foreign": {Hourly: 1}})
	expect.Equal(t, "the prices", prices.Groups, map[string]provider.Price{"failed": {Hourly: 1}, "mixed": mixed})
}
