package simulator

import (
	"iter"
	"slices"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
	"github.com/shardscaler/shardscaler/simulator/internal/cow"
)

// blockBound is an upper bound on the free resources of a block of 64 nodes.
//
// Invariant: no open node of the block has more free than maxFree, so a search may skip the block if the pod asks for
// more. A move only ever raises the bound, in constant time. It is recomputed after a search has visited the block in
// vain, which costs no more than that visit did. Full blocks then cost one comparison each.
type blockBound struct {
	// maxFree is at least what any open node has free, extended resources aside.
	maxFree Resources
	// stale means that maxFree may be higher than it need be.
	stale bool
}

func (b *blockBound) raise(free *Resources) {
	b.maxFree.MilliCPU, b.maxFree.Memory = max(b.maxFree.MilliCPU, free.MilliCPU), max(b.maxFree.Memory, free.Memory)
	b.maxFree.Storage, b.maxFree.Pods = max(b.maxFree.Storage, free.Storage), max(b.maxFree.Pods, free.Pods)
}

func (w *World) updateBlockBound(node int) {
	b := &w.blocks[node/bitset.BlockSize]
	b.stale = true
	if w.open.Has(node) {
		b.raise(w.free.At(node))
	}
}

// recompute makes a stale bound exact, given the block's number and the bits of its open nodes.
func (b *blockBound) recompute(free *cow.Array[Resources], block int, open uint64) {
	if b.stale {
		*b = blockBound{}
		for node := range bitset.Members(block, open) {
			b.raise(free.At(node))
		}
	}
}

// search remembers the nodes that refused a class, while only that class is being placed.
type search struct {
	// rejected holds the nodes that refused for good: more pods of the class cannot make room or end a conflict.
	rejected bitset.Set
	// from is the first block that is not rejected as a whole, or can still gain nodes.
	from int
	// skewed holds the nodes that refuse for as long as the spread constraints have these minimums.
	skewed   bitset.Set
	minimums []int
}

func (s *search) reset() {
	*s = search{rejected: s.rejected[:0], skewed: s.skewed[:0], minimums: s.minimums[:0]}
}

func (s *search) updateMinimums(spreads []spreadCheck) {
	for i := range spreads {
		minimum := spreads[i].minimum()
		if i == len(s.minimums) {
			s.minimums = append(s.minimums, minimum)
		} else if s.minimums[i] != minimum {
			s.minimums[i] = minimum
			s.skewed = s.skewed[:0]
		}
	}
}

// FirstFit returns the first open node that the pod fits. An Unknown pod fits none.
func (w *World) FirstFit(pod *Pod) (node int, ok bool) {
	w.search.reset()
	return w.firstFit(w.preFilter(pod), pod, &w.search)
}

// MayFitIfReopened returns a quick test that rules out closed nodes for a pod, and whether it leaves any. The test holds until the next move.
func (w *World) MayFitIfReopened(pod *Pod) (mayFit func(node int) bool, anyLeft bool) {
	ps := w.preFilter(pod)
	nodes := slices.Clone(w.allowed(ps))
	for block := range nodes {
		nodes[block] &^= w.open.Word(block) | ps.barredHosts(block)
		for node := range bitset.Members(block, nodes[block]) {
			if anyLeft {
				break
			}
			anyLeft = node < w.nodes.Len() && w.nodes.At(node).state == nodeClosed
		}
	}
	return nodes.Has, anyLeft
}

// FeasibleNodes yields every open node that the pod fits, in order. The World must not change meanwhile.
func (w *World) FeasibleNodes(pod *Pod) iter.Seq[int] { return w.fitting(w.preFilter(pod), pod) }

func (w *World) fitting(ps *podSet, pod *Pod) iter.Seq[int] {
	return func(yield func(int) bool) {
		var s search
		for {
			node, found := w.firstFit(ps, pod, &s)
			if !found || !yield(node) {
				return
			}
			s.rejected.Put(node, true)
		}
	}
}

// firstFit returns the first open node that the pod fits. It takes the candidates of each block from bitsets, and
// skips those that s has seen refuse. So placing a whole class visits each node about once, not once for each pod,
// unless the minimum of a spread constraint changes.
func (w *World) firstFit(ps *podSet, pod *Pod, s *search) (int, bool) {
	if w.shapeOf(ps).Unknown != "" {
		return 0, false
	}
	s.updateMinimums(ps.filterState.spreads)
	allowed := w.allowed(ps)
	for i := s.from; i < len(allowed); i++ {
		candidates := allowed[i] & w.open.Word(i) &^ s.rejected.Word(i)
		if candidates == 0 || !w.blocks[i].maxFree.coversStandard(&ps.shape.Requests) {
			if i == s.from && (i+1)*bitset.BlockSize <= w.nodes.Len() {
				s.from++
			}
			continue
		}
		candidates &^= s.skewed.Word(i)
		if candidates == 0 {
			continue
		}
		for node := range bitset.Members(i, candidates&^ps.barredHosts(i)) {
			if !w.free.At(node).coversStandard(&ps.shape.Requests) || !w.accepts(ps, node, s) {
				continue
			}
			if w.runFiltersWithNominatedPods(ps, pod, node) == "" {
				return node, true
			}
			candidates &^= 1 << (node % bitset.BlockSize) // That may not last, so it is not remembered.
		}
		s.rejected.Grow(i + 1)
		s.rejected[i] |= candidates &^ s.skewed.Word(i)
		w.blocks[i].recompute(&w.free, i, w.open.Word(i))
	}
	return 0, false
}

// accepts runs the filters that are not static, and records a refusal in s.
func (w *World) accepts(ps *podSet, node int, s *search) bool {
	if s.skewed.Has(node) {
		return false
	}
	if !w.fitsResources(ps, node) || w.hasPortConflict(ps, node) ||
		ps.violatesAntiAffinity(node) || !ps.filterState.satisfiesAffinity(node) {
		s.rejected.Put(node, true)
		return false
	}
	if broken := ps.filterState.violatedSpread(node); broken != nil {
		s.skewed.Put(node, true)
		s.skewed.Union(broken.topology.nodesInSameDomain(node))
		return false
	}
	if ps.hasClaimsOrFeatures && w.filterClaimsAndFeatures(ps, node) != "" {
		s.rejected.Put(node, true)
		return false
	}
	return true
}
