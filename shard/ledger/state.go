// Package ledger is the state that replicas share: plain values with pure transitions, and a
// Store that keeps each in a ConfigMap and changes it by conditional updates.
//
// Orders counts the nodes to add, Drains lists the nodes to remove, and each node group has a
// Record. Adding nodes can break only a maximum and removing them only a minimum, so Orders
// and Drains need no common transaction.
//
// It is exported only for the other parts of shardscaler. It is no API, and may change in any release.
package ledger

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/shard"
)

// State is all of the shared state at one moment. It is never changed; an
// object that is missing or unreadable is nil.
type State struct {
	Assignment *shard.Assignment
	Orders     *Orders
	Drains     *Drains
	Settings   *Settings
	Setup      *Setup
	History    *History
	Standby    *Standby
	Prices     *Prices
	// Records has an entry for each group that a holder has read.
	Records map[string]*Record
	// DeletedRecords has the last that this process saw of each record that was deleted
	// and is not back. It still tells which nodes are on their way.
	DeletedRecords map[string]*Record
	// DeletedWatermarks are the last that this process saw before the drains were deleted. Planners must still reach them.
	DeletedWatermarks Watermarks
	// Unreadable says, by ConfigMap name, why an object cannot be used.
	Unreadable map[string]error
	// OwnRefusal is the last that this process has met.
	OwnRefusal Refusal
}

// Settings keeps the last valid live configuration, for a replica that starts
// while an invalid one is in place.
type Settings struct {
	Config string `json:"config"`
}

// Setup tells the commands what the coordinator was started with, and has found. No planner goes by it.
type Setup struct {
	// Options is a config.Options.
	Options json.RawMessage `json:"options"`
	// DiscoveryError is the provider's error, while it keeps failing to list the groups.
	DiscoveryError string `json:"discoveryError,omitempty"`
	// APIProblems names the custom resources and the permissions for them that are missing.
	APIProblems []string `json:"apiProblems,omitempty"`
	// Refusal is the last that any replica has met, and is written by that one.
	Refusal  Refusal  `json:"refusal,omitzero"`
	Findings Findings `json:"findings,omitzero"`
}

// Findings is what the coordinator has found out about the settings, and others could not or only at great cost.
type Findings struct {
	// ConfigMaps has, by name, the namespaces with a live configuration or with priorities.
	ConfigMaps map[string][]string `json:"configMaps,omitempty"`
	Problems   []Problem           `json:"problems,omitempty"`
}

// IsZero leaves empty findings out of the JSON however they were made, so that a new coordinator need not write.
func (f Findings) IsZero() bool { return len(f.ConfigMaps)+len(f.Problems) == 0 }

// Problem is a setting that does not do what it says. Reason is that of its event.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Key identifies a problem whose message changes as pods and nodes come and go. It keeps the events few.
	Key string `json:"-"`
}

// forgetRemovedGroups drops the vanished records of groups that are gone too, or every
// group that ever was would stay in memory. An operation in flight may still matter.
func (s *State) forgetRemovedGroups() {
	maps.DeleteFunc(s.DeletedRecords, func(id string, last *Record) bool {
		return s.Assignment != nil && last.Operation == nil &&
			!slices.ContainsFunc(s.Assignment.Groups, func(g shard.Group) bool { return g.ID == id })
	})
}

// Findings returns the coordinator's, which are none while the Setup is missing.
func (s *State) Findings() Findings {
	if s.Setup == nil {
		return Findings{}
	}
	return s.Setup.Findings
}

// Unstarted returns how many nodes are ordered for a group but not yet
// requested from its provider.
func (s *State) Unstarted(group string) int {
	record := s.Records[group]
	if record == nil || s.Orders == nil {
		return 0
	}
	return record.Unstarted(s.Orders.Groups[group].Ordered)
}

// FreshOrders returns what replaces a missing Orders: counters copied from
// the records, so that nothing is outstanding.
func (s *State) FreshOrders() Orders {
	orders := Orders{Groups: map[string]Order{}}
	for group, record := range s.Records {
		if record.Applied > 0 {
			orders.Groups[group] = Order{Ordered: record.Applied}
		}
	}
	return orders
}

// MayHaveOperation says whether a change to the group may ever have been started, in
// which case one may still be in flight although its record is gone.
func (s *State) MayHaveOperation(group string) bool {
	if s.Orders != nil && s.Orders.Groups[group].Ordered > 0 {
		return true
	}
	return s.Drains != nil && len(s.Drains.InGroup(group)) > 0
}

// StandingBy says whether the coordinator has stored a reason for standby.
func (s *State) StandingBy() bool { return s.Standby != nil && s.Standby.Reason != "" }

// WithRecordsTrusted returns the state for a preview on standby: every group counts as being as it was last read.
func (s *State) WithRecordsTrusted() *State {
	if !s.StandingBy() {
		return s
	}
	trusted := new(*s)
	trusted.Records = maps.Clone(s.Records)
	for group, record := range s.Records {
		if record.UnreadInStandby {
			trusted.Records[group] = new(*record)
			trusted.Records[group].SetReadResult("", false)
		}
	}
	return trusted
}

// Standby is what the coordinator has seen of Cluster Autoscaler. It is missing if there never was one.
type Standby struct {
	// Reason says why the replicas do not act. It is empty while they do.
	Reason string `json:"reason,omitempty"`
	// Lapsed names the last renewals of Leases that have run out, so that a new replica need not wait for that again.
	Lapsed []string `json:"lapsed,omitempty"`
}
