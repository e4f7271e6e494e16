package view

import (
	"math"

	"github.com/shardscaler/shardscaler/simulator"
)

// The weights of resources, which are about the ratios of the large clouds' list prices.
const (
	coreWeight = 1.0
	gibWeight  = 0.125
	gpuWeight  = 20.0
)

// Price is what one node costs. Every price has a weight, and a real one has an hourly amount too.
// To compare or add prices, get their Unit from CommonUnit, and read each of them with In.
type Price struct {
	hourly, weight float64
	source         string
}

// Unit is what a set of prices can be compared in.
type Unit int

// The units of prices.
const (
	// Money is the hourly amount, which only a real price has.
	Money Unit = iota
	// Weight is the node's cores, memory and GPUs at fixed ratios.
	Weight
)

// RelativePrice is the price of a node of which only the capacity is known.
func RelativePrice(capacity simulator.Resources) Price { return weigh(capacity, 0) }

// weigh also takes the GPUs that the node publishes as devices. They may be the same as those in its capacity.
func weigh(capacity simulator.Resources, deviceGPUs int64) Price {
	gpus := float64(max(GPUCount(capacity), deviceGPUs))
	cores, gib := float64(capacity.MilliCPU)/1000, float64(capacity.Memory)/(1<<30)
	return Price{weight: cores*coreWeight + gib*gibWeight + gpus*gpuWeight}
}

// WithHourly returns the price with a real amount, which came from source. An amount that is not positive changes nothing.
func (p Price) WithHourly(amount float64, source string) Price {
	if amount > 0 {
		p.hourly, p.source = amount, source
	}
	return p
}

// Relative says that no source gave an amount, so that there is only the weight.
func (p Price) Relative() bool { return p.hourly == 0 }

// Hourly returns the real amount, or zero for a relative price. It is for showing a price, and In is for comparing it.
func (p Price) Hourly() float64 { return p.hourly }

// Source says where the real amount came from. It is empty for a relative price.
func (p Price) Source() string { return p.source }

// In returns the price in a unit. A relative price in Money is NaN, which is neither less nor more than any other.
func (p Price) In(unit Unit) float64 {
	switch {
	case unit == Weight:
		return p.weight
	case p.Relative():
		return math.NaN()
	}
	return p.hourly
}

// Amount is in money if the price is real, and otherwise in weight. Only amounts of one kind may be compared or added.
func (p Price) Amount() float64 { return p.In(CommonUnit(p)) }

// CommonUnit returns Money if all the prices are real, and otherwise Weight.
func CommonUnit(prices ...Price) Unit {
	for _, p := range prices {
		if p.Relative() {
			return Weight
		}
	}
	return Money
}
