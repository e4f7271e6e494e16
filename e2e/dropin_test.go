//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

const statusName = "autoscaler-report"

// renewAsClusterAutoscaler goes by a clock that is a day behind.
func (s *story) renewAsClusterAutoscaler(duration time.Duration) {
	s.t.Helper()
	spec := coordinationapply.LeaseSpec().WithHolderIdentity("ca-0").WithLeaseDurationSeconds(int32(duration.Seconds())).
		WithRenewTime(metav1.NewMicroTime(time.Now().Add(-24 * time.Hour)))
	lease := coordinationapply.Lease("cluster-autoscaler", s.Namespace).WithSpec(spec)
	_, err := s.Client.CoordinationV1().Leases(s.Namespace).Apply(s.ctx, lease, metav1.ApplyOptions{FieldManager: "e2e"})
	expect.NoError(s.t, err)
}

// statusSays looks at a dotted path of the status, whose groups are keyed by name.
func statusSays(path, want string) fact {
	return func(s *story) error {
		configMap, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(s.ctx, statusName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		status := map[string]any{}
		if err := yaml.Unmarshal([]byte(configMap.Data["status"]), &status); err != nil {
			return err
		}
		groups, _, _ := unstructured.NestedSlice(status, "nodeGroups")
		for _, g := range groups {
			status[fmt.Sprint(g.(map[string]any)["name"])] = g
		}
		if got, _, _ := unstructured.NestedFieldNoCopy(status, strings.Split(path, ".")...); fmt.Sprint(got) != want {
			return fmt.Errorf("%s of the status: %v, want %s", path, got, want)
		}
		return nil
	}
}

// describeShows is true once kubectl describe, which searches by UID, would list the event for the status ConfigMap.
func describeShows(reason string) fact {
	return func(s *story) error {
		configMap, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(s.ctx, statusName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		selector := fields.Set{"involvedObject.uid": string(configMap.UID), "reason": reason}.String()
		events, err := s.Client.CoreV1().Events(s.Namespace).List(s.ctx, metav1.ListOptions{FieldSelector: selector})
		if err == nil && len(events.Items) == 0 {
			err = fmt.Errorf("the status ConfigMap has no %s event", reason)
		}
		return err
	}
}

func TestReplicasStandByWhileClusterAutoscalerLives(t *testing.T) {
	s := newStory(t, group("a", ownShard, startingWith(1)))
	standingBy := metric("shardscaler_standby")
	reason := "Cluster Autoscaler ca-0 holds Lease " + s.Namespace + "/cluster-autoscaler"
	s.renewAsClusterAutoscaler(time.Hour)
	s.editNode(s.nodesOf("a")[0], func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: drainTaint, Effect: corev1.TaintEffectNoSchedule})
	})
	s.deploy(2, app("web", wholeNode))
	s.start(2, "--status-config-map-name="+statusName)

	s.until(standingBy.is(2), pending("web").is(2), event("StandingBy", reason), statusSays("message", "shardscaler stands by: "+reason))
	time.Sleep(quietTime)
	s.until(bought("a").is(0), tainted("a", drainTaint).is(1))
	if log := s.awake[0].Log(); !strings.Contains(log, reason) {
		t.Errorf("the log does not say %q", reason)
	}

	s.renewAsClusterAutoscaler(time.Second)
	s.until(standingBy.is(0), running("web").is(2), tainted("a", drainTaint).is(0), statusSays("autoscalerStatus", "Running"))

	s.renewAsClusterAutoscaler(time.Hour)
	s.until(standingBy.is(2))
	s.scale("web", 5)
	s.until(pending("web").atLeast(2))
	time.Sleep(quietTime)
	s.until(pending("web").atLeast(2))

	expect.NoError(s.t, s.Client.CoordinationV1().Leases(s.Namespace).Delete(s.ctx, "cluster-autoscaler", metav1.DeleteOptions{}))
	s.until(running("web").is(5), bought("a").is(4))
}

func TestOneStatusConfigMapCoversAllShardsAndOutlivesItsWriters(t *testing.T) {
	s := newStory(t,
		group("growing", ownShard, slowBoot, maxSize(7)),
		group("idle", ownShard, startingWith(2)),
		group("spot", ownShard, faulty(sim.Faults{Stockout: true})))
	s.start(2, "--status-config-map-name="+statusName)
	s.until(statusSays("autoscalerStatus", "Running"), statusSays("clusterWide.scaleUp.status", "NoActivity"))

	s.deploy(2, app("web", wholeNode, onPool("growing")))
	s.deploy(1, app("batch", onPool("spot")))
	s.until(
		statusSays("growing.scaleUp.status", "InProgress"), statusSays("growing.health.cloudProviderTarget", "2"), statusSays("growing.health.maxSize", "7"),
		statusSays("idle.scaleDown.candidates", "2"), statusSays("idle.health.nodeCounts.registered.ready", "2"),
		statusSays("spot.scaleUp.status", "Backoff"), statusSays("spot.scaleUp.backoffInfo.errorCode", "outOfStock"),
		statusSays("clusterWide.health.status", "Healthy"), describeShows("ScaledUpGroup"))

	s.stop(s.coordinator())
	s.finishBooting()
	s.until(statusSays("growing.scaleUp.status", "NoActivity"), statusSays("growing.health.nodeCounts.registered.ready", "2"))
	s.stop(s.awake...)
	s.until(statusSays("autoscalerStatus", "Running"))
}
