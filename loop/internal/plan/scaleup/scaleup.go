// Package scaleup decides which nodes to buy. It is pure: the same view, demand
// and options give the same decision.
//
// A pending pod goes through these steps:
//
//  1. demand.Pending says whether it may cause a purchase.
//  2. Split puts it in a component with the node groups that it fits (split.go).
//  3. FallbackState.Assign says which replica plans that component (assign.go).
//  4. Plan simulates the demand on the nodes that exist or are upcoming (baseline.go, simulation.go),
//     and buys nodes for what is unplaced (buy.go), from the groups that the expanders prefer (expander.go, consult.go).
//     By price, it buys the cheapest mix (cheapest.go), and allows for how the scheduler will spread the pods (spreading.go).
//  5. Commit turns the purchases into orders (commit.go).
package scaleup

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/simulator"
)

// Options tunes the choice of groups, and bounds the purchase.
type Options struct {
	Expanders  []Expander
	Priorities Priorities
	Balance    Balance
	Limits     view.Limits
	// MaxNodesPerScaleUp bounds one decision. Zero means no bound.
	MaxNodesPerScaleUp int
	// Unrecorded has what UnusedNodeDetector found and the groups' holders have yet to store.
	Unrecorded ShapeBackoffs
	// Answers are the gRPC expander's. If they are nil, it has no say.
	Answers map[Topic]Answer
	// Seed drives the random expander.
	Seed uint64
	// Replaceable, unless it is nil, returns nodes of some groups that a purchase by price may make room for.
	Replaceable func([]*view.Group) []ReplaceableNode

	// ignorePrices is for asking only whether pods can get room.
	ignorePrices bool
}

// NewOptions picks scale-up's settings out of a replica's, for a plan at the given time.
func NewOptions(o config.Options, expanders []Expander, priorities Priorities, now time.Time) Options {
	return Options{
		Expanders: expanders, Priorities: priorities, Balance: Balance(o.ScaleUp.Balance),
		Limits: view.NewLimits(o.Limits), MaxNodesPerScaleUp: o.ScaleUp.MaxNodesAtOnce, Seed: uint64(now.UnixNano()),
	}
}

// Demand is the pods of a demand.List, whatever their sources.
type Demand struct {
	// Pods are pending, or bound to a node that they must leave.
	Pods []*simulator.Pod
	// Headroom are virtual headroom pods; one may be listed many times. They are placed
	// last, and get only what the limits leave.
	Headroom []*simulator.Pod
}

// NewDemand drops the sources.
func NewDemand(all demand.List) Demand {
	pods, headroom := all.Pods()
	return Demand{Pods: pods, Headroom: headroom}
}

// Component is a part of the demand that can be planned apart from the rest.
type Component struct {
	// Groups are all that fit any of the demand, whether or not they can grow, sorted by ID.
	Groups []*view.Group
	Demand
	// NoGroupFits are the same in every component. They fit no group, but may take room on a node that is there.
	NoGroupFits []*simulator.Pod
}

// Decision is what to buy, and what that leaves without room.
type Decision struct {
	// Purchases is sorted by group ID.
	Purchases []Purchase
	Unserved  []Unserved
	// OnUpcoming counts the pods that are placed on nodes which were ordered earlier.
	OnUpcoming int
	// Deferred are pods for which a node could be bought, but for which it is cheaper to
	// see first what the scheduler leaves. They wait until DeferredUntil at the latest.
	Deferred      []Unserved
	DeferredUntil time.Time
	// Questions are for the gRPC expander. The pods that wait for it are neither Unserved nor Deferred.
	Questions []Question
}

// Purchase is the nodes to order from one group.
type Purchase struct {
	Group *view.Group
	Count int
	// Pods are those planned onto the new nodes. Headroom has each of the headroom pods there at least once.
	Pods, Headroom []*simulator.Pod
	// For is the demand behind the Pods, or without any, behind the Headroom. The caller fills it in, since scale-up does not know the sources.
	For demand.Demand
	// Unlike has the first groups that only labels keep from being balanced against this one.
	Unlike []Unlike
}

// Unserved is a class of pods for which nothing can be bought.
type Unserved struct {
	Pods []*simulator.Pod
	// Headroom has the headroom pods, which are never listed in Pods. Rules names their rules, and the caller fills it in.
	Headroom []*simulator.Pod
	Rules    string
	// Reason is one line, fit for an event.
	Reason string
}

func unserved(class simulator.Class, headroom bool, reason string) Unserved {
	if headroom {
		return Unserved{Headroom: class.Pods, Reason: reason}
	}
	return Unserved{Pods: class.Pods, Reason: reason}
}
