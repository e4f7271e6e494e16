package loop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/reconcile"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report/problems"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	searchTimeout = 5 * time.Second
	// forbiddenSearchRetry spares the audit log where the optional permission is not granted.
	forbiddenSearchRetry = time.Hour
	// maxUnreadConfigMaps bounds the other namespaces that are stored for one name.
	maxUnreadConfigMaps = 10
)

// checker looks for settings that do nothing. It runs in the coordinator, also on standby.
type checker struct {
	// last is nil until the first check of a term.
	last atomic.Pointer[check]

	mu sync.Mutex
	// discoveryFaults has what is wrong with some of the listed groups, by ID.
	discoveryFaults map[string]error
}

type check struct {
	// findings are stored for the commands and the other replicas, and all is for the gauge.
	findings ledger.Findings
	all      []ledger.Problem
}

// setDiscoveryFault takes nil for a group that has none any more.
func (c *checker) setDiscoveryFault(group string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		delete(c.discoveryFaults, group)
	} else {
		c.discoveryFaults[group] = err
	}
}

func (c *checker) discoveryProblems() (all []ledger.Problem) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(c.discoveryFaults)) {
		all = append(all, ledger.Problem{Reason: problems.DiscoveryFailed, Message: fmt.Sprintf("group %s: %v", id, c.discoveryFaults[id])})
	}
	return all
}

// checkSettings runs after each edit and once in a scan interval, or less often where that would take over 2% of a core.
func (r *Replica) checkSettings(ctx context.Context) {
	defer r.checker.last.Store(nil)
	var search configMapSearch
	reconcile.Loop{
		Reconcile: func(ctx context.Context) (time.Duration, error) {
			search.refresh(ctx, r)
			v := r.views.Recent()
			began := time.Now()
			s := r.settingsToCheck(v)
			s.Findings = ledger.Findings{
				ConfigMaps: search.found,
				Problems:   problems.Bounded(slices.Concat(problems.Scan(v, s.Planner), r.checker.discoveryProblems(), r.watchProblems())),
			}
			all := problems.Find(v, s)
			r.checker.last.Store(&check{findings: s.Findings, all: all})
			r.report.SettingProblems(ctx, all)
			return max(r.options.ScanInterval, metricsPlanPauseFactor*time.Since(began)), nil
		},
		Watches: []*wake.Signal{&r.settings.changed},
		Retry:   reconcile.Retry{Backoff: r.options.ScanInterval, Report: r.report.Errors("metrics")},
	}.Run(ctx)
}

// settingsToCheck has the stored findings.
func (r *Replica) settingsToCheck(v *view.View) problems.Settings {
	now := r.settings.current()
	return problems.Settings{
		Planner: r.settings.planner(), LiveErr: now.liveErr, PrioritiesErr: now.prioritiesErr,
		AwaitsPrices: r.pricer != nil && v.Shared.Prices == nil, Findings: v.Shared.Findings(),
	}
}

// watchProblems tells of the settings that need objects which this replica cannot read.
func (r *Replica) watchProblems() (all []ledger.Problem) {
	if err := r.observer.DeploymentsError(); err != nil {
		all = append(all, ledger.Problem{
			Reason: problems.SurgeUnavailable, Message: "pods that need a surge keep their nodes (with the chart, set rbac.surge): " + err.Error(),
		})
	}
	for _, buffer := range r.settings.current().polledBuffers {
		if err := buffer.Fault(); err != nil {
			all = append(all, ledger.Problem{Reason: problems.CapacityBufferIgnored, Message: err.Error()})
		}
	}
	return all
}

// configMapSearch finds the namespaces that have a ConfigMap with the name of a setting.
type configMapSearch struct {
	found     map[string][]string
	notBefore time.Time
}

// refresh keeps the last result if it fails.
func (s *configMapSearch) refresh(ctx context.Context, r *Replica) {
	if time.Now().Before(s.notBefore) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	found := map[string][]string{}
	for _, name := range []string{config.LiveName, config.PrioritiesName} {
		list, err := r.client.CoreV1().ConfigMaps(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
			FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String(), ResourceVersion: "0",
		})
		if apierrors.IsForbidden(err) {
			s.found, s.notBefore = nil, time.Now().Add(forbiddenSearchRetry)
			klog.FromContext(ctx).Info("Not looking for settings in other namespaces, since that is not allowed", "configMap", name)
		}
		if err != nil {
			return
		}
		var home, others []string
		for _, c := range list.Items {
			if c.Namespace == r.options.Namespace {
				home = []string{c.Namespace}
			} else if c.Labels["app.kubernetes.io/name"] != "shardscaler" { // Another release of the chart reads its own.
				others = append(others, c.Namespace)
			}
		}
		slices.Sort(others)
		if namespaces := slices.Concat(home, others[:min(len(others), maxUnreadConfigMaps)]); len(namespaces) > 0 {
			found[name] = namespaces
		}
	}
	s.found = found
}
