package commands

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
)

func TestAnInterruptedNodeShowsInASnapshot(t *testing.T) {
	const spec = `"spec":{"providerID":"general-2"`
	edit := []string{spec, spec + `,"taints":[{"key":"aws-node-termination-handler/spot-itn","effect":"NoSchedule"}]`}
	expect(t, statusOf(t, fixture(t, edit...), printout.Style{}), "1 interrupted")
	snapshot := strings.NewReplacer(edit...).Replace(contents(t, "SNAPSHOT"))
	expect(t, run(t, "explain -f - node general-2", snapshot), "Interrupted: it has the termination notice aws-node-termination-handler/spot-itn")
}

func TestPlanSaysThatItBuysForAnInterruptedNode(t *testing.T) {
	node := strings.Replace(poolNode("n1", "dear", 4, ""), "status:", "spec: {taints: [{key: aws-node-termination-handler/spot-itn, effect: NoSchedule}]}, status:", 1)
	got := answer[explain.Plan](t, "plan", node+webPods("n1", 1, "", ""), twoPools, "")
	expect(t, got.Buy[0].Message, "for 1 pod of an interrupted node")
}
