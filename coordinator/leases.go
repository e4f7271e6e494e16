package coordinator

import (
	"context"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/shard/lease"
)

// leases is a *lease.Client, or a singleReplica.
type leases interface {
	Watch(ctx context.Context)
	State() lease.State
	Changed() *wake.Signal
	Join(ctx context.Context, work func(context.Context))
	HoldShard(ctx context.Context, shard string, work func(context.Context))
	HoldCoordinator(ctx context.Context, work func(context.Context))
	Sweep(ctx context.Context, inUse func(shard string) bool)
}

// singleReplica grants everything to a replica that has no peers.
type singleReplica struct {
	name        string
	assignments AssignmentStore
}

func (l singleReplica) State() lease.State {
	assignment := l.assignments.Assignment()
	holders := make(map[string]string, len(assignment.Replicas))
	for shard := range assignment.Replicas {
		holders[shard] = l.name
	}
	return lease.State{Members: []string{l.name}, Coordinator: l.name, Holders: holders}
}

func (l singleReplica) Changed() *wake.Signal { return l.assignments.Changed() }

func (singleReplica) Watch(context.Context)                                               {}
func (singleReplica) Sweep(context.Context, func(string) bool)                            {}
func (singleReplica) Join(ctx context.Context, work func(context.Context))                { work(ctx) }
func (singleReplica) HoldShard(ctx context.Context, _ string, work func(context.Context)) { work(ctx) }
func (singleReplica) HoldCoordinator(ctx context.Context, work func(context.Context))     { work(ctx) }
