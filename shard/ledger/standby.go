package ledger

import "context"

// Standby is what the coordinator has seen of Cluster Autoscaler. It is missing if there never was one.
type Standby struct {
	// Reason says why the replicas do not act. It is empty while they do.
	Reason string `json:"reason,omitempty"`
	// Lapsed names the last renewals of Leases that have run out, so that a new replica need not wait for that again.
	Lapsed []string `json:"lapsed,omitempty"`
}

// UpdateStandby changes the Standby.
func (s *Store) UpdateStandby(ctx context.Context, change func(*State, *Standby) error) error {
	return update(ctx, s, standbyName, change)
}
