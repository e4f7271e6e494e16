package simulator

import "slices"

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

// The filters, worded to follow the name of a node or group.
const (
	RefusedClosed       Refusal = "takes no new pods"
	RefusedSelector     Refusal = "does not match the node selector or affinity"
	RefusedTaint        Refusal = "has an untolerated taint"
	RefusedResources    Refusal = "has too few resources"
	RefusedPorts        Refusal = "has a host port in use"
	RefusedSpread       Refusal = "would break topology spread"
	RefusedAffinity     Refusal = "does not satisfy pod affinity"
	RefusedAntiAffinity Refusal = "would break pod anti-affinity"
	RefusedFeature      Refusal = "does not declare a feature that the pod needs"

	RefusedClaim       Refusal = "cannot help while a claim is missing, being deleted or another pod's"
	RefusedUnbound     Refusal = "cannot help until a volume claim is bound"
	RefusedClaimInUse  Refusal = "cannot help while a claim is in use"
	RefusedVolumeZone  Refusal = "cannot reach the pod's volume"
	RefusedStorage     Refusal = "has no volume or storage capacity for the pod's claim"
	RefusedDriver      Refusal = "lacks a volume's CSI driver"
	RefusedDisk        Refusal = "has the pod's disk in use"
	RefusedAttachLimit Refusal = "cannot attach more volumes"
	RefusedDeviceClass Refusal = "cannot help while a device class is missing"
	RefusedDeviceNode  Refusal = "cannot reach the pod's allocated devices"
	RefusedDevices     Refusal = "has too few suitable devices"
)

// These keep a pod off a node because the answer is Unknown there.
const (
	undecidedDevices       Refusal = "cannot be judged: allocating spec.resourceClaims failed or took too long"
	undecidedNodeResources Refusal = "cannot be judged: its devices have nodeAllocatableResources, which is not modelled"
)

// checks is a kind's constraints, bound to the World's counters.
type checks struct {
	filter          *nodeFilter
	spreads         []spreadCheck
	affinity, avoid []*counter
	// ownMatch means that the pod satisfies its own affinity, and so may be the first of its kind.
	ownMatch bool
	// reads are the selections behind all of these counters.
	reads []*selection
}

type spreadCheck struct {
	*counter
	minDomains int
	// slack is how far above the emptiest domain the pod's own may be before it arrives.
	slack int
}

// checked returns a pod's kind, with its checks in place.
func (w *World) checked(pod *Pod) *kind {
	k := w.kindOf(pod)
	if k.checks != nil {
		return k
	}
	c := &checks{filter: w.filter(&k.shape.rules, allAspects)}
	count := func(terms []podTerm, topologyKey string, in *scope) (counted *counter, ownMatch bool) {
		w.enrolScope(in)
		s := w.census.selection(terms)
		c.reads = append(c.reads, s)
		return counterIn(&s.counters, w.topology(topologyKey), in, s.kinds), slices.Contains(k.selections, s)
	}
	for i := range k.shape.spreads {
		constraint := &k.shape.spreads[i]
		counted, ownMatch := count([]podTerm{constraint.podTerm}, constraint.topologyKey, w.scope(k.shape, constraint))
		check := spreadCheck{counter: counted, minDomains: constraint.minDomains, slack: constraint.maxSkew}
		if ownMatch {
			check.slack--
		}
		c.spreads = append(c.spreads, check)
	}
	for _, term := range k.shape.affinity {
		counted, ownMatch := count(k.shape.affinity, term.topologyKey, nil)
		c.affinity, c.ownMatch = append(c.affinity, counted), ownMatch
	}
	for i, term := range k.shape.repels {
		counted, _ := count(k.shape.repels[i:i+1], term.topologyKey, nil)
		c.avoid = append(c.avoid, counted)
	}
	k.checks = c
	return k
}

// Check says whether a pod could be placed on a node now. The node that the pod is
// bound to plays no part; to move a pod, Unplace it first.
func (w *World) Check(pod *Pod, node int) Verdict {
	k := w.checked(pod)
	switch refusal := w.explain(k, pod, node); {
	case refusal == undecidedDevices || refusal == undecidedNodeResources:
		return Unknown
	case refusal != "":
		return DoesNotFit
	case w.shapeOf(k).Unknown != "":
		return Unknown
	default:
		return Fits
	}
}

// Explain returns the first modelled filter that keeps a pod off a node.
func (w *World) Explain(pod *Pod, node int) Refusal { return w.explain(w.checked(pod), pod, node) }

func (w *World) explain(k *kind, pod *Pod, node int) Refusal {
	if refusal := w.refusal(k, node); refusal != "" {
		return refusal
	}
	return w.besideNominees(k, pod, node)
}

func (w *World) refusal(k *kind, node int) Refusal {
	switch {
	case !w.open.has(node):
		return RefusedClosed
	case !k.checks.filter.allowed(w).has(node):
		if k.shape.rules.selects(w.nodes[node].describe()) {
			return RefusedTaint
		}
		return RefusedSelector
	case !w.covers(k, node):
		return RefusedResources
	case w.portsClash(k, node):
		return RefusedPorts
	case k.checks.skewed(node) != nil:
		return RefusedSpread
	case !k.checks.attracted(node):
		return RefusedAffinity
	case k.repelled(node):
		return RefusedAntiAffinity
	default:
		return w.unmet(k, node)
	}
}

// Suitable returns the open nodes that would take a pod if topology spread, pod
// affinity and nominees did not matter.
func (w *World) Suitable(pod *Pod) []int {
	k := w.checked(pod)
	nodes := slices.Grow([]int(nil), w.choices(k))
	for block, allowed := range w.allowed(k) {
		for node := range nodesIn(block, allowed&w.open.word(block)) {
			if w.covers(k, node) && !w.portsClash(k, node) && w.unmet(k, node) == "" {
				nodes = append(nodes, node)
			}
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	return nodes
}

func (w *World) portsClash(k *kind, node int) bool {
	return len(k.shape.ports) > 0 && clash(k.shape.ports, w.nodes[node].takenPorts())
}

// skewed returns the first spread constraint that the node would break.
func (c *checks) skewed(node int) *spreadCheck {
	for i := range c.spreads {
		if s := &c.spreads[i]; s.topology.domain[node] == noDomain || s.near(node)-s.minimum() > s.slack {
			return s
		}
	}
	return nil
}

func (s *spreadCheck) minimum() int {
	if s.scope.domains < max(s.minDomains, 1) || len(s.counts) < s.scope.domains {
		return 0
	}
	return s.lowest()
}

func (c *checks) attracted(node int) bool {
	satisfied, first := true, c.ownMatch
	for _, counted := range c.affinity {
		if counted.topology.domain[node] == noDomain {
			return false
		}
		satisfied = satisfied && counted.near(node) > 0
		first = first && len(counted.counts) == 0
	}
	return satisfied || first
}

func (k *kind) repelled(node int) bool {
	for _, counted := range k.checks.avoid {
		if counted.near(node) > 0 {
			return true
		}
	}
	for _, s := range k.selections {
		for _, counted := range s.repellers {
			if counted.near(node) > 0 {
				return true
			}
		}
	}
	return false
}
