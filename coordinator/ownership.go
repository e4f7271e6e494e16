package coordinator

import (
	"maps"
	"slices"
)

// Ownership is who holds what, as one replica sees it. Do not modify it.
type Ownership struct {
	// Members are the living replicas, sorted.
	Members []string
	// Coordinator is empty while there is none.
	Coordinator string
	// Holders maps each shard that has a living holder to that replica's name.
	Holders map[string]string
	// Held has the shards whose Work.Shard this process runs.
	Held map[string]bool
}

func (o Ownership) equal(other Ownership) bool {
	return slices.Equal(o.Members, other.Members) && o.Coordinator == other.Coordinator &&
		maps.Equal(o.Holders, other.Holders) && maps.Equal(o.Held, other.Held)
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
