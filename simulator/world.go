package simulator

import (
	"slices"
	"strconv"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
	"github.com/shardscaler/shardscaler/simulator/internal/cow"
)

// World is one planner's scratch copy of a Snapshot. Nodes are named by their
// position in Snapshot.Nodes; added ones follow. Every change can be undone. All
// indexes are built when first needed, so even queries are not safe for concurrent use.
type World struct {
	snapshot *Snapshot
	table    *nodeTable
	nodes    cow.Array[simNode]
	// free is indexed like nodes. It is an array of its own so that searches stay in the processor's cache.
	free   cow.Array[Resources]
	open   bitset.Set
	blocks []blockBound
	log    []change
	// undos holds a function for each entry of log whose op is customUndo.
	undos []func()
	// serial counts the nodes ever added.
	serial int

	daemons           memo[*NodeTemplate, []*Pod]
	resized           memo[resizedDaemon, *Pod]
	topologies        memo[string, *topology]
	nodeClassesByKeys memo[string, *nodeClasses]
	filters           memo[filterKey, *nodeFilter]
	reaches           memo[*Shape, *nodeFilter]
	spreadScopes      memo[spreadScopeKey, *spreadScope]
	selectorIndex     *selectorIndex
	search            search
	// allowedBuffer is the buffer behind allowed.
	allowedBuffer bitset.Set

	nominatedNodes map[objectName]int
	nominatedPods  map[int][]*Pod
	claimState
}

// memo holds what a World builds on first use. The zero value is ready.
type memo[K comparable, V any] map[K]V

func (m *memo[K, V]) get(key K, build func() V) V {
	value, known := (*m)[key]
	if !known {
		value = build()
		if *m == nil {
			*m = memo[K, V]{}
		}
		(*m)[key] = value
	}
	return value
}

// move records that a pod came to a node (delta 1) or left it (delta -1).
type move struct {
	podSet      *podSet
	node        int32
	delta       int8
	terminating bool
}

// NewWorld returns a World in which every node is open.
func NewWorld(s *Snapshot) *World {
	table := s.nodeTable()
	return &World{
		snapshot: s,
		table:    table,
		nodes:    table.nodes.Fork(),
		free:     table.free.Fork(),
		open:     bitset.Below(len(s.Nodes)),
		blocks:   slices.Clone(table.blocks),

		nominatedNodes: map[objectName]int{},
		nominatedPods:  map[int][]*Pod{},
		claimState:     newClaimState(),
	}
}

// Node returns a node of the snapshot, or one that was added.
func (w *World) Node(node int) *Node { return w.nodes.At(node).node }

// NodeCount returns the number of nodes, added ones included.
func (w *World) NodeCount() int { return w.nodes.Len() }

// Free returns what is left of a node's resources. It is negative where the node is overcommitted.
func (w *World) Free(node int) Resources { return *w.free.At(node) }

// FreeFor is Free as one pod sees it: to a pod that never preempts, the room of expendable pods is taken.
func (w *World) FreeFor(pod *Pod, node int) Resources { return w.freeFor(pod.Shape, node) }

func (w *World) freeFor(shape *Shape, node int) Resources {
	if shape.NeverPreempts {
		return w.free.At(node).Plus(w.nodes.At(node).preemptible, -1)
	}
	return *w.free.At(node)
}

// CloseNode makes a node take no new pods, as the taint on a draining node does. It
// stays a topology domain, except for constraints that honor taints.
func (w *World) CloseNode(node int) { w.restrict(node, nodeClosed) }

// ReopenNode lets a closed node take pods again.
func (w *World) ReopenNode(node int) {
	if w.nodes.At(node).state == nodeClosed {
		w.log = append(w.log, change{node: node, op: changedState, was: nodeClosed})
		w.setState(node, nodeOpen)
	}
}

// DeleteNode closes a node as if its Node were deleted, so that it is no domain of a spread over hosts.
// Its zone stays a domain, or a plan would give up a zone to spread pods over fewer.
func (w *World) DeleteNode(node int) { w.restrict(node, nodeDeleted) }

// HideNode closes a node and takes it out of topology spread altogether. That suits
// a starting node, for which an added one stands in.
func (w *World) HideNode(node int) { w.restrict(node, nodeHidden) }

func (w *World) restrict(node int, state nodeState) {
	if was := w.nodes.At(node).state; was < state {
		w.log = append(w.log, change{node: node, op: changedState, was: was})
		w.setState(node, state)
	}
}

func (w *World) setState(node int, state nodeState) {
	w.nodes.Edit(node).state = state
	w.open.Put(node, state == nodeOpen)
	w.updateBlockBound(node)
	w.updateSpreadScopes(node)
}

// AddNode adds an open node with a hostname of its own and its DaemonSet pods.
func (w *World) AddNode(t *NodeTemplate) int {
	node := w.nodes.Len()
	w.serial++
	w.log = append(w.log, change{node: node, op: addedNode})
	free := t.Node.Allocatable.Plus(t.Static, -1)
	w.push(simNode{node: t.Node, name: "(new) " + strconv.Itoa(node), template: t, serial: w.serial}, free)
	for _, pod := range w.daemons.get(t, func() []*Pod { return w.daemonsFor(t, node) }) {
		w.Place(pod, node)
	}
	return node
}

func (w *World) push(n simNode, free Resources) {
	node := w.nodes.Len()
	w.nodes.Append(n)
	w.free.Append(free)
	if node/bitset.BlockSize == len(w.blocks) {
		w.blocks = append(w.blocks, blockBound{})
	}
	for _, t := range w.topologies {
		t.push(w.nodes.At(node))
	}
	w.setState(node, nodeOpen)
}

func (w *World) pop() {
	node := w.nodes.Len() - 1
	w.setState(node, nodeHidden)
	for _, t := range w.topologies {
		t.pop()
	}
	delete(w.mounts, node)
	delete(w.devicesByNode, node)
	w.nodes.Truncate(node)
	w.free.Truncate(node)
}

// Place puts a pod on a node, whether or not it fits. It binds the pod's volumes and allocates its devices.
func (w *World) Place(pod *Pod, node int) { w.move(w.podSetOf(pod), pod, node, 1) }

// Unplace takes a pod off the node that it is on, and frees the claims that no other pod holds.
func (w *World) Unplace(pod *Pod, node int) { w.move(w.podSetOf(pod), pod, node, -1) }

// move also binds and allocates what an arriving pod lacks, as far as the node can provide it, like the scheduler's
// Reserve step. It gives up what only a leaving pod was holding.
func (w *World) move(ps *podSet, pod *Pod, node int, delta int8) {
	if delta > 0 {
		w.deleteNomination(pod)
		if ps.hasClaimsOrFeatures {
			w.bindVolumes(w.resolveClaims(ps), node)
			w.allocateDevices(ps, node)
		}
	}
	w.recordMove(ps, pod, node, delta)
	if delta < 0 && ps.hasClaimsOrFeatures {
		w.unbindVolumes(w.resolveClaims(ps))
		w.releaseDevices(ps, node)
	}
}

// recordMove logs and applies a move. It leaves claims and nominations as they are.
func (w *World) recordMove(ps *podSet, pod *Pod, node int, delta int8) {
	m := move{podSet: ps, node: int32(node), delta: delta, terminating: pod.Terminating()}
	w.log = append(w.log, change{node: node, op: movedPod})
	n := w.nodes.Edit(node)
	n.moves = append(n.moves, m)
	ps.moves = append(ps.moves, m)
	w.apply(m)
}

func (w *World) undoMove(node int) {
	n := w.nodes.Edit(node)
	m := n.moves[len(n.moves)-1]
	n.moves = n.moves[:len(n.moves)-1]
	m.podSet.moves = m.podSet.moves[:len(m.podSet.moves)-1]
	m.delta = -m.delta
	w.apply(m)
}

// apply updates the node's free resources, and every index that counts the pod.
func (w *World) apply(m move) {
	node := int(m.node)
	n, free := w.nodes.Edit(node), w.free.Edit(node)
	*free = free.Plus(m.podSet.shape.Requests, -int(m.delta))
	n.preemptible = n.preemptible.Plus(m.podSet.shape.Preemptible, int(m.delta))
	w.updateBlockBound(node)
	if len(m.podSet.shape.ports) > 0 {
		n.portsKnown = false
	}
	if m.podSet.hasClaimsOrFeatures {
		w.countRefs(m)
	}
	for _, s := range m.podSet.selectors {
		for _, c := range s.counters {
			c.record(m)
		}
	}
	for _, c := range m.podSet.ownAntiAffinity {
		c.record(m)
	}
}
