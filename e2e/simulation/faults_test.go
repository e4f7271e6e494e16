//go:build e2e

package simulation

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

var namedShards = []string{"blue", "green"}

type fault struct {
	name   string
	inject func(*world)
}

func (f fault) String() string { return "fault: " + f.name }

var faults = []fault{
	{"crash", ambush(crash)},
	{"pause", ambush(pause)},
	{"partition", ambush(partition)},
	{"lagging watch", ambush(lagWatch)},
	{"pod watches that miss a drain", func(w *world) { w.missUntil = w.spell("pod watches miss other replicas' drains") }},
	{"lagging provider reads", lagReads},
	{"lost replies", func(w *world) { w.lossUntil = w.spell("replies get lost") }},
	{"late calls", func(w *world) { w.lateUntil = w.spell("calls to the cloud land late") }},
	{"pods that ignore taints", func(w *world) { w.intrudeUntil = w.spell("pods land on draining nodes") }},
	{"stock-out", runShort},
	{"hung provider", hang},
	{"throttled changes", func(w *world) { w.throttledUntil = w.spell("the cloud throttles changes") }},
	{"changes that fail part-way", func(w *world) { w.partialUntil = w.spell("changes fail part-way, unless they are fenced") }},
	{"resize by hand", resize},
	{"re-pinning", repin},
	{"mode switch", switchMode},
	{"rolling update", rollOut},
	{"replica joins or leaves", joinOrLeave},
	{"deleted Lease", deleteLease},
	{"deleted record", func(w *world) { w.deleteState("group-" + pick(w.dice, w.groups...).id) }},
	{"deleted orders", func(w *world) { w.deleteState("orders") }},
	{"deleted drains", func(w *world) { w.deleteState("drains") }},
}

// chooseFaults returns what injects one. A seed has only some kinds: all at once
// would keep the replicas from doing anything that could go wrong.
func (w *world) chooseFaults() func() {
	percent := pick(w.dice, 10, 20, 50)
	chosen := append(those(faults, func(fault) bool { return w.chance(percent) }), pick(w.dice, faults[:5]...))
	return func() {
		f := pick(w.dice, chosen...)
		w.tally[f.String()]++
		// A label takes this long to be discovered.
		w.faultsUntil = latest(w.faultsUntil, time.Now().Add(w.options.Election.DiscoveryInterval))
		f.inject(w)
	}
}

// spell tells of a fault that lasts a while, and returns its end.
func (w *world) spell(what string) time.Time {
	duration := w.seconds(5, 45)
	w.tell("FAULT", "%s for %.0fs", what, duration.Seconds())
	w.faultsUntil = latest(w.faultsUntil, time.Now().Add(duration))
	return time.Now().Add(duration)
}

// trap waits for a process to begin or finish a certain kind of step.
type trap struct {
	step   string
	skip   int
	strike func(*process)
}

// ambush aims half of its strikes at the moments that matter, which chance alone would seldom hit.
func ambush(strike func(*process)) func(*world) {
	return func(w *world) {
		if w.chance(50) {
			step := pick(w.dice, providerStep, providerStep, "-orders", "-drains", "-group-", "/nodes/", "/pods", "/leases/")
			w.trap = &trap{step, w.IntN(4), strike}
		} else if p := pick(w.dice, w.running()...); p != nil {
			strike(p)
		}
	}
}

func (w *world) spring(p *process, step string) {
	if t := w.trap; t != nil && !p.dead && strings.Contains(step, t.step) {
		if t.skip--; t.skip < 0 {
			w.trap = nil
			t.strike(p)
		}
	}
}

func crash(p *process) {
	w := p.world
	w.tell("FAULT", "%s crashes", p.name)
	w.countIfReplacing(metCrash)
	p.kill()
	w.after(w.seconds(0, 30), func() { w.start(p.slot) })
}

func (p *process) suffer(what string) time.Time {
	return p.disturb(time.Until(p.world.spell(p.name + " " + what)))
}

func pause(p *process)     { p.pausedUntil = p.suffer("is paused") }
func partition(p *process) { p.cutOffUntil = p.suffer("is cut off from the API") }

func lagWatch(p *process) {
	resource := pick(p.world.dice, "pods", "pods", "pods", "nodes", "nodes", "configmaps", "configmaps", "leases", "replicasets")
	p.lags[resource] = lag{p.suffer("lags on " + resource), p.world.chance(70)}
}

// missDrain stalls the other replicas' pod watches just as pods are about to move.
func (w *world) missDrain(by *process, drain ledger.Drain) {
	if ahead(w.missUntil) && drain.Busy {
		for _, p := range those(w.running(), func(p *process) bool { return p != by }) {
			p.lags["pods"] = lag{p.suffer("lags on pods"), true}
		}
	}
}

func lagReads(w *world) {
	until := w.spell("some replicas' readings of the cloud lag")
	for _, p := range those(w.running(), func(*process) bool { return w.chance(70) }) {
		p.staleReadsUntil = until
	}
}

func runShort(w *world) {
	g := pick(w.dice, w.groups...)
	g.shortage = pick(w.dice, refusing, failing, unregisters)
	g.shortageUntil = w.spell(g.id + " " + string(g.shortage))
}

func hang(w *world) {
	g := pick(w.dice, w.groups...)
	if !ahead(g.hungUntil) {
		g.hungUntil = w.spell("the cloud hangs for " + g.id)
	}
}

func resize(w *world) {
	g := pick(w.dice, w.groups...)
	size := g.target()
	if size > g.min && w.chance(50) {
		m := pick(w.dice, those(g.machines, func(m *machine) bool { return !m.deleted })...)
		w.tell("FAULT", "a person deletes machine %s", m.name)
		w.destroy(m)
		w.removedByHand++
	} else if size < g.max {
		w.addByHand(g)
	}
	w.resizedFrom(g, size)
}

func (w *world) addByHand(g *group) {
	m := w.launch(g)
	w.tell("FAULT", "a person adds machine %s", m.name)
	m.byHand, m.unknown = true, true
	w.addedByHand++
}

// resizedFrom follows a change of a group's machines that no replica has asked for.
func (w *world) resizedFrom(g *group, size int) {
	record := w.state.Records[g.id]
	if g.resizedByHandAt = time.Now(); !w.fenced && (len(g.calls) > 0 || ahead(g.undecidedUntil)) {
		g.racedUntil = time.Now().Add(settleTime)
	}
	if !w.fenced && (record == nil || record.Target != size) {
		g.unseenSizeUntil = time.Now().Add(stalestReading)
	}
	g.changed()
}

func repin(w *world) {
	g, pin := pick(w.dice, w.groups...), pick(w.dice, append(namedShards, "")...)
	if w.chance(50) {
		w.tell("FAULT", "%s is labelled with pin %q", g.id, pin)
		g.pin = pin
		return
	}
	w.tell("FAULT", "%s is configured with pin %q", g.id, pin)
	g.configuredPin = pin
	w.publishConfig()
}

func switchMode(w *world) {
	mode := pick(w.dice, "", shard.Both, shard.UpOnly, shard.DownOnly, shard.Paused, shard.Evacuate, shard.Evacuate, shard.Evacuate)
	if g := pick(w.dice, w.groups...); g.pin+g.configuredPin == "" || w.chance(30) {
		w.tell("FAULT", "%s is labelled with mode %q", g.id, mode)
		g.mode = mode
		return
	}
	name := pick(w.dice, namedShards...)
	w.tell("FAULT", "shard %s is configured with mode %q", name, mode)
	w.shardModes[name] = mode
	w.publishConfig()
}

// rollOut restarts the replicas one by one with another --shards.
func rollOut(w *world) {
	w.options.Shards = w.options.Shards%4 + 1
	w.tell("FAULT", "a rolling update to %d hashed shards begins", w.options.Shards)
	pace := w.seconds(2, 10)
	for i, p := range w.running() {
		w.after(time.Duration(i)*pace, func() {
			if !p.dead {
				p.terminate()
			}
		})
	}
}

func joinOrLeave(w *world) {
	slot := w.between(1, min(len(w.running())+1, maxReplicas-1))
	if w.slots[slot] = !w.slots[slot]; w.slots[slot] {
		w.start(slot)
		return
	}
	for _, p := range those(w.running(), func(p *process) bool { return p.slot == slot }) {
		p.terminate()
	}
}

func deleteLease(w *world) {
	leases := w.api.CoordinationV1().Leases(namespace)
	if name := pick(w.dice, expect.Must(leases.List(context.Background(), metav1.ListOptions{})).Items...).Name; name != "" {
		w.tell("FAULT", "Lease %s is deleted", name)
		succeed(leases.Delete(context.Background(), name, metav1.DeleteOptions{}))
		delete(w.leases, name)
	}
}

func (w *world) deleteState(part string) {
	configMaps := w.api.CoreV1().ConfigMaps(namespace)
	for _, configMap := range expect.Must(configMaps.List(context.Background(), metav1.ListOptions{LabelSelector: ledger.Label})).Items {
		if strings.Contains(configMap.Name, part) {
			w.tell("FAULT", "ConfigMap %s is deleted", configMap.Name)
			succeed(configMaps.Delete(context.Background(), configMap.Name, metav1.DeleteOptions{}))
			w.store.OnDelete(&configMap)
			w.state = w.store.State()
			w.replacementsWritten(nil)
		}
	}
}

// intrude may bind a pod to a draining node, as a scheduler with an old cache would.
func (w *world) intrude(m *machine) {
	a := &workload{name: "intruder", kind: bare, pool: m.group.pool, resources: oneCore}
	if ahead(w.intrudeUntil) && w.chance(50) && m.registered && !m.deleted && a.pool.layout().fits(a, m) {
		p := &pod{workload: a, machine: m}
		p.intrudedAt = time.Now()
		w.create(p)
		w.tell("FAULT", "%s lands on %s", p.name, m.name)
		w.after(w.seconds(5, 30), func() {
			w.demandChangedAt = time.Now()
			w.remove(p)
		})
	}
}
