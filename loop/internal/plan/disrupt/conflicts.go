package disrupt

import (
	"slices"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Basis is what the new drains and replacements of a decision rest on.
type Basis struct {
	// Component has the IDs of the groups in which another admission voids the decision. It is empty for the whole cluster.
	Component []string
	// Parallelism has the limits that all components share.
	Parallelism config.ScaleDown
}

// findBasis returns the component of the nodes that the decision starts to drain or replace.
//
// It has their groups, those that their pods could reach, and those that are bought from. Pods that are on their way to
// a node, or that room is kept for, link the groups that they could reach, since two plans could each leave them to the other's.
// So two decisions without a common group cannot take each other's room, or change where the other's pods may run.
func (p *planner) findBasis(targets []headroom.Target) Basis {
	basis := Basis{Parallelism: p.options.ScaleDown}
	started := p.decision.disruptions(p.view, p.view.Drains())
	if len(started) == 0 || hasFloor(p.options.Limits) {
		return basis
	}
	defer p.world.Rollback(p.world.Checkpoint())
	l := newLinker(p.view, p.world, p.view.Nodes)
	own := l.positions[p.view.Group(started[0].Group)]
	for _, d := range started {
		l.Join(own, l.positions[p.view.Group(d.Group)])
		if node := p.view.Node(d.Node); node != nil {
			l.linkNode(node)
		}
	}
	if r := p.decision.Started; r != nil {
		for _, purchase := range r.Buy {
			l.Join(own, l.positions[p.view.Group(purchase.Group)])
		}
	}
	for _, pod := range p.podsWithoutPlace(targets) {
		reached := l.link(p.world.Reach(pod))
		if node := p.view.Node(pod.Node); node != nil {
			l.joinIfAny(l.positions[node.Group], reached)
		}
	}
	// Another replica may already know the group of a node that has none here.
	if l.Root(l.positions[nil]) == l.Root(own) {
		return basis
	}
	for _, g := range l.Components(p.view.Groups)[l.Root(own)] {
		basis.Component = append(basis.Component, g.ID)
	}
	return basis
}

// podsWithoutPlace returns the pods that plans find room for, although they are not on a candidate.
func (p *planner) podsWithoutPlace(targets []headroom.Target) []*simulator.Pod {
	pods := slices.Concat(p.movingPods, p.view.Cluster.Pending)
	for _, target := range targets {
		pods = append(pods, target.Pod)
	}
	for _, reserved := range p.view.Reserved {
		pods = append(pods, reserved.Pod)
	}
	return slices.DeleteFunc(pods, func(pod *simulator.Pod) bool { return pod.Traits.Daemon })
}

// hasFloor says whether the cluster has a minimum, which every removal counts against.
func hasFloor(limits view.Limits) bool {
	return slices.ContainsFunc(limits, func(limit view.Limit) bool { return limit.Min > 0 })
}

// outdated says whether the decision's new drains and replacements must be planned again, given the latest drains.
// That is so after an admission in its component, which it has not simulated. After one elsewhere, it checks again what
// components share: the slots, the disruption budgets, the PDBs and the pace of replacements.
func (d Decision) outdated(v *view.View, latest *ledger.Drains) bool {
	seen := v.Drains()
	switch {
	case !latest.QuietUntil.Equal(seen.QuietUntil) || latest.AdmittedSince(seen, d.Basis.Component):
		return true
	case latest.Admitted == seen.Admitted:
		return false
	}
	since := slices.DeleteFunc(slices.Clone(latest.Entries), func(drain ledger.Drain) bool { return drain.Serial <= seen.Admitted })
	if slices.ContainsFunc(since, func(drain ledger.Drain) bool { return v.Group(drain.Group) == nil || v.Node(drain.Node) == nil }) {
		return true // The view cannot tell what that drain uses up.
	}
	v = v.WithDrains(latest)
	overBudget := budget.NewGate(v).Check(d.disruptions(v, seen)...) != nil
	return overBudget || !newSlots(v, d.Basis.Parallelism).takeAll(d.Admit) || sharePDB(v, d.Admit, since) ||
		d.Started != nil && !replacementsLeaveRoom(v, d.Basis.Parallelism)
}

// sharePDB says whether one PDB covers pods that each of two lists of drains evicts.
func sharePDB(v *view.View, a, b []ledger.Drain) bool {
	var lookup view.PDBLookup
	covering := func(drains []ledger.Drain) (pdbs []*view.PDB) {
		for _, drain := range drains {
			for _, pod := range v.Node(drain.Node).Pods {
				if !pod.DaemonOrMirror() {
					pdbs = append(pdbs, lookup.Covering(&v.Workloads, pod)...)
				}
			}
		}
		return pdbs
	}
	others := covering(b)
	return slices.ContainsFunc(covering(a), func(pdb *view.PDB) bool { return slices.Contains(others, pdb) })
}
