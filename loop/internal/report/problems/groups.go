package problems

import (
	"maps"
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
)

// addGroupSettings tells of what providers had to leave out, and of options and flags that the groups give no effect.
func (l *list) addGroupSettings(v *view.View, o config.Options) {
	byWarning := map[string][]string{}
	var tooShort, neverShrink []string
	for _, g := range v.Groups {
		if warning := g.Record.Description.Warning; warning != "" {
			byWarning[warning] = append(byWarning[warning], g.ID)
		}
		if g.Options.NodeLifetime() > max(0, g.Options.MaxNodeAge.Value) {
			tooShort = append(tooShort, g.ID)
		}
		replacesNodes := g.Mode == shard.Evacuate || g.Options.Replaces() || g.Options.NodeLifetime() > 0 || g.Options.ReplaceOutdated.Value
		if replacesNodes && !o.ScaleDown.Enabled {
			neverShrink = append(neverShrink, g.ID)
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(byWarning)) {
		l.addf(GroupSettingIgnored, "%s: %s", groupNames(byWarning[warning]), warning)
	}
	if len(tooShort) > 0 {
		l.addf(GroupSettingIgnored, "a maxNodeAge below %[1]dm, such as that of %[2]s, counts as %[1]dm", config.MinNodeLifetime/time.Minute, tooShort[0])
	}
	if len(neverShrink) > 0 {
		l.addf(GroupSettingIgnored, "%s: evacuate, consolidation: replace, maxNodeAge and replaceOutdated remove no node with --scale-down-enabled=false",
			groupNames(neverShrink))
	}
	if allRead(v) {
		l.addUnmatchedLabels(v, o)
	}
}

// addUnmatchedLabels tells of the flags that name a label, or its value, that no group has.
func (l *list) addUnmatchedLabels(v *view.View, o config.Options) {
	// An inferred group, for one, does not say which label has the type.
	typesKnown := !slices.ContainsFunc(v.Groups, func(g *view.Group) bool { return g.Record.Description.GPULabel == "" })
	for _, kind := range slices.Sorted(maps.Keys(o.Limits.GPUs)) {
		if typesKnown && !anyNode(v, func(g *view.Group, labels map[string]string) bool {
			return labels[g.Record.Description.GPULabel] == kind
		}) {
			l.addf(FlagIgnored, "--gpu-total limits nothing for %s, because no node group has that as the value of its GPU label %s",
				kind, v.Groups[0].Record.Description.GPULabel)
		}
	}
	for _, key := range o.ScaleUp.Balance.OnlyLabels {
		hasLabel := func(_ *view.Group, labels map[string]string) bool {
			_, has := labels[key]
			return has
		}
		if o.ScaleUp.Balance.Enabled && !anyNode(v, hasLabel) {
			l.addf(FlagIgnored, "--balancing-label=%s keeps all groups from being balanced, because none has that label", key)
		}
	}
}

// anyNode says whether the labels of some group's node template or nodes pass a test.
func anyNode(v *view.View, test func(*view.Group, map[string]string) bool) bool {
	return slices.ContainsFunc(v.Groups, func(g *view.Group) bool {
		return g.Template != nil && test(g, g.Template.Node.Labels) ||
			slices.ContainsFunc(g.Nodes, func(i int) bool { return test(g, v.Nodes[i].Labels) })
	})
}
