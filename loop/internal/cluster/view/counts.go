package view

// NodeCounts counts nodes in Cluster Autoscaler's terms, in which a node is ready
// until its instance is deleted, even while it is drained.
type NodeCounts struct {
	Ready, Unready, NotStarted, BeingDeleted int
	// ResourceUnready counts those of the Unready that say they are Ready, but lack their GPUs or have a start-up taint.
	ResourceUnready int
	// These are instances without a Node. The wait for the LongUnregistered is given up.
	Unregistered, LongUnregistered int
}

// NodeCounts counts a group's nodes or, given nil, the cluster's.
func (v *View) NodeCounts(g *Group) (c NodeCounts) {
	if g != nil {
		for _, i := range g.Nodes {
			c.addNode(v.Nodes[i])
		}
		c.addInstances(v, g)
		return c
	}
	for i := range v.Nodes {
		c.addNode(v.Nodes[i])
	}
	for _, g := range v.Groups {
		c.addInstances(v, g)
	}
	return c
}

func (c *NodeCounts) addNode(n *Node) {
	switch {
	case n.Deleting || n.Group != nil && n.Group.Record.Removes(n.ProviderID):
		c.BeingDeleted++
	case n.State == Ready || n.State == Removing && n.Ready:
		c.Ready++
	case n.State == Starting:
		c.NotStarted++
	default:
		c.Unready++
		if n.Ready {
			c.ResourceUnready++
		}
	}
}

func (c *NodeCounts) addInstances(v *View, g *Group) {
	for _, instance := range g.Record.Instances {
		switch {
		case v.NodeOf(instance) != nil:
		case g.Record.Upcoming[instance].GivenUp:
			c.LongUnregistered++
		default:
			c.Unregistered++
		}
	}
}
