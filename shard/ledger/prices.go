package ledger

import (
	"maps"
	"math"
	"slices"

	"github.com/shardscaler/shardscaler/provider"
)

// priceTolerance is the share by which a price may move without being stored.
const priceTolerance = 0.05

// Prices are the last good prices from a provider.Pricer. They are missing for any other provider.
type Prices struct {
	Groups map[string]provider.Price `json:"groups,omitempty"`
	// Error says why the last refresh lacked some of them.
	Error string `json:"error,omitempty"`
}

// Refresh takes in the fetched prices, and forgets the groups that no longer exist.
//
// This is a deadband filter. A price is compared with the stored one and not with the last one fetched, so wobble
// causes no write and no change of choice, while a slow drift is still followed. A group's amounts change together.
func (p *Prices) Refresh(existing []string, fetched map[string]provider.Price) {
	next := make(map[string]provider.Price, len(existing))
	for _, id := range existing {
		stored, wasStored := p.Groups[id]
		price, wasFetched := fetched[id]
		switch {
		case wasFetched && (!wasStored || moved(stored, price)):
			next[id] = price
		case wasStored:
			next[id] = stored
		}
	}
	p.Groups = next
}

func moved(stored, fetched provider.Price) bool {
	differ := func(old, next float64) bool { return math.Abs(next-old) > priceTolerance*old }
	types := slices.AppendSeq(slices.Collect(maps.Keys(stored.ByInstanceType)), maps.Keys(fetched.ByInstanceType))
	return differ(stored.Hourly, fetched.Hourly) ||
		slices.ContainsFunc(types, func(name string) bool { return differ(stored.Of(name), fetched.Of(name)) })
}
