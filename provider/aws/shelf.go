package aws

import (
	"context"
	"maps"
	"sync"
	"time"
)

// shelfLife is how long an entry that nobody asks for is kept.
const shelfLife = time.Hour

// shelf keeps a value for each key, each under a lock of its own.
type shelf[K comparable, V any] struct {
	mu    sync.Mutex
	slots map[K]*slot[V]
}

type slot[V any] struct {
	// busy is a lock that a context can stop waiting for.
	busy  chan struct{}
	used  time.Time
	value V
}

// with runs use while nobody else has the key's value. It fails only if ctx ends first.
func (s *shelf[K, V]) with(ctx context.Context, key K, use func(*V)) error {
	found := s.slot(key)
	select {
	case found.busy <- struct{}{}:
		defer func() { <-found.busy }()
		use(&found.value)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *shelf[K, V]) slot(key K) *slot[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.slots == nil {
		s.slots = map[K]*slot[V]{}
	}
	if s.slots[key] == nil {
		maps.DeleteFunc(s.slots, func(_ K, old *slot[V]) bool { return now.Sub(old.used) > shelfLife })
		s.slots[key] = &slot[V]{busy: make(chan struct{}, 1)}
	}
	s.slots[key].used = now
	return s.slots[key]
}
