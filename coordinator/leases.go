package coordinator

import (
	"context"

	"github.com/shardscaler/shardscaler/shard/lease"
)

// leases is a *lease.Client, or lone.
type leases interface {
	Watch(ctx context.Context)
	State() (lease.State, <-chan struct{})
	Join(ctx context.Context, work func(context.Context))
	HoldShard(ctx context.Context, shard string, work func(context.Context))
	HoldCoordinator(ctx context.Context, work func(context.Context))
	Sweep(ctx context.Context, inUse func(shard string) bool)
}

// lone grants everything to a replica that has no peers.
type lone struct {
	name  string
	board Board
}

func (l lone) State() (lease.State, <-chan struct{}) {
	assignment, changed := l.board.Assignment()
	holders := make(map[string]string, len(assignment.Replicas))
	for shard := range assignment.Replicas {
		holders[shard] = l.name
	}
	return lease.State{Members: []string{l.name}, Coordinator: l.name, Holders: holders}, changed
}

func (lone) Watch(context.Context)                                               {}
func (lone) Sweep(context.Context, func(string) bool)                            {}
func (lone) Join(ctx context.Context, work func(context.Context))                { work(ctx) }
func (lone) HoldShard(ctx context.Context, _ string, work func(context.Context)) { work(ctx) }
func (lone) HoldCoordinator(ctx context.Context, work func(context.Context))     { work(ctx) }
