//go:build e2e

package simulation

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// deploy stores a ReplicaSet or a StatefulSet with its budget, and makes no pod yet.
func (w *world) deploy(a *workload) {
	ctx, apps, meta := context.Background(), w.api.AppsV1(), metav1.ObjectMeta{Name: a.name}
	replicas := new(int32(a.replicas))
	if a.kind == statefulSet {
		set := &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: replicas, PodManagementPolicy: appsv1.ParallelPodManagement}}
		a.uid = expect.Must(apps.StatefulSets(podNamespace).Create(ctx, set, metav1.CreateOptions{})).UID
	} else {
		set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: a.controllerName()}, Spec: appsv1.ReplicaSetSpec{Replicas: replicas}}
		a.uid = expect.Must(apps.ReplicaSets(podNamespace).Create(ctx, set, metav1.CreateOptions{})).UID
	}
	if a.deployment != nil {
		w.createDeployment(a)
	}
	if a.maxUnavailable > 0 {
		spec := policyv1.PodDisruptionBudgetSpec{Selector: a.selector(), MaxUnavailable: new(intstr.FromInt(a.maxUnavailable))}
		expect.Must(w.api.PolicyV1().PodDisruptionBudgets(podNamespace).Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{}))
	}
	a.pool.workloads = append(a.pool.workloads, a)
	w.tell("setup", "%s", a)
}

// deployDaemons stores a DaemonSet. Admission may give its pods other requests than its template declares.
func (w *world) deployDaemons(a *workload, declared resources) {
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: a.name}, Spec: appsv1.DaemonSetSpec{Selector: a.selector(), Template: a.template()}}
	set.Spec.Template.Spec.Containers[0].Resources.Requests = declared.list()
	a.uid = expect.Must(w.api.AppsV1().DaemonSets(podNamespace).Create(context.Background(), set, metav1.CreateOptions{})).UID
	a.pool.workloads = append(a.pool.workloads, a)
	w.tell("setup", "%s, declared as %dm", a, declared.milliCPU)
}

func (w *world) scale(a *workload, replicas int) {
	w.tell("demand", "%s goes from %d to %d pods", a.name, a.replicas, replicas)
	a.replicas = replicas
	ctx, apps, patch := context.Background(), w.api.AppsV1(), fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
	if a.kind == statefulSet {
		expect.Must(apps.StatefulSets(podNamespace).Patch(ctx, a.name, types.MergePatchType, patch, metav1.PatchOptions{}))
	} else {
		expect.Must(apps.ReplicaSets(podNamespace).Patch(ctx, a.controllerName(), types.MergePatchType, patch, metav1.PatchOptions{}))
	}
	w.reconcile(a)
}

func (w *world) reconcile(a *workload) {
	switch a.kind {
	case replicaSet:
		w.reconcileReplicaSet(a)
	case statefulSet:
		w.reconcileStatefulSet(a)
	}
}

// reconcileReplicaSet replaces a pod as soon as it is terminating.
func (w *world) reconcileReplicaSet(a *workload) {
	for len(a.attachedPods()) < a.replicas {
		w.create(&pod{workload: a, podEvidence: podEvidence{replaces: a.takeUnreplaced()}})
	}
	a.unreplaced = nil
	for len(a.attachedPods()) > a.replicas {
		w.remove(pick(w.dice, a.surplusPods()...))
	}
}

// reconcileStatefulSet replaces a pod only once it is gone, and under the same name.
func (w *world) reconcileStatefulSet(a *workload) {
	var names []string
	for ordinal := range a.replicas {
		names = append(names, fmt.Sprint(a.name, "-", ordinal))
	}
	for _, p := range those(a.pods(), func(p *pod) bool { return !slices.Contains(names, p.name) }) {
		w.remove(p)
	}
	for _, name := range names {
		if !slices.ContainsFunc(a.pods(), func(p *pod) bool { return p.name == name }) {
			w.create(&pod{workload: a, name: name, podEvidence: podEvidence{replaces: a.takeUnreplaced()}})
		}
	}
	if len(a.livePods()) == a.replicas {
		a.unreplaced = nil
	}
}

// takeUnreplaced returns nil if a new pod makes up for no eviction.
func (a *workload) takeUnreplaced() *eviction {
	if len(a.unreplaced) == 0 {
		return nil
	}
	first := a.unreplaced[0]
	a.unreplaced = a.unreplaced[1:]
	return first
}

func (w *world) reconcileDaemonSet(a *workload) {
	for _, m := range a.pool.machines() {
		if m.registered && a.selects(m) && a.tolerates(m) && !slices.ContainsFunc(a.pods(), func(p *pod) bool { return p.machine == m }) {
			w.create(&pod{workload: a, machine: m})
		}
	}
}

// reconcileBudget is the disruption controller. The API itself takes each eviction off the status.
func (w *world) reconcileBudget(a *workload) {
	budgets := w.api.PolicyV1().PodDisruptionBudgets(podNamespace)
	budget := expect.Must(budgets.Get(context.Background(), a.name, metav1.GetOptions{}))
	healthy, desired := count(a.livePods(), func(p *pod) bool { return p.ready }), a.desiredHealthy()
	status := policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, ExpectedPods: int32(a.replicas),
		CurrentHealthy: int32(healthy), DesiredHealthy: int32(desired), DisruptionsAllowed: int32(max(0, healthy-desired)),
	}
	if !equality.Semantic.DeepEqual(budget.Status, status) {
		budget.Status = status
		expect.Must(budgets.UpdateStatus(context.Background(), budget, metav1.UpdateOptions{}))
	}
}

// clusterChanged follows every change to a pod or a Node. The controllers and the scheduler react a moment later.
func (w *world) clusterChanged() {
	w.placementsStale = true
	if w.reacting {
		return
	}
	w.reacting = true
	w.after(w.seconds(0.01, 0.3), func() {
		w.reacting = false
		for _, p := range w.pools {
			for _, a := range p.workloads {
				if a.kind == daemonSet {
					w.reconcileDaemonSet(a)
				}
				if a.maxUnavailable > 0 || a.hasStrictPDB() {
					w.reconcileBudget(a)
				}
			}
			w.schedule(p)
		}
	})
}
