package problems

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// WithoutCluster returns the problems that the settings show by themselves.
func WithoutCluster(live *config.Live, s Settings) []ledger.Problem {
	var l list
	l.addFlags(s.Options)
	l.addConfigMaps(s)
	l.add(ShardUnmatched, live.UnpinnedShards()...)
	return Bounded(l)
}

func (l *list) addFlags(o config.Options) { l.add(FlagIgnored, o.FlagProblems...) }

// addConfigMaps tells of the live configuration and the priorities, where they are invalid, missing or not read.
func (l *list) addConfigMaps(s Settings) {
	home := s.Options.Namespace
	if s.LiveErr != nil {
		l.addf(ConfigInvalid, "the live configuration is invalid, so the last valid one is in force: %v", s.LiveErr)
	}
	for _, namespace := range s.ConfigMaps[config.LiveName] {
		if namespace != home {
			l.addf(ConfigMapNotRead, "ConfigMap %s/%s does nothing, because the replicas read namespace %s", namespace, config.LiveName, home)
		}
	}

	// Cluster Autoscaler's own may well stay in its namespace, so that is a problem only while ours is missing.
	namespaces := s.ConfigMaps[config.PrioritiesName]
	others := slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool { return namespace == home })
	switch {
	case !slices.Contains(s.Expanders, scaleup.Priority):
		if slices.Contains(namespaces, home) {
			l.addf(ConfigMapNotRead, "ConfigMap %s/%s does nothing, because --expander does not name priority", home, config.PrioritiesName)
		}
	case s.PrioritiesErr != nil:
		l.addf(PrioritiesInvalid, "the priorities are invalid, so a replica keeps its last valid ones, and the commands use none: %v", s.PrioritiesErr)
	case s.Priorities.Empty():
		remedy := "create it, or set the chart's expanderPriorities"
		if len(others) > 0 {
			remedy = fmt.Sprintf("copy the one in namespace %s, which is not read", others[0])
		}
		l.addf(PrioritiesMissing, "--expander=priority ranks all groups alike, because ConfigMap %s/%s is missing or empty: %s",
			home, config.PrioritiesName, remedy)
	}
}

// addPause keeps a pause in sight, since no manifest shows it. It names only the shards that exist, so that a typo never reads like a pause.
func (l *list) addPause(v *view.View) {
	if len(v.Live.Paused) == 0 {
		return
	}
	paused := sets.New[string]()
	if assignment := v.Shared.Assignment; assignment != nil {
		for _, g := range assignment.Groups {
			if name := v.Live.ShardOf(g); v.Live.Pauses(name) {
				paused.Insert(name)
			}
		}
	}
	shards := "these shards: " + someOf(sets.List(paused))
	switch {
	case slices.Contains(v.Live.Paused, config.AllShards):
		shards = "all shards"
	case len(paused) == 0:
		shards = "nothing"
	}
	l.addf(Paused, "the annotation %s on ConfigMap %s pauses %s", config.PauseAnnotation, config.LiveName, shards)
}

func (l *list) addAPIs(v *view.View) {
	if setup := v.Shared.Setup; setup != nil {
		l.add(APIUnavailable, setup.APIProblems...)
	}
	for _, q := range v.Quotas {
		if q.Invalid != "" {
			l.addf(CapacityQuotaIgnored, "CapacityQuota %s is not enforced: %s", q.Name, q.Invalid)
		}
	}
}

// addLive tells of the parts of the live configuration that apply to no group.
func (l *list) addLive(v *view.View) {
	ids := v.GroupIDs()
	l.add(RuleUnmatched, v.Live.UnusedRules(ids)...)
	l.add(ShardUnmatched, v.Live.UnusedShards(v.Shared.Assignment.Groups)...)
	for i := range v.Live.Budgets {
		if b := &v.Live.Budgets[i]; !slices.ContainsFunc(ids, b.Matches) {
			l.addf(BudgetUnmatched, "the disruption budget %s limits nothing, because no node group matches %q", b.Name, b.Match)
		}
	}
}

func (l *list) addPriorities(v *view.View, s Settings) {
	if patterns := s.Priorities.UnmatchedPatterns(v.GroupIDs()); len(patterns) > 0 {
		l.addf(PrioritiesUnmatched, "these patterns in ConfigMap %s match no node group: %s", config.PrioritiesName, someOf(patterns))
	}
}

func groupNames(ids []string) string {
	if len(ids) == 1 {
		return "group " + ids[0]
	}
	return "groups " + someOf(ids)
}
