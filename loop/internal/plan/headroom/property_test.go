package headroom

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shardscaler/shardscaler/simulator"
)

// grow buys nodes until the headroom pods fit, and returns how many.
func (c *cluster) grow(rules []Rule) (bought int) {
	for ; ; bought++ {
		v := c.view()
		if len(simulator.NewWorld(v.Cluster).PlaceAll(virtualPods(Targets(v, rules, nil)))) == 0 {
			return bought
		}
		c.add(user)
	}
}

// drain removes nodes, and schedules each of their pods to the node that pick chooses among those with room.
func (c *cluster) drain(nodes []int, pick func(w *simulator.World, feasible []int) int) {
	var evicted []*simulator.Pod
	for _, node := range slices.Backward(nodes) {
		evicted = append(evicted, c.nodes[node].Pods...)
		c.nodes = slices.Delete(c.nodes, node, node+1)
	}
	w := simulator.NewWorld(c.view().Cluster)
	var stranded []*simulator.Pod
	for _, pod := range evicted {
		if feasible := w.FeasibleIgnoringTopology(pod); len(feasible) == 0 {
			stranded = append(stranded, pod)
		} else {
			node := pick(w, feasible)
			w.Place(pod, node)
			c.bind(node, pod)
		}
	}
	for _, pod := range stranded {
		c.add(user, pod)
	}
}

func TestConstantDemandConverges(t *testing.T) {
	removals := 0
	seeds := []uint64{2085, 3371, 8645, 13885, 14653, 21091, 23638} // Tight fits between overlapping rules.
	for seed := range uint64(600) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		c, rules := randomCluster(random), randomRules(t, random)
		pick := func(w *simulator.World, feasible []int) int {
			if seed%2 == 0 {
				return feasible[random.IntN(len(feasible))]
			}
			return slices.MaxFunc(feasible, func(a, b int) int { return int(w.Free(a).WeightedSize() - w.Free(b).WeightedSize()) })
		}
		c.grow(rules)
		for round := 0; ; round++ {
			removed := c.shrink(Targets(c.view(), rules, nil))
			if len(removed) == 0 {
				break
			}
			removals += len(removed)
			c.drain(removed, pick)
			if bought := c.grow(rules); bought > 0 || round > 50 {
				t.Fatalf("seed %d, round %d: removed %v, and then bought %d", seed, round, removed, bought)
			}
		}
	}
	if removals < 1500 {
		t.Errorf("only %d nodes were removed: the check refuses too much", removals)
	}
}

func randomCluster(random *rand.Rand) *cluster {
	c := newCluster()
	if random.IntN(4) == 0 {
		c.groups[user].Template.Node.Allocatable.Pods = 8
	}
	for range random.IntN(25) {
		node := c.add(user)
		for range random.IntN(7) {
			c.bind(node, newPod("user", 50<<random.IntN(6), 100<<random.IntN(7)))
		}
	}
	return c
}

func randomRules(t *testing.T, random *rand.Rand) []Rule {
	list := ""
	for i := range 1 + random.IntN(3) {
		amount := fmt.Sprintf("count: %d", 1+random.IntN(6))
		if random.IntN(2) == 0 {
			amount = fmt.Sprintf("freePercent: %d", 5+random.IntN(45))
		}
		list += fmt.Sprintf("{name: r%d, pod: {cpu: %dm, memory: %dGi}, %s},", i, 500*(1+random.IntN(20)), 1<<random.IntN(6), amount)
	}
	return parseRules(t, list)
}

func TestManyRemovalsAtOnceLeaveOverlappingRulesTheirRoom(t *testing.T) {
	c := newCluster()
	for range 300 {
		c.add(user)
	}
	rules := parseRules(t, "{name: a, pod: {cpu: 1}, count: 400}, {name: b, pod: {cpu: 5}, count: 120}")
	if removed := c.shrink(Targets(c.view(), rules, nil)); len(removed) != 200 {
		t.Errorf("%d of 300 nodes may go, but the rules need 100", len(removed))
	}
}

// The bound is checked against pods that are scheduled wherever they do the most harm at the time.
func TestWorstCaseIsSound(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 1))
		w := simulator.NewWorld(randomCluster(random).view().Cluster)
		s := newSlotCount(Target{Pod: randomRules(t, random)[0].Pod}, w, w)
		left := s.total
		for range random.IntN(12) {
			pod := newPod("", 50<<random.IntN(7), 100<<random.IntN(8))
			harm := func(node int) int {
				return s.slotsIn(w.Free(node)) - s.slotsIn(w.Free(node).Plus(pod.Shape.Requests, -1))
			}
			nodes := w.FeasibleIgnoringTopology(pod)
			if len(nodes) == 0 {
				continue
			}
			random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
			node := slices.MaxFunc(nodes, func(a, b int) int { return harm(a) - harm(b) })
			left -= harm(node)
			s.moving = s.addLoad(s.moving, pod, 1)
			w.Place(pod, node)
			if guaranteed := s.guaranteed(s.current()); guaranteed > left {
				t.Fatalf("seed %d: %d slots are guaranteed, but %d are left", seed, guaranteed, left)
			}
		}
	}
}
