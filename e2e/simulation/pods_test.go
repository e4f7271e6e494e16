//go:build e2e

package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
)

const podNamespace = metav1.NamespaceDefault

// pool is some workloads and the groups that they select. A uniform pool has one ReplicaSet of
// one-core pods, and nodes that are all alike, which makes the right number of nodes a matter of division.
type pool struct {
	name      string
	groups    []*group
	workloads []*workload
	pods      []*pod
	// podsPerNode is 0 in a mixed pool.
	podsPerNode int
	headroom    int

	poolEvidence
}

type pod struct {
	name     string
	uid      types.UID
	workload *workload
	// machine is nil while the pod is pending.
	machine                      *machine
	ready, ending, unschedulable bool
	// detached means that a surge has taken it out of its ReplicaSet.
	detached bool

	podEvidence
}

func (p *pool) uniform() bool { return p.podsPerNode > 0 }

func (p *pool) machines() (all []*machine) {
	for _, g := range p.groups {
		all = append(all, g.machines...)
	}
	return all
}

func (p *pool) pending() []*pod {
	return those(p.pods, func(pod *pod) bool { return pod.machine == nil })
}

// pods leaves out those of DaemonSets, which go with their machine.
func (m *machine) pods() []*pod {
	return those(m.group.pool.pods, func(p *pod) bool { return p.machine == m && p.workload.kind != daemonSet })
}

func (w *world) create(p *pod) {
	a := p.workload
	if p.name == "" {
		w.names++
		p.name = fmt.Sprint(a.name, "-", w.names)
	}
	template := a.template()
	object := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	object.Name, object.OwnerReferences = p.name, a.owners()
	a.link(object)
	if p.machine != nil {
		object.Spec.NodeName = p.machine.name
	}
	p.uid = expect.Must(w.api.CoreV1().Pods(podNamespace).Create(context.Background(), object, metav1.CreateOptions{})).UID
	a.pool.pods = append(a.pool.pods, p)
	w.clusterChanged()
}

func (w *world) bind(p *pod, m *machine) {
	w.tell("scheduler", "binds %s to %s", p.name, m.name)
	p.machine, p.boundAt, m.used = m, time.Now(), true
	stamp(&p.intrudedAt, m.closed)
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: p.name}, Target: corev1.ObjectReference{Name: m.name}}
	succeed(w.api.CoreV1().Pods(podNamespace).Bind(context.Background(), binding, metav1.CreateOptions{}))
	w.checkBinding(p)
	w.clusterChanged()
	if longest := p.workload.startSeconds; longest > 0 {
		w.after(w.seconds(longest/2, longest), func() { w.markReady(p) })
	}
}

func (w *world) markUnschedulable(p *pod) {
	w.tell("scheduler", "finds no room for %s", p.name)
	p.unschedulable = true
	w.setStatus(p, corev1.PodPending, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable})
}

func (w *world) markReady(p *pod) {
	if !p.ending {
		p.ready = true
		w.setStatus(p, corev1.PodRunning, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
		w.clusterChanged()
	}
}

func (w *world) setStatus(p *pod, phase corev1.PodPhase, condition corev1.PodCondition) {
	pods := w.api.CoreV1().Pods(podNamespace)
	object := expect.Must(pods.Get(context.Background(), p.name, metav1.GetOptions{}))
	condition.LastTransitionTime = metav1.Now()
	object.Status.Phase, object.Status.Conditions = phase, append(object.Status.Conditions, condition)
	expect.Must(pods.UpdateStatus(context.Background(), object, metav1.UpdateOptions{}))
}

// remove takes a pod out of the API, if it is still there.
func (w *world) remove(p *pod) {
	pool := p.workload.pool
	if i := slices.Index(pool.pods, p); i >= 0 {
		p.ending, pool.pods = true, slices.Delete(pool.pods, i, i+1)
		succeed(w.api.CoreV1().Pods(podNamespace).Delete(context.Background(), p.name, *metav1.NewDeleteOptions(0)))
		w.clusterChanged()
	}
}

// collectPods is the garbage collection of the pods of a Node that is gone.
func (w *world) collectPods(m *machine) {
	for _, p := range those(m.group.pool.pods, func(p *pod) bool { return p.machine == m }) {
		stamp(&w.demandChangedAt, !p.ending && p.workload.kind != daemonSet)
		w.remove(p)
		w.reconcile(p.workload)
	}
}

// terminate has the kubelet and the controller each take their own time over a pod that the API has marked.
func (w *world) terminate(p *pod) {
	p.ending = true
	w.clusterChanged()
	w.after(w.seconds(0, 2), func() {
		w.remove(p)
		if p.workload.kind == statefulSet {
			w.after(w.seconds(0, 1), func() { w.reconcile(p.workload) })
		}
	})
	w.after(w.seconds(0, 2), func() { w.reconcile(p.workload) })
}

// restart deletes a pod, as a rollout or a person would.
func (w *world) restart(p *pod) {
	w.tell("demand", "%s on %s is restarted", p.name, p.machine.name)
	succeed(w.api.CoreV1().Pods(podNamespace).Delete(context.Background(), p.name, metav1.DeleteOptions{}))
	w.terminate(p)
}

func (w *world) evicted(by *process, name string) {
	for _, pool := range w.pools {
		for _, p := range those(pool.pods, func(p *pod) bool { return p.name == name && !p.ending }) {
			w.tell(by.name, "evicts %s from %s", name, p.machine.name)
			if a := p.workload; p.detached {
				w.checkSurgedEviction(by, p)
			} else if a.kind != daemonSet {
				w.checkEvictionNeedsNoSurge(by, p)
				w.checkEviction(by, p)
				w.checkFreeze(by, p.machine)
				w.checkDrainIsNoRepeat(p)
				if w.priced {
					w.checkRoomIsReady(p.machine)
					w.countMove(p)
					w.disturbReplacement(by)
				}
				a.unreplaced = append(a.unreplaced, &eviction{from: p.machine, at: time.Now()})
			}
			p.evictedByUs = true
			w.terminate(p)
		}
	}
}
