package controller

import (
	"context"
	"sync"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/controller/nodegroup"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// RunShard runs one controller for each of the shard's groups and each of their drains until ctx ends.
// Each has its own goroutine, so that a hung call delays no other.
func (m *Manager) RunShard(ctx context.Context, name string) {
	groups, drains := newWorkerSet[string](), newWorkerSet[drainKey]()
	var last ledger.State
	for ctx.Err() == nil {
		changed := m.Store.Changed.Next()
		state := m.Store.State()
		if state.Assignment != nil && (state.Assignment != last.Assignment || state.Drains != last.Drains) {
			groupWorkers, drainWorkers := m.shardWorkers(state, name)
			groups.sync(ctx, groupWorkers)
			drains.sync(ctx, drainWorkers)
			last = *state
		}
		wake.Wait(ctx, changed, m.Options.ScanInterval)
	}
	stopped := make(chan struct{})
	m.stopping.Go(func() {
		groups.wait()
		drains.wait()
		close(stopped)
	})
	wake.Wait(context.WithoutCancel(ctx), stopped, nodegroup.HandoverGrace)
}

// Wait returns when the provider calls that outlived their shards have ended.
func (m *Manager) Wait() { m.stopping.Wait() }

// drainKey identifies a drain.
type drainKey struct {
	serial, started int64
}

func (m *Manager) shardWorkers(state *ledger.State, shard string) (groups map[string]worker, drains map[drainKey]worker) {
	groups, drains = map[string]worker{}, map[drainKey]worker{}
	for _, g := range state.Assignment.Groups {
		if g.Shard == shard {
			groups[g.ID] = m.NodeGroup(g.ID).Run
		}
	}
	if state.Drains != nil {
		for _, entry := range state.Drains.Entries {
			if groups[entry.Group] != nil {
				drains[drainKey{entry.Serial, entry.Started.UnixNano()}] = m.Drain(entry).Run
			}
		}
	}
	return groups, drains
}

// worker runs until its context ends, or its work does.
type worker func(ctx context.Context)

// workerSet keeps one goroutine for each wanted key, and cancels those whose key is no longer wanted.
type workerSet[K comparable] struct {
	cancels map[K]context.CancelFunc
	running sync.WaitGroup
}

func newWorkerSet[K comparable]() *workerSet[K] {
	return &workerSet[K]{cancels: map[K]context.CancelFunc{}}
}

func (s *workerSet[K]) sync(ctx context.Context, wanted map[K]worker) {
	for key, cancel := range s.cancels {
		if wanted[key] == nil {
			cancel()
			delete(s.cancels, key)
		}
	}
	for key, run := range wanted {
		if s.cancels[key] == nil {
			workerCtx, cancel := context.WithCancel(ctx)
			s.cancels[key] = cancel
			s.running.Go(func() { run(workerCtx) })
		}
	}
}

func (s *workerSet[K]) wait() { s.running.Wait() }
