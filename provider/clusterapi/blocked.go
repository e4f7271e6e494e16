package clusterapi

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/utils/ptr"
)

const rolloutReason = "its MachineDeployment is being rolled out"

// scaleDownBlock says why lowering replicas would not remove the machines that we mark, if so.
func (p *clusterAPI) scaleDownBlock(g *group, m members) string {
	living := m.living()
	var markedByOthers []string
	for _, one := range living {
		if mark, marked := one.Annotations[p.key(markName)]; marked && !ourMark(mark) {
			markedByOthers = append(markedByOthers, one.Name)
		}
	}
	switch {
	case g.paused():
		return fmt.Sprintf("its %s is paused", g.Kind)
	case rollingOut(m.sets):
		return rolloutReason
	case len(g.Spec.ProviderIDs) > 0 && len(m.machines) == 0:
		return "its MachinePool has no Machines, so none can be chosen"
	case len(markedByOthers) > 0:
		return fmt.Sprintf("Machine %s would be removed in place of the chosen one: delete it, or its annotation %s",
			slices.Min(markedByOthers), p.key(markName))
	case len(living) < *g.Spec.Replicas && len(living) < len(m.machines):
		return "one of its Machines is being replaced"
	}
	return ""
}

// rollout is empty unless one is under way.
func rollout(sets []*group) string {
	if rollingOut(sets) {
		return rolloutReason
	}
	return ""
}

// rollingOut is true while any MachineSet but the newest has machines, or is meant to.
func rollingOut(sets []*group) bool {
	newest := newestRevision(sets)
	inUse := 0
	for _, set := range sets {
		if ptr.Deref(set.Spec.Replicas, 0) > 0 || set.Status.Replicas > 0 {
			inUse++
			if inUse > 1 || revision(set) < newest {
				return true
			}
		}
	}
	return false
}

// outdatedSets says, by the ID of each MachineSet that a newer one has superseded, why its machines are outdated.
func outdatedSets(sets []*group) map[string]string {
	reasons := map[string]string{}
	newest := newestRevision(sets)
	for _, set := range sets {
		if revision(set) < newest {
			reasons[set.id()] = fmt.Sprintf("it is of revision %d, and its MachineDeployment is at revision %d", revision(set), newest)
		}
	}
	return reasons
}

func newestRevision(sets []*group) (newest int) {
	for _, set := range sets {
		newest = max(newest, revision(set))
	}
	return newest
}

func revision(set *group) int {
	number, _ := strconv.Atoi(set.Annotations[revisionKey]) // One without a revision counts as the oldest.
	return number
}
