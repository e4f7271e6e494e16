package cost

// nearBoundFactor is what a saving counts for once the bill is near its lower bound.
const nearBoundFactor = 0.2

// Payoff says what a saving counts for against the charges for moving pods. The last few percent
// above the lower bound take the most evictions, and the next change of demand undoes them.
type Payoff struct {
	// Excess is what must be saved for the bill to be near its lower bound. It counts in full.
	Excess float64
}

// Of takes the sum of all the savings of a plan.
func (p Payoff) Of(saving float64) float64 {
	return min(saving, p.Excess) + float64(nearBoundFactor*max(saving-p.Excess, 0))
}
