//go:build e2e

package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestAStockOutFallsBackByPriority(t *testing.T) {
	s := newStory(t, group("spot", ownShard, faulty(sim.Faults{Stockout: true})), group("reserved", ownShard), group("dear", ownShard))
	s.prioritize("{30: [spot], 20: [reserved], 10: [dear]}")
	s.start(3, "--expander=priority")

	s.burst(8, app("web"))
	s.until(running("web").is(8), bought("reserved").is(2), bought("dear").is(0))
	s.until(bought("spot").is(2), size("spot").is(0), event("ScaleUpFailed", "group spot"))

	// The back-off outlives the replica that began it, and the priorities are live.
	s.prioritize("{30: [spot], 20: [dear], 10: [reserved]}")
	s.stop(s.holderOf("spot"))
	s.settles(metric("shardscaler_group_backed_off", ofGroup("spot")).is(1))
	s.scale("web", 12)
	s.until(running("web").is(12), bought("dear").is(1), bought("reserved").is(2), bought("spot").is(2))
}

func TestMachinesThatNeverRegisterAreTakenBack(t *testing.T) {
	impatient := options(provider.Options{MaxNodeProvisionTime: duration(2 * time.Second)})
	s := newStory(t, group("broken", ownShard, impatient, faulty(sim.Faults{NeverRegister: true})), group("sound", ownShard))
	s.prioritize("{20: [broken], 10: [sound]}")
	s.start(3, "--expander=priority")

	s.burst(8, app("web"))
	s.settles(running("web").is(8), bought("sound").is(2), bought("broken").is(2), size("broken").is(0))
	s.until(event("ScaleUpTimedOut", "group broken"), event("DeleteUnregistered", "group broken"))
}

func TestAHungGroupDelaysNoOther(t *testing.T) {
	s := newStory(t, group("hung", inShard("shared"), faulty(sim.Faults{Hang: true})), group("neighbour", inShard("shared")), group("far"))
	// The call hangs for the whole test, so whatever waited for it would never happen.
	s.start(3, briskScaleDown, "--settle-time=1h")
	s.deploy(1, app("stuck", onPool("hung")))
	stillHanging := metric("shardscaler_group_upcoming_nodes", ofGroup("hung")).is(1)
	s.until(stillHanging)

	s.deploy(8, app("near", onPool("neighbour")))
	s.deploy(8, app("far", onPool("far")))
	s.until(running("*").is(16), bought("*").is(4))
	s.scale("near", 0)
	s.scale("far", 0)
	s.until(removed("*").is(4), stillHanging, bought("hung").is(0))
}

func TestTooManyUnreadyNodesHaltScalingAndAFewAreRemoved(t *testing.T) {
	// A node that is not ready counts as starting for this long.
	started := options(provider.Options{MaxNodeStartupTime: duration(time.Millisecond)})
	s := newStory(t, group("ailing", ownShard, startingWith(5), started), group("wanted", ownShard))
	broken := s.nodesOf("ailing")[:4]
	for _, node := range broken {
		s.setReady(node, corev1.ConditionFalse)
	}
	s.deploy(1, app("web", onPool("wanted")))
	s.start(3, "--scale-down-unready-time=1s", "--scale-down-delay-after-add=0s")

	safe := metric("cluster_autoscaler_cluster_safe_to_autoscale")
	s.settles(safe.is(0), pending("web").is(1), bought("*").is(0), everTainted("*", drainTaint).is(0), event("ClusterUnhealthy", "halted"))

	// Three are tolerated. The ready nodes are idle too, but have ten minutes.
	s.setReady(broken[0], corev1.ConditionTrue)
	s.until(safe.is(1), running("web").is(1), removed("ailing").is(3), nodes("ailing").is(2))
	s.until(metric("cluster_autoscaler_scaled_down_nodes_total", `reason="unready"`).is(3))
}
