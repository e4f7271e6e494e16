package disrupt

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/component"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// inPools keeps a pod to some groups.
func inPools(pools ...string) podEdit {
	return func(p *corev1.Pod) {
		among := corev1.NodeSelectorRequirement{Key: "pool", Operator: corev1.NodeSelectorOpIn, Values: pools}
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{among}}},
			},
		}}
	}
}

// twoHolders has groups a and b, each with a holder of its name, and two nodes of which one can go.
func twoHolders(t *testing.T, ofA, ofB podEdit) *cluster {
	c := newCluster(t)
	for range 2 {
		c.pod(c.add("a", 0), 4, ofA)
		c.pod(c.add("b", 0), 4, ofB)
	}
	c.holders["a"], c.holders["b"] = "a", "b"
	return c
}

// leadAndOther returns the holders of a and b in their order in line.
func leadAndOther(c *cluster) (lead, other string) {
	if position, _ := component.PositionInLine(c.view("a").Groups); position == 0 {
		return "a", "b"
	}
	return "b", "a"
}

func timedGroups(d Decision) []string { return slices.Sorted(maps.Keys(d.Unneeded)) }

func TestWhoSetsTheTimers(t *testing.T) {
	for name, test := range map[string]struct {
		ofB      podEdit
		change   func(c *cluster)
		together bool
	}{
		"pods keep to their groups":    {pinnedTo("b"), func(*cluster) {}, false},
		"one pod fits both":            {inPools("a", "b"), func(*cluster) {}, true},
		"only a full node's pod does":  {pinnedTo("b"), func(c *cluster) { c.add("b", 9) }, false},
		"only a DaemonSet's pod does":  {pinnedTo("b"), func(c *cluster) { c.pod("b-0", 0, daemon) }, false},
		"headroom fits both":           {pinnedTo("b"), func(c *cluster) { c.configure("headroom: [{name: x, pod: {cpu: 1}, count: 1}]") }, true},
		"the cluster has a minimum":    {pinnedTo("b"), func(c *cluster) { c.options.Limits = view.Limits{{Measure: view.Cores, Min: 1}} }, true},
		"a group's nodes may never go": {inPools("a", "b"), func(c *cluster) { c.record("b").ReadError = "down" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := twoHolders(t, pinnedTo("a"), test.ofB)
			c.options.FallbackAt = c.now.Add(time.Hour)
			test.change(c)
			lead, other := leadAndOther(c)
			want := [][]string{{lead}, {other}}
			if test.together {
				want = [][]string{{"a", "b"}, nil}
			}
			expect(t, "groups of the lead and of the other", [][]string{timedGroups(c.passOf(lead)), timedGroups(c.passOf(other))}, want)
		})
	}
}

func TestAHolderAdmitsWhatItsLeadHasTimed(t *testing.T) {
	c := twoHolders(t, inPools("a", "b"), inPools("a", "b"))
	c.options.FallbackAt = c.now.Add(time.Hour)
	lead, other := leadAndOther(c)
	empty := c.add(other, 0)
	c.passOf(lead)
	expect(t, "next plan of the holder", c.passOf(other).Next, c.now.Add(unneededTime))

	c.wait(unneededTime)
	d := c.passOf(other)
	expect(t, "admitted", slices.ContainsFunc(d.Admit, func(drain ledger.Drain) bool { return drain.Node == empty }), true)
	expect(t, "timers set by the holder", timedGroups(d), nil)
}

func TestAHolderIsTheFallbackForItsLead(t *testing.T) {
	c := twoHolders(t, inPools("a", "b"), inPools("a", "b"))
	lead, other := leadAndOther(c)
	c.add(other, 0)
	c.options.FallbackAt = c.now.Add(time.Second)
	d := c.passOf(other)
	expect(t, "timers set before its turn", timedGroups(d), nil)
	expect(t, "its next plan", d.Next, c.options.FallbackAt)

	c.wait(time.Second)
	d = c.passOf(other)
	own := d.Unneeded
	expect(t, "groups as the fallback, and of the lead", [][]string{d.Fallback, c.passOf(lead).Fallback}, [][]string{{other}, nil})
	expect(t, "timers", own, map[string]map[string]time.Time{other: c.passOf(lead).Unneeded[other]})
	expect(t, "some run", len(own[other]) > 0, true)
}

// threeComponents has groups a1 to a3 in the shard of replica "follower". Each has two nodes whose timers have run out,
// and is in a component with a group of the replica that leads it. One drain runs at a time. The group given has an empty node too.
func threeComponents(t *testing.T, withEmptyNode string) *cluster {
	c := newCluster(t)
	c.options.MaxDrains = 1
	for _, group := range []string{"a1", "a2", "a3"} {
		led := c.name("b")
		for shard.Rank(led) > shard.Rank(group) {
			led = c.name("b")
		}
		c.group(group).Shard = "a"
		c.group(led).Shard = "b"
		c.add(led, 6)
		for range 2 {
			c.pod(c.add(group, 0), 1, inPools(group, led))
		}
		if group == withEmptyNode {
			c.add(group, 0)
		}
	}
	c.holders["a"], c.holders["b"] = "follower", "lead"
	c.options.FallbackAt = c.now.Add(time.Hour)
	c.passOf("lead")
	c.wait(unneededTime)
	return c
}

func TestAHolderFollowsOnlyTheComponentsThatItCanAdmitFrom(t *testing.T) {
	c := threeComponents(t, "")
	d := c.passOf("follower")
	expect(t, "admitted", nodesOf(d.Admit), "a1-1")
	expect(t, "its shard waits for a slot", d.Waiting["a"] != nil, true)

	c.options.FallbackAt = c.now
	c.shared.Drains.Entries = nil
	expect(t, "admitted as the fallback, which tries all", nodesOf(c.passOf("follower").Admit), "a3-1")
}

func TestAnEmptyNodeIsNeverPostponed(t *testing.T) {
	expect(t, "admitted", nodesOf(threeComponents(t, "a3").passOf("follower").Admit), "a3-1 a3-2")
}

func TestPostponedNodesAreTriedIfTheOthersCannotGo(t *testing.T) {
	c := threeComponents(t, "")
	c.group("a1").Min = 2
	expect(t, "admitted", nodesOf(c.passOf("follower").Admit), "a3-1")
}

func TestLeadsFindTheNodesThatALoneReplicaFinds(t *testing.T) {
	groups, divided := []string{"a", "b", "c", "d", "e", "f"}, 0
	for seed := range uint64(40) {
		r, c := rand.New(rand.NewPCG(seed, 0)), newCluster(t)
		for _, group := range groups {
			reach := inPools(group, groups[r.IntN(len(groups))])
			if r.IntN(2) == 0 {
				reach = pinnedTo(group)
			}
			for range 1 + r.IntN(3) {
				c.pod(c.add(group, 0), 1+r.IntN(6), reach)
			}
		}
		c.options.FallbackAt = c.now.Add(time.Hour)
		want := Plan(c.view("me"), nil, c.options).Unneeded
		for _, group := range groups {
			c.holders[group] = fmt.Sprint(r.IntN(3))
		}
		got := map[string]map[string]time.Time{}
		for replica := range 3 {
			timers := Plan(c.view(fmt.Sprint(replica)), nil, c.options).Unneeded
			for group := range timers {
				expect(t, "an earlier replica set the timers of "+group, got[group] != nil, false)
			}
			maps.Copy(got, timers)
			if len(timers) > 0 && len(timers) < len(groups) {
				divided++
			}
		}
		expect(t, fmt.Sprint("timers of seed ", seed), got, want)
	}
	expect(t, "the work was often divided", divided > 40, true)
}

func TestRacingPlansConflictOnlyOverWhatTheyShare(t *testing.T) {
	avoidsZone := func(p *corev1.Pod) {
		apart("zone")(p)
		pinnedTo("b")(p)
	}
	shared := func(c *cluster) { c.add("c", 6) }
	budget := func(nodes int) func(*cluster) {
		return func(c *cluster) { c.configure(fmt.Sprintf("disruptionBudgets: [{name: x, nodes: %d}]", nodes)) }
	}
	inA, inB := pinnedTo("a"), pinnedTo("b")
	for name, test := range map[string]struct {
		ofA, ofB podEdit
		change   func(*cluster)
		both     bool
	}{
		"nothing":                    {inA, inB, func(*cluster) {}, true},
		"a group that only one fits": {inPools("a", "c"), inB, shared, true},
		"a budget for both":          {inA, inB, budget(2), true},
		"a budget for one":           {inA, inB, budget(1), false},
		"a destination":              {inPools("a", "c"), inPools("b", "c"), shared, false},
		"a node without a group":     {inPools("a", "c"), inB, func(c *cluster) { shared(c); c.record("c").Instances = nil }, false},
		"a zone":                     {inA, avoidsZone, func(*cluster) {}, false},
		"a pending pod":              {inA, inB, func(c *cluster) { c.pod("", 1) }, false},
		"headroom":                   {inA, inB, func(c *cluster) { c.configure("headroom: [{name: x, pod: {cpu: 1}, count: 1}]") }, false},
		"a PDB":                      {inA, inB, func(c *cluster) { c.setPDB(1) }, false},
		"a drain slot":               {inA, inB, func(c *cluster) { c.options.MaxDrains = 1 }, false},
		"a removal slot":             {inA, inB, func(c *cluster) { c.options.MaxRemovals = 1 }, false},
		"the cluster's minimum":      {inA, inB, func(c *cluster) { c.options.Limits = view.Limits{{Measure: view.Cores, Min: 1}} }, false},
	} {
		for _, order := range [][]string{{"a", "b"}, {"b", "a"}} {
			t.Run(fmt.Sprint(name, order), func(t *testing.T) {
				c := twoHolders(t, test.ofA, test.ofB)
				c.flags.ScaleDownUnneededTime.Value = 0
				test.change(c)
				var admitted []bool
				for _, v := range []*view.View{c.view(order[0]), c.view(order[1])} {
					d, current := c.commit(v)
					expect(t, "planned", len(d.Admit), 1)
					admitted = append(admitted, current)
				}
				expect(t, "admitted", admitted, []bool{true, test.both})
			})
		}
	}
}

func TestReplacementsOfDifferentComponentsDoNotConflict(t *testing.T) {
	for budget, both := range map[string]bool{"2": true, "1": false} {
		c := twoHolders(t, pinnedTo("a"), pinnedTo("b"))
		for _, group := range []string{"a", "b"} {
			c.group(group).Mode = shard.Evacuate
			c.removeNode(group, group+"-1")
			c.delete(c.host(group + "-0").Pods[0])
			c.pod(group+"-0", 4, inPools(group, "new-"+group))
			c.group("new-" + group)
		}
		c.configure("disruptionBudgets: [{name: x, nodes: " + budget + "}]")
		var admitted []bool
		for _, v := range []*view.View{c.view("a"), c.view("b")} {
			d, current := c.commit(v)
			expect(t, "nodes in the wave", len(d.newlyReplaced(v, v.Drains())), 1)
			admitted = append(admitted, current)
		}
		expect(t, "admitted with a budget of "+budget, admitted, []bool{true, both})
	}
}

func TestRacingRollsDoNotCountOnOneUpcomingNode(t *testing.T) {
	c := newCluster(t)
	c.record("c").Target = 1
	for _, group := range []string{"a", "b"} {
		node := c.add(group, 0)
		c.pod(node, 6, inPools(group, "c"))
		c.annotate(node, "true")
		c.holders[group] = group
	}
	var admitted []bool
	for _, v := range []*view.View{c.view("a"), c.view("b")} {
		d, current := c.commit(v)
		expect(t, "purchases", len(d.Started.Buy), 0)
		admitted = append(admitted, current)
	}
	expect(t, "admitted", admitted, []bool{true, false})
	expect(t, "purchases of the next plan", len(c.passOf("b").Started.Buy), 1)
}
