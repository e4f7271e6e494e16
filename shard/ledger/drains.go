package ledger

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// DrainDeadline is how far ahead a drain's deadline is set. Its holder keeps moving
// it while the drain goes on, so a drain is overdue only when nobody works on it.
const DrainDeadline = 2 * time.Minute

// Drains lists every node on its way out. A conditional update of it keeps two
// planners from counting on each other's nodes, or on the same room.
type Drains struct {
	// Entries is in order of admission.
	Entries []Drain `json:"entries,omitempty"`
	// Cancelled has the drains that ended early and are not undone yet, in the phase that they had reached.
	// A node has one at most. No planner reads them.
	Cancelled []Drain `json:"cancelled,omitempty"`
	// Admitted counts all entries ever made, and all updates that added a node to a replacement.
	Admitted int64 `json:"admitted"`
	// Components says where those were.
	Components ComponentCounters `json:"components,omitzero"`
	// Watermarks is how fresh a planner's caches must be to make up for the retired entries.
	Watermarks Watermarks `json:"watermarks,omitzero"`
	// Waiting holds, by name, the shards that have a node to remove and no slot.
	Waiting map[string]Waiter `json:"waiting,omitempty"`
	// Replacements is keyed by the shard whose holder keeps them up to date.
	Replacements map[string][]Replacement `json:"replacements,omitempty"`
	// Proposals is keyed by the shard whose holder found them, and will start them.
	Proposals map[string][]Proposal `json:"proposals,omitempty"`
	// Evacuations is keyed by shard.
	Evacuations map[string]Evacuation `json:"evacuations,omitempty"`
	// Rolls is keyed by group.
	Rolls map[string]Roll `json:"rolls,omitempty"`
	// NodeBackoff holds, by name, the nodes that stayed although pods were evicted from them, or room was bought for them.
	NodeBackoff map[string]Backoff `json:"nodeBackoff,omitempty"`
	// OwnerBackoff holds the controllers whose replacement pods did not get the room that was planned, or whose surge failed.
	OwnerBackoff map[types.UID]Backoff `json:"ownerBackoff,omitempty"`
	// GroupBackoff holds the groups whose new nodes refused pods that their template takes. No consolidation buys from them.
	GroupBackoff map[string]Backoff `json:"groupBackoff,omitempty"`
	// QuietUntil forbids admissions after the object had to be recreated.
	QuietUntil time.Time `json:"quietUntil,omitzero"`
}

// Drain is the removal of one node.
type Drain struct {
	// Serial tells this attempt from an earlier one on the same node.
	Serial   int64  `json:"serial"`
	Node     string `json:"node"`
	Instance string `json:"instance"`
	Group    string `json:"group"`
	Reason   Reason `json:"reason"`
	Phase    Phase  `json:"phase"`
	// Busy means that the node has pods to evict.
	Busy bool `json:"busy,omitempty"`

	Started time.Time `json:"started"`
	// Deadline is when anyone may give up on the present phase.
	Deadline time.Time `json:"deadline"`
	// Moves reserves room for the node's pods.
	Moves []Move `json:"moves,omitempty"`
	// Replicas says how many pods each controller in Moves had at the start.
	Replicas map[types.UID]int `json:"replicas,omitempty"`
	// DeletesNode is stored before the Node is deleted ahead of its instance, which cannot be undone.
	DeletesNode bool `json:"deletesNode,omitempty"`
	// Surges has the pods that are being surged now. They are stored before they are detached from their ReplicaSets.
	Surges []Surge `json:"surges,omitempty"`
}

// Plans says whether one of the Moves is for the pod.
func (d Drain) Plans(pod types.UID) bool {
	return slices.ContainsFunc(d.Moves, func(m Move) bool { return m.Pod == pod })
}

// MayReplace says whether a controller's pod could be the replacement pod for one in Moves.
func (d Drain) MayReplace(owner types.UID, created time.Time) bool {
	_, moves := d.Replicas[owner]
	return moves && !created.Before(d.Started.Truncate(time.Second)) // The API server stores whole seconds.
}

// Move says where a pod, or rather its replacement pod, should find room.
type Move struct {
	Pod types.UID `json:"pod"`
	To  string    `json:"to"`
}

// Reason is why a node goes.
type Reason string

// The reasons for a removal.
const (
	Empty         Reason = "empty"
	Underutilized Reason = "underutilized"
	Unready       Reason = "unready"
	Evacuated     Reason = "evacuated"
	// Cheaper is for a node that others were bought to replace, because they cost less or have a higher priority.
	Cheaper Reason = "cheaper"
	// HalfBuilt is for the nodes of a zeroOrMaxNodeScaling group whose other nodes did not come.
	// Its pods are evicted even if they have no Move.
	HalfBuilt Reason = "halfBuilt"
	// Expired is for a node that is older than its group's maximum age.
	Expired Reason = "expired"
	// Outdated is for a node that differs from what its group makes now.
	Outdated Reason = "outdated"
	// Requested is for a node that somebody has annotated to be replaced.
	Requested Reason = "requested"
	// Interrupted is for a node that its cloud is about to take away.
	Interrupted Reason = "interrupted"
)

// RemovalReasons lists those above.
var RemovalReasons = []Reason{Empty, Underutilized, Unready, Evacuated, Cheaper, HalfBuilt, Expired, Outdated, Requested, Interrupted}

// Waiter is a shard's place in the queue for slots.
type Waiter struct {
	Since time.Time `json:"since"`
	// Busy means that its node has pods to move.
	Busy bool `json:"busy,omitempty"`
	// Removals and Drains are the slots that it needs at once for a whole group. They are zero for one node.
	Removals int `json:"removals,omitempty"`
	Drains   int `json:"drains,omitempty"`
}

// Find returns the entry of the same attempt as drain, or nil when that is over.
func (d *Drains) Find(drain Drain) *Drain {
	i := slices.IndexFunc(d.Entries, drain.Same)
	if i < 0 {
		return nil
	}
	return &d.Entries[i]
}

// Same says whether two entries are one attempt. Serials start again when
// Drains is recreated, hence the time.
func (d Drain) Same(other Drain) bool {
	return d.Serial == other.Serial && d.Started.Equal(other.Started)
}

// SetWaiter puts a shard in the queue for slots, or with nil takes it out.
func (d *Drains) SetWaiter(shard string, waiter *Waiter) { setEntry(&d.Waiting, shard, waiter) }

func setEntry[K ~string, T any](entries *map[K]T, key K, value *T) {
	if value == nil {
		delete(*entries, key)
		return
	}
	if *entries == nil {
		*entries = map[K]T{}
	}
	(*entries)[key] = *value
}

// BusyAhead counts the earlier drains in the same group that still have pods to evict.
func (d *Drains) BusyAhead(drain Drain) (count int) {
	for _, other := range d.Entries {
		if other.Group == drain.Group && other.Serial < drain.Serial && other.Busy && other.Phase.Cancellable() {
			count++
		}
	}
	return count
}

// InGroup returns the entries of one group.
func (d *Drains) InGroup(group string) []Drain {
	var found []Drain
	for _, drain := range d.Entries {
		if drain.Group == group {
			found = append(found, drain)
		}
	}
	return found
}
