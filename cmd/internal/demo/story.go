package demo

import (
	"context"
	"fmt"
	"slices"
)

const sparePods = 8

// The live configurations, in the order that the story writes them.
const (
	blueServes  = "shards: {blue: {mode: both}, green: {mode: paused}}\n"
	greenServes = "shards: {blue: {mode: evacuate}, green: {mode: both}}\n"
)

var spareRoom = fmt.Sprintf("headroom: [{name: class, nodeSelector: {pool: notebooks}, pod: {cpu: 1, memory: 1Gi}, count: %d}]\n", sparePods)

var opening = [2]string{
	"The replicas and their Leases are real. The API server, the scheduler and the",
	fmt.Sprintf("cloud are simulated, in this process. A node takes %s to boot.", bootTime),
}

var story = []act{
	{"Burst", [2]string{
		"Pods of three kinds arrive at once in an empty cluster. Every replica sees",
		"them all, yet between them they must buy each node only once.",
	}, (*stage).burst},
	{"Scale-down", [2]string{
		"Most of the work ends, and the rest is thinly spread. Empty nodes go, and",
		"busy ones are drained side by side, never onto a node that is also going.",
	}, (*stage).scaleDown},
	{"Crash", [2]string{
		"The replica that holds shard blue dies without a word, just as more pods",
		"arrive. When its Leases run out, the others take its shards and carry on.",
	}, (*stage).crash},
	{"Headroom", [2]string{
		"A live edit of the configuration asks for spare room for notebooks. When a",
		"class logs in, nobody waits for a node, and the spare room is bought again.",
	}, (*stage).headroom},
	{"Blue/green", [2]string{
		"Another edit switches shard blue to evacuate, and opens green. Green buys",
		"first; only when its nodes are ready are blue's pods evicted.",
	}, (*stage).blueGreen},
}

func (s *stage) burst(ctx context.Context) (string, error) {
	pods := demand{web: 48, batch: 64, training: 8}
	if err := s.want(ctx, pods); err != nil {
		return "", err
	}
	took, err := s.await(ctx, settledAt(pods.need()))
	needed := 0
	for _, nodes := range pods.need() {
		needed += nodes
	}
	return fmt.Sprintf("%d pods running in %s; %d nodes needed, %d bought", s.now.pods.running, seconds(took), needed, s.now.total().bought), err
}

func (s *stage) scaleDown(ctx context.Context) (string, error) {
	before, pods := s.now.total(), demand{web: 12, batch: 0, training: 4}
	if err := s.want(ctx, pods); err != nil {
		return "", err
	}
	took, err := s.await(ctx, settledAt(pods.need()))
	return fmt.Sprintf("%d nodes down to %d in %s, the fewest that hold %d pods", before.nodes, s.now.total().nodes, seconds(took), s.now.pods.running), err
}

func (s *stage) crash(ctx context.Context) (string, error) {
	if _, err := s.await(ctx, shardsShared); err != nil {
		return "", err
	}
	before, pods := s.now, demand{web: 24, batch: 16}
	victim := slices.IndexFunc(before.replicas, func(r replicaRow) bool { return r.name == before.group(blueGroup).holder })
	s.replicas[victim].crash()
	s.say(bad, s.replicas[victim].name+" crashes, releasing nothing")
	if err := s.want(ctx, pods); err != nil {
		return "", err
	}
	moved, err := s.await(ctx, shardsShared)
	if err != nil {
		return "", err
	}
	rest, err := s.await(ctx, settledAt(pods.need()))
	return fmt.Sprintf("%s moved in %s (%s Lease); %d new pods running in %s",
		count(len(before.replicas[victim].shards), "shard"), seconds(moved), leaseDuration, s.now.pods.running-before.pods.running, seconds(moved+rest)), err
}

func (s *stage) headroom(ctx context.Context) (string, error) {
	before := s.now
	s.say(notable, fmt.Sprintf("config edit: keep room for %d more notebooks", sparePods))
	if err := s.configure(ctx, blueServes+spareRoom); err != nil {
		return "", err
	}
	ready, err := s.await(ctx, settledAt(demand{notebooks: sparePods}.need()))
	if err != nil {
		return "", err
	}
	spare := s.now.group(notebooks.name).nodes
	if err := s.linger(ctx); err != nil {
		return "", err
	}
	s.say(notable, "a class logs in")
	if err := s.scale(ctx, notebooks, sparePods); err != nil {
		return "", err
	}
	started, err := s.await(ctx, podsRun)
	if err != nil {
		return "", err
	}
	if _, err := s.await(ctx, settledAt(demand{notebooks: 2 * sparePods}.need())); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d spare nodes in %s; then %d pods running in %s", spare, seconds(ready), sparePods, seconds(started)), noneWaited(before, s.now)
}

func (s *stage) blueGreen(ctx context.Context) (string, error) {
	before := s.now
	s.say(notable, "config edit: blue to evacuate, green to both")
	if err := s.configure(ctx, greenServes+spareRoom); err != nil {
		return "", err
	}
	took, err := s.await(ctx, settledAt(sizes{blueGroup: 0, greenGroup: web.nodesFor(before.group(blueGroup).pods)}))
	if err != nil {
		return "", err
	}
	moved := s.now.group(greenGroup)
	return fmt.Sprintf("%d pods moved to %d green nodes in %s; none waited for a node", moved.pods, moved.nodes, seconds(took)), noneWaited(before, s.now)
}
