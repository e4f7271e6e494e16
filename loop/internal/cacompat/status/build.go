package status

import (
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

const timeLayout = "2006-01-02 15:04:05.999999999 -0700 MST"

// build describes the view, dated at the given time. Transition times carry over from the last document, whoever wrote it.
func build(v *view.View, standby string, last document, at time.Time) document {
	d := document{Time: at.UTC().Format(timeLayout), AutoscalerStatus: "Initializing"}
	fault := v.ProviderFault()
	if standby != "" {
		d.Message = "shardscaler stands by: " + standby
	} else if fault != "" {
		d.Message = "The provider fails: " + clip(fault, longMessage)
	}
	if standby != "" || v.Shared.Assignment == nil {
		return d
	}
	d.AutoscalerStatus = "Running"
	if v.Halted != "" {
		d.Message = "Scaling is halted: " + v.Halted + "."
	}
	lastGroups := map[string]group{}
	for _, g := range last.NodeGroups {
		lastGroups[g.Name] = g
	}
	b := builder{v, at.UTC().Format(time.RFC3339)}
	growth, candidates := "NoActivity", 0
	for _, g := range v.Groups {
		d.NodeGroups = append(d.NodeGroups, b.group(g, lastGroups[g.ID]))
		candidates += len(g.Record.Timers.Unneeded)
		if g.Upcoming > 0 {
			growth = "InProgress"
		}
	}
	d.ClusterWide = cluster{
		Health:    b.health(nil, v.Halted != "" || fault != "", last.ClusterWide.Health),
		ScaleUp:   b.condition(growth, last.ClusterWide.ScaleUp),
		ScaleDown: b.scaleDown(candidates, last.ClusterWide.ScaleDown),
	}
	return d
}

type builder struct {
	*view.View
	stamp string
}

func (b builder) group(g *view.Group, last group) group {
	return group{
		Name:      g.ID,
		Health:    groupHealth{b.health(g, !g.Healthy(), last.Health.health), g.Record.Target, g.Min, g.Max},
		ScaleUp:   b.scaleUp(g, last.ScaleUp),
		ScaleDown: b.scaleDown(len(g.Record.Timers.Unneeded), last.ScaleDown),
	}
}

// health takes a nil group for the whole cluster.
func (b builder) health(g *view.Group, unhealthy bool, last health) health {
	status, c := "Healthy", b.NodeCounts(g)
	if unhealthy {
		status = "Unhealthy"
	}
	return health{b.condition(status, last.condition), nodeCounts{
		Unregistered: c.Unregistered, LongUnregistered: c.LongUnregistered,
		Registered: registered{
			Total: c.Ready + c.NotStarted + c.BeingDeleted + c.Unready,
			Ready: c.Ready, NotStarted: c.NotStarted, BeingDeleted: c.BeingDeleted,
			Unready: unready{Total: c.Unready, ResourceUnready: c.ResourceUnready},
		},
	}}
}

func (b builder) scaleUp(g *view.Group, last scaleUp) scaleUp {
	status, info := "NoActivity", backoffInfo{}
	switch backoff := g.Record.Backoff; {
	case g.Upcoming > 0:
		status = "InProgress"
	case !g.Healthy():
		status = "Unhealthy"
	case backoff.Active(b.Now):
		status, info = "Backoff", backoffInfo{backoff.Reason, clip(backoff.Message, longMessage)}
	}
	return scaleUp{b.condition(status, last.condition), info}
}

func (b builder) scaleDown(candidates int, last scaleDown) scaleDown {
	status := "NoCandidates"
	if candidates > 0 {
		status = "CandidatesPresent"
	}
	return scaleDown{b.condition(status, last.condition), candidates}
}

func (b builder) condition(status string, last condition) condition {
	if status == last.Status && last.LastTransitionTime != "" {
		return condition{status, b.stamp, last.LastTransitionTime}
	}
	return condition{status, b.stamp, b.stamp}
}
