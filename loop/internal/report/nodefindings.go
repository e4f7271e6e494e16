package report

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// nodeFinding is something that holds for a node for a while, and gets one event.
type nodeFinding struct{ node, eventType, reason, message string }

// NodeFindings is those that have had their event.
type NodeFindings map[nodeFinding]bool

// Nodes gives each of the group's interrupted and outdated nodes an event, unless it has had that one. The caller
// keeps the result for the next call. Events beyond the rate limit wait for that call.
func (r *Reporter) Nodes(v *view.View, g *view.Group, reported NodeFindings) NodeFindings {
	next := NodeFindings{}
	report := func(found nodeFinding) {
		if reported[found] {
			next[found] = true
		} else if r.findingEvents.Allow() {
			r.nodeEvent(found.node, found.eventType, found.reason, found.message)
			next[found] = true
		}
	}
	for _, node := range v.InterruptedNodes(g) {
		report(nodeFinding{node.Name, corev1.EventTypeWarning, "NodeInterrupted", "the node has the termination notice " + node.Notice})
	}
	for _, node := range v.OutdatedNodes(g) {
		report(nodeFinding{node.Name, corev1.EventTypeNormal, "NodeOutdated", "the node is outdated: " + node.Outdated()})
	}
	return next
}
