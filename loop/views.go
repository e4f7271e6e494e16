package loop

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardscaler/shardscaler/coordinator"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	// recentFor is how long pollers share a view that the cluster has moved on from.
	recentFor = 150 * time.Millisecond
	// idleFor is how long they share one of a cluster that has not, or only by churn that no drain waits for.
	idleFor = time.Second
)

// views builds the replica's views of the cluster.
type views struct {
	store    *ledger.Store
	observer *observe.Observer
	settings *settings
	ring     *coordinator.Replica
	options  view.Options

	coordinating atomic.Bool

	mu       sync.Mutex
	salvager salvager
	last     *view.View
	// changed and churned close when last is outdated.
	changed, churned <-chan struct{}
	// configured is what the last build was given, even if it fell back on older inputs.
	configured configured
}

// configured are the inputs of which no outdated view is shared. They seldom change, and a change wakes some loops only once.
type configured struct {
	live       *config.Live
	assignment *shard.Assignment
}

// newViews leaves the ring to be set, since that needs the views first.
func newViews(r *Replica) *views {
	s := &views{store: r.store, observer: r.observer, settings: r.settings, options: view.Options{Group: r.options.Group, Health: r.options.Health}}
	s.salvager.build = func(in view.Inputs, now time.Time) *view.View { return view.Update(s.last, in, s.options, now) }
	s.salvager.report = func(err error) { r.report.Warn(context.Background(), "ObjectUnreadable", err) }
	s.observer.Unreadable = s.salvager.report
	return s
}

func (s *views) Latest() *view.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rebuild()
	return s.last
}

func (s *views) Changed() *wake.Signal { return &s.observer.Changed }

func (s *views) Churned() *wake.Signal { return &s.observer.Churned }

func (s *views) Recent() *view.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	keep := idleFor
	if wake.Fired(s.changed) || wake.Fired(s.churned) && len(s.last.Drains().Entries) > 0 {
		keep = recentFor
	}
	if s.last == nil || time.Since(s.last.Now) >= keep || s.configured != (configured{s.settings.current().live, s.store.State().Assignment}) {
		s.rebuild()
	}
	return s.last
}

func (s *views) rebuild() {
	s.changed, s.churned = s.Changed().Next(), s.Churned().Next()
	ownership := s.ring.Ownership()
	in := view.Inputs{Live: s.settings.current().live, Holders: ownership.Holders, Held: ownership.Held, Shared: s.store.State()}
	s.configured = configured{in.Live, in.Shared.Assignment}
	s.observer.Fill(&in)
	s.last = s.salvager.view(in, time.Now())
	s.observer.NeedDeployments(s.last.NeedsDeployments())
}
