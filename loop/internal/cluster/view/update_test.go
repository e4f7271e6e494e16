package view_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// eachStep plays seeded histories, and updates the view after every few edits. Each history leaves out some kinds of
// edit, so that the others are not always hidden by an update from nothing.
func eachStep(t *testing.T, seeds uint64, check func(h *history, last, updated *view.View)) {
	for seed := range seeds {
		h := newHistory(t, seed)
		edits := append(slices.DeleteFunc(h.edits(), func(func()) bool { return h.IntN(3) == 0 }), h.editPod, h.tick)
		var last *view.View
		for step := range 60 {
			for range 1 + h.IntN(3) {
				oneOf(h, edits...)()
			}
			updated := h.update(last)
			check(h, last, updated)
			if t.Failed() {
				t.Fatalf("at step %d of seed %d", step, seed)
			}
			last = updated
		}
	}
}

func TestAnUpdateEqualsABuild(t *testing.T) {
	var lastBuilt *view.View
	var shared, derived int
	eachStep(t, 60, func(h *history, last, updated *view.View) {
		built := view.Build(h.in, h.options, h.now)
		compareViews(t, "the update", updated, built)
		if last != nil {
			compareViews(t, "the last view, after the update", last, lastBuilt)
			for i, g := range updated.Groups {
				if g == last.Groups[i] {
					shared++
				} else {
					derived++
				}
			}
		}
		lastBuilt = built
	})
	if shared < derived/2 {
		t.Errorf("only %d groups were carried over, and %d derived again", shared, derived)
	}
}

// These need more things to coincide than a short random history brings about.
func TestAnUpdateEqualsABuildInRareCases(t *testing.T) {
	configure := func(h *history, option string) {
		h.in.Live = expect.Must(config.Parse([]byte("groups: [{match: g0, " + option + "}]")))
	}
	for name, c := range map[string]struct{ before, change func(*history) }{
		"a pod shows that a node's GPU works": {
			func(h *history) {
				h.in.Shared.Records["g0"].Description.GPULabel = "accelerator"
				node := h.apiNode("n0")
				node.Labels["accelerator"] = "t4"
				h.cluster.SetNode(simulator.NewNode(node))
			},
			func(h *history) {
				pod := apiPod("n0-1", "n0", "ReplicaSet", 1)
				pod.Spec.Containers[0].Resources.Requests[gpu] = resource.MustParse("1")
				h.cluster.SetPod(h.interner.Pod(pod))
			},
		},
		"a proposed node becomes empty": {
			func(h *history) {
				configure(h, "consolidation: replace")
				h.in.Shared.Drains.Proposals = map[string][]ledger.Proposal{"g0": {{Nodes: []ledger.ProposedNode{{Name: "n0"}}}}}
			},
			func(h *history) { h.cluster.DeletePod("team", "n0-0") },
		},
		"an avoided node enters the last tenth of its life": {
			func(h *history) {
				configure(h, "maxNodeAge: 1h")
				h.in.Shared.Drains.Replacements = map[string][]ledger.Replacement{"g0": {{Reason: ledger.Expired, Avoided: []string{"n0"}}}}
			},
			func(h *history) { h.now = h.now.Add(35 * time.Minute) },
		},
		"a lost record comes back and is lost again": {
			func(h *history) {
				delete(h.in.Shared.Records, "g0")
				h.in.Shared.DeletedRecords = map[string]*ledger.Record{"g0": {Target: 1}}
			},
			func(h *history) { h.editShared().DeletedRecords = map[string]*ledger.Record{"g0": {Target: 2}} },
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, 0)
			c.before(h)
			last := h.update(nil)
			c.change(h)
			compareViews(t, "the update", h.update(last), h.update(nil))
		})
	}
}

func compareViews(t *testing.T, what string, got, want *view.View) {
	for i, node := range got.Nodes {
		if node.Group != nil && node.Group != got.Group(node.Group.ID) {
			t.Errorf("%s: %s points to another view's group", what, got.Nodes[i].Name)
		}
	}
	if reflect.DeepEqual(got, want) {
		return
	}
	t.Errorf("%s differs from a build:\n got %+v\nwant %+v", what, got, want)
	for i := range want.Groups {
		if !reflect.DeepEqual(got.Groups[i], want.Groups[i]) {
			t.Errorf("group:\n got %+v\nwant %+v", got.Groups[i], want.Groups[i])
		}
	}
}

func TestAPlanOfOnlyTheUnderusedNodesDecidesTheSame(t *testing.T) {
	options := disrupt.NewOptions(config.Defaults(), scaleup.Options{})
	var atRest, withUnneeded int
	eachStep(t, 20, func(_ *history, _, v *view.View) {
		options.OnlyUnderused = false
		whole := disrupt.Plan(v, nil, options)
		options.OnlyUnderused = true
		brief := disrupt.Plan(v, nil, options)
		for name, keep := range whole.Kept {
			if i, _ := v.Cluster.Index(name); slices.Contains(v.Underused, i) && !reflect.DeepEqual(brief.Kept[name], keep) {
				t.Errorf("%s is kept for %v, want %v", name, brief.Kept[name], keep)
			}
		}
		if got, want := afterDecision(t, v, brief), afterDecision(t, v, whole); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if len(whole.Unneeded["g0"]) > 0 {
			withUnneeded++
		} else if len(v.Marked) == 0 {
			atRest++
		}
	})
	if atRest < 50 || withUnneeded < 50 {
		t.Errorf("%d plans were at rest, and %d found unneeded nodes", atRest, withUnneeded)
	}
}

// outcome is what a replica stores of a decision, and when it plans again.
type outcome struct {
	drains *ledger.Drains
	timers map[string]time.Time
	next   time.Time
}

func afterDecision(t *testing.T, v *view.View, d disrupt.Decision) outcome {
	o := outcome{drains: deepCopy(t, v.Drains()), timers: map[string]time.Time{}, next: d.Next}
	d.Apply(v, o.drains)
	for _, g := range v.Groups {
		timers, decided := d.Unneeded[g.ID]
		if !decided {
			timers = g.Record.Timers.Unneeded
		}
		for node, since := range timers {
			o.timers[g.ID+"/"+node] = since
		}
	}
	return o
}

func TestAnOrdinaryPodChangesOnlyItsNode(t *testing.T) {
	h := newHistory(t, 0)
	h.in.Live = &config.Live{}
	last := h.update(nil)

	h.cluster.SetPod(h.interner.Pod(apiPod("n1-0", "n1", "ReplicaSet", 1)))
	h.now = h.now.Add(time.Second)
	v := h.update(last)

	if !slices.Equal(v.Groups, last.Groups) {
		t.Error("a group was derived again")
	}
	for i, node := range v.Nodes {
		if copied := node != last.Nodes[i]; copied != (node.Name == "n1") {
			t.Errorf("%s: copied is %t", node.Name, copied)
		}
	}
	if len(last.Underused) > 0 || len(v.Underused) != 1 || v.Nodes[v.Underused[0]].Name != "n1" {
		t.Errorf("the underused nodes were %v and are %v, want none and then n1", last.Underused, v.Underused)
	}
}
