// Package problems finds the settings that do not do what they say. The commands, the status page, the
// events and the gauge all have them from Find. Nothing here does I/O.
package problems

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// The reasons of problems, for events and the gauge.
const (
	AnnotationIgnored     = "AnnotationIgnored"
	APIUnavailable        = "APIUnavailable"
	BudgetUnmatched       = "BudgetUnmatched"
	CapacityBufferIgnored = "CapacityBufferIgnored"
	CapacityQuotaIgnored  = "CapacityQuotaIgnored"
	ConfigInvalid         = "ConfigInvalid"
	ConfigMapNotRead      = "ConfigMapNotRead"
	DiscoveryFailed       = "DiscoveryFailed"
	FlagIgnored           = "FlagIgnored"
	GroupSettingIgnored   = "GroupSettingIgnored"
	HeadroomUnmatched     = "HeadroomUnmatched"
	Paused                = "Paused"
	PricesMissing         = "PricesMissing"
	PricesUnavailable     = "PricesUnavailable"
	PricesUnmatched       = "PricesUnmatched"
	PrioritiesInvalid     = "PriorityConfigMapInvalid"
	PrioritiesMissing     = "PrioritiesMissing"
	PrioritiesUnmatched   = "PrioritiesUnmatched"
	RuleUnmatched         = "RuleUnmatched"
	ShardUnmatched        = "ShardUnmatched"
	SurgeUnavailable      = "SurgeUnavailable"
)

// Settings is what people have set, beyond what a view holds.
type Settings struct {
	plan.Planner
	// LiveErr and PrioritiesErr say why those ConfigMaps are invalid.
	LiveErr, PrioritiesErr error
	// AwaitsPrices means that the provider has prices, and has not been asked yet.
	AwaitsPrices bool
	// Findings are what only the coordinator can find out.
	ledger.Findings
}

// Find returns the problems, sorted by reason. It reads no pod, and costs O(nodes + groups × rules).
func Find(v *view.View, s Settings) []ledger.Problem {
	var l list
	l.addFlags(s.Options)
	l.addConfigMaps(s)
	l.addPause(v)
	l.addAPIs(v)
	l.addNodeAnnotations(v)
	if len(v.Groups) > 0 {
		l.addLive(v)
		l.addPriorities(v, s)
		l.addGroupSettings(v, s.Options)
		l.addPrices(v, s)
		l.addQuotas(v)
	} else if v.Shared.Assignment != nil {
		l.add(DiscoveryFailed, "the provider lists no node group, so nothing is scaled: check --nodes, --node-group-auto-discovery and the groups' tags or annotations")
	}
	// The stored ones are bounded already.
	all := append(Bounded(l), s.Problems...)
	slices.SortStableFunc(all, func(a, b ledger.Problem) int { return cmp.Compare(a.Reason, b.Reason) })
	return all
}

// Scan returns the problems that take the whole cluster to find. It costs O(pods), so the coordinator stores them for everybody else.
func Scan(v *view.View, p plan.Planner) []ledger.Problem {
	var l list
	l.addPodAnnotations(v)
	l.addHeadroom(v, p.Headroom)
	return l
}

// Rescan replaces those of the stored problems that came from Scan, for a plan with other settings or pods.
func Rescan(stored []ledger.Problem, v *view.View, p plan.Planner) []ledger.Problem {
	scanned := func(p ledger.Problem) bool { return p.Reason == AnnotationIgnored || p.Reason == HeadroomUnmatched }
	return append(slices.DeleteFunc(slices.Clone(stored), scanned), Bounded(Scan(v, p))...)
}

// These keep the problems readable, and within the ConfigMap that stores some.
const maxOfReason, maxMessage, maxNamed = 10, 1000, 5

// Bounded keeps the first few of each reason, and counts the rest in the last of those. Each message becomes one short line.
func Bounded(all []ledger.Problem) (kept []ledger.Problem) {
	totals, seen := map[string]int{}, map[string]int{}
	for _, p := range all {
		totals[p.Reason]++
	}
	for _, p := range all {
		seen[p.Reason]++
		if seen[p.Reason] > maxOfReason {
			continue
		}
		p.Message = fmt.Sprintf("%.*s", maxMessage, strings.ReplaceAll(p.Message, "\n", "; "))
		if seen[p.Reason] == maxOfReason && totals[p.Reason] > maxOfReason {
			p.Message += fmt.Sprintf(" (and %d more of this kind)", totals[p.Reason]-maxOfReason)
		}
		kept = append(kept, p)
	}
	return kept
}

// Messages returns those of the problems.
func Messages(all []ledger.Problem) (messages []string) {
	for _, p := range all {
		messages = append(messages, p.Message)
	}
	return messages
}

type list []ledger.Problem

func (l *list) add(reason string, messages ...string) {
	for _, message := range messages {
		*l = append(*l, ledger.Problem{Reason: reason, Message: message})
	}
}

func (l *list) addf(reason, format string, args ...any) { l.add(reason, fmt.Sprintf(format, args...)) }

func someOf(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// allRead says whether every group's holder has stored what the provider says of it.
func allRead(v *view.View) bool {
	return len(v.Groups) > 0 && !slices.ContainsFunc(v.Groups, func(g *view.Group) bool {
		return v.Shared.Records[g.ID] == nil || g.Template == nil && g.Record.ReadError != ""
	})
}
