package simulator

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
	"github.com/shardscaler/shardscaler/simulator/internal/cow"
)

// nodeTable is a snapshot's nodes as a World starts with them. It is never changed, and a World copies only the
// blocks of it that it writes to. So a World costs in proportion to what happens in it, and not to the cluster.
type nodeTable struct {
	// infos are the nodes that the table was made from.
	infos  []*NodeInfo
	nodes  cow.Array[simNode]
	free   cow.Array[Resources]
	blocks []blockBound
	// antiAffinity has the nodes on which a pod has anti-affinity.
	antiAffinity bitset.Set
	// classes rest on no pod, so tables share them until a Node changes.
	classes *sharedClasses
}

type sharedClasses struct {
	mu     sync.Mutex
	byKeys memo[string, *nodeClasses]
}

// updateNodeTable returns the table of some nodes. It converts only those that the last table, which may be nil,
// does not have in the same position.
func updateNodeTable(last *nodeTable, infos []*NodeInfo) *nodeTable {
	if last == nil {
		last = &nodeTable{classes: &sharedClasses{}}
	}
	if sameSlice(last.infos, infos) {
		return last
	}
	t := &nodeTable{
		infos: infos, nodes: last.nodes.Fork(), free: last.free.Fork(), blocks: make([]blockBound, bitset.Blocks(len(infos))),
		antiAffinity: slices.Clone(last.antiAffinity), classes: last.classes,
	}
	copy(t.blocks, last.blocks)
	sameNodes := len(infos) == len(last.infos)
	for i, info := range infos {
		if i >= len(last.infos) || info != last.infos[i] {
			sameNodes = sameNodes && info.Node == last.infos[i].Node
			t.set(i, info)
		}
	}
	t.nodes.Truncate(len(infos))
	t.free.Truncate(len(infos))
	t.recomputeStaleBounds()
	if !sameNodes {
		t.classes = &sharedClasses{}
	}
	return t
}

// set replaces a node, or adds the next one.
func (t *nodeTable) set(i int, info *NodeInfo) {
	if i == t.nodes.Len() {
		t.nodes.Append(simNode{})
		t.free.Append(Resources{})
	}
	*t.nodes.Edit(i) = simNode{node: info.Node, name: info.Name, bound: info.Pods, preemptible: info.Preemptible}
	*t.free.Edit(i) = info.Allocatable.Plus(info.Used, -1)
	t.antiAffinity.Put(i, !info.noAntiAffinity)
	t.blocks[i/bitset.BlockSize].stale = true
}

func (t *nodeTable) recomputeStaleBounds() {
	for block, nodes := range bitset.Below(len(t.infos)) {
		t.blocks[block].recompute(&t.free, block, nodes)
	}
}

// nodeClasses returns the classes of the table's nodes, in a copy to which a World can add its own.
func (t *nodeTable) nodeClasses(keys []string) *nodeClasses {
	t.classes.mu.Lock()
	defer t.classes.mu.Unlock()
	shared := t.classes.byKeys.get(strings.Join(keys, " "), func() *nodeClasses {
		c := &nodeClasses{keys: keys, ids: map[string]int32{}}
		c.classify(&t.nodes, 0)
		return c
	})
	return &nodeClasses{keys: keys, ids: maps.Clone(shared.ids), classOf: slices.Clip(shared.classOf), cursor: cursor{started: true}}
}
