// Package cow has a copy-on-write array, whose copies share memory until they are written to.
package cow

import (
	"slices"

	"github.com/shardscaler/shardscaler/simulator/internal/bitset"
)

const blockSize = bitset.BlockSize

// Array keeps its elements in blocks, and copies a shared block before the first write to it. The zero value is empty.
type Array[T any] struct {
	blocks [][]T
	// owned has the blocks that no other Array shares.
	owned  bitset.Set
	length int
}

// Fork returns a copy, at the cost of one slice header for each block. The original must never be written to again.
func (a *Array[T]) Fork() Array[T] { return Array[T]{blocks: slices.Clone(a.blocks), length: a.length} }

// Len returns the number of elements.
func (a *Array[T]) Len() int { return a.length }

// At returns an element to read. The pointer holds until the next write to the array.
func (a *Array[T]) At(i int) *T { return &a.blocks[uint(i)/blockSize][uint(i)%blockSize] }

// Edit returns an element to write to.
func (a *Array[T]) Edit(i int) *T {
	a.own(i / blockSize)
	return a.At(i)
}

// Append adds an element at the end.
func (a *Array[T]) Append(element T) {
	block := a.length / blockSize
	if block == len(a.blocks) {
		// Many arrays have only a few elements, so the first block grows with them.
		a.blocks = append(a.blocks, make([]T, 0, min(a.length, blockSize)))
		a.owned.Put(block, true)
	}
	a.own(block)
	a.blocks[block] = append(a.blocks[block][:a.length%blockSize], element)
	a.length++
}

// Truncate drops the elements from a position on, if there are any.
func (a *Array[T]) Truncate(length int) { a.length = min(a.length, length) }

func (a *Array[T]) own(block int) {
	if !a.owned.Has(block) {
		a.blocks[block] = slices.Clone(a.blocks[block])
		a.owned.Put(block, true)
	}
}
