package simulator

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
)

// Assured takes pods that are about to be scheduled afresh, and says of each whether it is certain
// to find a node, wherever the scheduler puts the others and in whichever order. False proves nothing.
// Bound pods count as having left their nodes. The World is left as it was.
//
// This is a pigeonhole argument: a pod is assured if the others are too few, or too small, to take
// every node that it fits. It visits about len(pods) nodes for each pod set and each spread domain.
func (w *World) Assured(pods []*Pod) []bool {
	defer w.Rollback(w.Checkpoint())
	c := newContention(w, pods)
	for _, pod := range pods {
		if node, bound := w.snapshot.Index(pod.Node); bound {
			w.Unplace(pod, node)
		}
	}
	known := map[*podSet]bool{}
	assured := make([]bool, len(pods))
	for i, ps := range c.podSets {
		if _, asked := known[ps]; !asked {
			known[ps] = c.assured(ps, pods[i])
		}
		assured[i] = known[ps]
	}
	return assured
}

// ShareNodes says whether one open node passes the static filters of a pod of each list.
func (w *World) ShareNodes(a, b []*Pod) bool {
	usable := func(pods []*Pod) (nodes bitset.Set) {
		for _, pod := range pods {
			nodes.Union(w.allowed(w.preFilter(pod)))
		}
		return nodes
	}
	shared := usable(a)
	shared.Intersect(usable(b))
	shared.Intersect(w.open)
	return slices.ContainsFunc(shared, func(word uint64) bool { return word != 0 })
}

// contention is what some pods could do to each other when they are scheduled.
type contention struct {
	world *World
	// podSets has an entry for each pod.
	podSets []*podSet
	// These say how many of the pods a counter counts, how many have affinity to
	// what it counts, and how many have the anti-affinity term that it stands for.
	counted, withAffinity, withAntiAffinity map[*counter]int
	claims                                  map[claimKey]int
	withPorts, withClaims                   int
}

func newContention(w *World, pods []*Pod) *contention {
	c := &contention{
		world:            w,
		counted:          map[*counter]int{},
		withAffinity:     map[*counter]int{},
		withAntiAffinity: map[*counter]int{},
	}
	for _, pod := range pods {
		c.podSets = append(c.podSets, w.preFilter(pod))
	}
	c.claims = claimsOf(c.podSets)
	for _, ps := range c.podSets {
		c.add(ps, 1)
	}
	return c
}

func (c *contention) add(ps *podSet, n int) {
	for _, s := range ps.selectors {
		for _, counter := range s.counters {
			c.counted[counter] += n
		}
	}
	for _, term := range ps.filterState.affinity {
		for _, summand := range term.tally {
			c.withAffinity[summand.counter] += summand.sign * n
		}
	}
	for _, counter := range ps.ownAntiAffinity {
		c.withAntiAffinity[counter] += n
	}
	if len(ps.shape.ports) > 0 {
		c.withPorts += n
	}
	if ps.hasClaimsOrFeatures {
		c.withClaims += n
	}
}

func (c *contention) assured(ps *podSet, pod *Pod) bool {
	c.add(ps, -1) // From here on the counts are of the other pods.
	defer c.add(ps, 1)
	conflicts, bounded := c.conflicts(ps)
	if !bounded {
		return false
	}
	var contested []int
	for i, spread := range ps.filterState.spreads {
		if c.counted[spread.counter] > 0 && !spread.topology.isHostname() {
			contested = append(contested, i)
		}
	}
	switch len(contested) {
	case 0:
		var nodes []int
		for node := range c.world.fitting(ps, pod) {
			nodes = append(nodes, node)
			if len(nodes) == len(c.podSets) {
				break
			}
		}
		return c.leavesOneOf(nodes, pod, conflicts)
	case 1:
		return c.assuredInEachDomain(ps, pod, contested[0], conflicts)
	default:
		return false
	}
}

// conflicts returns how many of the others could close a node to the pod just by being placed on it.
// It is not bounded if one of them could close or open many nodes at once, or depends on the pod.
func (c *contention) conflicts(ps *podSet) (pods int, bounded bool) {
	beyondHosts := 0
	addAntiAffinity := func(t tally, others map[*counter]int) {
		for _, summand := range t {
			n := summand.sign * others[summand.counter]
			pods += n
			if !summand.topology.isHostname() {
				beyondHosts += n
			}
		}
	}
	addAntiAffinity(ps.filterState.antiAffinity, c.counted)
	for _, s := range ps.selectors {
		addAntiAffinity(s.antiAffinity, c.withAntiAffinity)
	}
	for _, spread := range ps.filterState.spreads {
		if spread.topology.isHostname() {
			pods += c.counted[spread.counter]
		}
	}
	if len(ps.shape.ports) > 0 {
		pods += c.withPorts
	}
	if ps.hasClaimsOrFeatures {
		pods += c.withClaims
	}
	return pods, beyondHosts == 0 && !c.linkedByAffinity(ps) && !c.sharesDevices(ps)
}

func (c *contention) linkedByAffinity(ps *podSet) bool {
	links := 0
	for _, term := range ps.filterState.affinity {
		for _, summand := range term.tally {
			links += summand.sign * c.counted[summand.counter]
		}
	}
	for _, s := range ps.selectors {
		for _, counter := range s.counters {
			links += c.withAffinity[counter]
		}
	}
	return links > 0
}

func (c *contention) sharesDevices(ps *podSet) bool {
	for r := range ps.labels.eachRef() {
		if r.use == usesDeviceClaim && c.claims[r.key(ps.shape.Namespace)] > 1 {
			return true
		}
	}
	return false
}

// assuredInEachDomain is for a spread constraint that counts some of the others. The emptiest
// domain always satisfies it, and the others decide which domain that will be.
func (c *contention) assuredInEachDomain(ps *podSet, pod *Pod, constraint, conflicts int) bool {
	spread := ps.filterState.spreads[constraint]
	withoutSpread := new(*ps)
	withoutSpread.filterState = new(*ps.filterState)
	withoutSpread.filterState.spreads = slices.Delete(slices.Clone(ps.filterState.spreads), constraint, constraint+1)

	byDomain := make([][]int, len(spread.spreadScope.sizes))
	withEnoughNodes := 0
	for node := range c.world.fitting(withoutSpread, pod) {
		if !spread.spreadScope.nodes.Has(node) {
			continue
		}
		domain := spread.topology.domain[node]
		byDomain[domain] = append(byDomain[domain], node)
		if len(byDomain[domain]) == len(c.podSets) {
			withEnoughNodes++
		}
		if withEnoughNodes == spread.spreadScope.domains {
			break
		}
	}
	for domain, size := range spread.spreadScope.sizes {
		if size > 0 && !c.leavesOneOf(byDomain[domain], pod, conflicts) {
			return false
		}
	}
	return spread.spreadScope.domains >= max(spread.minDomains, 1)
}

// leavesOneOf says whether the others cannot take all of these nodes, each of which the pod fits.
// The conflicting pods are given the emptiest nodes. To fill the rest takes a least number
// of pods and a least amount of resources, and the others must fall short of one of the two.
func (c *contention) leavesOneOf(nodes []int, pod *Pod, conflicts int) bool {
	if len(nodes) >= len(c.podSets) {
		return true
	}
	if len(nodes) <= conflicts {
		return false
	}
	// Amounts are shares of one node, so that resources can be compared.
	request := pod.Shape.Requests
	unit := c.world.nodes.At(nodes[0]).node.Allocatable
	names := slices.DeleteFunc(request.Names(), func(name corev1.ResourceName) bool { return unit.Get(name) == 0 })
	share := func(r Resources, name corev1.ResourceName) float64 {
		return float64(r.Get(name)) / float64(unit.Get(name))
	}
	largest := make([]int64, len(names))
	var amount float64
	for _, other := range c.podSets {
		var dominant float64
		for i, name := range names {
			largest[i] = max(largest[i], other.shape.Requests.Get(name))
			dominant = max(dominant, share(other.shape.Requests, name))
		}
		amount += dominant
	}
	var own float64
	for _, name := range names {
		own = max(own, share(request, name))
	}

	podsToFill := make([]int64, len(nodes))
	amountToFill := make([]float64, len(nodes))
	for n, node := range nodes {
		slack := c.world.FreeFor(pod, node).Plus(request, -1)
		podsToFill[n] = int64(len(c.podSets))
		amountToFill[n] = math.Inf(1)
		for i, name := range names {
			podsToFill[n] = min(podsToFill[n], 1+max(0, slack.Get(name))/largest[i])
			amountToFill[n] = min(amountToFill[n], max(0, share(slack, name)))
		}
	}
	kept := len(nodes) - conflicts
	return sumOfLeast(podsToFill, kept) >= int64(len(c.podSets)) || sumOfLeast(amountToFill, kept) >= amount-own
}

func sumOfLeast[T int64 | float64](values []T, n int) (sum T) {
	slices.Sort(values)
	for _, value := range values[:n] {
		sum += value
	}
	return sum
}
