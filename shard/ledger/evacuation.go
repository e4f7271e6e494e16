package ledger

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Evacuation is the emptying of a shard's groups. It is a source of replacements, one wave of nodes after
// another, and owns the taints that keep new pods off all the groups' nodes.
type Evacuation struct {
	Groups  []string  `json:"groups"`
	Started time.Time `json:"started"`
	// Tainted means that the groups' nodes are to take no new pod.
	Tainted bool `json:"fenced,omitempty"`
	// Deferred names nodes whose room failed to come. Others get their turn first.
	Deferred []string `json:"passed,omitempty"`
	// Untainted has the nodes that are left without the taint, because a pending pod fits nowhere else.
	// The time is when that ends. It is zero while such a pod is still pending.
	Untainted map[string]time.Time `json:"open,omitempty"`
	// Retained has the nodes with pods that fit only the evacuated groups.
	Retained map[string]Retention `json:"retained,omitempty"`

	Progress Progress `json:"progress,omitzero"`
}

// Retention keeps a node while such pods restart, and it looks empty.
type Retention struct {
	// Owners are the pods' controllers. The empty UID stands for none.
	Owners []types.UID `json:"owners"`
	// Until is zero while one of the pods is on the node, or is missed by its controller.
	Until time.Time `json:"until,omitzero"`
}

// maxExceptions bounds Untainted and Retained each, so that an evacuation in which every node is blocked can still be stored.
const maxExceptions = 500

// maxRetainedOwners bounds the owners in Retained to about 100 KiB.
const maxRetainedOwners = 2500

// KeepUntainted adds a node to Untainted, unless that is full.
func (e *Evacuation) KeepUntainted(node string, until time.Time) {
	if len(e.Untainted) < maxExceptions {
		setEntry(&e.Untainted, node, &until)
	}
}

// Retain adds a node to Retained, unless that is full.
func (e *Evacuation) Retain(node string, retention Retention) {
	owners := len(retention.Owners)
	for _, other := range e.Retained {
		owners += len(other.Owners)
	}
	if len(e.Retained) < maxExceptions && owners <= maxRetainedOwners {
		setEntry(&e.Retained, node, &retention)
	}
}

// Progress is an evacuation's report to its operator.
type Progress struct {
	// Done counts the nodes that went, and Left those still there.
	Done int `json:"done"`
	Left int `json:"left"`
	// Blocked counts the nodes left that cannot go; Blockers explains the first few.
	Blocked  int      `json:"blocked,omitempty"`
	Blockers []string `json:"blockers,omitempty"`
	// Forecast is when the nodes that can go will be gone, at the pace so far.
	Forecast time.Time `json:"forecast,omitzero"`
}

// SetEvacuation stores a shard's evacuation, or with nil ends it. Groups that
// were re-pinned to the shard leave the evacuation that they came from.
func (d *Drains) SetEvacuation(shard string, evacuation *Evacuation) {
	for name, other := range d.Evacuations {
		if evacuation == nil || name == shard {
			continue
		}
		other.Groups = slices.DeleteFunc(other.Groups, func(group string) bool { return slices.Contains(evacuation.Groups, group) })
		d.Evacuations[name] = other
		if len(other.Groups) == 0 {
			d.EndEvacuation(name)
		}
	}
	setEntry(&d.Evacuations, shard, evacuation)
}

// EndEvacuation removes a shard's evacuation and its wave.
func (d *Drains) EndEvacuation(shard string) {
	delete(d.Evacuations, shard)
	d.SetReplacements(shard, slices.DeleteFunc(slices.Clone(d.Replacements[shard]), isWave))
}

// WaveOf returns the replacement for the nodes that go next, or none if there is nothing to store.
func (e Evacuation) WaveOf(nodes []string, waitingSince time.Time) []Replacement {
	if len(nodes) == 0 && waitingSince.IsZero() {
		return nil
	}
	wave := Replacement{Reason: Evacuated, Nodes: nodes, WaitingSince: waitingSince}
	for _, node := range nodes {
		if slices.Contains(e.Deferred, node) {
			wave.Retried = append(wave.Retried, node)
		}
	}
	return []Replacement{wave}
}
