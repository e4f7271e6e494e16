package ledger

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Surge is a pod that its drain detaches from its ReplicaSet, and evicts only when the extra pod is Ready.
type Surge struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Pod       types.UID `json:"pod"`
	// Owner is the ReplicaSet, and Replicas how many pods it wanted when the surge started.
	Owner    types.UID `json:"owner"`
	Replicas int       `json:"replicas"`
	Started  time.Time `json:"started"`
}

// SurgeOf returns the drain's surge of a pod, or nil.
func (d Drain) SurgeOf(pod types.UID) *Surge {
	i := slices.IndexFunc(d.Surges, func(s Surge) bool { return s.Pod == pod })
	if i < 0 {
		return nil
	}
	return &d.Surges[i]
}

// HasSurges says whether the drain's surges are for exactly the same pods, in the same order.
func (d Drain) HasSurges(surges []Surge) bool {
	return slices.EqualFunc(d.Surges, surges, func(a, b Surge) bool { return a.Pod == b.Pod })
}

// Surging says whether a running drain has a surge of the pod.
func (d *Drains) Surging(pod types.UID) bool {
	return slices.ContainsFunc(d.Entries, func(drain Drain) bool { return drain.SurgeOf(pod) != nil })
}
