// Package overview is the whole autoscaler at one moment, as the status command
// and the status page show it. Its JSON names are a promise to users.
package overview

import (
	"time"

	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Overview has its lists sorted by name, unless they say otherwise.
type Overview struct {
	Time time.Time `json:"time"`
	// Standby means that the replicas do not act, because a Cluster Autoscaler may be running.
	Standby bool `json:"standby,omitempty"`
	// Problems concern the whole cluster.
	Problems []string `json:"problems,omitempty"`
	// Configuration is the ConfigMap of the live configuration. Only the command status has it.
	Configuration Configuration `json:"configuration,omitzero"`
	// IgnoredFlags names the replicas' flags that only Cluster Autoscaler has a use for.
	IgnoredFlags []string `json:"ignoredFlags,omitempty"`
	// Nodes counts those outside any group too.
	Nodes Nodes `json:"nodes"`
	// Upcoming counts the nodes that are not usable yet: those that are Starting, and those that are ordered and have no Node.
	Upcoming int `json:"upcoming"`
	// PendingPods counts those for which the scheduler has found no node.
	PendingPods int `json:"pendingPods"`
	// Bill is that of all groups. It is nil if there are no prices and no group has consolidation: replace.
	Bill *Bill `json:"bill,omitempty"`

	Replicas []Replica `json:"replicas,omitempty"`
	Shards   []Shard   `json:"shards,omitempty"`
	Groups   []Group   `json:"groups,omitempty"`
	Quotas   []Quota   `json:"quotas,omitempty"`
	Gangs    []Gang    `json:"gangs,omitempty"`
	// InFlight is sorted by group.
	InFlight    []Flight     `json:"inFlight,omitempty"`
	Evacuations []Evacuation `json:"evacuations,omitempty"`
	Rolls       []Roll       `json:"rolls,omitempty"`
	// Replacements and Proposals have the largest saving first.
	Replacements []Replacement `json:"replacements,omitempty"`
	Proposals    []Replacement `json:"proposals,omitempty"`
	// Budgets is in the order of the configuration.
	Budgets []Budget `json:"disruptionBudgets,omitempty"`
	// Headroom is in that order too, and has the CapacityBuffers last.
	Headroom []Headroom `json:"headroom,omitempty"`
	// Decisions and Failures have the newest first.
	Decisions []Decision `json:"decisions,omitempty"`
	Failures  []Decision `json:"failures,omitempty"`
}

// Configuration says where the replicas look for the live configuration, and whether it is there.
type Configuration struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Exists    bool   `json:"exists"`
}

// Nodes counts registered nodes by their state.
type Nodes struct {
	Ready    int `json:"ready"`
	Starting int `json:"starting"`
	Unready  int `json:"unready"`
	Leaving  int `json:"leaving"`
}

// Replica is a living member of the ring.
type Replica struct {
	Name        string   `json:"name"`
	Coordinator bool     `json:"coordinator"`
	Shards      []string `json:"shards,omitempty"`
}

// Shard is one that has groups.
type Shard struct {
	Name string `json:"name"`
	// Holder is empty while no living replica has the shard. Assignee is the one that should.
	Holder   string `json:"holder,omitempty"`
	Assignee string `json:"assignee,omitempty"`
	// Mode is the shard's own, which a group may overrule.
	Mode   shard.Mode `json:"mode"`
	Groups int        `json:"groups"`
}

// Group is a node group.
type Group struct {
	ID     string     `json:"id"`
	Shard  string     `json:"shard"`
	Holder string     `json:"holder,omitempty"`
	Mode   shard.Mode `json:"mode"`
	Min    int        `json:"min"`
	Max    int        `json:"max"`
	// Wanted is its size once all orders are filled, and Upcoming how many of those nodes are not usable yet.
	Wanted   int   `json:"wanted"`
	Upcoming int   `json:"upcoming"`
	Nodes    Nodes `json:"nodes"`
	// Unneeded counts the nodes whose timers run.
	Unneeded int `json:"unneeded"`
	// Interrupted counts the nodes that have a termination notice.
	Interrupted int `json:"interrupted,omitempty"`
	// Outdated counts the nodes that differ from what the group would launch now. OutdatedReason is that of the first.
	Outdated       int    `json:"outdated,omitempty"`
	OutdatedReason string `json:"outdatedReason,omitempty"`
	// Rollout is set while the provider replaces the group's nodes itself.
	Rollout string `json:"rollout,omitempty"`
	// Bill is nil if the overview's is.
	Bill *Bill `json:"bill,omitempty"`
	// Backoff is nil unless the group is backed off.
	Backoff *Backoff `json:"backoff,omitempty"`
	// Notes say what else keeps it from growing or shrinking, its mode aside.
	Notes []string `json:"notes,omitempty"`
}

// Backoff is a group's pause after a failed purchase.
type Backoff struct {
	Until   time.Time `json:"until"`
	Reason  string    `json:"reason"`
	Message string    `json:"message,omitempty"`
}

// Flight is a change that has begun and not ended.
type Flight struct {
	Kind  FlightKind `json:"kind"`
	Group string     `json:"group"`
	// Count is in nodes.
	Count int       `json:"count"`
	Since time.Time `json:"since,omitzero"`
	// Node is a drain's or a replacement's, and Phase a drain's.
	Node    string       `json:"node,omitempty"`
	Phase   ledger.Phase `json:"phase,omitempty"`
	Message string       `json:"message"`
	// Stopped means that nobody works on it, because the replicas stand by.
	Stopped bool `json:"stopped,omitempty"`
}

// FlightKind is a kind of Flight.
type FlightKind string

// A purchase passes through the first three in turn.
const (
	Order FlightKind = "order"
	Call  FlightKind = "call"
	Boot  FlightKind = "boot"
	Drain FlightKind = "drain"
	// Replace is the replacement of a due node, until its drain starts.
	Replace FlightKind = "replace"
)

// Evacuation is how far the emptying of a shard has come.
type Evacuation struct {
	Shard   string          `json:"shard"`
	State   EvacuationState `json:"state"`
	Groups  []string        `json:"groups"`
	Started time.Time       `json:"started"`
	Tainted bool            `json:"fenced"`
	Wave    []string        `json:"wave,omitempty"`
	ledger.Progress
}

// EvacuationState says whether an evacuation goes on.
type EvacuationState string

// An evacuation is paused by its groups' mode, and stopped by a standby.
const (
	Running  EvacuationState = "running"
	Paused   EvacuationState = "paused"
	Stopped  EvacuationState = "stopped"
	Finished EvacuationState = "finished"
)

// Finished says whether no node is left. The evacuation is listed for as long as its groups keep their mode.
func (e Evacuation) Finished() bool { return e.State == Finished }

// Decision is a recent purchase or removal, or the failure of a purchase.
type Decision struct {
	Time    time.Time     `json:"time"`
	Replica string        `json:"replica"`
	Group   string        `json:"group"`
	Action  Action        `json:"action"`
	Count   int           `json:"count"`
	Cause   ledger.Reason `json:"cause"`
	// FallbackFrom is a group that suits an order's pods too, and that failed while they waited.
	FallbackFrom string `json:"fallbackFrom,omitempty"`
	// Message describes the cause.
	Message string `json:"message"`
}

// Action is what a Decision did.
type Action string

// The actions.
const (
	Ordered Action = "ordered"
	Removed Action = "removed"
	Failed  Action = "failed"
)
