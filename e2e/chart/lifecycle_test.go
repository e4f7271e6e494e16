//go:build e2e

package chart

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Each change to the release comes while a purchase is held in flight, and from the third on a drain as well.
func TestAReleaseIsResizedUpgradedAndReinstalledUnderLoad(t *testing.T) {
	r := newCluster(t).newRelease()
	l := newLoad(r)
	sim, evacuate := valuesOf("sim"), valuesOf("evacuate")

	t.Log("One replica buys")
	r.apply(sim, "--set=replicaCount=1")
	r.awaitReplicas(1)
	l.demand(8)
	r.until("blue to boot", l.tainted("blue", bootingTaint, 2), r.prePulls(1), r.event(r.Namespace, "TriggeredScaleUp"))

	t.Log("replicaCount makes it three")
	r.apply(sim, "--set=replicaCount=3")
	three := r.awaitReplicas(3)
	r.until("the shards to spread", r.sharedOut(3))
	l.finishBooting("blue")
	r.until("the pods to run", l.runningOn("blue", 8), l.history("blue", 2, 0))

	t.Log("New live values start an evacuation, and restart nothing")
	l.holdDrains("blue")
	r.apply(sim, evacuate)
	r.until("green to boot", l.tainted("green", bootingTaint, 2))
	l.finishBooting("green")
	r.until("the pods to move", l.runningOn("green", 8), l.runningOn("blue", 0), l.tainted("blue", drainTaint, 2))
	expect.Equal(t, "pods after a change of live values", r.awaitReplicas(3), three)
	l.demand(12)
	inFlight := []func() error{l.tainted("green", bootingTaint, 1), l.history("green", 3, 0), l.tainted("blue", drainTaint, 2), l.history("blue", 2, 0)}
	r.until("a purchase beside the drains", inFlight...)

	t.Log("kubectl scale makes it two")
	r.scale(2)
	two := r.awaitReplicas(2)
	r.until("the work to be handed over", append(inFlight, r.sharedOut(2))...)

	t.Log("An upgrade replaces every replica, and keeps the size")
	r.apply(sim, evacuate, "--set=extraArgs.pre-pull-helper-image=registry.example.com/busybox")
	for _, pod := range r.awaitReplicas(2) {
		if slices.Contains(two, pod) {
			t.Errorf("pod %s was not replaced", pod)
		}
	}
	r.until("the work to be handed over", append(inFlight, r.sharedOut(2), r.prePulls(2))...)

	t.Log("An uninstall leaves the state alone")
	before := r.state()
	r.uninstall()
	expect.Equal(t, "the state after the uninstall", r.state(), before)
	r.until("the work to be where it was", inFlight...)

	t.Log("A new install finishes the work")
	r.apply(sim, evacuate)
	r.awaitReplicas(3)
	r.until("the work to be taken up", append(inFlight, r.sharedOut(3))...)
	l.finishBooting("green")
	l.finishDrains("blue")
	r.until("blue to go", l.runningOn("green", 12), l.history("green", 3, 0), l.history("blue", 2, 2))

	t.Log("Leaving as the docs say leaves no taint behind")
	l.demand(0)
	r.until("green to be unneeded", l.tainted("green", unneededTaint, 3))
	r.apply(sim, valuesOf("leave"))
	r.awaitReplicas(1)
	r.until("the taints and the DaemonSet to go", l.tainted("green", unneededTaint, 0), l.history("green", 3, 0), r.prePulls())
	r.stop()
	r.until("every Lease to be released", r.sharedOut(0))

	r.usedAllGrants(render(t, sim, "--namespace="+r.namespace), []string{
		// Only for a CapacityBuffer that refers to one.
		"get podtemplates", "get replicationcontrollers", "get jobs.batch", "get */scale.*",
		"get deployments.apps", "get replicasets.apps", "get statefulsets.apps", "get priorityclasses.scheduling.k8s.io",
		"update capacitybuffers/status.autoscaling.x-k8s.io", "list resourcequotas",
		// Only where such an API is served.
		"list podgroups.scheduling.k8s.io", "list podgroups.scheduling.x-k8s.io", "list podgroups.scheduling.volcano.sh",
		"watch podgroups.scheduling.k8s.io", "watch podgroups.scheduling.x-k8s.io", "watch podgroups.scheduling.volcano.sh",
		"delete configmaps",   // An hour after a group has gone.
		"patch events",        // When an event repeats.
		"update nodes/status", // When the node controller has given a simulated node up.
	})
}

// sharedOut checks that the members are the pods, and that blue and green are held as far apart as can be.
func (r *release) sharedOut(replicas int) func() error {
	var pods []string
	for ordinal := range replicas {
		pods = append(pods, fmt.Sprintf("%s-%d", releaseName, ordinal))
	}
	return func() error {
		members, membersErr := r.holders("shardscaler-member-")
		holders, holdersErr := r.holders("shardscaler-shard-")
		strangers := slices.ContainsFunc(holders, func(holder string) bool { return !slices.Contains(pods, holder) })
		if !slices.Equal(members, pods) || strangers || len(slices.Compact(slices.Clone(holders))) != min(2, replicas) {
			return errors.Join(membersErr, holdersErr, fmt.Errorf("the members are %v, and the shards' holders %v", members, holders))
		}
		return errors.Join(membersErr, holdersErr)
	}
}

// state returns the identity of each ConfigMap of the shared state.
func (r *release) state() map[string]types.UID {
	r.t.Helper()
	list, err := r.Client.CoreV1().ConfigMaps(r.namespace).List(r.ctx, metav1.ListOptions{LabelSelector: ledger.Label})
	expect.NoError(r.t, err)
	uids := map[string]types.UID{}
	for _, configMap := range list.Items {
		uids[configMap.Name] = configMap.UID
	}
	if uids["shardscaler-orders"] == "" || uids["shardscaler-drains"] == "" {
		r.t.Fatalf("the state has only %v", uids)
	}
	return uids
}

// prePulls checks how often each DaemonSet has been written.
func (r *release) prePulls(generations ...int64) func() error {
	return func() error {
		sets, err := r.Client.AppsV1().DaemonSets(r.namespace).List(r.ctx, metav1.ListOptions{})
		if err == nil && !slices.EqualFunc(sets.Items, generations, func(set appsv1.DaemonSet, want int64) bool { return set.Generation == want }) {
			return fmt.Errorf("%d DaemonSets, want them of generations %v", len(sets.Items), generations)
		}
		return err
	}
}

func (c *cluster) event(namespace, reason string) func() error {
	return func() error {
		events, err := c.Client.CoreV1().Events(namespace).List(c.ctx, metav1.ListOptions{FieldSelector: "reason=" + reason})
		if err == nil && len(events.Items) == 0 {
			return fmt.Errorf("no event %s in %s", reason, namespace)
		}
		return err
	}
}
