package demo

import (
	"context"
	"fmt"
	"slices"
)

const headroomPods = 8

// The live configurations, in the order that the demo writes them.
const (
	blueServes  = "shards: {blue: {mode: both}, green: {mode: paused}, spot: {mode: paused}}\n"
	greenServes = "shards: {blue: {mode: evacuate}, green: {mode: both}, spot: {mode: paused}}\n"
	spotOpens   = "shards: {blue: {mode: evacuate}, green: {mode: both}, spot: {mode: both}}\n" +
		"groups: [{match: 'batch*', consolidation: replace}]\n"
)

var headroomConfig = fmt.Sprintf("headroom: [{name: class, nodeSelector: {pool: notebooks}, pod: {cpu: 1, memory: 1Gi}, count: %d}]\n", headroomPods)

var introduction = [2]string{
	"The replicas and their Leases are real. The API server, the scheduler and the",
	fmt.Sprintf("cloud are simulated, in this process. A node takes %s to boot.", bootTime),
}

var steps = []step{
	{"Burst", [2]string{
		"Pods of three kinds arrive at once in an empty cluster. Every replica sees",
		"them all, yet between them they must buy each node only once.",
	}, (*runner).burst},
	{"Scale-down", [2]string{
		"Most of the work ends, and the rest is thinly spread. Empty nodes go, and",
		"busy ones are drained side by side, never onto a node that is also going.",
	}, (*runner).scaleDown},
	{"Crash", [2]string{
		"The replica that holds shard blue dies without a word, just as more pods",
		"arrive. When its Leases run out, the others take its shards and carry on.",
	}, (*runner).crash},
	{"Headroom", [2]string{
		"A live edit of the configuration asks for spare room for notebooks. When a",
		"class logs in, nobody waits for a node, and the spare room is bought again.",
	}, (*runner).headroom},
	{"Blue/green", [2]string{
		"Another edit switches shard blue to evacuate, and opens green. Green buys",
		"first; only when its nodes are ready are blue's pods evicted.",
	}, (*runner).blueGreen},
	{"Lower bill", [2]string{
		"A last edit opens a group of small spot nodes, and asks for the lowest bill.",
		"The batch nodes are full, yet they are replaced: again, buying comes first.",
	}, (*runner).lowerBill},
}

func (r *runner) burst(ctx context.Context) (string, error) {
	pods := demand{web: 48, batch: 64, training: 8}
	if err := r.want(ctx, pods); err != nil {
		return "", err
	}
	took, err := r.await(ctx, convergedAt(pods.need()))
	needed := 0
	for _, nodes := range pods.need() {
		needed += nodes
	}
	return fmt.Sprintf("%d pods running in %s; %d nodes needed, %d bought", r.now.pods.running, seconds(took), needed,
		r.now.total().bought), err
}

func (r *runner) scaleDown(ctx context.Context) (string, error) {
	before := r.now.total()
	pods := demand{web: 12, batch: 0, training: 4}
	if err := r.want(ctx, pods); err != nil {
		return "", err
	}
	took, err := r.await(ctx, convergedAt(pods.need()))
	return fmt.Sprintf("%d nodes down to %d in %s, the fewest that hold %d pods", before.nodes, r.now.total().nodes,
		seconds(took), r.now.pods.running), err
}

func (r *runner) crash(ctx context.Context) (string, error) {
	if _, err := r.await(ctx, shardsShared); err != nil {
		return "", err
	}
	before := r.now
	pods := demand{web: 24, batch: 16}
	crashed := slices.IndexFunc(before.replicas, func(row replicaRow) bool { return row.name == before.group(blueGroup).holder })
	r.replicas[crashed].crash()
	r.report(bad, r.replicas[crashed].name+" crashes, releasing nothing")
	if err := r.want(ctx, pods); err != nil {
		return "", err
	}
	moved, err := r.await(ctx, shardsShared)
	if err != nil {
		return "", err
	}
	converged, err := r.await(ctx, convergedAt(pods.need()))
	shards := count(len(before.replicas[crashed].shards), "shard")
	newPods := r.now.pods.running - before.pods.running
	return fmt.Sprintf("%s moved in %s (%s Lease); %d new pods running in %s",
		shards, seconds(moved), leaseDuration, newPods, seconds(moved+converged)), err
}

func (r *runner) headroom(ctx context.Context) (string, error) {
	before := r.now
	r.report(notable, fmt.Sprintf("config edit: keep room for %d more notebooks", headroomPods))
	if err := r.configure(ctx, blueServes+headroomConfig); err != nil {
		return "", err
	}
	ready, err := r.await(ctx, convergedAt(demand{notebooks: headroomPods}.need()))
	if err != nil {
		return "", err
	}
	headroomNodes := r.now.group(notebooks.name).nodes
	if err := r.pause(ctx); err != nil {
		return "", err
	}
	r.report(notable, "a class logs in")
	if err := r.scale(ctx, notebooks, headroomPods); err != nil {
		return "", err
	}
	started, err := r.await(ctx, podsRun)
	if err != nil {
		return "", err
	}
	if _, err := r.await(ctx, convergedAt(demand{notebooks: 2 * headroomPods}.need())); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d spare nodes in %s; then %d pods running in %s", headroomNodes, seconds(ready), headroomPods,
		seconds(started)), noneWaited(before, r.now)
}

func (r *runner) blueGreen(ctx context.Context) (string, error) {
	before := r.now
	r.report(notable, "config edit: blue to evacuate, green to both")
	if err := r.configure(ctx, greenServes+headroomConfig); err != nil {
		return "", err
	}
	took, err := r.await(ctx, convergedAt(sizes{blueGroup: 0, greenGroup: web.nodesFor(before.group(blueGroup).pods)}))
	if err != nil {
		return "", err
	}
	moved := r.now.group(greenGroup)
	return fmt.Sprintf("%d pods moved to %d green nodes in %s; none waited for a node", moved.pods, moved.nodes,
		seconds(took)), noneWaited(before, r.now)
}

func (r *runner) lowerBill(ctx context.Context) (string, error) {
	before, old := r.now, r.now.group(batch.name)
	r.report(notable, "config edit: spot to both, and consolidation: replace for batch")
	if err := r.configure(ctx, spotOpens+headroomConfig); err != nil {
		return "", err
	}
	took, err := r.await(ctx, convergedAt(sizes{batch.name: 0, spotGroup: spotBatch.nodesFor(old.pods)}))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d nodes replaced by %d in %s; from %.2f to %.2f an hour", old.nodes, r.now.group(spotGroup).nodes,
		seconds(took), before.total().bill, r.now.total().bill), noneWaited(before, r.now)
}
