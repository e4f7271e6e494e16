package oracle

import (
	"fmt"
	"strings"
	"text/tabwriter"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/shardscaler/shardscaler/e2e/internal/scenario"
)

// modelled are the filters that the generator must exercise in both directions.
var modelled = []string{
	names.NodeUnschedulable, names.TaintToleration, names.NodeAffinity, names.NodePorts,
	names.NodeResourcesFit, names.PodTopologySpread, names.InterPodAffinity,
	names.VolumeRestrictions, names.NodeVolumeLimits, names.VolumeBinding, names.VolumeZone,
	names.DynamicResources, names.NodeDeclaredFeatures,
}

// tally counts verdicts, each on one pod and one node.
type tally struct {
	cases, planned         int
	steps                  map[scenario.Action]int
	fits, misfits, unknown int
	// yielded counts the misfits that are due to nominated pods alone.
	yielded int
	// overlooked counts the nodes that only the simulator keeps for a nominated pod.
	overlooked int
	// passed counts the fits in which a plugin had a say, refused the misfits that
	// it was first to refuse, and refusedAlone those that no other plugin refused.
	passed, refused, refusedAlone map[string]int
}

func newTally() *tally {
	return &tally{steps: map[scenario.Action]int{}, passed: map[string]int{}, refused: map[string]int{}, refusedAlone: map[string]int{}}
}

func (t *tally) count(c *cycle, node fwk.NodeInfo, agreed scenario.Verdict) {
	if agreed == scenario.Fits {
		t.fits++
		for _, plugin := range modelled {
			if c.engages(plugin, node.Node()) {
				t.passed[plugin]++
			}
		}
		return
	}
	t.misfits++
	t.refused[string(agreed)]++
	if c.refusesAlone(string(agreed), node) {
		t.refusedAlone[string(agreed)]++
	}
	if c.yieldsToNominees(node) {
		t.yielded++
	}
}

func (t *tally) verdicts() int { return t.fits + t.misfits + t.unknown + t.overlooked }

func (t *tally) share(n int) string {
	return fmt.Sprintf("%d (%.1f%%)", n, 100*float64(n)/float64(t.verdicts()))
}

func (t *tally) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d cases, %d verdicts: %s fit, %s do not, %s unknown\n", t.cases, t.verdicts(), t.share(t.fits), t.share(t.misfits), t.share(t.unknown))
	fmt.Fprintf(&b, "steps: %v; %d placements came from plans\n", t.steps, t.planned)
	fmt.Fprintf(&b, "%d misfits are due to nominated pods alone; on %d more nodes the scheduler overlooks one\n", t.yielded, t.overlooked)
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "plugin\tpassed\trefused first\trefused alone")
	for _, plugin := range modelled {
		fmt.Fprintf(table, "%s\t%d\t%s\t%d\n", plugin, t.passed[plugin], t.share(t.refused[plugin]), t.refusedAlone[plugin])
	}
	_ = table.Flush() // A strings.Builder does not fail.
	return b.String()
}
