//go:build e2e

package e2e

import (
	"testing"

	"github.com/shardscaler/shardscaler/provider/sim"
)

func TestOutdatedNodesAreReplacedAndEachPodMovesOnce(t *testing.T) {
	s := newStory(t, group("web", startingWith(3), minSize(3), slowBoot, func(g *sim.GroupConfig) { g.Image = "v1" }))
	// The nodes are too busy to be unneeded, but have room that would tempt the scheduler.
	s.place(3, app("web"), "web")
	s.budget("web", 2)
	s.configure("groups: [{match: web, replaceOutdated: true}]")
	s.start(3, shortLeases, "--node-delete-delay-after-taint=1s")

	s.editGroup("web", func(g *sim.GroupConfig) { g.Image = "v2" })
	s.settles(bought("web").is(1), evicted("web").is(0), everTainted("web", fenceTaint).is(0))
	s.until(metric("shardscaler_group_due_nodes", `reason="outdated"`).is(3))

	s.kill(s.holderOf("web"))
	s.editGroup("web", func(g *sim.GroupConfig) { g.BootTime.Duration = 0 })
	s.finishBooting()
	s.until(removed("web").is(3), nodes("web").is(3), running("web").is(9))
	s.settles(bought("web").is(3), evicted("web").is(9), created("web").is(18), marked("web").is(0))

	s.annotate(s.nodesOf("web")[0], "shardscaler.dev/replace")
	s.until(bought("web").is(4), removed("web").is(4), running("web").is(9))
	s.until(metric("shardscaler_roll_replacements_started_total", `reason="requested"`).is(1))
}
