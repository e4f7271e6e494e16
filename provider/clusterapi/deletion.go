package clusterapi

import (
	"fmt"
	"slices"

	"github.com/shardscaler/shardscaler/provider"
)

// machinesToDelete returns the Machines to mark, if lowering replicas will remove those and no others.
// The controller removes as many as there are above the new size, whatever is marked.
func (p *clusterAPI) machinesToDelete(g *group, m members, change provider.Change) ([]*machine, error) {
	if why := p.scaleDownBlock(g, m); why != "" {
		return nil, stale("%s", why)
	}
	living := m.size(g)
	registered := slices.ContainsFunc(change.Delete, func(v provider.InstanceToDelete) bool { return v.Node != "" })
	switch observed := g.Status.ObservedGeneration; {
	case living-change.To > len(change.Delete):
		return nil, stale("it has %d machines, so more would go than were chosen", living)
	case registered && living < change.From:
		// Machines without a Node may be left in place so: the group shrinks all the same, and nothing was drained.
		return nil, stale("it has only %d machines, so a drained one would stay", living)
	case len(change.Delete) > 0 && observed > 0 && observed < g.Generation:
		return nil, stale("its controller has not seen its last edit, which may start a rollout")
	}

	byID := map[string]*machine{}
	for _, one := range m.living() {
		byID[p.instanceID(one)] = one
	}
	var toDelete []*machine
	for _, instance := range change.Delete {
		one := byID[instance.ID]
		switch {
		case one == nil:
			return nil, stale("%s is not among its machines", instance.ID)
		case instance.Failed && one.Status.Node.Name != "":
			return nil, stale("Machine %s has a Node after all", one.Name)
		case instance.Node == "" && one.seenAsNode():
			return nil, fmt.Errorf("the management cluster sees Machine %s as Node %s, so the group may belong to another Cluster", one.Name, one.Status.Node.Name)
		}
		toDelete = append(toDelete, one)
		delete(byID, instance.ID) // To name one twice would cost another.
	}
	return toDelete, nil
}

// seenAsNode is true if Cluster API has found the machine's Node, and has not missed it since.
func (m *machine) seenAsNode() bool {
	health := m.Status.Conditions.get(nodeHealthy)
	return m.Status.Node.Name != "" && health.Type != "" && health.Reason != "NodeDeleted" && health.Reason != "NodeNotFound"
}
