package demo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/coordinator"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// snapshot is the cluster at one moment: all that is shown, and all that is judged.
type snapshot struct {
	// at counts from the demo's start.
	at       time.Duration
	replicas []replicaRow
	groups   []groupRow
	pods     podCounts
	// evacuation is blue's, while it has one.
	evacuation *ledger.Progress
}

type replicaRow struct {
	name                         string
	crashed, member, coordinator bool
	shards                       []string
}

type groupRow struct {
	name, shard string
	mode        shard.Mode
	// holder has the shard's Lease, and assignee ought to.
	holder, assignee string
	// read means that a holder has published the group's record.
	read bool
	// nodes includes the draining ones, but not the upcoming.
	nodes, upcoming, draining int
	pods                      int
	bought, removed, harmed   int
	// bill is what the nodes cost for an hour.
	bill float64
}

type podCounts struct {
	wanted, running, pending, terminating int
	// refused counts the pods that ever had to wait for room.
	refused int
}

func (p podCounts) allRunning() bool { return p.running == p.wanted && p.pending+p.terminating == 0 }

func (p snapshot) group(name string) groupRow {
	return p.groups[slices.IndexFunc(p.groups, func(g groupRow) bool { return g.name == name })]
}

// total sums the groups' counts.
func (p snapshot) total() (sum groupRow) {
	for _, g := range p.groups {
		sum.nodes += g.nodes
		sum.bought += g.bought
		sum.removed += g.removed
		sum.harmed += g.harmed
		sum.bill += g.bill
	}
	return sum
}

// takeSnapshot takes pods and nodes from the API, counters from the cloud, and only the rest from a replica.
func (c *cluster) takeSnapshot(ctx context.Context) (snapshot, error) {
	living := c.replicas[slices.IndexFunc(c.replicas, func(r *replica) bool { return !r.dead.Load() })]
	// Drains are read first, so that none shows before the nodes that it counts on.
	_, earlier := living.Status()
	o, err := list(ctx, c.client)
	if err != nil {
		return snapshot{}, err
	}
	p := snapshot{pods: countPods(o)}
	p.pods.refused = int(c.scheduler.refused.Load())
	for _, g := range c.groups.Groups {
		stats, err := c.cloud.Stats(ctx, g.Name)
		if err != nil {
			return snapshot{}, err
		}
		p.groups = append(p.groups, newGroupRow(g, stats, o))
	}
	ownership, state := living.Status()
	for _, r := range c.replicas {
		p.replicas = append(p.replicas, newReplicaRow(r, ownership))
	}
	p.addDrains(cmp.Or(earlier.Drains, &ledger.Drains{}))
	err = p.addSharedState(ownership, state)
	return p, err
}

func countPods(o objects) (counts podCounts) {
	for _, set := range o.sets {
		counts.wanted += int(*set.Spec.Replicas)
	}
	for i := range o.pods {
		switch pod := &o.pods[i]; {
		case pod.DeletionTimestamp != nil:
			counts.terminating++
		case pod.Status.Phase == corev1.PodRunning:
			counts.running++
		default:
			counts.pending++
		}
	}
	return counts
}

func newGroupRow(group sim.GroupConfig, stats sim.Stats, o objects) groupRow {
	nodes := map[string]bool{}
	for i := range o.nodes {
		if node := &o.nodes[i]; node.Labels[sim.GroupLabel] == group.Name {
			nodes[node.Name] = true
		}
	}
	g := groupRow{
		name: group.Name, nodes: len(nodes), upcoming: max(0, stats.Size-len(nodes)), bill: float64(len(nodes)) * group.HourlyPrice,
		bought: stats.Bought, removed: stats.Removed, harmed: stats.Harmed,
	}
	for i := range o.pods {
		if nodes[o.pods[i].Spec.NodeName] {
			g.pods++
		}
	}
	return g
}

func newReplicaRow(r *replica, ownership coordinator.Ownership) replicaRow {
	row := replicaRow{
		name:        r.name,
		crashed:     r.dead.Load(),
		member:      slices.Contains(ownership.Members, r.name),
		coordinator: ownership.Coordinator == r.name,
	}
	for _, name := range slices.Sorted(maps.Keys(ownership.Holders)) {
		if ownership.Holders[name] == r.name {
			row.shards = append(row.shards, name)
		}
	}
	return row
}

func (p *snapshot) addSharedState(ownership coordinator.Ownership, state *ledger.State) error {
	assignment := cmp.Or(state.Assignment, &shard.Assignment{})
	// This is the configuration that the replicas have accepted, not the one that the demo wrote.
	live, err := config.Parse([]byte(cmp.Or(state.Settings, &ledger.Settings{}).Config))
	if err != nil {
		return err
	}
	for i := range p.groups {
		g := &p.groups[i]
		for _, placed := range assignment.Groups {
			if placed.ID == g.name {
				g.shard, g.mode = placed.Shard, placed.Mode.Within(live.Shards[placed.Shard].Mode)
			}
		}
		g.holder = ownership.Holders[g.shard]
		g.assignee = assignment.Replicas[g.shard]
		g.read = state.Records[g.name] != nil
		g.upcoming += state.Unstarted(g.name)
	}
	return nil
}

func (p *snapshot) addDrains(drains *ledger.Drains) {
	for i := range p.groups {
		g := &p.groups[i]
		for _, drain := range drains.InGroup(g.name) {
			if drain.Phase != ledger.Deleted {
				g.draining = min(g.draining+1, g.nodes)
			}
		}
	}
	if evacuation, begun := drains.Evacuations[blue]; begun {
		p.evacuation = &evacuation.Progress
	}
}
