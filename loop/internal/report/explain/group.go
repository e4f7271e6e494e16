package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard"
)

// Group says how a group is set up, and what has happened to it.
type Group struct {
	Preface
	Group overview.Group `json:"group"`
	// NextNode is nil while that is unknown.
	NextNode  *NextNode           `json:"nextNode,omitempty"`
	Options   []Option            `json:"options"`
	InFlight  []overview.Flight   `json:"inFlight,omitempty"`
	Decisions []overview.Decision `json:"decisions,omitempty"`
	Failures  []overview.Decision `json:"failures,omitempty"`
}

// NextNode is what a purchase is expected to bring.
type NextNode struct {
	// Sample is the node that it is predicted from. Without one, the stored template is used.
	Sample string `json:"sample,omitempty"`
	// Stored means that the sample is as the group's record remembers it. The node may be gone.
	Stored      bool              `json:"stored,omitempty"`
	Allocatable Amounts           `json:"allocatable"`
	Labels      map[string]string `json:"labels,omitempty"`
	Taints      []string          `json:"taints,omitempty"`
	// HourlyPrice and PriceSource are left out if there is only the Weight.
	HourlyPrice float64 `json:"hourlyPrice,omitempty"`
	PriceSource string  `json:"priceSource,omitempty"`
	// Weight is the node's cores, memory and GPUs at fixed ratios.
	Weight float64 `json:"weight"`
}

// Option is a setting in force, under its name in the live configuration.
type Option struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

// Group explains a node group.
func (e *Explainer) Group(id string) (Group, error) {
	v := e.view()
	i := slices.Index(v.Groups, v.Group(id))
	if i < 0 {
		return Group{}, noSuchGroup(id, e.GroupIDs())
	}
	g, all := v.Groups[i], e.overview(v)
	answer := Group{Preface: e.preface(v), Group: all.Groups[i]}
	answer.Options = append(e.assignmentOptions(g, e.assignment().Groups[i]), options(g.Options)...)
	answer.InFlight, answer.Decisions = changesOf(id, all)
	answer.Failures = ofGroup(id, all.Failures)
	if t := g.Template; t != nil {
		answer.NextNode = &NextNode{
			Sample: t.Sample, Allocatable: amounts(t.Node.Allocatable), Labels: t.Node.Labels,
			HourlyPrice: g.Price.Hourly(), PriceSource: g.Price.Source(), Weight: g.Price.In(view.Weight),
		}
		if stored := g.Record.Description.Sample; t.Sample == "" && stored != nil {
			answer.NextNode.Sample, answer.NextNode.Stored = stored.Node.Name, true
		}
		for _, taint := range t.Node.Taints {
			answer.NextNode.Taints = append(answer.NextNode.Taints, taint.ToString())
		}
	}
	return answer, nil
}

// GroupIDs is sorted.
func (e *Explainer) GroupIDs() (ids []string) {
	for _, g := range e.assignment().Groups {
		ids = append(ids, g.ID)
	}
	return ids
}

// noSuchGroup suggests IDs that contain the one given, since providers' IDs are long.
func noSuchGroup(id string, known []string) error {
	const most = 5
	if like := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return !strings.Contains(other, id) }); len(like) > 0 {
		known = like
	}
	if len(known) > most {
		known = append(known[:most:most], fmt.Sprintf("and %d more", len(known)-most))
	}
	return fmt.Errorf("there is no group %q; there are: %s", id, cmp.Or(strings.Join(known, ", "), "none"))
}

func changesOf(group string, o overview.Overview) ([]overview.Flight, []overview.Decision) {
	return slices.DeleteFunc(o.InFlight, func(f overview.Flight) bool { return f.Group != group }), ofGroup(group, o.Decisions)
}

func ofGroup(group string, decisions []overview.Decision) []overview.Decision {
	return slices.DeleteFunc(decisions, func(d overview.Decision) bool { return d.Group != group })
}

func (e *Explainer) assignmentOptions(g *view.Group, assigned shard.Group) []Option {
	pin, mode := Option{"shard", g.Shard, "hash"}, Option{"mode", string(g.Mode), "default"}
	if e.in.Live.Rules(e.Options.Shards).Pin(g.ID) != "" {
		pin.Source = config.LiveName + " groups"
	} else if assigned.Pin != "" {
		pin.Source = "provider"
	}
	switch {
	case assigned.Mode == g.Mode:
		mode.Source = "provider"
	case e.in.Live.Pauses(g.Shard):
		mode.Source = "annotation " + config.PauseAnnotation
	case e.in.Live.Shards[g.Shard].Mode != "":
		mode.Source = config.LiveName + " shards." + g.Shard
	}
	return []Option{{"min", fmt.Sprint(g.Min), "provider"}, {"max", fmt.Sprint(g.Max), "provider"}, pin, mode}
}

func options(g config.Group) []Option {
	d := config.Defaults().Group
	price := option("hourlyPrice", g.HourlyPrice, d.HourlyPrice)
	if g.HourlyPrice.Value == 0 {
		price.Value = "none"
	}
	age := option("maxNodeAge", g.MaxNodeAge, d.MaxNodeAge)
	if g.NodeLifetime() == 0 {
		age.Value = "none"
	} else if g.NodeLifetime() != g.MaxNodeAge.Value {
		age.Value = fmt.Sprintf("%s (raised from %s)", g.NodeLifetime(), g.MaxNodeAge.Value)
	}
	return []Option{
		option("ignoreDaemonSetsUtilization", g.IgnoreDaemonSetsUtilization, d.IgnoreDaemonSetsUtilization),
		option("ignoreMirrorPodsUtilization", g.IgnoreMirrorPodsUtilization, d.IgnoreMirrorPodsUtilization),
		option("scaleDownUtilizationThreshold", g.ScaleDownUtilizationThreshold, d.ScaleDownUtilizationThreshold),
		option("scaleDownGpuUtilizationThreshold", g.ScaleDownGPUUtilizationThreshold, d.ScaleDownGPUUtilizationThreshold),
		option("scaleDownUnneededTime", g.ScaleDownUnneededTime, d.ScaleDownUnneededTime),
		option("scaleDownUnreadyTime", g.ScaleDownUnreadyTime, d.ScaleDownUnreadyTime),
		option("scaleDownDelayAfterAdd", g.ScaleDownDelayAfterAdd, d.ScaleDownDelayAfterAdd),
		option("maxNodeProvisionTime", g.MaxNodeProvisionTime, d.MaxNodeProvisionTime),
		option("maxNodeStartupTime", g.MaxNodeStartupTime, d.MaxNodeStartupTime),
		option("zeroOrMaxNodeScaling", g.ZeroOrMaxNodeScaling, d.ZeroOrMaxNodeScaling),
		option("consolidation", g.Consolidation, d.Consolidation),
		option("minSaving", g.MinSaving, d.MinSaving),
		age,
		option("replaceOutdated", g.ReplaceOutdated, d.ReplaceOutdated),
		option("surge", g.Surge, d.Surge),
		price,
	}
}

// option cannot tell a flag that repeats its default from none.
func option[T config.SettingValue](name string, in, byDefault config.Setting[T]) Option {
	if in == byDefault {
		in.Source = "default"
	}
	return Option{name, fmt.Sprint(in.Value), cmp.Or(in.Source, "flag")}
}
