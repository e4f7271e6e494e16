// Package bitset holds sets of small integers, such as the positions of nodes, at one bit each.
package bitset

import (
	"iter"
	"math"
	"math/bits"
	"slices"
)

// BlockSize is how many integers one word holds. Block b is the integers from b*BlockSize on.
const BlockSize = 64

// Set has one word for each block. It grows as needed, and nil is empty.
type Set []uint64

// Blocks returns how many blocks the integers below n take.
func Blocks(n int) int { return (n + BlockSize - 1) / BlockSize }

// Below returns the set of all integers below n.
func Below(n int) Set {
	s := slices.Repeat(Set{math.MaxUint64}, Blocks(n))
	if rest := n % BlockSize; rest > 0 {
		s[len(s)-1] = 1<<rest - 1
	}
	return s
}

// Word returns the bits of one block, which may lie past the end.
func (s Set) Word(block int) uint64 {
	if block < len(s) {
		return s[block]
	}
	return 0
}

// Has says whether i is a member.
func (s Set) Has(i int) bool { return s.Word(i/BlockSize)>>(i%BlockSize)&1 != 0 }

// Put adds or removes i.
func (s *Set) Put(i int, member bool) {
	s.Grow(i/BlockSize + 1)
	bit := uint64(1) << (i % BlockSize)
	if member {
		(*s)[i/BlockSize] |= bit
	} else {
		(*s)[i/BlockSize] &^= bit
	}
}

// Union adds the members of other.
func (s *Set) Union(other Set) {
	s.Grow(len(other))
	for i, word := range other {
		(*s)[i] |= word
	}
}

// Intersect removes the members that other lacks.
func (s Set) Intersect(other Set) {
	for i := range s {
		s[i] &= other.Word(i)
	}
}

// Grow makes the set at least so many blocks long.
func (s *Set) Grow(blocks int) {
	if missing := blocks - len(*s); missing > 0 {
		*s = append(*s, make(Set, missing)...)
	}
}

// Members yields the integers in one block's word, in order.
func Members(block int, word uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; word != 0; word &= word - 1 {
			if !yield(block*BlockSize + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}
