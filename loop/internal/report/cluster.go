package report

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func (s Gauges) collectCluster(emit gauge) {
	v, failing := s.View, s.View.ProviderFault() != ""
	emit("cluster_autoscaler_cluster_safe_to_autoscale", "0 while too many nodes are unready, or the provider fails.", one(v.Halted == "" && !failing))
	emit("shardscaler_provider_failing", "1 while the provider cannot list the groups, or can read none.", one(failing))
	s.collectActivity(emit)
	s.collectCounts(emit)
	s.collectLimits(emit)
	s.collectScaleDown(emit)
	if s.PerGroup {
		s.collectGroups(emit)
	}
	shards := byShard(v)
	emit("shardscaler_shards", "Shards that have groups.", int64(len(shards)))
	for name, groups := range shards {
		if groups[0].Holder == "" {
			emit("shardscaler_unheld_shard", "1 while a shard has no living holder, and otherwise absent.", 1, "shard", name)
		}
	}
	for _, target := range s.Headroom {
		emit("shardscaler_headroom_pods", "Spare places that a rule asks for now.", int64(target.Count), "rule", target.Rule)
	}
}

func (s Gauges) collectCounts(emit gauge) {
	// The zeros are for features that only Cluster Autoscaler has: queries may still add them in.
	c := s.View.NodeCounts(nil)
	for state, count := range map[string]int{
		"ready": c.Ready, "unready": c.Unready, "notStarted": c.NotStarted, "suspended": 0,
		"unregistered": c.Unregistered, "longUnregistered": c.LongUnregistered,
	} {
		emit("cluster_autoscaler_nodes_count", "Nodes, and machines that have none yet.", int64(count), "state", state)
	}
	var unschedulable int64
	for _, pod := range s.View.Cluster.Pending {
		unschedulable += one(pod.Unschedulable && pod.NominatedNode == "")
	}
	for kind, count := range map[string]int64{"unschedulable": unschedulable, "scheduler_unprocessed": 0} {
		emit("cluster_autoscaler_unschedulable_pods_count", "Pods for which the scheduler found no node.", count, "type", kind)
	}
	for kind, count := range map[string]int{"autoscaled": len(s.View.Groups), "autoprovisioned": 0} {
		emit("cluster_autoscaler_node_groups_count", "Node groups.", int64(count), "node_group_type", kind)
	}
}

func (s Gauges) collectLimits(emit gauge) {
	most := 0
	for _, g := range s.View.Groups {
		most += g.Max
	}
	emit("cluster_autoscaler_max_nodes_count", "The most nodes that the groups may have together.", int64(min(most, cmp.Or(s.Limits.MaxNodes, most))))
	emit("cluster_autoscaler_cluster_cpu_current_cores", "Cores of the nodes that are not being removed.", s.View.TotalAfterDrains[view.Cores]/1000)
	emit("cluster_autoscaler_cluster_memory_current_bytes", "Memory of the nodes that are not being removed.", s.View.TotalAfterDrains[view.Memory])
	for _, limit := range view.NewLimits(s.Limits) {
		for direction, bound := range map[string]int64{"minimum": limit.Min, "maximum": limit.Max} {
			switch limit.Measure {
			case view.Cores:
				emit("cluster_autoscaler_cpu_limits_cores", "The bounds of --cores-total.", bound/1000, "direction", direction)
			case view.Memory:
				emit("cluster_autoscaler_memory_limits_bytes", "The bounds of --memory-total.", bound, "direction", direction)
			}
		}
	}
}

// Cluster Autoscaler's numbers for why a node stays.
const (
	notUnneededLongEnough = 4
	notUnreadyLongEnough  = 5
	beingDeleted          = 10
	otherReason           = 12
)

var keepNumbers = map[reason.Reason]int{
	reason.Annotated: 1, reason.NodeDoNotDisrupt: 1, reason.UnreadyKept: 2, reason.AtMinimum: 6, reason.WholeGroup: 8, reason.AtClusterFloor: 9,
	reason.Utilized: 11, reason.NoSaving: 11, reason.NoDestination: 14, reason.Headroom: 14, reason.PodBlocks: 15,
}

func (s Gauges) collectScaleDown(emit gauge) {
	var unneeded int64
	unremovable := map[int]int64{}
	for _, g := range s.View.Groups {
		unneeded += int64(len(g.Record.Timers.Unneeded))
		for _, i := range g.Nodes {
			if number, stays := s.whyUnremovable(s.View.Nodes[i]); stays {
				unremovable[number]++
			}
		}
	}
	emit("cluster_autoscaler_unneeded_nodes_count", "Nodes whose scale-down timers run.", unneeded)
	var removing int64
	for _, drain := range s.View.Drains().Entries {
		removing += one(drain.Phase != ledger.Deleted)
	}
	emit("cluster_autoscaler_pending_node_deletions", "Nodes that are being drained or deleted.", removing)
	for number, count := range unremovable {
		emit("cluster_autoscaler_unremovable_nodes_count", "The groups' nodes that cannot go now.", count, "reason", strconv.Itoa(number))
	}
	cooling := !s.Delays.DelayPerGroup && slices.ContainsFunc(s.View.Groups, func(g *view.Group) bool {
		timers, now := g.Record.Timers, s.View.Now
		return now.Sub(timers.LastAdd) < g.Options.ScaleDownDelayAfterAdd.Value ||
			now.Sub(timers.LastDelete) < s.Delays.DelayAfterDelete || now.Sub(timers.LastFailedRemoval) < s.Delays.DelayAfterFailure
	})
	emit("cluster_autoscaler_scale_down_in_cooldown", "1 while a group waits out a delay after a purchase, a removal or a failure.", one(cooling))
}

func (s Gauges) whyUnremovable(node *view.Node) (number int, stays bool) {
	since, timed := node.Group.Record.Timers.Unneeded[node.Name]
	idle, options := s.View.Now.Sub(since), node.Group.Options
	switch keep, kept := s.Kept[node.Name]; {
	case node.State == view.Removing:
		return beingDeleted, true
	case timed && node.State == view.Unready:
		return notUnreadyLongEnough, idle < options.ScaleDownUnreadyTime.Value
	case timed:
		return notUnneededLongEnough, idle < options.ScaleDownUnneededTime.Value
	default:
		return cmp.Or(keepNumbers[keep.Reason], otherReason), kept
	}
}

func (s Gauges) collectGroups(emit gauge) {
	for _, g := range s.View.Groups {
		emit("cluster_autoscaler_node_group_min_count", "A group's minimum size.", int64(g.Min), "node_group", g.ID)
		emit("cluster_autoscaler_node_group_max_count", "A group's maximum size.", int64(g.Max), "node_group", g.ID)
		emit("cluster_autoscaler_node_group_target_count", "A group's size at its provider.", int64(g.Record.Target), "node_group", g.ID)
		emit("cluster_autoscaler_node_group_healthiness", "0 while too many of a group's nodes are unready, or it cannot be read.", one(g.Healthy()), "node_group", g.ID)
		backoff := g.Record.Backoff
		emit("cluster_autoscaler_node_group_backoff_status", "1 while a group rests after a failed purchase.", one(backoff.Active(s.View.Now)),
			"node_group", g.ID, "reason", backoff.Reason)
	}
}
