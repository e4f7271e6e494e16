package controller

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/controller/nodegroup"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// RunShard reconciles the shard's groups and their drains until ctx ends. It then waits for them to stop, for HandoverGrace at most.
func (m *Manager) RunShard(ctx context.Context, shard string) {
	m.runUntilStopped(ctx, m.nodeGroups(shard).Run, m.drains(shard).Run)
}

// ReadShard keeps the records of the shard's groups up to date until ctx ends, and acts on nothing. It is for replicas on standby.
func (m *Manager) ReadShard(ctx context.Context, shard string) {
	groups := m.nodeGroups(shard)
	groups.New = func(id string) reconcile.Reconciler {
		return reconcile.Reconciler{Reconcile: m.NodeGroup(id).ReconcileOnStandby, LogValues: []any{"group", id}}
	}
	m.runUntilStopped(ctx, groups.Run)
}

// runUntilStopped does not let a provider that hangs hold up whoever ends ctx.
func (m *Manager) runUntilStopped(ctx context.Context, controllers ...func(context.Context)) {
	stopped := make(chan struct{})
	m.shards.Go(func() {
		defer close(stopped)
		var running sync.WaitGroup
		for _, run := range controllers {
			running.Go(func() { run(ctx) })
		}
		running.Wait()
	})
	<-ctx.Done()
	wake.Wait(context.WithoutCancel(ctx), stopped, nodegroup.HandoverGrace)
}

// Wait returns when the provider calls that outlived their shards have ended.
func (m *Manager) Wait() { m.shards.Wait() }

func (m *Manager) nodeGroups(shard string) reconcile.Controller[string, nodegroup.Trigger] {
	return reconcile.Controller[string, nodegroup.Trigger]{
		Watches: []*wake.Signal{&m.Store.Changed},
		List: func() map[string]nodegroup.Trigger {
			state := m.Store.State()
			triggers := map[string]nodegroup.Trigger{}
			for id := range groupsOf(state, shard) {
				triggers[id] = nodegroup.TriggerOf(state, id)
			}
			return triggers
		},
		New: func(id string) reconcile.Reconciler {
			c := m.NodeGroup(id)
			return reconcile.Reconciler{Reconcile: c.Reconcile, Stop: c.HandOver, LogValues: []any{"group", id}}
		},
		Retry: reconcile.Retry{Backoff: min(m.Options.ScanInterval, access.BusyInterval), Report: func(ctx context.Context, err error) {
			if !errors.Is(err, ledger.ErrOutdated) {
				m.Report.Error(ctx, "group", err)
			}
		}},
	}
}

// drainKey identifies a drain, as ledger.Drain.Same does.
type drainKey struct {
	node            string
	serial, started int64
}

// drains has no trigger: a drain polls, since it mostly waits for pods and for the time to pass.
func (m *Manager) drains(shard string) reconcile.Controller[drainKey, sets.Empty] {
	return reconcile.Controller[drainKey, sets.Empty]{
		Watches: []*wake.Signal{&m.Store.Changed},
		List: func() map[drainKey]sets.Empty {
			state := m.Store.State()
			groups, keys := groupsOf(state, shard), sets.New[drainKey]()
			for _, entry := range cmp.Or(state.Drains, &ledger.Drains{}).Entries {
				if groups.Has(entry.Group) {
					keys.Insert(drainKey{entry.Node, entry.Serial, entry.Started.UnixNano()})
				}
			}
			return keys
		},
		New: func(key drainKey) reconcile.Reconciler {
			c := m.Drain(ledger.Drain{Serial: key.serial, Started: time.Unix(0, key.started)})
			return reconcile.Reconciler{Reconcile: c.Reconcile, LogValues: []any{"node", key.node}}
		},
		Retry: reconcile.Retry{Backoff: access.BusyInterval, Report: m.Report.Errors("drain")},
	}
}

func groupsOf(state *ledger.State, shard string) sets.Set[string] {
	ids := sets.New[string]()
	if state.Assignment != nil {
		for _, g := range state.Assignment.Groups {
			if g.Shard == shard {
				ids.Insert(g.ID)
			}
		}
	}
	return ids
}
