package overview

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
)

// Build takes the living members, sorted, and the one of them that coordinates, if any. It leaves out the Headroom, which is dear.
func Build(v *view.View, members []string, coordinator string) Overview {
	o := Overview{Time: v.Now.UTC(), Standby: v.Shared.StandingBy(), Shards: shards(v), InFlight: inFlight(v), Evacuations: evacuations(v)}
	o.Problems = append(RingProblems(members, coordinator), Problems(v)...)
	for i := range v.Nodes {
		o.Nodes.add(v.Nodes[i].State)
	}
	for _, pod := range v.Cluster.Pending {
		if pod.Unschedulable {
			o.PendingPods++
		}
	}
	for _, name := range members {
		replica := Replica{Name: name, Coordinator: name == coordinator}
		for _, s := range o.Shards {
			if s.Holder == name {
				replica.Shards = append(replica.Shards, s.Name)
			}
		}
		o.Replicas = append(o.Replicas, replica)
	}
	o.Upcoming = o.Nodes.Starting
	for _, g := range v.Groups {
		shown := group(v, g)
		o.Groups = append(o.Groups, shown)
		o.Upcoming += max(0, shown.Upcoming-shown.Nodes.Starting)
	}
	o.Rolls = Rolls(v)
	o.Quotas = Quotas(v)
	o.Gangs = Gangs(v)
	o.addBills(v)
	o.Budgets = Budgets(v)
	o.Replacements, o.Proposals = Replacements(v, v.Drains().Replacements)
	if history := v.Shared.History; history != nil {
		o.Decisions, o.Failures = newestFirst(history.Decisions), newestFirst(history.Failures)
	}
	if o.Standby {
		o.markStopped()
	}
	return o
}

// RingProblems says who is missing.
func RingProblems(members []string, coordinator string) []string {
	switch {
	case len(members) == 0:
		return []string{"no replica is running, so what is stored may be out of date"}
	case coordinator == "":
		return []string{"no coordinator is elected"}
	}
	return nil
}

// Problems says what stands in the way of all scaling. Package problems has those of the settings.
func Problems(v *view.View) (all []string) {
	if v.Shared.StandingBy() {
		all = append(all, "the replicas stand by: "+v.Shared.Standby.Reason)
	}
	if refusal, found := v.Shared.Refusal(v.Now); found {
		all = append(all, refusal.String())
	}
	if v.Halted != "" {
		all = append(all, "scaling is halted: "+v.Halted)
	}
	if fault := v.ProviderFault(); fault != "" {
		all = append(all, fault)
	}
	if orders := v.Shared.Orders; orders != nil && v.Now.Before(orders.QuietUntil) {
		all = append(all, "nothing is ordered for the settle time, because the stored orders were lost")
	}
	if v.Now.Before(v.Drains().QuietUntil) {
		all = append(all, "nothing is removed for the settle time, because the stored drains were lost")
	}
	for _, name := range slices.Sorted(maps.Keys(v.Shared.Unreadable)) {
		all = append(all, v.Shared.Unreadable[name].Error())
	}
	return all
}

func shards(v *view.View) []Shard {
	byName := map[string]Shard{}
	for _, g := range v.Groups {
		byName[g.Shard] = Shard{
			Name: g.Shard, Holder: g.Holder, Assignee: v.Shared.Assignment.Replicas[g.Shard],
			Mode: cmp.Or(v.Live.ShardMode(g.Shard), shard.Both), Groups: byName[g.Shard].Groups + 1,
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Shard) int { return cmp.Compare(a.Name, b.Name) })
}

func group(v *view.View, g *view.Group) Group {
	record := g.Record
	shown := Group{
		ID: g.ID, Shard: g.Shard, Holder: g.Holder, Mode: g.Mode, Min: g.Min, Max: g.Max,
		Wanted: g.Wanted, Upcoming: g.Upcoming, Unneeded: len(record.Timers.Unneeded), Rollout: g.Rollout(),
	}
	shown.Interrupted = len(v.InterruptedNodes(g))
	if outdated := v.OutdatedNodes(g); len(outdated) > 0 {
		shown.Outdated = len(outdated)
		shown.OutdatedReason = outdated[0].Name + ": " + outdated[0].Outdated()
	}
	for _, i := range g.Nodes {
		shown.Nodes.add(v.Nodes[i].State)
	}
	if b := record.Backoff; b.Active(v.Now) {
		shown.Backoff = &Backoff{Until: b.Until, Reason: b.Reason, Message: b.Message}
	}
	switch {
	case record.ProviderError() != "":
		shown.Notes = append(shown.Notes, "the provider cannot be read: "+record.ReadError)
	case g.ScaleUpBlocked != "" && g.Mode.Grows() && shown.Backoff == nil && !record.UnreadInStandby:
		shown.Notes = append(shown.Notes, "takes no orders: "+g.ScaleUpBlocked)
	case g.Template == nil && g.Mode.Grows():
		shown.Notes = append(shown.Notes, "has no template yet")
	}
	if record.ScaleDownBlocked != "" {
		shown.Notes = append(shown.Notes, "may not shrink: "+record.ScaleDownBlocked)
	}
	return shown
}

func (n *Nodes) add(state view.NodeState) {
	switch state {
	case view.Ready:
		n.Ready++
	case view.Starting:
		n.Starting++
	case view.Unready:
		n.Unready++
	case view.Removing:
		n.Leaving++
	}
}
