package view

import (
	"slices"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// wellKnownNotices are the taints with which termination handlers say that an instance is about to be lost.
// AWS's rebalance recommendation is not among them, since such an instance may run for days.
var wellKnownNotices = []string{
	awsHandlerPrefix + "spot-itn", awsHandlerPrefix + "asg-lifecycle-termination", awsHandlerPrefix + "scheduled-maintenance",
	"cloud.google.com/impending-node-termination", "aks-node-termination-handler/preempt",
}

const awsHandlerPrefix = "aws-node-termination-handler/"

// indexInterruptions marks the nodes that have a termination notice. That comes before any other reason to replace them.
func (u *update) indexInterruptions() {
	for _, node := range u.nodes {
		for _, taint := range node.Taints {
			if u.isNotice(taint.Key, node.Group) {
				node.Notice, node.ReplaceFor = taint.Key, ledger.Interrupted
				break
			}
		}
	}
}

func (v *View) isNotice(key string, g *Group) bool {
	if slices.Contains(wellKnownNotices, key) {
		return !slices.Contains(v.options.Health.StatusTaints, key)
	}
	// If every new node of the group had a notice, it would be replaced for ever.
	return slices.Contains(v.options.Health.InterruptionTaints, key) && !g.declaresTaint(key)
}

// declaresTaint says whether the provider gives each new node of the group a taint. The group may be nil.
func (g *Group) declaresTaint(key string) bool {
	return g != nil && g.Record.Description.Template != nil && HasTaint(g.Record.Description.Template.Spec.Taints, key)
}

// Interrupted says whether the node has a termination notice.
func (n *Node) Interrupted() bool { return n.Notice != "" }

// InterruptedNodes returns the group's nodes that have a termination notice.
func (v *View) InterruptedNodes(g *Group) (nodes []*Node) {
	for _, i := range g.Nodes {
		if v.Nodes[i].Interrupted() {
			nodes = append(nodes, v.Nodes[i])
		}
	}
	return nodes
}
