package view

import (
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// markDue tells each node why it should be replaced with a newer one.
func (u *update) markDue() {
	for _, g := range u.groups {
		for _, i := range g.Nodes {
			node := u.Nodes[i]
			if requested, _ := node.ReplacementRequested(); requested {
				node.Due = append(node.Due, ledger.Requested)
			}
			if g.Options.ReplaceOutdated.Value && node.Outdated() != "" {
				node.Due = append(node.Due, ledger.Outdated)
			}
			if expires := node.Expires(); !expires.IsZero() && !u.Now.Before(expires) {
				node.Due = append(node.Due, ledger.Expired)
			}
		}
	}
}

// ReplacementRequested reads the node's annotation. A value that means neither yes nor no is not valid, and requests nothing.
func (n *Node) ReplacementRequested() (requested, valid bool) {
	value, annotated := n.Annotations[simulator.ReplaceAnnotation]
	if !annotated {
		return false, true
	}
	switch strings.ToLower(strings.Trim(value, " \t\r\n\"'")) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

// Expires returns when the node reaches its group's maximum age, or zero if there is none.
func (n *Node) Expires() time.Time {
	if n.Group == nil || n.Group.Options.NodeLifetime() == 0 || n.Created.IsZero() {
		return time.Time{}
	}
	return n.Created.Add(n.Group.Options.NodeLifetime())
}

// DueSoon says whether a node is due, or is in the last tenth of its life. Nodes that were bought together expire moments
// apart, and the pods of the first should not move to the others.
func (v *View) DueSoon(n *Node) bool {
	expires := n.Expires()
	return len(n.Due) > 0 || !expires.IsZero() && expires.Sub(v.Now) < n.Group.dueSoonFor()
}

func (g *Group) dueSoonFor() time.Duration { return g.Options.NodeLifetime() / 10 }
