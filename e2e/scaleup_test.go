//go:build e2e

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestPodsThatFitEveryShardAreBoughtForOnce(t *testing.T) {
	s := newStory(t,
		group("a", ownShard, slowBoot), group("b", ownShard, slowBoot), group("c", ownShard, slowBoot),
		group("hashed-1", slowBoot), group("hashed-2", slowBoot),
	)
	s.start(3)

	s.deploy(14, app("web"))
	s.settles(pending("web").is(14), bought("*").is(4))

	// Two of these six fit on the machines that are still booting.
	s.scale("web", 20)
	s.until(pending("web").is(20), bought("*").is(5))
	s.finishBooting()
	s.settles(running("web").is(20), bought("*").is(5))
	s.until(event("TriggeredScaleUp", "pod triggered scale-up"))
}

func TestGroupAndClusterLimitsHoldAcrossShards(t *testing.T) {
	for _, limit := range []string{"--max-nodes-total=7", "--cores-total=0:30"} {
		t.Run(limit, func(t *testing.T) {
			s := newStory(t, group("small", ownShard, maxSize(2)), group("b", ownShard, startingWith(1)), group("c", ownShard))
			s.start(3, limit)

			s.deploy(4, app("small", wholeNode, onPool("small")))
			s.until(running("small").is(2), bought("small").is(2), event("NotTriggerScaleUp", "max"))

			// Two replicas plan at once, and either could use up what is left.
			s.deploy(6, app("b", wholeNode, onPool("b")))
			s.deploy(6, app("c", wholeNode, onPool("c")))
			s.settles(running("*").is(7), pending("*").is(9), bought("small").is(2), bought("*").is(6))
		})
	}
}

func TestZonesGrowEvenlyFromZero(t *testing.T) {
	inZone := func(name string) sim.GroupConfig { return group(name, ownShard, inPool("web"), zone(name), slowBoot) }
	s := newStory(t, inZone("a"), inZone("b"), inZone("c"))
	s.start(3, "--balance-similar-node-groups", "--balancing-label="+poolLabel)

	s.deploy(36, app("spread", spreadOverThreeZones))
	s.until(pending("spread").is(36), bought("a").is(3), bought("b").is(3), bought("c").is(3))
	s.finishBooting()
	s.until(running("spread").is(36))

	// These ask for no spread, so only balancing shares them out.
	s.deploy(6, app("plain", wholeNode))
	s.until(bought("*").is(15))
	s.finishBooting()
	s.settles(running("*").is(42), bought("a").is(5), bought("b").is(5), bought("c").is(5))
}

func TestPurchasesAllowForDaemonSetsAndAntiAffinity(t *testing.T) {
	s := newStory(t, group("watched", slowBoot), group("plain", slowBoot))
	s.daemonSet(app("agent", onPool("watched")))
	s.start(3)

	s.deploy(12, app("web", onPool("watched")))
	s.deploy(3, app("loner", cpu("100m"), onePerNode, onPool("plain")))
	s.until(bought("watched").is(4), bought("plain").is(3))
	s.finishBooting()
	s.settles(running("web").is(12), running("agent").is(4), running("loner").is(3), bought("*").is(7))
}

func TestNodesWithAStartupTaintAreStillUpcoming(t *testing.T) {
	const taint = "example.com/network-not-ready"
	s := newStory(t, group("lagging", ownShard, faulty(sim.Faults{StartupTaint: taint, StartupTime: *duration(forever)})))
	s.start(3, briskScaleDown, "--startup-taint="+taint)

	s.deploy(8, app("web"))
	s.settles(tainted("lagging", taint).is(2), pending("web").is(8), bought("*").is(2), removed("*").is(0))

	for _, name := range s.nodesOf("lagging") {
		s.editNode(name, func(node *corev1.Node) { node.Spec.Taints = nil })
	}
	s.until(running("web").is(8), bought("*").is(2))
}

func TestANewNodeIsNotExpectedToShareAStatusTaint(t *testing.T) {
	const taint = "example.com/maintenance"
	s := newStory(t, group("web", startingWith(1)))
	s.editNode(s.nodesOf("web")[0], func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: taint, Effect: corev1.TaintEffectNoSchedule}}
	})
	s.start(3, "--status-taint="+taint)
	s.deploy(1, app("web"))
	s.until(running("web").is(1), bought("web").is(1))
}

func TestATemplateEditedAtZeroIsFollowed(t *testing.T) {
	s := newStory(t, group("resized", startingWith(1)))
	s.start(3, briskScaleDown)
	s.until(nodes("resized").is(0))

	s.deploy(2, app("large", cpu("6")))
	s.until(event("NotTriggerScaleUp", "resized"), bought("*").is(0))

	s.editGroup("resized", cores("12"))
	s.until(running("large").is(2), bought("*").is(1))
}

func TestMinimumSizesAreEnforcedOnlyOnRequest(t *testing.T) {
	s := newStory(t, group("a", ownShard, minSize(3), startingWith(1)), group("b", ownShard, minSize(1)))
	s.start(3, briskScaleDown)
	s.settles(bought("*").is(0), removed("*").is(0))

	s.stop(s.awake...)
	s.start(3, briskScaleDown, "--enforce-node-group-min-size")
	s.settles(nodes("a").is(3), nodes("b").is(1), bought("*").is(3), removed("*").is(0))
}

func TestThePriceExpanderBuysTheCheapestRoom(t *testing.T) {
	// The cheapest purchase has neither the fewest nodes, the least waste nor the cheapest node.
	s := newStory(t,
		group("snug", ownShard, cores("8"), price(4)),
		group("cheap-each", ownShard, cores("1"), price(1)),
		group("cheap-in-all", ownShard, cores("5"), price(1.5)),
	)
	s.start(3, "--expander=price")
	s.burst(8, app("web"))
	s.until(running("web").is(8), bought("cheap-in-all").is(2), bought("*").is(2))
}
