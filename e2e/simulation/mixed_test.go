//go:build e2e

package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// isMixed picks the seeds that have one mixed pool in place of uniform ones: the priced ones, and two in five of the others.
func isMixed(seed uint64) bool { return isPriced(seed) || seed%5 < 2 }

// slowStart outlasts a drain's patience with a budget that refuses.
const evictionPatience, slowStart = 20 * time.Second, 60

// drawMixedOptions keeps the short waits that let a cluster flap, and makes back-off long, so that rest can be seen.
func (w *world) drawMixedOptions() {
	o := &w.options
	o.Shards = w.between(1, 2)
	o.Provider.Backoff = ledger.BackoffPolicy{Initial: 5 * time.Minute, Max: 4 * time.Hour, Reset: 24 * time.Hour}
	o.Group.ScaleDownUtilizationThreshold.Value = pick(w.dice, 0.5, 0.8, 0.9)
	o.ScaleUp.Expanders = pick(w.dice, "priority", "least-waste")
	o.Eviction.RetryFor = evictionPatience
	o.Marks.SoftTaints = pick(w.dice, 0, 10, 10)
	w.scoring = w.chance(50)
	if w.surging {
		o.Group.Surge.Value, w.surgeDisturbances = true, pick(w.dice, 0, 3)
	}
}

func (w *world) addMixedPool(name string) {
	p := &pool{name: name}
	w.pools = append(w.pools, p)
	for range w.between(2, 3) {
		cores := pick(w.dice, 2, 4, 4, 8)
		actual := hardware{resources{1000 * cores, pick(w.dice, 2048, 4096) * cores}, w.chance(40)}
		g := w.addGroup(p, pick(w.dice, "east", "west"), actual, w.drawAdvertised(actual))
		if len(g.machines) > 0 && !actual.disk && w.chance(15) {
			w.labelByHand(g.machines[0])
		}
	}
	if w.chance(50) {
		a := &workload{name: "agent", kind: daemonSet, pool: p, resources: resources{pick(w.dice, 100, 400, 900), 128}}
		a.needsDisk, a.toleratesAll = w.chance(20), w.chance(50)
		w.deployDaemons(a, pick(w.dice, a.resources, resources{}))
	}
	for i := range w.between(2, 4) {
		w.addWorkload(p, fmt.Sprint("app", i))
	}
	if w.chance(15) {
		p.headroom = w.between(1, 3)
		w.tell("setup", "headroom for %d pods of one core", p.headroom)
		w.publishConfig()
	}
}

// drawAdvertised returns what the provider's template says of a group's nodes, which may be wrong.
func (w *world) drawAdvertised(actual hardware) hardware {
	switch advertised := actual; w.IntN(8) {
	case 0:
		advertised.disk = !actual.disk
		return advertised
	case 1:
		advertised.milliCPU += pick(w.dice, -500, 500, 2000)
		return advertised
	}
	return actual
}

// addWorkload draws one workload, and at times a second that follows it.
func (w *world) addWorkload(p *pool, name string) {
	a := w.drawWorkload(p, name)
	a.rule = pick(w.dice, "", "", "", spread, spread, apart, together, following)
	a.topologyKey, a.maxSkew = pick(w.dice, corev1.LabelHostname, corev1.LabelTopologyZone), pick(w.dice, 1, 1, 2)
	if a.rule == together || a.rule == following {
		a.milliCPU = pick(w.dice, 200, 300, 500)
	}
	if a.rule == following {
		a.leader = w.drawWorkload(p, name+"-leader")
		a.leader.replicas, a.leader.milliCPU = 1, 300
		w.deploy(a.leader)
		w.reconcile(a.leader)
	}
	w.deploy(a)
	w.reconcile(a)
}

func (w *world) drawWorkload(p *pool, name string) *workload {
	a := &workload{name: name, pool: p, kind: pick(w.dice, replicaSet, replicaSet, statefulSet), replicas: w.between(1, 4), startSeconds: 4}
	a.resources = resources{pick(w.dice, 200, 300, 500, 900, 1300, 2100, 3200), pick(w.dice, 256, 256, 1024, 3072)}
	if w.priced && w.chance(50) {
		a.replicas += w.between(1, 4) // With few pods, one node of any group will do.
	}
	a.milliCPU = min(a.milliCPU, pick(w.dice, p.groups...).actual.milliCPU*8/10)
	a.needsDisk, a.toleratesAll = p.mentionsDisk() && w.chance(30), w.chance(8)
	a.maxUnavailable = pick(w.dice, 0, 0, 1, 1, 2)
	if w.chance(10) {
		a.startSeconds = slowStart
	}
	if w.chance(4) {
		a.vetoed = pick(w.dice, p.groups...)
	}
	w.drawDeployment(a)
	return a
}

// mentionsDisk says whether any Node or template has the label.
func (p *pool) mentionsDisk() bool {
	return slices.ContainsFunc(p.groups, func(g *group) bool { return g.actual.disk || g.advertised.disk }) ||
		slices.ContainsFunc(p.machines(), func(m *machine) bool { return m.disk })
}

// hasVeto says whether the scheduler knows something about the pool that no replica can.
func (p *pool) hasVeto() bool {
	return slices.ContainsFunc(p.workloads, func(a *workload) bool { return a.vetoed != nil })
}

// changeMixedDemand scales a workload or restarts a pod, by preference one that an evacuation has left behind.
func (w *world) changeMixedDemand() {
	w.demandChangedAt = time.Now()
	p := w.pools[0]
	running := those(p.pods, func(p *pod) bool { return p.ready && !p.ending })
	leftBehind := those(running, func(p *pod) bool { return p.machine.group == w.evacuated })
	switch {
	case len(leftBehind) > 0 && w.chance(60):
		w.restart(pick(w.dice, leftBehind...))
	case len(running) > 0 && w.chance(15):
		w.restart(pick(w.dice, running...))
	default:
		a := pick(w.dice, those(p.workloads, func(a *workload) bool { return a.kind != daemonSet })...)
		w.scale(a, pick(w.dice, w.between(0, a.replicas), w.between(1, 6)))
	}
}

// evacuateForGood begins an evacuation that is never taken back.
func (w *world) evacuateForGood() {
	w.evacuated = pick(w.dice, w.groups...)
	w.tell("demand", "%s is evacuated for good", w.evacuated.id)
	w.evacuated.mode = shard.Evacuate
	// A replica learns of a group's labels only when it next discovers the groups.
	w.faultsUntil = latest(w.faultsUntil, time.Now().Add(w.options.Election.DiscoveryInterval))
}

// disturbMixed starts what happens to a mixed pool, and returns when that ends. Most seeds
// have no fault and long pauses, because only then can an outcome be blamed on a plan.
func (w *world) disturbMixed() time.Time {
	// An evacuation may cost anything, so it would hide the bill of too many priced seeds.
	if w.chance(40) && (!w.priced || w.chance(30)) || w.surging && !w.priced && w.chance(50) {
		w.after(w.seconds(0, 30), w.evacuateForGood)
	}
	if w.chance(30) {
		return w.disturbOften(w.changeMixedDemand)
	}
	calm := time.Now().Add(w.seconds(30, 240))
	w.repeat(calm, 10, 70, w.changeMixedDemand)
	return calm
}
