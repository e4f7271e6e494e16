package view

import (
	"fmt"
	"slices"
)

// Outdated says how the node differs from what its group would launch now. It is empty for a node that is up to date
// or has no group. It is not part of Build, since few callers ask: a call costs a lookup for each of the template's labels.
func (n *Node) Outdated() string {
	if n.Group == nil {
		return ""
	}
	record := n.Group.Record
	for _, same := range record.Outdated {
		if _, found := slices.BinarySearch(same.Instances, n.ProviderID); found {
			return same.Reason
		}
	}
	expected := record.Description.ExpectedLabels
	first := ""
	for key, want := range expected {
		if value, has := n.Labels[key]; has && value != want && (first == "" || key < first) {
			first = key
		}
	}
	if first == "" {
		return ""
	}
	return fmt.Sprintf("its label %s is %q, and the group's template has %q", first, n.Labels[first], expected[first])
}

// OutdatedNodes returns the group's outdated nodes, in the view's order.
func (v *View) OutdatedNodes(g *Group) (nodes []*Node) {
	for _, i := range g.Nodes {
		if v.Nodes[i].Outdated() != "" {
			nodes = append(nodes, v.Nodes[i])
		}
	}
	return nodes
}

// Rollout is set while the provider replaces the group's nodes itself, and says so in words.
func (g *Group) Rollout() string { return g.Record.Rollout }
