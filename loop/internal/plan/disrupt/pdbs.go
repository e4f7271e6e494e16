package disrupt

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// pdbRecoveryTime is how long a new pod may take to become ready, and give its PDB back an eviction.
const pdbRecoveryTime = 5 * time.Minute

// RetryFor returns how long a drain goes on while it can evict nothing. Once nodes have been bought for it,
// giving up leaves both them and the old node to pay for, so it also waits for its PDBs to recover.
func RetryFor(drain ledger.Drain, configured time.Duration) time.Duration {
	if drain.Reason == ledger.Cheaper || drain.Reason.Rolls() {
		return max(configured, pdbRecoveryTime)
	}
	return configured
}

// pdbTracker counts the evictions that are decided, but that the PDBs do not show yet.
type pdbTracker struct {
	rules  *drainrule.Rules
	surges surgeCheck
	// charged has an entry, perhaps zero, for each PDB that a drain is drawing on.
	charged map[*view.PDB]int
}

func newPDBTracker(rules *drainrule.Rules, surges surgeCheck) pdbTracker {
	return pdbTracker{rules: rules, surges: surges, charged: map[*view.PDB]int{}}
}

// charge counts the pods' evictions against their PDBs.
func (t pdbTracker) charge(pods []*simulator.Pod) {
	for _, pod := range pods {
		for _, pdb := range t.rules.ChargedPDBs(pod) {
			t.charged[pdb]++
		}
	}
}

// markInUse notes that a drain draws on the pod's PDBs, with evictions that they already show.
func (t pdbTracker) markInUse(pod *simulator.Pod) {
	for _, pdb := range t.rules.PDBsOf(pod) {
		t.charged[pdb] += 0
	}
}

// refuses says whether a PDB allows no eviction of the pod now, even after a surge.
func (t pdbTracker) refuses(pdb *view.PDB, pod *simulator.Pod) bool {
	return pdb.Allowed <= 0 && !t.surges.satisfiesPDB(pod, pdb)
}

// exhausted says whether one of the pod's PDBs allows no eviction, although no drain of ours draws on it.
func (t pdbTracker) exhausted(pod *simulator.Pod) bool {
	return slices.ContainsFunc(t.rules.ChargedPDBs(pod), func(pdb *view.PDB) bool {
		_, ours := t.charged[pdb]
		return !ours && t.refuses(pdb, pod)
	})
}

// blockedByPDB says whether the pod's PDB is exhausted. A PDB that is about to recover
// must not cost a node its timer or its place in a replacement, or every drain would restart the others' wait.
func (p *planner) blockedByPDB(c *candidate, pod *simulator.Pod) bool {
	waiting := !c.since.IsZero() || c.Replacement != nil
	return p.pdbs.exhausted(pod) &&
		(!waiting || p.view.Now.Sub(p.view.Owner(pod.Traits.Owner.UID).Newest) > pdbRecoveryTime)
}

// allow says whether the pods' drain can start now, and finish. A node may have
// more pods than a PDB allows at once, if no other drain draws on that PDB
// and their replacement pods restore it: they then go one after another.
func (t pdbTracker) allow(pods []*simulator.Pod) bool {
	wanted, notReplaced := map[*view.PDB]int{}, map[*view.PDB]bool{}
	for _, pod := range pods {
		for _, pdb := range t.rules.ChargedPDBs(pod) {
			wanted[pdb]++
			notReplaced[pdb] = notReplaced[pdb] || pod.Traits.Owner.UID == ""
			charged, shared := t.charged[pdb]
			if t.refuses(pdb, pod) || (shared || notReplaced[pdb]) && charged+wanted[pdb] > pdb.Allowed {
				return false
			}
		}
	}
	return true
}

// needsDestination says whether a pod of a half-built group may go only if it has room elsewhere. That is
// so if its PDB does not allow all of the group's evictions at once: the drain would stall halfway.
func (p *planner) needsDestination(g *view.Group, pod *simulator.Pod) bool {
	if p.halfBuiltEvictions[g] == nil {
		p.halfBuiltEvictions[g] = map[*view.PDB]int{}
		for _, i := range g.Nodes {
			for _, evicted := range p.rules.Classify(p.view.Nodes[i].Pods).Evicted() {
				for _, pdb := range p.rules.PDBsOf(evicted) {
					p.halfBuiltEvictions[g][pdb]++
				}
			}
		}
	}
	return slices.ContainsFunc(p.rules.PDBsOf(pod), func(pdb *view.PDB) bool {
		return p.halfBuiltEvictions[g][pdb] > pdb.Allowed
	})
}
