package coordinator

import (
	"maps"
	"slices"
	"time"
)

// goneFor is how long a replica that has left and not come back is remembered.
const goneFor = 15 * time.Minute

// Ownership is who holds what, as one replica sees it. Do not modify it.
type Ownership struct {
	// Members are the living replicas, sorted.
	Members []string
	// Gone says when this process missed the replicas that have lately left. It is for people.
	Gone map[string]time.Time
	// Coordinator is empty while there is none.
	Coordinator string
	// Holders maps each shard that has a living holder to that replica's name.
	Holders map[string]string
	// Held has the shards whose Work.Shard this process runs.
	Held map[string]bool
}

func (o Ownership) equal(other Ownership) bool {
	return slices.Equal(o.Members, other.Members) && o.Coordinator == other.Coordinator &&
		maps.Equal(o.Holders, other.Holders) && maps.Equal(o.Held, other.Held) && maps.Equal(o.Gone, other.Gone)
}

// goneWith returns what Gone becomes with the next members.
func (o Ownership) goneWith(members []string, now time.Time) map[string]time.Time {
	gone := map[string]time.Time{}
	for _, name := range o.Members {
		gone[name] = now
	}
	maps.Copy(gone, o.Gone)
	maps.DeleteFunc(gone, func(name string, since time.Time) bool {
		return slices.Contains(members, name) || now.Sub(since) > goneFor
	})
	return gone
}

// Ownership returns the current ownership.
func (r *Replica) Ownership() Ownership {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ownership
}

func (r *Replica) refreshOwnership() {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.leases.State()
	next := Ownership{Members: state.Members, Coordinator: state.Coordinator, Holders: state.Holders, Held: maps.Clone(r.held)}
	next.Gone = r.ownership.goneWith(next.Members, time.Now())
	if !next.equal(r.ownership) {
		r.ownership = next
		r.OwnershipChanged.Fire()
	}
}

func (r *Replica) setHeld(shard string, held bool) {
	r.mu.Lock()
	if held {
		r.held[shard] = true
	} else {
		delete(r.held, shard)
	}
	r.mu.Unlock()
	r.refreshOwnership()
}
