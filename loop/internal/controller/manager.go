// Package controller runs the controllers, which make the world match the stored state:
//
//   - nodegroup resizes a group at its provider,
//   - drain evicts the pods of a node,
//   - taint writes our taints and the cordon,
//   - janitor ends what a dead or stuck holder has left undone.
//
// No controller hears from a planner, so to take over from another replica is only to start on what is stored.
package controller

import (
	"context"
	"sync"

	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/controller/drain"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/controller/janitor"
	"github.com/shardscaler/shardscaler/loop/internal/controller/nodegroup"
	"github.com/shardscaler/shardscaler/loop/internal/controller/taint"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/history"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Manager makes the controllers of one replica, and gives each only what it needs.
type Manager struct {
	Client   kubernetes.Interface
	Provider provider.Provider
	Store    *ledger.Store
	Views    access.Views
	Interner *simulator.Interner
	Report   *report.Reporter
	History  *history.Writer
	Options  config.Options
	// Planner returns one with the present settings.
	Planner func() plan.Planner

	// shards counts those whose controllers still run, which may be after their release.
	shards sync.WaitGroup
}

// NodeGroup returns a new controller for one node group.
func (m *Manager) NodeGroup(id string) *nodegroup.Controller {
	return &nodegroup.Controller{
		ID: id, Client: m.Client, Provider: m.Provider, Store: m.Store, Views: m.Views, Nodes: m.nodeReader(),
		Report: m.Report, History: m.History,
		Options: nodegroup.Options{ScanInterval: m.Options.ScanInterval, Provider: m.Options.Provider},
	}
}

// Drain returns a new controller for one drain.
func (m *Manager) Drain(entry ledger.Drain) *drain.Controller {
	return &drain.Controller{
		Drain: entry, Client: m.Client, Store: m.Store, Views: m.Views, Nodes: m.nodeReader(), Report: m.Report, Planner: m.Planner,
		Options: drain.Options{Eviction: m.Options.Eviction, MaxDrains: m.Options.ScaleDown.MaxDrains},
	}
}

// Janitor returns a new janitor.
func (m *Manager) Janitor() *janitor.Controller {
	return &janitor.Controller{
		Client: m.Client, Store: m.Store, Views: m.Views, Report: m.Report, History: m.History,
		Options: janitor.Options{SettleTime: m.Options.Provider.SettleTime, CallTimeout: m.Options.Provider.CallTimeout},
	}
}

// RunTaints runs a taint controller for the nodes of the held groups.
func (m *Manager) RunTaints(ctx context.Context) { m.taints().Run(ctx) }

// RunLeftoverTaints runs a taint controller for the nodes that have left their groups.
func (m *Manager) RunLeftoverTaints(ctx context.Context) { m.taints().RunLeftovers(ctx) }

// RunLeftoverSurges undoes the surges that no stored drain has.
func (m *Manager) RunLeftoverSurges(ctx context.Context) {
	reconcile.Every(janitor.LeftoverSurgesInterval, m.Janitor().UndoLeftoverSurges, m.Report.Warnings("SurgeNotUndone")).Run(ctx)
}

func (m *Manager) taints() *taint.Controller {
	return &taint.Controller{
		Client: m.Client, Store: m.Store, Views: m.Views, Report: m.Report,
		Options: taint.Options{
			ScanInterval: m.Options.ScanInterval, Cordon: m.Options.Marks.Cordon, SoftTaints: m.Options.Marks.SoftTaints,
			Installation: m.Options.Election.Namespace,
		},
	}
}

func (m *Manager) nodeReader() access.NodeReader {
	return access.NodeReader{Client: m.Client, Interner: m.Interner, Views: m.Views, Rules: drainrule.NewOptions(m.Options)}
}
