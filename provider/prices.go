package provider

import "context"

// Pricer is a Provider that looks prices up, which is too slow or too dear for every replica to do in Describe.
// It is optional. Only the coordinator calls it, and no scaling waits for it.
type Pricer interface {
	// Prices returns the prices of the given groups. It may return some together with an error that says why
	// the others are missing. Their last prices then stay in force. The error's text should not vary while its cause lasts.
	Prices(ctx context.Context, groups []string) (map[string]Price, error)
}

// Price is what one of a group's nodes costs for an hour.
type Price struct {
	// Hourly is the price of the next node. If that may be of several types, it is that of the dearest,
	// so that a replacement never saves less than was planned.
	Hourly float64 `json:"hourly"`
	// ByInstanceType has the prices of existing nodes where those may differ from Hourly,
	// by their label node.kubernetes.io/instance-type.
	ByInstanceType map[string]float64 `json:"byInstanceType,omitempty"`
}

// Of returns the price of an existing node.
func (p Price) Of(instanceType string) float64 {
	if amount, listed := p.ByInstanceType[instanceType]; listed {
		return amount
	}
	return p.Hourly
}
