package aws

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// unneededSoon is long enough for an empty node of a group from idleGroup to go.
const unneededSoon = 3 * time.Minute

// idleGroup runs replicas beside a group with two empty nodes in each of two zones.
func idleGroup(t *testing.T, prepare func(*stub, *asg)) (*stub, *asg, kubernetes.Interface) {
	s, g := newStub(4)
	g.zoneOf = map[string]string{"i-0": zone, "i-1": zone, "i-2": otherZone, "i-3": otherZone}
	g.tags[optionTags+"scaledownunneededtime"] = "1m"
	prepare(s, g)
	client := startReplicas(t, s, 2)
	for instance, zone := range g.zoneOf {
		register(t, client, instance, "web", func(node *corev1.Node) {
			node.Labels[corev1.LabelTopologyZone], node.Spec.ProviderID = zone, "aws:///"+zone+"/"+instance
		})
	}
	return s, g, client
}

func (s *stub) desiredOf(g *asg) (desired int) {
	s.edit(func() { desired = g.desired })
	return desired
}

func TestNoRemovalMakesAWSRebalance(t *testing.T) {
	for process, left := range map[string]int{"HealthCheck": 3, "AZRebalance": 2, "Terminate": 4} {
		inFakeTime(t, process+" suspended", func(t *testing.T) {
			s, g, client := idleGroup(t, func(_ *stub, g *asg) { g.suspend(process) })
			keep := []byte(`{"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}}}`)
			for _, name := range []string{"i-0", "i-1"} {
				_, err := client.CoreV1().Nodes().Patch(t.Context(), name, "application/merge-patch+json", keep, metav1.PatchOptions{})
				expect.NoError(t, err)
			}
			time.Sleep(unneededSoon)
			expect.Equal(t, "desired capacity", s.desiredOf(g), left)
		})
	}
}

// Sparing a node would delay the next removal by three minutes.
func TestAMultiZoneGroupReachesZeroInSpiteOfThrottling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g, _ := idleGroup(t, func(s *stub, _ *asg) { s.throttleEveryOther(terminate) })
		time.Sleep(unneededSoon)
		expect.Equal(t, "desired capacity", s.desiredOf(g), 0)
	})
}

func (s *stub) throttleEveryOther(action string) {
	s.fail(action, func(w http.ResponseWriter, r *http.Request) {
		if len(s.calls(action))%2 == 1 {
			failWith(400, "Throttling")(w, r)
		} else {
			s.answer(w, action, r.Form)
		}
	})
}

func TestAThrottledPurchaseIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStub(0)
		g := s.addPool("web", "web")
		s.throttleEveryOther(setCapacity)
		client := startReplicas(t, s, 2)
		time.Sleep(15 * time.Second)
		demand(t, client, "web")
		time.Sleep(20 * time.Second)
		expect.Equal(t, "desired capacity", s.desiredOf(g), 1)
	})
}

func TestAnInstanceFromTheWarmPoolIsBoughtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStub(0)
		g := s.addPool("web", "web")
		client := startReplicas(t, s, 1)
		// It joined the cluster while it was being warmed, and was then stopped.
		register(t, client, "web-0", "web", func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown })
		time.Sleep(20 * time.Minute)
		demand(t, client, "web")
		time.Sleep(2 * time.Minute)
		expect.Equal(t, "desired capacity", s.desiredOf(g), 1)
	})
}

func TestAnInstanceThatIsReusedIsBoughtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStub(0)
		g := s.addPool("web", "web")
		g.desired, g.instances["web-0"], g.tags[optionTags+"scaledownunneededtime"] = 1, "InService", "1m"
		client := startReplicas(t, s, 1)
		register(t, client, "web-0", "web")
		time.Sleep(unneededSoon)
		expect.Equal(t, "desired capacity, when idle", s.desiredOf(g), 0)

		s.edit(func() { g.instances["web-0"] = "Warmed:Stopped" })
		stopped := []byte(`{"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}`)
		_, err := client.CoreV1().Nodes().Patch(t.Context(), "web-0", "application/merge-patch+json", stopped, metav1.PatchOptions{}, "status")
		expect.NoError(t, err)
		time.Sleep(15 * time.Minute)
		demand(t, client, "web")
		time.Sleep(3 * time.Minute)
		expect.Equal(t, "desired capacity", s.desiredOf(g), 1)
	})
}
