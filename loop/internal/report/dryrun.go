package report

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report/history"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// intentsKept bounds a dry run's memory of what it would have done.
const intentsKept = 50

// Action is what a dry run leaves undone.
type Action string

// The actions.
const (
	Buy     Action = "buy"
	Remove  Action = "remove"
	Replace Action = "replace"
)

// Intent is one change that a dry run would make.
type Intent struct {
	Since  time.Time
	Action Action
	Group  string
	Count  int
	Why    string
}

// DryRun takes the decisions that are not committed. Each is made again at every
// pass until somebody else acts on it, so only what is new gets logged and counted.
type DryRun struct {
	nodes *prometheus.GaugeVec
	total *prometheus.CounterVec
	// replaced is the nodes of the current replacement. Only the scale-down loop uses it.
	replaced []string

	mu sync.Mutex
	// current is keyed by list, then by the node to remove, the group to buy from and any gang, or a group's nodes to replace.
	current map[intentList]map[string]Intent
	past    []Intent
}

// intentList names the intents that one planner sets together.
type intentList struct {
	action   Action
	forGangs bool
}

var intentLists = []intentList{{action: Buy, forGangs: true}, {action: Buy}, {action: Remove}, {action: Replace}}

// DryRun adds a dry run's metrics to the reporter's. Call it once.
func (r *Reporter) DryRun() *DryRun {
	with := factory{promauto.With(r.registry)}
	labels := []string{"action", "node_group"}
	return &DryRun{
		nodes:   with.gauges("shardscaler_dry_run_nodes", "Nodes that a dry run would buy, remove or replace now.", labels...),
		total:   with.counters("shardscaler_dry_run_decided_nodes_total", "Nodes that a dry run would have bought, removed or replaced.", labels...),
		current: map[intentList]map[string]Intent{},
	}
}

// WouldBuy sets the current purchases of scale-up.
func (d *DryRun) WouldBuy(ctx context.Context, now time.Time, purchases []scaleup.Purchase) {
	intents := map[string]Intent{}
	for _, p := range purchases {
		intents[p.Group.ID] = intentToBuy(now, p)
	}
	d.set(ctx, intentList{action: Buy}, intents)
}

// WouldBuyForGangs sets the current purchases for gangs, of which several may be from one group.
func (d *DryRun) WouldBuyForGangs(ctx context.Context, now time.Time, purchases []scaleup.Purchase) {
	intents := map[string]Intent{}
	for _, p := range purchases {
		intents[p.Group.ID+" "+string(p.For.Source)+" "+p.For.ID] = intentToBuy(now, p)
	}
	d.set(ctx, intentList{action: Buy, forGangs: true}, intents)
}

func intentToBuy(now time.Time, p scaleup.Purchase) Intent {
	return Intent{Since: now, Action: Buy, Group: p.Group.ID, Count: p.Count, Why: overview.Cause(history.OfPurchase(p))}
}

// WouldRemove sets the current removals.
func (d *DryRun) WouldRemove(ctx context.Context, now time.Time, drains []ledger.Drain) {
	intents := map[string]Intent{}
	for _, drain := range drains {
		why := overview.Cause(ledger.Decision{Change: -1, Reason: drain.Reason, Pods: len(drain.Moves), Example: drain.Node})
		intents[drain.Node] = Intent{Since: now, Action: Remove, Group: drain.Group, Count: 1, Why: why}
	}
	d.set(ctx, intentList{action: Remove}, intents)
}

// WouldReplace sets the replacement that would start now, which may be nil. It has an intent for each group that would lose nodes.
func (d *DryRun) WouldReplace(ctx context.Context, v *view.View, started *ledger.Replacement) {
	// A plan starts nothing while it removes other nodes, or while a proposal's prices are outdated. That is no new decision.
	dropped := func(name string) bool {
		node := v.Node(name)
		return node == nil || node.Proposal == nil && len(node.Due) == 0
	}
	if started == nil && !slices.ContainsFunc(d.replaced, dropped) {
		return
	}
	d.replaced = nil
	intents := map[string]Intent{}
	if started != nil {
		d.replaced = started.Nodes
		shown := overview.Started(*started)
		why := shown.Summary()
		if started.Reason.Rolls() {
			why = overview.RollSummary(*started)
		}
		// The key has no price, so that one which moves makes no new decision.
		nodes := strings.Join(shown.Nodes, " ")
		for _, name := range started.Nodes {
			group := v.Node(name).Group.ID
			key := group + " " + nodes
			intents[key] = Intent{Since: v.Now, Action: Replace, Group: group, Count: intents[key].Count + 1, Why: why}
		}
	}
	d.set(ctx, intentList{action: Replace}, intents)
}

func (d *DryRun) set(ctx context.Context, list intentList, intents map[string]Intent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	action, before := list.action, d.current[list]
	change := map[string]int{}
	for _, old := range before {
		change[old.Group] -= old.Count
	}
	for _, key := range slices.Sorted(maps.Keys(intents)) {
		intent := intents[key]
		change[intent.Group] += intent.Count
		if more := intent.Count - before[key].Count; more > 0 {
			klog.FromContext(ctx).Info("Dry run: would "+string(action), "group", intent.Group, "count", intent.Count, "why", intent.Why)
			d.total.WithLabelValues(string(action), intent.Group).Add(float64(more))
			d.past = append(d.past[max(0, len(d.past)+1-intentsKept):], intent)
		} else {
			intent.Since = before[key].Since
			intents[key] = intent
		}
	}
	for group, count := range change {
		d.nodes.WithLabelValues(string(action), group).Add(float64(count))
	}
	d.current[list] = intents
}

// Intents returns what would be done now, and what would have been lately, newest first.
func (d *DryRun) Intents() (now, lately []Intent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, list := range intentLists {
		for _, key := range slices.Sorted(maps.Keys(d.current[list])) {
			now = append(now, d.current[list][key])
		}
	}
	lately = slices.Clone(d.past)
	slices.Reverse(lately)
	return now, lately
}
