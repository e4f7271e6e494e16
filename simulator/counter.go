package simulator

import "github.com/shardscaler/shardscaler/simulator/internal/bitset"

// counter counts pods in each domain of a topology, for topology spread, affinity or anti-affinity. It is updated
// with every move, in constant time, where kube-scheduler counts anew in each PreFilter.
//
// Topology spread needs the smallest count of any domain, so the counter also keeps a histogram of its counts.
// Invariant: no domain has a count between zero and floor. A move can only lower floor, and lowest raises it to the
// first count that occurs, which takes about one step for each move.
type counter struct {
	topology *topology
	// spreadScope is set for topology spread, which counts only on some nodes and skips terminating pods.
	spreadScope *spreadScope
	// counts has no zeros.
	counts map[int32]int32
	// pods is the sum of counts.
	pods int
	// hosts is nil until occupiedHosts is first called.
	hosts bitset.Set
	// histogram[n] is the number of domains with n pods. histogram[0] means nothing.
	histogram []int32
	floor     int32
}

func newCounter(t *topology, s *spreadScope) *counter {
	return &counter{topology: t, spreadScope: s, counts: map[int32]int32{}, histogram: []int32{0}, floor: 1}
}

// counterIn finds a counter in a list, or adds one that starts from the pods of some pod sets.
func counterIn(list *[]*counter, t *topology, s *spreadScope, podSets []*podSet) *counter {
	for _, c := range *list {
		if c.topology == t && c.spreadScope == s {
			return c
		}
	}
	c := newCounter(t, s)
	for _, ps := range podSets {
		for _, m := range ps.bound {
			c.record(m)
		}
		for _, m := range ps.moves {
			c.record(m)
		}
	}
	*list = append(*list, c)
	return c
}

func (c *counter) record(m move) {
	domain := c.topology.domain[m.node]
	if domain == noDomain || c.spreadScope != nil && (m.terminating || !c.spreadScope.nodes.Has(int(m.node))) {
		return
	}
	was := c.counts[domain]
	now := was + int32(m.delta)
	if int(now) == len(c.histogram) {
		c.histogram = append(c.histogram, 0)
	}
	c.histogram[was]--
	c.histogram[now]++
	if now == 0 {
		delete(c.counts, domain)
	} else {
		c.counts[domain] = now
		c.floor = min(c.floor, now)
	}
	c.pods += int(m.delta)
	if c.hosts != nil {
		c.hosts.Put(int(m.node), now > 0)
	}
}

// occupiedHosts returns the nodes that have a pod. The topology must have oneNodeEach.
func (c *counter) occupiedHosts() bitset.Set {
	if c.hosts == nil {
		c.hosts = bitset.Set{}
		for domain := range c.counts {
			c.hosts.Put(int(c.topology.firstNode[domain]), true)
		}
	}
	return c.hosts
}

// countInDomain counts the pods in a node's domain.
func (c *counter) countInDomain(node int) int { return int(c.counts[c.topology.domain[node]]) }

// lowest returns the smallest count of the domains that have any pod. There must be one.
func (c *counter) lowest() int {
	for c.histogram[c.floor] == 0 {
		c.floor++
	}
	return int(c.floor)
}
