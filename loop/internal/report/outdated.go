package report

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// Outdated gives each of the group's outdated nodes an event, unless it has had one for that reason. The caller
// keeps the result, which has those reasons by node name, for the next call. Nodes beyond the rate limit wait for that call.
func (r *Reporter) Outdated(v *view.View, g *view.Group, reported map[string]string) map[string]string {
	next := map[string]string{}
	for _, i := range g.Nodes {
		node := &v.Nodes[i]
		switch why := node.Outdated(); {
		case why == "":
		case why == reported[node.Name]:
			next[node.Name] = why
		case r.outdatedEvents.Allow():
			r.nodeEvent(node.Name, corev1.EventTypeNormal, "NodeOutdated", "the node is outdated: "+why)
			next[node.Name] = why
		}
	}
	return next
}
