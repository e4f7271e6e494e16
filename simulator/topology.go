package simulator

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
)

const (
	noDomain = -1
	// Only so many domains of a topology have their nodes listed: all zones, but not all hosts.
	listedDomains = 64
)

// topology numbers the values of one node label, its domains.
type topology struct {
	key string
	ids map[string]int32
	// domain holds each node's domain, or noDomain.
	domain  []int32
	members [listedDomains]bitset.Set
	// firstNode holds each domain's first node, and shared says that some domain has had another.
	firstNode []int32
	shared    bool
}

func (w *World) topology(key string) *topology {
	return w.topologies.get(key, func() *topology {
		t := &topology{key: key, ids: map[string]int32{}, domain: make([]int32, 0, w.nodes.Len())}
		for i := range w.nodes.Len() {
			t.push(w.nodes.At(i))
		}
		return t
	})
}

// isHostname says whether each node is a domain of its own.
func (t *topology) isHostname() bool { return t.key == corev1.LabelHostname }

// oneNodeEach says whether no domain has ever had two nodes, as with hostnames unless they repeat.
func (t *topology) oneNodeEach() bool { return !t.shared }

func (t *topology) push(n *simNode) {
	value, labelled := n.label(t.key)
	if !labelled {
		t.domain = append(t.domain, noDomain)
		return
	}
	id, ok := t.ids[value]
	if !ok {
		id = int32(len(t.ids))
		t.ids[value] = id
		t.firstNode = append(t.firstNode, int32(len(t.domain)))
	}
	t.shared = t.shared || int(t.firstNode[id]) != len(t.domain)
	if id < listedDomains {
		t.members[id].Put(len(t.domain), true)
	}
	t.domain = append(t.domain, id)
}

func (t *topology) pop() {
	node := len(t.domain) - 1
	if id := t.domain[node]; id != noDomain && id < listedDomains {
		t.members[id].Put(node, false)
	}
	t.domain = t.domain[:node]
}

// nodesInSameDomain returns the nodes in a node's domain, or nil if they are not listed.
func (t *topology) nodesInSameDomain(node int) bitset.Set {
	if id := t.domain[node]; id != noDomain && id < listedDomains {
		return t.members[id]
	}
	return nil
}
