// Package demand says what needs room, and why. Each source makes its own: [Pending] here, headroom.Demand and
// disrupt.Demand. Scale-up plans for all of it together, and does not know the sources.
package demand

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Demand is pods that need room for one reason.
type Demand struct {
	// Source is ledger.PendingPods, ledger.Headroom, or the reason of a replacement.
	Source ledger.Reason
	// ID tells the demands of one source apart. It names a headroom rule, or the node that the pods must leave.
	ID string
	// Pods are pending, bound to a node that they must leave, or virtual. A virtual pod may be listed many times.
	Pods []*simulator.Pod
	// Nodes stands in for Pods where the source has chosen the nodes itself. They are bought all together, or not at all.
	Nodes []ledger.Purchase
}

// List is all the demand of a cluster.
type List []Demand

// Pods returns the real pods, and the virtual ones of headroom.
func (l List) Pods() (pods, headroom []*simulator.Pod) {
	for _, d := range l {
		if d.Source == ledger.Headroom {
			headroom = append(headroom, d.Pods...)
		} else {
			pods = append(pods, d.Pods...)
		}
	}
	return pods, headroom
}

// Behind returns what some real pods of the list stand for: the pending ones if there are any, and else those of the first source.
func (l List) Behind(pods []*simulator.Pod) (found Demand) {
	if pending := slices.DeleteFunc(slices.Clone(pods), func(pod *simulator.Pod) bool { return pod.Node != "" }); len(pending) > 0 {
		return Demand{Source: ledger.PendingPods, Pods: pending}
	}
	for _, pod := range pods {
		d := l[slices.IndexFunc(l, func(d Demand) bool { return d.Source.Mandatory() && d.ID == pod.Node })]
		if found.Source == "" || found.Source == d.Source {
			found = Demand{Source: d.Source, ID: cmp.Or(found.ID, d.ID), Pods: append(found.Pods, pod)}
		}
	}
	return found
}

// RulesOf names the headroom rules that some virtual pods of the list stand for.
func (l List) RulesOf(pods []*simulator.Pod) string {
	var rules []string
	for _, d := range l {
		if d.Source == ledger.Headroom && slices.Contains(pods, d.Pods[0]) {
			rules = append(rules, d.ID)
		}
	}
	return strings.Join(rules, ", ")
}
