//go:build e2e

package mcm

import (
	"fmt"
	"maps"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/e2e/providers/internal/roundtrip"
)

// startReplicas gives them the environment, and the fixed arguments, that Gardener gives Cluster Autoscaler.
func (g *garden) startReplicas(groups ...string) {
	g.Setenv("KUBERNETES_SERVICE_HOST", "") // If the tests run in a pod, its cluster is not the seed.
	g.Setenv("CONTROL_KUBECONFIG", g.kubeconfig)
	g.Setenv("CONTROL_NAMESPACE", g.Namespace)
	g.Setenv("TARGET_KUBECONFIG", g.shoot.Kubeconfig)
	flags := []string{"--cloud-provider=mcm", "--stderrthreshold=info", "--skip-nodes-with-system-pods=false", "--skip-nodes-with-local-storage=false",
		"--expendable-pods-priority-cutoff=-10", "--balance-similar-node-groups=true", "--ignore-taint=node.gardener.cloud/critical-components-not-ready"}
	for _, group := range groups {
		flags = append(flags, "--nodes="+group)
	}
	roundtrip.StartReplicas(g.shoot, flags...)
}

func TestThreeReplicasGrowFromZeroAndShrinkBack(t *testing.T) {
	g := newGarden(t)
	g.startReplicas(g.addGroup("web-z1", 0))
	roundtrip.Play(t, g.shoot, roundtrip.Group{Selector: map[string]string{poolLabel: "web"}, Size: func() int { return g.size("web-z1") }})
}

// Eight pods fill two nodes. One of green's two zones turns out to have no stock.
func TestBlueGreenMaintenanceOfTwoWorkerPools(t *testing.T) {
	g := newGarden(t)
	groups := []string{g.addGroup("blue-z1", 2), g.addGroup("green-z1", 0), g.addGroup("green-z2", 0)}
	g.runOutOfStock("green-z1")
	g.deploy(8)
	var originals sets.Set[string]
	poll.Eventually(t, "the pods to be on blue", func() (err error) {
		originals, err = g.podsOn("blue", 8)
		return err
	})
	g.startReplicas(groups...)

	for group, mode := range map[string]string{"blue-z1": "evacuate", "green-z1": "up-only", "green-z2": "up-only"} {
		g.edit(group, `spec: {template: {spec: {nodeTemplate: {metadata: {labels: {shardscaler.dev/mode: `+mode+`}}}}}}`)
	}
	moved := func() error {
		sizes := map[string]int{"blue-z1": g.size("blue-z1"), "green-z1": g.size("green-z1"), "green-z2": g.size("green-z2")}
		for group, size := range sizes {
			if size > 2 {
				t.Fatalf("%s has grown to %d", group, size)
			}
		}
		evicted, arrived, left := g.evicted(), g.nodesOf("green").Len(), g.nodesOf("blue").Len()
		if evicted.Len() > 4*arrived {
			t.Fatalf("%d pods were evicted while green had %d nodes", evicted.Len(), arrived)
		}
		if !maps.Equal(sizes, map[string]int{"blue-z1": 0, "green-z1": 0, "green-z2": 2}) || left > 0 || !evicted.Equal(originals) {
			return fmt.Errorf("sizes %v, %d blue nodes, and %v evicted of %v", sizes, left, sets.List(evicted), sets.List(originals))
		}
		_, err := g.podsOn("green", 8)
		return err
	}
	poll.Eventually(t, "each pod to be moved to green, once", moved)
	poll.Consistently(t, 3*time.Second, "nothing more to happen", moved)
	if g.deployment("green-z1").GetAnnotations()["machine.sapcloud.io/last-deployment-replica-change-by-scaler-time"] == "" {
		t.Error("no machine was taken back from the zone without stock")
	}
}

// deploy makes pods of one core. They have no grace period, since there is no kubelet to end it.
func (g *garden) deploy(count int) {
	var deployment appsv1.Deployment
	g.Must(yaml.UnmarshalStrict(fmt.Appendf(nil, `
metadata: {name: web}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]}`, count), &deployment))
	_, err := g.shoot.Client.AppsV1().Deployments(g.shoot.Namespace).Create(g.Context(), &deployment, metav1.CreateOptions{})
	g.Must(err)
}

func (g *garden) nodesOf(pool string) sets.Set[string] {
	nodes, err := g.shoot.Client.CoreV1().Nodes().List(g.Context(), metav1.ListOptions{LabelSelector: poolLabel + "=" + pool})
	g.Must(err)
	names := sets.New[string]()
	for _, node := range nodes.Items {
		names.Insert(node.Name)
	}
	return names
}

// podsOn names the pool's pods, with an error unless there are that many.
func (g *garden) podsOn(pool string, count int) (sets.Set[string], error) {
	pods, err := g.shoot.Client.CoreV1().Pods(g.shoot.Namespace).List(g.Context(), metav1.ListOptions{})
	g.Must(err)
	nodes, names := g.nodesOf(pool), sets.New[string]()
	for _, pod := range pods.Items {
		if nodes.Has(pod.Spec.NodeName) {
			names.Insert(pod.Name)
		}
	}
	if names.Len() != count {
		return nil, fmt.Errorf("%d pods on %s", names.Len(), pool)
	}
	return names, nil
}

// evicted names the pods that the autoscaler evicted. Any that it left for MCM's own drain are missing.
func (g *garden) evicted() sets.Set[string] {
	events, err := g.shoot.Client.CoreV1().Events(g.shoot.Namespace).List(g.Context(), metav1.ListOptions{FieldSelector: "reason=ScaleDown,involvedObject.kind=Pod"})
	g.Must(err)
	names := sets.New[string]()
	for _, event := range events.Items {
		names.Insert(event.InvolvedObject.Name)
	}
	return names
}
