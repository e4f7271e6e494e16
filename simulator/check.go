package simulator

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
)

// Verdict says whether a pod can run on a node.
type Verdict uint8

// Unknown is the verdict on a pod with a field that is not modelled, unless a modelled filter refuses it.
const (
	DoesNotFit Verdict = iota
	Fits
	Unknown
)

// Refusal names the filter that keeps a pod off a node. It is empty if none does.
type Refusal string

// The filters. `shardscaler explain` prints these codes, so they never change.
const (
	RefusedClosed       Refusal = "closed"
	RefusedSelector     Refusal = "nodeSelector"
	RefusedTaint        Refusal = "taint"
	RefusedResources    Refusal = "resources"
	RefusedPorts        Refusal = "hostPort"
	RefusedSpread       Refusal = "topologySpread"
	RefusedAffinity     Refusal = "podAffinity"
	RefusedAntiAffinity Refusal = "podAntiAffinity"
	RefusedFeature      Refusal = "nodeFeature"

	RefusedClaim       Refusal = "claimMissing"
	RefusedUnbound     Refusal = "claimUnbound"
	RefusedClaimInUse  Refusal = "claimInUse"
	RefusedVolumeZone  Refusal = "volumeUnreachable"
	RefusedStorage     Refusal = "storageCapacity"
	RefusedDriver      Refusal = "csiDriver"
	RefusedDisk        Refusal = "diskInUse"
	RefusedAttachLimit Refusal = "attachLimit"
	RefusedDeviceClass Refusal = "deviceClassMissing"
	RefusedDeviceNode  Refusal = "devicesUnreachable"
	RefusedDevices     Refusal = "devices"
)

// These keep a pod off a node because the answer is Unknown there.
const (
	UnknownDevices       Refusal = "unknownDevices"
	UnknownNodeResources Refusal = "unknownNodeResources"
)

// filterState is a pod set's constraints, bound to the World's counters. It is like the state that the scheduler's
// PreFilter computes, but stays valid as pods move.
type filterState struct {
	filter  *nodeFilter
	spreads []spreadCheck
	// affinity has a tally for each term, and antiAffinity is one for all of its terms.
	affinity     []affinityCheck
	antiAffinity tally
	// selfMatch means that the pod satisfies its own affinity, and so may be the first pod that matches.
	selfMatch bool
	// selectorsRead are the selectors behind all of these counters.
	selectorsRead []*podSelector
}

type affinityCheck struct {
	tally
	topology *topology
}

type spreadCheck struct {
	*counter
	minDomains int
	// slack is how far the node's domain may be above the minimum before the pod is added: maxSkew,
	// less one if the pod counts itself.
	slack int
}

// preFilter returns a pod's podSet, and builds its filterState on first use.
func (w *World) preFilter(pod *Pod) *podSet {
	ps := w.podSetOf(pod)
	if ps.filterState != nil {
		return ps
	}
	c := &filterState{filter: w.filter(&ps.shape.rules, allFilterOptions)}
	count := func(terms []podTerm, topologyKey string, in *spreadScope) (counted *counter, selfMatch bool) {
		w.indexPodsIn(in)
		s := w.selectorIndex.podSelector(terms)
		c.selectorsRead = append(c.selectorsRead, s)
		return counterIn(&s.counters, w.topology(topologyKey), in, s.podSets), slices.Contains(ps.selectors, s)
	}
	for i := range ps.shape.spreads {
		constraint := &ps.shape.spreads[i]
		counted, selfMatch := count([]podTerm{constraint.podTerm}, constraint.topologyKey, w.spreadScope(ps.shape, constraint))
		check := spreadCheck{counter: counted, minDomains: constraint.minDomains, slack: constraint.maxSkew}
		if selfMatch {
			check.slack--
		}
		c.spreads = append(c.spreads, check)
	}
	for _, term := range ps.shape.affinity {
		check := affinityCheck{topology: w.topology(term.topologyKey)}
		for _, s := range ps.shape.affinitySummands {
			counted, _ := count(s.terms, term.topologyKey, nil)
			check.tally = append(check.tally, signedCounter{counted, s.sign})
		}
		c.affinity = append(c.affinity, check)
	}
	c.selfMatch = len(c.affinity) > 0 && w.selectorIndex.matches(ps.shape.affinity, ps)
	for _, s := range ps.shape.antiAffinitySummands {
		counted, _ := count(s.terms, s.terms[0].topologyKey, nil)
		c.antiAffinity = append(c.antiAffinity, signedCounter{counted, s.sign})
	}
	ps.filterState = c
	return ps
}

// Check says whether a pod could be placed on a node now. The node that the pod is
// bound to plays no part; to move a pod, Unplace it first.
func (w *World) Check(pod *Pod, node int) Verdict {
	ps := w.preFilter(pod)
	refusal := w.explain(ps, pod, node)
	switch {
	case refusal == UnknownDevices || refusal == UnknownNodeResources:
		return Unknown
	case refusal != "":
		return DoesNotFit
	case w.shapeOf(ps).Unknown != "":
		return Unknown
	default:
		return Fits
	}
}

// FailedFilter returns the first modelled filter that keeps a pod off a node.
func (w *World) FailedFilter(pod *Pod, node int) Refusal {
	return w.explain(w.preFilter(pod), pod, node)
}

func (w *World) explain(ps *podSet, pod *Pod, node int) Refusal {
	if refusal := w.runFilters(ps, node); refusal != "" {
		return refusal
	}
	return w.runFiltersWithNominatedPods(ps, pod, node)
}

// runFilters returns the first filter that keeps a pod set off a node. It ignores nominated pods.
func (w *World) runFilters(ps *podSet, node int) Refusal {
	switch {
	case !w.open.Has(node):
		return RefusedClosed
	case !ps.filterState.filter.allowed(w).Has(node):
		if ps.shape.rules.selects(w.nodes.At(node).asNode()) {
			return RefusedTaint
		}
		return RefusedSelector
	case !w.fitsResources(ps, node):
		return RefusedResources
	case w.hasPortConflict(ps, node):
		return RefusedPorts
	case ps.filterState.violatedSpread(node) != nil:
		return RefusedSpread
	case !ps.filterState.satisfiesAffinity(node):
		return RefusedAffinity
	case ps.violatesAntiAffinity(node):
		return RefusedAntiAffinity
	default:
		return w.filterClaimsAndFeatures(ps, node)
	}
}

// FeasibleIgnoringTopology returns the open nodes that would take a pod if topology spread, pod
// affinity and nominated pods did not matter.
func (w *World) FeasibleIgnoringTopology(pod *Pod) []int {
	ps := w.preFilter(pod)
	nodes := slices.Grow([]int(nil), w.countAllowed(ps))
	for block, allowed := range w.allowed(ps) {
		for node := range bitset.Members(block, allowed&w.open.Word(block)) {
			if w.fitsResources(ps, node) && !w.hasPortConflict(ps, node) && w.filterClaimsAndFeatures(ps, node) == "" {
				nodes = append(nodes, node)
			}
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	return nodes
}

// fitsResources says whether a node has the resources for a pod set, but for those that devices would provide.
func (w *World) fitsResources(ps *podSet, node int) bool {
	free := w.freeFor(ps.shape, node)
	if free.Covers(&ps.shape.Requests) {
		return true
	}
	if !ps.hasClaimsOrFeatures || !free.coversStandard(&ps.shape.Requests) {
		return false
	}
	fromDevices := w.extendedFromDevices(w.resolveClaims(ps), node)
	for name, amount := range ps.shape.Requests.Extended {
		provides := func(e extendedRequest) bool { return e.resource == name }
		if amount > free.Extended[name] && !slices.ContainsFunc(fromDevices, provides) {
			return false
		}
	}
	return true
}

func (w *World) hasPortConflict(ps *podSet, node int) bool {
	return len(ps.shape.ports) > 0 && portsConflict(ps.shape.ports, w.nodes.Edit(node).usedPorts())
}

// violatedSpread returns the first spread constraint that the node would break.
func (c *filterState) violatedSpread(node int) *spreadCheck {
	for i := range c.spreads {
		if s := &c.spreads[i]; s.topology.domain[node] == noDomain || s.countInDomain(node)-s.minimum() > s.slack {
			return s
		}
	}
	return nil
}

// minimum is the global minimum of a spread constraint: the count of its emptiest domain, or zero if there are fewer
// domains than minDomains.
func (s *spreadCheck) minimum() int {
	if s.spreadScope.domains < max(s.minDomains, 1) || len(s.counts) < s.spreadScope.domains {
		return 0
	}
	return s.lowest()
}

// satisfiesAffinity says whether each term has a matching pod in the node's domain. As in the scheduler, a pod that
// matches its own terms may go anywhere while no other pod matches them.
func (c *filterState) satisfiesAffinity(node int) bool {
	satisfied := true
	first := c.selfMatch
	for _, counted := range c.affinity {
		if counted.topology.domain[node] == noDomain {
			return false
		}
		satisfied = satisfied && counted.countInDomain(node) > 0
		first = first && !counted.countsAny()
	}
	return satisfied || first
}

// violatesAntiAffinity checks both directions: the pod's own terms, and the terms of other pods that select it.
func (ps *podSet) violatesAntiAffinity(node int) bool {
	conflicts := ps.filterState.antiAffinity.countInDomain(node)
	for _, s := range ps.selectors {
		conflicts += s.antiAffinity.countInDomain(node)
	}
	return conflicts > 0
}

// barredHosts returns nodes of a block that anti-affinity over hosts refuses, though perhaps not all of them.
func (ps *podSet) barredHosts(block int) uint64 {
	added, subtracted := ps.filterState.antiAffinity.hostsIn(block)
	for _, s := range ps.selectors {
		more, less := s.antiAffinity.hostsIn(block)
		added |= more
		subtracted |= less
	}
	return added &^ subtracted
}

// HasPodAffinity says whether such a pod can only run near certain others.
func (s *Shape) HasPodAffinity() bool { return len(s.affinity) > 0 }

// MatchesOwnAffinity says whether a pod matches its own affinity. It must then join the pods that
// match too, and may go anywhere only once the last of them is gone.
func (w *World) MatchesOwnAffinity(pod *Pod) bool {
	return pod.Shape.HasPodAffinity() && w.preFilter(pod).filterState.selfMatch
}

// HasAffinityMatch says whether a pod that is on some node matches this pod's affinity.
func (w *World) HasAffinityMatch(pod *Pod) bool {
	return slices.ContainsFunc(w.preFilter(pod).filterState.affinity, affinityCheck.countsAny)
}

// FeasibleWithTopologyLabels returns the Suitable nodes that also have the topology labels which the pod's spread
// constraints and affinity terms name. The others refuse the pod wherever the rest of the pods run.
func (w *World) FeasibleWithTopologyLabels(pod *Pod) []int {
	state := w.preFilter(pod).filterState
	return slices.DeleteFunc(w.FeasibleIgnoringTopology(pod), func(node int) bool {
		outside := func(t *topology) bool { return t.domain[node] == noDomain }
		return slices.ContainsFunc(state.affinity, func(a affinityCheck) bool { return outside(a.topology) }) ||
			slices.ContainsFunc(state.spreads, func(s spreadCheck) bool { return outside(s.topology) })
	})
}
