package view

import "slices"

// layOut puts each node in its group, and has the groups derived. Given a last view with the same settings, it copies
// those groups from it instead whose nodes have only moved to other positions. It takes time linear in the nodes.
func (u *update) layOut(last *View) {
	u.Workloads.pdbIndexes = &pdbIndexes{byNamespace: map[string]*pdbIndex{}}
	u.Nodes = make([]*Node, len(u.Cluster.Nodes))
	u.groupNodes()
	u.indexInstances()
	if last == nil {
		for _, g := range u.groupsAndNil() {
			u.add(g)
		}
		return
	}
	stale, before := u.staleGroups(last, nil), last.groupsAndNil()
	movedTo := slices.Repeat([]int{notCopied}, len(last.Nodes))
	for k, g := range u.groupsAndNil() {
		if old := last.orUngrouped(before[k]); !stale[before[k]] && u.sameNodes(u.orUngrouped(g), old, last) {
			u.copyGroup(g, old, last, movedTo)
		} else {
			u.add(g)
		}
	}
	u.Marked, u.Closed, u.Underused = moveAll(last.Marked, movedTo), moveAll(last.Closed, movedTo), moveAll(last.Underused, movedTo)
}

// notCopied is the new position of a node that has gone, or is derived again.
const notCopied = -1

// groupsAndNil ends with nil, which stands for the nodes of no group.
func (v *View) groupsAndNil() []*Group { return append(slices.Clip(v.Groups), nil) }

// groupNodes makes the groups, with the positions of their nodes.
func (u *update) groupNodes() {
	u.ungrouped = u.newUngrouped()
	groupOf := make(map[string]*Group, len(u.Cluster.Nodes))
	if u.Shared.Assignment != nil {
		for _, assigned := range u.Shared.Assignment.Groups {
			g := u.newGroup(assigned)
			u.Groups = append(u.Groups, g)
			for _, instance := range g.Record.Instances {
				groupOf[instance] = g
			}
			for instance := range g.Record.Deleted {
				groupOf[instance] = g
			}
		}
	}
	delete(groupOf, "")
	for i, info := range u.Cluster.Nodes {
		g := u.orUngrouped(groupOf[info.ProviderID])
		g.Nodes = append(g.Nodes, i)
	}
}

func (v *View) indexInstances() {
	v.byInstance, v.duplicated = make(map[string]int, len(v.Cluster.Nodes)), map[string]bool{}
	for i, node := range v.Cluster.Nodes {
		if node.ProviderID == "" {
			continue
		}
		other, duplicate := v.byInstance[node.ProviderID]
		if duplicate {
			v.duplicated[node.ProviderID] = true
		}
		if !duplicate || !node.Created.Before(v.Cluster.Nodes[other].Created) {
			v.byInstance[node.ProviderID] = i
		}
	}
}

// sameNodes says whether a new group has the nodes of an old one.
func (u *update) sameNodes(g, old *Group, last *View) bool {
	return slices.EqualFunc(g.Nodes, old.Nodes, func(i, before int) bool {
		is, was := u.Cluster.Nodes[i], last.Cluster.Nodes[before]
		return is == was || sameToGroup(is, was)
	})
}

// copyGroup gives a new group, or with nil the nodes of no group, all that was derived for the old one. It notes its nodes' new positions.
func (u *update) copyGroup(g, old *Group, last *View, movedTo []int) {
	positions := u.orUngrouped(g).Nodes
	copied := *old
	copied.Nodes = positions
	*u.orUngrouped(g) = copied
	for k, i := range positions {
		node := *last.Nodes[old.Nodes[k]]
		if node.NodeInfo != u.Cluster.Nodes[i] {
			u.changed = append(u.changed, i)
		}
		node.NodeInfo, node.Group = u.Cluster.Nodes[i], g
		u.Nodes[i], movedTo[old.Nodes[k]] = &node, i
	}
}

// moveAll returns the new positions of those of some nodes that were copied. Their order stays, since it is that of their names.
func moveAll(positions, movedTo []int) (moved []int) {
	for _, i := range positions {
		if movedTo[i] != notCopied {
			moved = append(moved, movedTo[i])
		}
	}
	return moved
}
