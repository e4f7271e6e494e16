package ledger

import (
	"slices"
	"time"
)

// Replacement is the intent to remove some nodes, for one reason, once there is Ready room for their pods.
//
// Its nodes take no part in ordinary scale-down, and no plan counts on their room. The room that their pods will need
// is held against scale-down. The holder of a node's group admits its drain when that room is there.
type Replacement struct {
	Reason Reason   `json:"reason"`
	Nodes  []string `json:"nodes,omitempty"`
	// Retried names those of the nodes whose room has failed to come before.
	Retried []string `json:"retried,omitempty"`
	// WaitingSince is when it began to wait for room, or zero if it has some.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
}

// Mandatory says whether a node goes for this reason whatever that costs. Its pods are then demand for scale-up until
// they are evicted, and a pending pod keeps the node only if nothing can be bought instead.
func (r Reason) Mandatory() bool { return r == Evacuated }

// SetReplacements stores those that a shard's holder keeps up to date.
func (d *Drains) SetReplacements(shard string, replacements []Replacement) {
	if len(replacements) == 0 {
		delete(d.Replacements, shard)
	} else {
		setEntry(&d.Replacements, shard, &replacements)
	}
}

// Wave returns the replacement that a shard's evacuation has made of the nodes that go next. It is zero if there is none.
func (d *Drains) Wave(shard string) Replacement {
	if i := slices.IndexFunc(d.Replacements[shard], isWave); i >= 0 {
		return d.Replacements[shard][i]
	}
	return Replacement{}
}

func isWave(r Replacement) bool { return r.Reason == Evacuated }
