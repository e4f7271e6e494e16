package simulator

// counter counts pods in each domain of a topology.
type counter struct {
	topology *topology
	// scope is set for topology spread, which counts only on some nodes and skips terminating pods.
	scope *scope
	// counts has no zeros.
	counts map[int32]int32
	// histogram[n] is the number of domains with n pods. Those below floor are zero, but for histogram[0].
	histogram []int32
	floor     int32
}

// counterIn finds a counter in a list, or adds one that starts from the members of some kinds.
func counterIn(list *[]*counter, t *topology, s *scope, kinds []*kind) *counter {
	for _, c := range *list {
		if c.topology == t && c.scope == s {
			return c
		}
	}
	c := &counter{topology: t, scope: s, counts: map[int32]int32{}, histogram: []int32{0}, floor: 1}
	for _, k := range kinds {
		for _, m := range k.bound {
			c.record(m)
		}
		for _, m := range k.members {
			c.record(m)
		}
	}
	*list = append(*list, c)
	return c
}

func (c *counter) record(m move) {
	domain := c.topology.domain[m.node]
	if domain == noDomain || c.scope != nil && (m.terminating || !c.scope.nodes.has(int(m.node))) {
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
		c.counts[domain], c.floor = now, min(c.floor, now)
	}
}

// near counts the pods in a node's domain.
func (c *counter) near(node int) int { return int(c.counts[c.topology.domain[node]]) }

// lowest returns the smallest count of the domains that have any pod. There must be one.
func (c *counter) lowest() int {
	for c.histogram[c.floor] == 0 {
		c.floor++
	}
	return int(c.floor)
}
