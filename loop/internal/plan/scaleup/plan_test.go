package scaleup

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestPlan(t *testing.T) {
	const blocked = "no node group can grow for the pod: "
	tests := map[string]struct {
		set     func(f *fixture)
		want    counts
		reasons []string
	}{
		"overlapping groups buy once": {want: counts{"a": 100}, set: func(f *fixture) {
			f.group("a", 4)
			f.group("b", 4)
			f.want(replicas("web", 400, 1000))
		}},
		"every pool in one decision": {want: counts{"a": 1, "b": 2}, set: func(f *fixture) {
			f.group("a", 4)
			f.group("b", 4)
			f.want(slices.Concat(replicas("x", 4, 1000, inPool("a")), replicas("y", 5, 1000, inPool("b"))))
		}},
		"choosy pods open the nodes that others fill": {want: counts{"b": 2}, set: func(f *fixture) {
			f.group("a", 4)
			f.group("b", 4)
			f.want(slices.Concat(replicas("any", 2, 1000), replicas("choosy", 2, 3000, inPool("b"))))
		}},
		"ready and upcoming nodes count, others do not": {want: counts{"a": 1}, set: func(f *fixture) {
			g := f.group("a", 4)
			for _, state := range []view.NodeState{view.Ready, view.Starting, view.Unready, view.Removing} {
				f.node(g, state)
			}
			g.Upcoming = 1
			f.want(replicas("web", 9, 1000))
		}},
		"a starting node is not a second, empty domain": {want: counts{}, set: func(f *fixture) {
			g := f.group("a", 4)
			f.node(g, view.Starting)
			g.Upcoming = 1
			f.want(replicas("web", 4, 1000, spreadOver(hostKey, 1)))
		}},
		"a moving pod does not repel itself": {want: counts{"a/1": 1}, set: func(f *fixture) {
			f.want(f.node(f.group("a/1", 4), view.Removing, replicas("db", 1, 1000, awayFrom("db", zoneKey))...))
		}},
		"a nominated pod takes its room, once": {want: counts{"a": 1}, set: func(f *fixture) {
			f.node(f.group("a", 4), view.Ready)
			nominee := replicas("vip", 1, 4000)
			nominee[0].NominatedNode = "a-0"
			f.cluster.SetPod(nominee[0])
			f.want(slices.Concat(nominee, replicas("web", 1, 1000)))
		}},
		"a pod that fits no group takes its room on a node": {want: counts{"a": 1}, reasons: []string{"no node group fits: a has too few resources"}, set: func(f *fixture) {
			f.node(f.group("unmanaged", 8), view.Ready)
			f.groups = nil
			f.group("a", 4)
			f.want(slices.Concat(replicas("large", 1, 6000), replicas("web", 4, 1000)))
		}},
		"nodes that nothing is known of are not counted on": {want: counts{"b": 1}, set: func(f *fixture) {
			unknown := f.group("a", 4)
			unknown.Template, unknown.Wanted, unknown.Upcoming = nil, 1, 1
			f.group("b", 4)
			f.want(replicas("web", 4, 1000))
		}},
		"daemons and static pods take their share": {want: counts{"a": 3}, set: func(f *fixture) {
			f.group("a", 4).Template.Static.MilliCPU = 1000
			f.cluster.SetDaemonSet(replicas("agent", 1, 1000)[0])
			f.want(replicas("web", 6, 1000))
		}},
		"overflow goes to the next group": {want: counts{"a": 2, "b": 3}, set: func(f *fixture) {
			f.group("a", 4).Max = 2
			f.group("b", 4)
			f.want(replicas("web", 20, 1000))
		}},
		"unresponsive groups come last": {want: counts{"a": 1, "b": 2}, set: func(f *fixture) {
			f.options.Balance = balanced
			f.options.Balance.IgnoreLabels = []string{"pool"}
			f.group("a", 4).Unresponsive = true
			f.group("b", 4).Max = 2
			f.want(replicas("web", 12, 1000))
		}},
		"all or nothing: all": {want: counts{"a": 5}, set: func(f *fixture) {
			g := f.group("a", 4)
			g.AllOrNothing, g.Max = true, 5
			f.want(replicas("web", 1, 1000))
		}},
		"all or nothing: nothing": {want: counts{}, reasons: []string{blocked + "a would pass the cluster limit on nodes"}, set: func(f *fixture) {
			g := f.group("a", 4)
			g.AllOrNothing, g.Max, f.options.Limits = true, 5, view.Limits{{Measure: view.NodeCount, Max: 4}}
			f.want(replicas("web", 1, 1000))
		}},
		"blocked and full groups": {want: counts{}, reasons: []string{blocked + "a takes no orders: backed off; b (and 1 more) is at its max size"}, set: func(f *fixture) {
			f.group("a", 4).ScaleUpBlocked = "backed\noff"
			f.group("b", 4).Max = 0
			f.group("c", 4).Max = 0
			f.want(replicas("web", 1, 1000))
		}},
		"a limit spans components, and serves priority first": {want: counts{"b": 2}, reasons: []string{blocked + "a would pass the cluster limit on cores"}, set: func(f *fixture) {
			f.node(f.group("a", 4), view.Unready)
			f.group("b", 4)
			f.options.Limits = view.Limits{{Measure: view.Cores, Max: 15000}}
			f.want(replicas("x", 2, 3000, inPool("a")))
			f.want(replicas("y", 2, 3000, inPool("b"), func(p *corev1.Pod) { p.Spec.Priority = new(int32(5)) }))
		}},
		"nodes per scale-up": {want: counts{"a": 3}, reasons: []string{blocked + "a would pass the limit on nodes per scale-up"}, set: func(f *fixture) {
			f.group("a", 4)
			f.options.MaxNodesPerScaleUp = 3
			f.want(replicas("web", 20, 1000))
		}},
		"no group fits": {want: counts{}, reasons: []string{"no node group fits: a has too few resources; b does not match the node selector or affinity; c has no template yet"}, set: func(f *fixture) {
			f.group("a", 4)
			f.group("b", 8)
			f.group("c", 8).Template = nil
			f.want(replicas("web", 1, 5000, inPool("a")))
		}},
		"unknown pods buy nothing": {want: counts{}, reasons: []string{"the pod uses spec.schedulingGroup, which is not modelled"}, set: func(f *fixture) {
			f.group("a", 4)
			f.want(replicas("web", 1, 1000, func(p *corev1.Pod) { p.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{} }))
		}},
		"balancing grows the smallest": {want: counts{"p/a": 1, "p/b": 3, "p/c": 3}, set: func(f *fixture) {
			f.options.Balance = balanced
			first := f.zonal("p", 4, "abc")[0]
			f.node(first, view.Unready)
			f.node(first, view.Unready)
			f.want(replicas("web", 28, 1000))
		}},
		"spread from zero, balanced": {want: counts{"p/a": 2, "p/b": 2, "p/c": 2}, set: func(f *fixture) {
			f.options.Balance = balanced
			f.zonal("p", 4, "abc")
			f.want(replicas("web", 24, 1000, spreadOver(zoneKey, 1)))
		}},
		"spread from zero, with minDomains": {want: counts{"p/a": 2, "p/b": 2, "p/c": 2}, set: func(f *fixture) {
			f.zonal("p", 4, "abc")
			f.want(replicas("web", 24, 1000, spreadOver(zoneKey, 3)))
		}},
		"a zone that cannot grow holds back the others": {want: counts{"p/a": 1}, reasons: []string{blocked + "p/a would break topology spread; p/b is at its max size"}, set: func(f *fixture) {
			last := f.zonal("p", 4, "ab")[1]
			f.node(last, view.Ready, replicas("full", 1, 4000)...)
			last.Max = 1
			f.want(replicas("web", 8, 1000, spreadOver(zoneKey, 1)))
		}},
		"hostname spread beside a full node": {want: counts{"a": 3}, set: func(f *fixture) {
			f.node(f.group("a", 4), view.Ready, replicas("full", 1, 4000)...)
			f.want(replicas("web", 3, 100, spreadOver(hostKey, 1)))
		}},
		"affinity to a pod that is pending too": {want: counts{"a": 1}, set: func(f *fixture) {
			f.group("a", 4)
			f.want(slices.Concat(replicas("web", 1, 2000, beside("cache", hostKey)), replicas("cache", 1, 1000)))
		}},
		"headroom pods follow real ones": {want: counts{"a": 3}, set: func(f *fixture) {
			f.group("a", 4)
			f.want(replicas("web", 5, 1000))
			f.demand.Headroom = slices.Repeat(replicas("", 1, 1000), 7)
		}},
		"headroom pods get what limits leave": {want: counts{"a": 1, "b": 2}, reasons: []string{blocked + "a would pass the cluster limit on nodes"}, set: func(f *fixture) {
			f.group("a", 4)
			f.group("b", 4)
			f.options.Limits = view.Limits{{Measure: view.NodeCount, Max: 3}}
			f.want(replicas("web", 8, 1000, inPool("b")))
			f.demand.Headroom = slices.Repeat(replicas("", 1, 4000, inPool("a")), 3)
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			test.set(f)
			var reasons []string
			for _, u := range f.expect(t, test.want).Unserved {
				reasons = append(reasons, u.Reason)
			}
			if diff := cmp.Diff(test.reasons, reasons); diff != "" {
				t.Errorf("reasons (-want +got):\n%s", diff)
			}
		})
	}
}

func TestDecisionListsOnlyRealPods(t *testing.T) {
	f := newFixture()
	g := f.group("a", 4)
	g.Wanted, g.Upcoming, g.Max = 1, 1, 2
	f.demand = Demand{Pods: replicas("web", 6, 1000), Headroom: replicas("", 5, 1000)}
	d := f.expect(t, counts{"a": 1})
	if got := d.Purchases[0].Pods; !slices.Equal(got, f.demand.Pods[4:]) {
		t.Errorf("the purchase is for %d pods, want the two that the upcoming node leaves", len(got))
	}
	if len(d.Unserved) != 1 || len(d.Unserved[0].Headroom) != 3 || d.Unserved[0].Pods != nil {
		t.Errorf("unserved = %+v, want three headroom pods, not listed", d.Unserved)
	}
}

func TestSplit(t *testing.T) {
	pinned := func(tweaks ...tweak) []*simulator.Pod {
		return slices.Concat(replicas("x", 1, 1000, inPool("a")), replicas("y", 2, 1000, append(tweaks, inPool("c"))...))
	}
	byPool := balanced
	byPool.IgnoreLabels = []string{"pool"}
	daemon := replicas("agent", 1, 1000)
	daemon[0].Traits = &simulator.Traits{Owner: simulator.Owner{Kind: "DaemonSet"}}
	tests := map[string]struct {
		pods    []*simulator.Pod
		balance Balance
		want    counts // pods, by the component's groups
	}{
		"apart":        {pods: pinned(), want: counts{"a": 1, "c": 2}},
		"by fit":       {pods: append(pinned(), replicas("z", 1, 1000)...), want: counts{"abc": 4}},
		"by a term":    {pods: pinned(awayFrom("x", zoneKey)), want: counts{"ac": 3}},
		"own terms":    {pods: pinned(awayFrom("y", zoneKey)), want: counts{"a": 1, "c": 2}},
		"by balancing": {pods: pinned(), balance: byPool, want: counts{"ac": 3}},
		"daemons":      {pods: daemon, want: counts{}},
	}
	for name, test := range tests {
		f := newFixture()
		f.group("a", 4)
		f.group("b", 4).ScaleUpBlocked = "backed off"
		f.group("c", 4)
		components, unplanned := Split(f.view(), Demand{Pods: test.pods}, Options{Balance: test.balance})
		got := counts{}
		for _, c := range components {
			ids := ""
			for _, g := range c.Groups {
				ids += g.ID
			}
			got[ids] = len(c.Pods)
		}
		if !cmp.Equal(test.want, got) || len(unplanned) > 0 {
			t.Errorf("%s: got %v and %d unserved, want %v", name, got, len(unplanned), test.want)
		}
	}
}

func TestClassesPastTheLimitWait(t *testing.T) {
	f := newFixture()
	f.group("a", 64)
	for i := range maxClasses + 2 {
		f.want(replicas("job", 1, int64(1+i)))
	}
	components, refused := Split(f.view(), f.demand, f.options)
	if len(components[0].Pods) != maxClasses || len(refused) != 2 || !strings.Contains(refused[0].Reason, "the first 50000") {
		t.Errorf("%d pods are planned for, and these refused: %+v", len(components[0].Pods), refused)
	}
}

func TestNothingIsBoughtForAnEvacuationTaintThatIsBeingLifted(t *testing.T) {
	f := newFixture()
	blue := f.group("blue", 4)
	blue.Template.Node.Taints = []corev1.Taint{{Key: view.EvacuationTaint, Effect: corev1.TaintEffectNoSchedule}}
	f.node(blue, view.Ready)
	f.group("green", 4)
	f.want(replicas("web", 2, 3000))
	v := f.sharedView(noon)
	components, _ := Split(v, f.demand, f.options)
	if diff := cmp.Diff(counts{"green": 1}, f.order(Plan(v, components, f.options))); diff != "" {
		t.Errorf("purchases (-want +got):\n%s", diff)
	}
}
