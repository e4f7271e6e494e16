package simulator

import (
	"iter"
	"math/bits"
)

// blockSize is how many nodes one word of a bitset holds.
const blockSize = 64

// bitset is a set of nodes. It grows as needed.
type bitset []uint64

func (b bitset) word(block int) uint64 {
	if block < len(b) {
		return b[block]
	}
	return 0
}

func (b bitset) has(node int) bool { return b.word(node/blockSize)>>(node%blockSize)&1 != 0 }

func (b *bitset) set(node int, member bool) {
	b.reach(node/blockSize + 1)
	if bit := uint64(1) << (node % blockSize); member {
		(*b)[node/blockSize] |= bit
	} else {
		(*b)[node/blockSize] &^= bit
	}
}

func (b *bitset) union(other bitset) {
	b.reach(len(other))
	for i, word := range other {
		(*b)[i] |= word
	}
}

func (b bitset) intersect(other bitset) {
	for i := range b {
		b[i] &= other.word(i)
	}
}

func (b *bitset) reach(blocks int) {
	if missing := blocks - len(*b); missing > 0 {
		*b = append(*b, make(bitset, missing)...)
	}
}

// nodesIn yields the nodes in one word of a bitset, in order.
func nodesIn(block int, word uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; word != 0; word &= word - 1 {
			if !yield(block*blockSize + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}
