//go:build e2e

package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	gangCanRun     = newCheck(allOrNothing, "nothing is ordered for a PodGroup that can never run")
	noPartIsLeft   = newCheck(allOrNothing, "no part of a PodGroup is left bought")
	gangStaysWhole = newCheck(allOrNothing, "no member of a PodGroup that must stay whole is evicted")
)

// givenBackWithin is ample for a purchase to fail, and for the nodes that did come to be removed.
const givenBackWithin = 4 * time.Minute

// hasPodGroups picks the seeds that have a pool of gangs in place of uniform ones.
func hasPodGroups(seed uint64) bool { return !isMixed(seed) && seed%7 == 0 }

var (
	nativeKind       = schema.GroupVersionKind{Group: "scheduling.k8s.io", Version: "v1beta1", Kind: "PodGroup"}
	coschedulingKind = schema.GroupVersionKind{Group: "scheduling.x-k8s.io", Version: "v1alpha1", Kind: "PodGroup"}
	volcanoKind      = schema.GroupVersionKind{Group: "scheduling.volcano.sh", Version: "v1beta1", Kind: "PodGroup"}
)

// podGroup makes a gang of a workload's pods. Each of them takes more than half a node.
type podGroup struct {
	kind     schema.GroupVersionKind
	minCount int
	// Only the native kind has a topology, or lets its members be evicted.
	inOneZone, staysWhole bool
	// endedAt is zero until it is deleted.
	endedAt time.Time
}

// addGangPool has groups that are alike, in two zones. Half of the seeds also have small pods that take the gangs' new nodes.
func (w *world) addGangPool() {
	p := &pool{name: "g"}
	w.pools = append(w.pools, p)
	h := hardware{resources: resources{4000, 8192}}
	for range w.between(1, 3) {
		w.addGroup(p, pick(w.dice, "east", "west"), h, h)
	}
	w.server.Install(coschedulingKind, "podgroups")
	w.server.Install(volcanoKind, "podgroups")
	if w.chance(50) {
		w.deploy(&workload{name: "other", kind: replicaSet, pool: p, resources: resources{1500, 256}})
	}
}

func (p *pool) gangs() []*workload {
	return those(p.workloads, func(a *workload) bool { return a.podGroup != nil })
}

func (w *world) changeGangs() {
	w.demandChangedAt = time.Now()
	p := w.pools[0]
	live := those(p.gangs(), func(a *workload) bool { return a.podGroup.endedAt.IsZero() })
	others := those(p.workloads, func(a *workload) bool { return a.podGroup == nil })
	switch {
	case len(others) > 0 && w.chance(25):
		w.scale(others[0], w.between(0, 4))
	case w.chance(25 * len(live)):
		a := pick(w.dice, live...)
		w.scale(a, 0)
		a.podGroup.endedAt = time.Now()
		succeed(w.objects(a.podGroup.kind, "podgroups", podNamespace).Delete(context.Background(), a.name, metav1.DeleteOptions{}))
	default:
		w.submitGang(p)
	}
}

// submitGang draws one that may be too large for the pool, may lack a member, or may have more than its minimum.
func (w *world) submitGang(p *pool) {
	g := &podGroup{kind: pick(w.dice, nativeKind, nativeKind, coschedulingKind, volcanoKind), minCount: w.between(2, 7), staysWhole: true}
	spec := map[string]any{"minMember": int64(g.minCount)}
	if g.kind == nativeKind {
		g.inOneZone, g.staysWhole = w.chance(40), w.chance(70)
		spec = map[string]any{"schedulingPolicy": map[string]any{"gang": map[string]any{"minCount": int64(g.minCount)}}}
		if g.inOneZone {
			spec["schedulingConstraints"] = map[string]any{"topology": []any{map[string]any{"key": corev1.LabelTopologyZone}}}
		}
		if g.staysWhole {
			spec["disruptionMode"] = map[string]any{"all": map[string]any{}}
		}
	}
	a := &workload{name: fmt.Sprint("gang", len(p.workloads)), kind: replicaSet, pool: p, resources: resources{3000, 256}, podGroup: g}
	a.replicas = g.minCount + pick(w.dice, -1, 0, 0, 0, 0, 2)
	w.tell("demand", "%s is a PodGroup of %s for at least %d, in one zone: %t, whole: %t", a.name, g.kind.Group, g.minCount, g.inOneZone, g.staysWhole)
	w.createObject(g.kind, "podgroups", podNamespace, a.name, spec)
	w.deploy(a)
	w.reconcile(a)
}

// link makes a pod name its PodGroup, if it has one.
func (a *workload) link(pod *corev1.Pod) {
	switch {
	case a.podGroup == nil:
	case a.podGroup.kind == nativeKind:
		pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &a.name}
	case a.podGroup.kind == coschedulingKind:
		pod.Labels["scheduling.x-k8s.io/pod-group"] = a.name
	default:
		pod.Annotations = map[string]string{"scheduling.k8s.io/group-name": a.name}
	}
}

// members returns a gang's bound and pending pods, and how many of those must be bound together.
func (a *workload) members() (bound, pending []*pod, needed int) {
	bound = those(a.livePods(), func(p *pod) bool { return p.machine != nil })
	pending = those(a.livePods(), func(p *pod) bool { return p.machine == nil })
	return bound, pending, max(1, a.podGroup.minCount-len(bound))
}

// domains returns each set of groups that a gang's pending members could be confined to.
func (a *workload) domains() (all [][]*group) {
	if !a.podGroup.inOneZone {
		return [][]*group{a.pool.groups}
	}
	zones := []string{"east", "west"}
	if bound, _, _ := a.members(); len(bound) > 0 {
		zones = []string{bound[0].machine.group.zone}
	}
	for _, zone := range zones {
		all = append(all, those(a.pool.groups, func(g *group) bool { return g.zone == zone }))
	}
	return all
}

// scheduleGang binds at least the minimum, or nothing.
func (w *world) scheduleGang(a *workload) {
	_, pending, needed := a.members()
	for _, groups := range a.domains() {
		machines := those(a.pool.layout().feasible(a), func(m *machine) bool { return slices.Contains(groups, m.group) })
		if n := min(len(machines), len(pending)); n >= needed {
			for i, p := range pending[:n] {
				w.bind(p, machines[i])
			}
			pending = pending[n:]
			break
		}
	}
	for _, p := range those(pending, func(p *pod) bool { return !p.unschedulable }) {
		w.markUnschedulable(p)
	}
}

// gangUnrest names a waiting gang for which there is room, or could be within the limits, or returns "".
func (w *world) gangUnrest(p *pool) string {
	for _, a := range p.gangs() {
		_, pending, needed := a.members()
		for _, groups := range a.domains() {
			free := count(p.layout().feasible(a), func(m *machine) bool { return slices.Contains(groups, m.group) })
			if len(pending) >= needed && free+w.roomToGrow(groups) >= needed {
				return fmt.Sprintf("%s waits, and there could be room for the %d that it needs", a.name, needed)
			}
		}
	}
	return ""
}

func (w *world) roomToGrow(groups []*group) int {
	inQuota, outside := 0, 0
	for _, g := range groups {
		if w.quota.covers(g) {
			inQuota += g.max - g.target()
		} else {
			outside += g.max - g.target()
		}
	}
	room := outside + min(inQuota, max(0, w.quota.nodes-w.quota.size()))
	if limit := w.options.Limits.MaxNodes; limit > 0 {
		room = min(room, max(0, limit-w.size()))
	}
	return room
}

// checkGangCanRun follows an order in a pool that has only gangs. One that the replica may know of must be complete, and fit the groups' maximums.
func (w *world) checkGangCanRun(by *process, g *group) {
	if slices.ContainsFunc(g.pool.workloads, func(a *workload) bool { return a.podGroup == nil }) {
		return
	}
	w.require(gangCanRun, slices.ContainsFunc(g.pool.workloads, func(a *workload) bool {
		most := 0
		for _, other := range those(g.pool.groups, func(other *group) bool { return !a.podGroup.inOneZone || other.zone == g.zone }) {
			most += other.max
		}
		complete := a.replicas >= a.podGroup.minCount || a.podGroup.endedAt.After(by.horizon())
		return complete && most >= a.podGroup.minCount
	}), "%s grows, and no gang could run in it", g.id)
}

// checkNoPartIsLeft judges the empty nodes while a gang waits.
func (w *world) checkNoPartIsLeft(p *pool) {
	waiting := slices.ContainsFunc(p.pending(), func(p *pod) bool { return p.workload.podGroup != nil })
	if !waiting || !w.calmSince(time.Now().Add(-slack)) {
		return
	}
	for _, m := range those(p.machines(), func(m *machine) bool { return !m.deleted && m.group.target() > m.group.min }) {
		left := len(m.pods()) == 0 && w.calmSince(time.Now().Add(-givenBackWithin))
		w.require(noPartIsLeft, !left, "%s is empty %s after the last change, while a gang waits", m.name, givenBackWithin)
	}
}

func (w *world) checkGangsStayWhole(p *pool) {
	for _, member := range p.pods {
		if g := member.workload.podGroup; g != nil && member.machine != nil && (g.staysWhole || g.inOneZone) {
			w.require(gangStaysWhole, !member.evictedByUs, "%s was evicted from its gang", member.name)
		}
	}
}
