//go:build e2e

package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// isSurging picks the mixed seeds that have the option surge, and whose ReplicaSets belong to Deployments. Half of them are rolled too.
func isSurging(seed uint64) bool { return isMixed(seed) && (seed%7 == 1 || seed%7 == 2) }

const templateHash = "abc"

var (
	surgeIsStored     = newCheck(handover, "a surge is stored before it starts")
	surgeIsAllowed    = newCheck(noneInVain, "no surge for a Deployment that allows no extra pod")
	onlyPodIsSurged   = newCheck(noneInVain, "a Deployment's only pod is not evicted without a surge")
	lastReadyPodStays = newCheck(noneInVain, "a surged workload keeps a Ready pod")
	deploymentIsKept  = newCheck(liveness, "at rest every Deployment is as it was, and has all its pods")
)

// These count what happens to surges.
const (
	surgePassedPDB = "surge: got a pod past a PDB that requires every replica"
	surgeUndone    = "surge: was undone"
	surgeMetCrash  = "surge: met a crash"
	surgeMetLoss   = "surge: met the loss of the drains"
	surgeMetScale  = "surge: met a change of replicas"
)

var surgeOutcomes = []string{surgePassedPDB, surgeUndone, surgeMetCrash, surgeMetLoss, surgeMetScale}

// deployment is what owns a workload's ReplicaSet in a surging seed.
type deployment struct {
	recreates bool
	// strictPDB is nil, or requires every replica that there was at the start.
	strictPDB *policyv1.PodDisruptionBudgetSpec
	// version is the resourceVersion that the Deployment had when it was made.
	version string
}

// drawDeployment gives most ReplicaSets a reason for a surge. One that starts slowly outlasts a surge's time limit.
func (w *world) drawDeployment(a *workload) {
	if !w.surging || a.kind != replicaSet {
		return
	}
	a.deployment = &deployment{recreates: w.chance(10)}
	if w.chance(50) {
		a.replicas = 1
	}
	if w.chance(15) {
		a.startSeconds = slowStart
	}
	if w.chance(40) {
		a.maxUnavailable = 0
		a.deployment.strictPDB = new(pick(w.dice,
			policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt(0))},
			policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromString("100%"))},
			policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt(a.replicas))},
		))
	}
}

// createDeployment stores the Deployment with its strict PDB. The model scales the ReplicaSet in its place.
func (w *world) createDeployment(a *workload) {
	d, ctx, meta := a.deployment, context.Background(), metav1.ObjectMeta{Name: a.name}
	object := &appsv1.Deployment{ObjectMeta: meta}
	if d.recreates {
		object.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	}
	d.version = expect.Must(w.api.AppsV1().Deployments(podNamespace).Create(ctx, object, metav1.CreateOptions{})).ResourceVersion
	if d.strictPDB != nil {
		pdb := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: *d.strictPDB}
		pdb.Spec.Selector = a.selector()
		expect.Must(w.api.PolicyV1().PodDisruptionBudgets(podNamespace).Create(ctx, pdb, metav1.CreateOptions{}))
	}
	w.tell("setup", "%s is a Deployment: recreates %t, PDB that requires every replica %t", a.name, d.recreates, a.hasStrictPDB())
}

func (a *workload) hasStrictPDB() bool { return a.deployment != nil && a.deployment.strictPDB != nil }

// desiredHealthy is how many Ready pods its PDB requires.
func (a *workload) desiredHealthy() int {
	if a.hasStrictPDB() {
		if least := a.deployment.strictPDB.MinAvailable; least != nil && least.Type == intstr.Int {
			return least.IntValue()
		}
	}
	return max(0, a.replicas-a.maxUnavailable)
}

// controllerName is that of its ReplicaSet or StatefulSet.
func (a *workload) controllerName() string {
	if a.deployment != nil {
		return a.name + "-" + templateHash
	}
	return a.name
}

func (a *workload) podLabels() map[string]string {
	labels := a.selector().MatchLabels
	if a.deployment != nil {
		labels[appsv1.DefaultDeploymentUniqueLabelKey] = templateHash
	}
	return labels
}

// attachedPods are those that its ReplicaSet counts.
func (a *workload) attachedPods() []*pod {
	return those(a.livePods(), func(p *pod) bool { return !p.detached })
}

// surplusPods are those that its ReplicaSet would delete first. Only a Deployment's follows the real order, which an undo relies on.
func (a *workload) surplusPods() []*pod {
	pods := a.attachedPods()
	if unready := those(pods, func(p *pod) bool { return !p.ready }); a.deployment != nil && len(unready) > 0 {
		return unready
	}
	return pods
}

// podWritten takes in a replica's patch. As for the real ReplicaSet controller, only the label says whose the pod is.
func (w *world) podWritten(by *process, object *corev1.Pod) {
	p := w.pools[0].pods[slices.IndexFunc(w.pools[0].pods, func(p *pod) bool { return p.uid == object.UID })]
	a := p.workload
	p.detached = !metav1.HasLabel(object.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey)
	if p.detached {
		w.tell(by.name, "detaches %s on %s", p.name, p.machine.name)
		w.checkSurgeStart(by, p)
		a.unreplaced = append(a.unreplaced, &eviction{from: p.machine, at: time.Now()})
		w.disturbSurge(by, a)
	} else {
		w.tell(by.name, "reattaches %s", p.name)
		w.tally[surgeUndone]++
	}
	w.after(w.seconds(0, 2), func() { w.reconcile(a) })
}

// checkSurgeStart holds a surge to the rules for an eviction too, since it is what makes the replacement pod.
func (w *world) checkSurgeStart(by *process, p *pod) {
	if !by.disturbed() && w.troubledAt.Before(by.horizon()) {
		w.require(surgeIsStored, w.state.Drains.Surging(p.uid), "%s was detached, and no drain has its surge", p.name)
	}
	d := p.workload.deployment
	w.require(surgeIsAllowed, d != nil && !d.recreates, "%s was detached, and must not have a second pod", p.name)
	w.checkEviction(by, p)
	w.checkDrainIsNoRepeat(p)
	if w.priced {
		w.checkRoomIsReady(p.machine)
	}
}

// disturbSurge strikes in the middle of a surge, which chance alone would seldom do.
func (w *world) disturbSurge(by *process, a *workload) {
	if w.surgeDisturbances == 0 {
		return
	}
	w.surgeDisturbances--
	w.after(w.seconds(0, 4), func() {
		w.faultsUntil = latest(w.faultsUntil, time.Now().Add(slack))
		switch outcome := pick(w.dice, surgeMetCrash, surgeMetLoss, surgeMetScale); {
		case outcome == surgeMetScale:
			w.demandChangedAt = time.Now()
			w.scale(a, w.between(0, a.replicas+1))
			w.tally[outcome]++
		case outcome == surgeMetLoss:
			w.deleteState("drains")
			w.tally[outcome]++
		case !by.dead:
			crash(by)
			w.tally[outcome]++
		}
	})
}

// checkSurgedEviction is in place of the checks of an eviction, which were made when the pod was detached.
func (w *world) checkSurgedEviction(by *process, p *pod) {
	a := p.workload
	w.actedAt = time.Now()
	w.countIf(surgePassedPDB, a.hasStrictPDB())
	// A person may have deleted the extra pod just now.
	if ready := count(a.attachedPods(), func(other *pod) bool { return other.ready }); w.demandChangedAt.Before(by.horizon()) {
		w.require(lastReadyPodStays, ready >= min(1, a.replicas), "%s was evicted, and was the last Ready pod of %s", p.name, a.name)
	}
}

// checkEvictionNeedsNoSurge judges only pods for which nothing could have ruled a surge out.
func (w *world) checkEvictionNeedsNoSurge(by *process, p *pod) {
	a, horizon := p.workload, by.horizon()
	if a.deployment == nil || a.deployment.recreates || a.toleratesAll || a.rule != "" || !w.demandChangedAt.Before(horizon) {
		return
	}
	wasReady := p.ready && p.boundAt.Add(time.Duration(a.startSeconds)*time.Second).Before(horizon)
	w.require(onlyPodIsSurged, a.replicas > 1 || !wasReady, "%s was evicted without a surge, and is the only pod of %s", p.name, a.name)
}

// surgeUnrest names a pod that is still detached, or returns "".
func (w *world) surgeUnrest() string {
	for _, p := range those(w.pools[0].pods, func(p *pod) bool { return p.detached }) {
		return p.name + " is still detached from its ReplicaSet"
	}
	return ""
}

// checkDeployments compares what the API has at rest with what the model put there.
func (w *world) checkDeployments() {
	ctx := context.Background()
	for _, a := range those(w.pools[0].workloads, func(a *workload) bool { return a.deployment != nil }) {
		stored := expect.Must(w.api.AppsV1().Deployments(podNamespace).Get(ctx, a.name, metav1.GetOptions{}))
		set := expect.Must(w.api.AppsV1().ReplicaSets(podNamespace).Get(ctx, a.controllerName(), metav1.GetOptions{}))
		unchanged := stored.ResourceVersion == a.deployment.version && int(*set.Spec.Replicas) == a.replicas
		w.require(deploymentIsKept, unchanged, "a replica has changed the Deployment or the ReplicaSet of %s", a.name)
		pods := expect.Must(w.api.CoreV1().Pods(podNamespace).List(ctx, metav1.ListOptions{LabelSelector: fmt.Sprint("app=", a.name)})).Items
		w.require(deploymentIsKept, len(pods) == a.replicas, "%s has %d pods, and wants %d", a.name, len(pods), a.replicas)
		for _, pod := range pods {
			asMade := maps.Equal(pod.Labels, a.podLabels()) && metav1.IsControlledBy(&pod, set)
			w.require(deploymentIsKept, asMade, "%s has the labels %v and the owners %v", pod.Name, pod.Labels, pod.OwnerReferences)
		}
	}
}
