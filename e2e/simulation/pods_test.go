//go:build e2e

package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// pool is a ReplicaSet and the groups that it fits. Its pods are all alike, and
// so are its nodes, which makes the right number of nodes a matter of division.
type pool struct {
	name        string
	groups      []*group
	podsPerNode int
	set         *appsv1.ReplicaSet
	pods        []*pod
	// evictedFrom has the machine of each evicted pod that is not replaced yet.
	evictedFrom []*machine

	poolEvidence
}

type pod struct {
	name string
	uid  types.UID
	pool *pool
	// machine is nil while the pod is pending.
	machine               *machine
	ending, unschedulable bool
	// intrudedAt is set for a bare pod that was bound in spite of a taint.
	intrudedAt time.Time
	boundAt    time.Time
	// replaces is true of a pod made for an evicted one, and vouched of one that was
	// bound well before a drain was retired. Whoever plans without that entry must know it.
	replaces, vouched bool
}

func (p *pool) wanted() int { return int(*p.set.Spec.Replicas) }

func (p *pool) replicas() []*pod {
	return those(p.pods, func(pod *pod) bool { return !pod.ending && pod.intrudedAt.IsZero() })
}

func (p *pool) machines() (all []*machine) {
	for _, g := range p.groups {
		all = append(all, g.machines...)
	}
	return all
}

func (m *machine) pods() []*pod {
	return those(m.group.pool.pods, func(pod *pod) bool { return pod.machine == m })
}

func (m *machine) hasRoom() bool { return m.registered && len(m.pods()) < m.group.pool.podsPerNode }

// deploy starts the pool's ReplicaSet, with room to spare on most nodes.
func (w *world) deploy(p *pool) {
	var seats []*machine
	for _, m := range p.machines() {
		seats = append(seats, slices.Repeat([]*machine{m}, w.between(1, p.podsPerNode))...)
	}
	set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: p.name}, Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(len(seats)))}}
	p.set = must(w.api.AppsV1().ReplicaSets("default").Create(context.Background(), set, metav1.CreateOptions{}))
	for _, m := range seats {
		w.create(&pod{pool: p, machine: m})
	}
	w.tell("setup", "pool %s has %d pods", p.name, len(seats))
}

func (w *world) changeDemand() {
	p := pick(w.dice, w.pools...)
	wanted := min(p.wanted()+w.between(1, 6), 14)
	if w.chance(30 + 4*p.wanted()) {
		wanted = p.wanted() * w.between(30, 80) / 100
	}
	w.tell("demand", "pool %s goes from %d to %d pods", p.name, p.wanted(), wanted)
	p.set.Spec.Replicas = new(int32(wanted))
	p.set = must(w.api.AppsV1().ReplicaSets("default").Update(context.Background(), p.set, metav1.UpdateOptions{}))
	w.reconcile(p)
}

// reconcile is the ReplicaSet's controller.
func (w *world) reconcile(p *pool) {
	replaces := len(p.evictedFrom) > 0
	p.evictedFrom = nil
	for len(p.replicas()) < p.wanted() {
		w.create(&pod{pool: p, replaces: replaces})
	}
	for len(p.replicas()) > p.wanted() {
		w.remove(pick(w.dice, p.replicas()...))
	}
}

func (w *world) create(p *pod) {
	w.names++
	p.name = fmt.Sprint("pod-", p.pool.name, w.names)
	core := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("1")}}
	object := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: p.name},
		Spec:       corev1.PodSpec{NodeSelector: map[string]string{"pool": p.pool.name}, Containers: []corev1.Container{{Name: "c", Resources: core}}},
	}
	if p.intrudedAt.IsZero() {
		object.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(p.pool.set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	}
	if p.machine != nil {
		object.Spec.NodeName = p.machine.name
	}
	p.uid = must(w.api.CoreV1().Pods("default").Create(context.Background(), object, metav1.CreateOptions{})).UID
	p.pool.pods = append(p.pool.pods, p)
	w.wakeScheduler()
}

// remove takes a pod out of the API, if it is still there.
func (w *world) remove(p *pod) {
	if i := slices.Index(p.pool.pods, p); i >= 0 {
		p.pool.pods = slices.Delete(p.pool.pods, i, i+1)
		succeed(w.api.CoreV1().Pods("default").Delete(context.Background(), p.name, *metav1.NewDeleteOptions(0)))
		w.wakeScheduler()
	}
}

// lose ends a pod whose node is gone.
func (w *world) lose(p *pod) {
	w.remove(p)
	w.reconcile(p.pool)
}

// evicted has the kubelet and the controller each take their own time.
func (w *world) evicted(by *process, name string) {
	for _, pool := range w.pools {
		for _, p := range those(pool.pods, func(p *pod) bool { return p.name == name && !p.ending }) {
			w.tell(by.name, "evicts %s from %s", name, p.machine.name)
			p.ending, pool.evictedFrom = true, append(pool.evictedFrom, p.machine)
			w.after(w.seconds(0, 2), func() { w.remove(p) })
			w.after(w.seconds(0, 2), func() { w.reconcile(pool) })
		}
	}
}

func (w *world) wakeScheduler() {
	if !w.scheduling {
		w.scheduling = true
		w.after(w.seconds(0.01, 0.3), w.schedule)
	}
}

// schedule puts each pending pod on any node that may take it, whatever a drain had planned.
func (w *world) schedule() {
	w.scheduling = false
	pods := w.api.CoreV1().Pods("default")
	for _, pool := range w.pools {
		for _, p := range those(pool.pods, func(p *pod) bool { return p.machine == nil }) {
			meta := metav1.ObjectMeta{Name: p.name}
			if p.machine = pick(w.dice, those(pool.machines(), func(m *machine) bool { return !m.closed && m.hasRoom() })...); p.machine != nil {
				p.boundAt = time.Now()
				w.tell("scheduler", "binds %s to %s", p.name, p.machine.name)
				w.require(noPodOnDeleted, !p.machine.deletedByUs, "%s went to node %s, which is deleted and has no taint", p.name, p.machine.name)
				succeed(pods.Bind(context.Background(), &corev1.Binding{ObjectMeta: meta, Target: corev1.ObjectReference{Name: p.machine.name}}, metav1.CreateOptions{}))
			} else if !p.unschedulable {
				w.tell("scheduler", "finds no room for %s", p.name)
				p.unschedulable = true
				refusal := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}
				status := corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{refusal}}
				must(pods.UpdateStatus(context.Background(), &corev1.Pod{ObjectMeta: meta, Status: status}, metav1.UpdateOptions{}))
			}
		}
	}
}
