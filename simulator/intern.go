package simulator

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"weak"
)

// Interner converts pods, and lets them share the parts that they have in common.
// A part is forgotten when its last pod is. The zero value is ready, and safe for
// concurrent use.
type Interner struct {
	shapes table[Shape]
	labels table[LabelSet]
	traits table[Traits]

	reaches  table[reach]
	requests table[deviceRequests]
}

// NewInterner returns an empty Interner.
func NewInterner() *Interner { return &Interner{} }

type table[T any] struct {
	mu      sync.Mutex
	entries map[string]weak.Pointer[T]
}

// intern returns the living value for k, or else a new one from build.
func (t *table[T]) intern(k key, build func(id string) *T) *T {
	t.mu.Lock()
	defer t.mu.Unlock()
	if value := t.entries[string(k)].Value(); value != nil {
		return value
	}
	if t.entries == nil {
		t.entries = map[string]weak.Pointer[T]{}
	}
	id := string(k)
	value := build(id)
	t.entries[id] = weak.Make(value)
	runtime.AddCleanup(value, t.forget, id)
	return value
}

func (t *table[T]) forget(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries[id].Value() == nil { // It may have been interned again since.
		delete(t.entries, id)
	}
}

// key is an unambiguous encoding of a value: equal keys mean equal values.
type key []byte

func (k key) number(n int64) key { return binary.AppendVarint(k, n) }

func (k key) text(s string) key { return append(k.number(int64(len(s))), s...) }

func (k key) flag(b bool) key {
	if b {
		return append(k, 1)
	}
	return append(k, 0)
}

func (k key) texts(list []string) key {
	k = k.number(int64(len(list)))
	for _, s := range list {
		k = k.text(s)
	}
	return k
}

func (k key) pairs(m map[string]string) key {
	k = k.number(int64(len(m)))
	for _, name := range sortedKeys(make([]string, 0, 16), m) {
		k = k.text(name).text(m[name])
	}
	return k
}

// message is an API type with its generated encoder, which sorts maps and accepts nil for Size.
type message interface {
	Size() int
	MarshalToSizedBuffer([]byte) (int, error)
}

func (k key) message(m message) key {
	size := m.Size()
	k = slices.Grow(k.number(int64(size)), size)
	if size > 0 {
		_, _ = m.MarshalToSizedBuffer(k[len(k) : len(k)+size]) // Strings and numbers always encode.
	}
	return k[:len(k)+size]
}

func sortedKeys[K ~string, V any](buffer []K, m map[K]V) []K {
	for name := range m {
		buffer = append(buffer, name)
	}
	slices.Sort(buffer)
	return buffer
}
