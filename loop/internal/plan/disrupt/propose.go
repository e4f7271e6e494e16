package disrupt

import (
	"cmp"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// partitionSize is the most nodes that are searched together. More would hardly pack better.
	partitionSize = 256
	// maxProposed bounds the nodes in all proposals to about 150 KiB of the drains' ConfigMap.
	maxProposed = 1500
	// searchBudget bounds the work of all replicas' searches together, counted in pods moved.
	searchBudget = 400_000
)

// Proposals has an entry for every held shard, nil where it has none. A shard whose consolidation is running is left out,
// and so keeps its proposals: they are the next steps, and a search would only guess at how this one ends.
type Proposals map[string][]ledger.Proposal

// Changes says whether the proposals may differ from the stored ones.
func (p Proposals) Changes(drains *ledger.Drains) bool {
	for shard, proposals := range p {
		if len(proposals)+len(drains.Proposals[shard]) > 0 {
			return true
		}
	}
	return false
}

// Store writes the proposals into the latest drains.
func (p Proposals) Store(drains *ledger.Drains) {
	for shard, proposals := range p {
		drains.SetProposals(shard, proposals)
	}
}

// Propose searches for sets of nodes whose pods would run for less on other nodes, old or new.
//
// The candidates are divided into partitions, and each partition is searched by one replica, across groups and shards (see partitionSearch).
func Propose(v *view.View, targets []headroom.Target, o Options) Proposals {
	proposals := Proposals{}
	for _, g := range v.Groups {
		if g.Held && !v.Drains().Consolidating(g.Shard) {
			proposals[g.Shard] = nil
		}
	}
	if len(proposals) == 0 || o.MaxDrains == 0 || !slices.ContainsFunc(v.Groups, (*view.Group).SeeksCheaper) {
		return proposals
	}
	p := newPlanner(withGroupBackoff(v), o)
	p.unplaced, _ = p.placePending(p.simulateDrains(), nil)
	p.replace()
	candidates := p.consolidationCandidates(len(targets) > 0)
	kept := p.keptHeadroom(targets, indexesOf(candidates))
	// Partitions of the same groups share a quoter, which remembers the groups that each pod fits.
	quoters := map[*view.Group]scaleup.Quoter{}
	for _, partition := range p.partitions(candidates) {
		if _, ours := proposals[partition.lead.Shard]; !ours {
			continue
		}
		first := partition.groups[0]
		if _, made := quoters[first]; !made {
			quoters[first] = scaleup.NewQuoter(p.view, p.world, partition.groups, o.ScaleUp)
		}
		share := float64(len(partition.candidates)) / float64(len(candidates))
		s := p.newPartitionSearch(partition, quoters[first], kept, int(share*searchBudget))
		found := s.run(1 + int(share*maxProposed))
		if p.expectsNodes(partition.groups, quoters[first]) {
			for i := range found {
				found[i].Stale = len(found[i].Buy) > 0
			}
		}
		proposals[partition.lead.Shard] = append(proposals[partition.lead.Shard], found...)
	}
	return proposals
}

// expectsNodes says whether some groups are about to get nodes for pending pods. What those leave free may make a proposal's purchase needless.
func (p *planner) expectsNodes(groups []*view.Group, quoter scaleup.Quoter) bool {
	return slices.ContainsFunc(p.awaitingNodes(groups), func(pod *simulator.Pod) bool { return !quoter.CannotBuyFor(pod) })
}

// consolidationCandidates returns the nodes that a proposal may have. It closes them, and the unneeded nodes.
// An empty node is about to be unneeded, unless headroom may be keeping it.
func (p *planner) consolidationCandidates(anyHeadroom bool) (candidates []*candidate) {
	for i := range p.view.Nodes {
		node := p.view.Nodes[i]
		g := node.Group
		if g == nil || !node.TakesPods() || p.isDestination[i] || p.keptForDrain[i] {
			continue
		}
		_, unneeded := g.Record.Timers.Unneeded[node.Name]
		if g.SeeksCheaper() && !g.Unresponsive && g.Template != nil {
			c, keep := p.evaluate(i)
			unneeded = unneeded || keep.Reason == reason.None && !c.busy() && !anyHeadroom
			if p.mayBeProposed(c, keep) {
				p.world.CloseNode(i)
				candidates = append(candidates, c)
				continue
			}
		}
		if unneeded {
			p.world.CloseNode(i)
		} else {
			p.world.ReopenNode(i) // It may have been proposed before.
		}
	}
	return candidates
}

// mayBeProposed takes what evaluate has returned.
func (p *planner) mayBeProposed(c *candidate, keep Keep) bool {
	runsOn := func(pod *simulator.Pod) bool { return !pod.Terminating() }
	return cmp.Or(keep, p.frozenForProposals(c)).Reason == reason.None && p.consolidatable(c) && !slices.ContainsFunc(c.Ending, runsOn)
}

func indexesOf(candidates []*candidate) (all []int) {
	for _, c := range candidates {
		all = append(all, c.index)
	}
	return all
}

// partition is candidates that are searched together, and the groups that their pods fit. Its prices are all real or all relative.
type partition struct {
	candidates []*candidate
	groups     []*view.Group
	// nodes has the positions of the candidates, and of the partition's share of the groups' other nodes that take pods.
	nodes []int
	// lead is the group whose holder searches the partition, and stores the proposals under its shard.
	lead *view.Group
}

// partitions divides the candidates by scale-up's components and by their kind of price, and large parts again by hash.
// Every replica with the same view gets the same partitions.
func (p *planner) partitions(candidates []*candidate) (partitions []partition) {
	components, _ := scaleup.Split(p.view, scaleup.Demand{Pods: onePodPerShape(p.world, candidates)}, p.options.ScaleUp)
	var wholes []*partition
	partitionOf := map[*view.Group]*partition{}
	add := func(groups ...*view.Group) {
		wholes = append(wholes, &partition{groups: groups})
		for _, g := range groups {
			partitionOf[g] = wholes[len(wholes)-1]
		}
	}
	for _, component := range components {
		for _, relative := range []bool{false, true} {
			add(slices.DeleteFunc(slices.Clone(component.Groups), func(g *view.Group) bool {
				return g.Unresponsive || g.AllOrNothing || g.Price.Relative() != relative
			})...)
		}
	}
	for _, c := range candidates {
		if partitionOf[c.Group] == nil { // None of the pods fits its next node.
			add(c.Group)
		}
		partitionOf[c.Group].candidates = append(partitionOf[c.Group].candidates, c)
	}
	for _, whole := range wholes {
		partitions = append(partitions, whole.split(p.view)...)
	}
	return partitions
}

func (whole partition) split(v *view.View) []partition {
	if len(whole.candidates) == 0 {
		return nil
	}
	leads := slices.SortedStableFunc(slices.Values(whole.groups), func(a, b *view.Group) int {
		return cmp.Compare(shard.Rank(a.ID), shard.Rank(b.ID))
	})
	parts := make([]partition, (len(whole.candidates)+partitionSize-1)/partitionSize)
	for i := range parts {
		parts[i] = partition{groups: whole.groups, lead: leads[i%len(leads)]}
	}
	partOf := func(node *view.Node) *partition { return &parts[shard.Rank(node.Name)%uint64(len(parts))] }
	for _, c := range whole.candidates {
		part := partOf(c.Node)
		part.candidates = append(part.candidates, c)
	}
	for _, g := range whole.groups {
		for _, i := range g.Nodes {
			if node := v.Nodes[i]; node.TakesPods() {
				part := partOf(node)
				part.nodes = append(part.nodes, i)
			}
		}
	}
	return slices.DeleteFunc(parts, func(part partition) bool { return len(part.candidates) == 0 })
}
