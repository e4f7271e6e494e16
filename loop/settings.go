package loop

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom/buffers"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/problems"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// settings follows what people can change while a replica runs.
type settings struct {
	// options and expanders are fixed at the start.
	options   config.Options
	expanders []scaleup.Expander

	interner *simulator.Interner
	report   *report.Reporter
	// changed fires when the live configuration has.
	changed wake.Signal
	// buffersPolled fires when the CapacityBuffers have been read.
	buffersPolled wake.Signal

	mu     sync.Mutex
	values values
}

type values struct {
	// live is the last valid configuration, and text its source: nil if there has been none.
	live *config.Live
	text *string
	// pause is the value of config.PauseAnnotation, which is part of live.
	pause string
	// liveErr and prioritiesErr are set while those ConfigMaps are invalid.
	liveErr, prioritiesErr error

	rules, buffers []headroom.Rule
	// polledBuffers has all that the last poll found, for their status.
	polledBuffers []buffers.Buffer
	priorities    scaleup.Priorities
	// prioritiesFrom is nil unless they come from a ConfigMap.
	prioritiesFrom *corev1.ObjectReference
}

func newSettings(o config.Options, expanders []scaleup.Expander, interner *simulator.Interner, reporter *report.Reporter) *settings {
	return &settings{
		options: o, expanders: expanders, interner: interner, report: reporter,
		values: values{live: &config.Live{}},
	}
}

// planner plans with the settings as they are now.
func (s *settings) planner() plan.Planner {
	now := s.current()
	return plan.Planner{
		Options: s.options, Expanders: s.expanders, Priorities: now.priorities, Headroom: slices.Concat(now.rules, now.buffers),
	}
}

func (s *settings) current() values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values
}

func (s *settings) edit(change func(*values)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.values)
}

// follow watches the priorities only if they are used, since only then need we be allowed to.
func (s *settings) follow(ctx context.Context, observer *observe.Observer) {
	namespace := s.options.Namespace
	observer.Follow(namespace, config.LiveName, func(configMap *corev1.ConfigMap) {
		defer s.changed.Fire()
		// A pause works even while the text beside it is invalid.
		pause := config.PauseOf(configMap)
		s.edit(func(v *values) { v.pause, v.live = pause, v.live.WithPause(pause) })
		text, err := observe.Entry(configMap, config.LiveKey)
		if err == nil {
			err = s.adopt(ctx, text)
		}
		s.edit(func(v *values) { v.liveErr = err })
		if err != nil {
			s.report.Problem(ctx, s.reference(configMap), problems.ConfigInvalid, fmt.Errorf("keeping the last valid configuration: %w", err))
		}
	})
	if slices.Contains(s.expanders, scaleup.Priority) {
		observer.Follow(namespace, config.PrioritiesName, func(configMap *corev1.ConfigMap) { s.takePriorities(ctx, configMap) })
	}
}

func (s *settings) adopt(ctx context.Context, text string) error {
	if known := s.current().text; known != nil && *known == text {
		return nil
	}
	live, err := config.Parse([]byte(text))
	if err != nil {
		return err
	}
	rules := headroom.FromConfig(live, s.interner)
	s.edit(func(v *values) { v.live, v.text, v.rules = live.WithPause(v.pause), &text, rules })
	s.changed.Fire()
	klog.FromContext(ctx).V(1).Info("Applied the live configuration", "bytes", len(text))
	return nil
}

// takePriorities keeps the last valid ones: a typo should not send purchases to the most expensive group.
func (s *settings) takePriorities(ctx context.Context, configMap *corev1.ConfigMap) {
	var priorities scaleup.Priorities
	var from *corev1.ObjectReference
	text, err := observe.Entry(configMap, scaleup.PrioritiesKey)
	if err == nil && configMap != nil {
		priorities, err = scaleup.ParsePriorities(text)
		from = s.reference(configMap)
	}
	s.edit(func(v *values) { v.prioritiesErr = err })
	if err != nil {
		s.report.Problem(ctx, s.reference(configMap), problems.PrioritiesInvalid, err)
		return
	}
	s.edit(func(v *values) { v.priorities, v.prioritiesFrom = priorities, from })
}

func (s *settings) reference(configMap *corev1.ConfigMap) *corev1.ObjectReference {
	reference := s.report.ConfigMap(configMap.Name)
	reference.UID = configMap.UID
	return reference
}

func (s *settings) followBuffers(ctx context.Context, api *rest.Config, interval time.Duration, changed *wake.Signal) {
	if s.options.Buffers == (config.Buffers{}) {
		return
	}
	buffers.Watch(ctx, api, s.interner, interval, buffers.Handlers{
		Rules: func(rules []headroom.Rule) {
			if s.options.Buffers.KeepRoom {
				s.edit(func(v *values) { v.buffers = rules })
				changed.Fire()
			}
		},
		Polled: func(polled []buffers.Buffer) {
			s.edit(func(v *values) { v.polledBuffers = polled })
			s.buffersPolled.Fire()
		},
		Problem: func(buffer corev1.ObjectReference, err error) {
			if buffer.Name == "" {
				s.report.Warn(ctx, "CapacityBufferIgnored", err)
			} else {
				s.report.Problem(ctx, &buffer, "CapacityBufferIgnored", err)
			}
		},
	})
}

// loadLastValid falls back on the stored configuration if the ConfigMap was already invalid at the start.
func (s *settings) loadLastValid(ctx context.Context, store *ledger.Store) {
	if state := store.State(); s.current().text == nil && state.Settings != nil {
		if err := s.adopt(ctx, state.Settings.Config); err != nil {
			s.report.Warn(ctx, "ConfigInvalid", fmt.Errorf("the last valid configuration cannot be used either: %w", err))
		}
	}
}

// storeLastValid stores the last valid configuration for loadLastValid.
func (s *settings) storeLastValid(ctx context.Context, store *ledger.Store) error {
	text := s.current().text
	state := store.State()
	if text == nil || state.Settings == nil && *text == "" || state.Settings != nil && state.Settings.Config == *text {
		return nil
	}
	return store.UpdateSettings(ctx, func(_ *ledger.State, stored *ledger.Settings) error {
		stored.Config = *text
		return nil
	})
}
