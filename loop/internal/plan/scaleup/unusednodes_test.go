package scaleup

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestPodsThatDoNotUseTheirNodeAreBackedOff(t *testing.T) {
	policy := ledger.BackoffPolicy{Initial: 5 * time.Minute, Max: 30 * time.Minute, Reset: 3 * time.Hour}
	daemon := func(milliCPU int64) *simulator.Pod {
		return replicas("agent", 1, milliCPU, func(p *corev1.Pod) {
			p.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/daemonset-pod": "true"}
		})[0]
	}
	for name, c := range map[string]struct {
		arrange func(f *fixture, g *view.Group)
		after   time.Duration
		// A back-off for a failure by chance ends while the pod still waits.
		backedOff, byChance, justEmptied bool
	}{
		"an unforeseen daemon takes the room": {arrange: func(f *fixture, g *view.Group) { f.node(g, view.Ready, daemon(2000)) }, backedOff: true},
		"the provider's template overstates the node": {backedOff: true, arrange: func(f *fixture, g *view.Group) {
			g.Record.Description.Template = &corev1.Node{Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110"),
			}}}
			g.Template.Node.Allocatable.MilliCPU = 2900
			f.node(g, view.Ready)
		}},
		"the scheduler has not used it yet": {arrange: func(f *fixture, g *view.Group) { f.node(g, view.Ready) }, after: time.Minute},
		"the scheduler never uses it":       {arrange: func(f *fixture, g *view.Group) { f.node(g, view.Ready) }, after: 3 * time.Minute, backedOff: true, byChance: true},
		"the node has only just emptied":    {arrange: func(f *fixture, g *view.Group) { f.node(g, view.Ready) }, after: time.Hour, justEmptied: true},
		"a known daemon never left it room": {after: time.Hour, arrange: func(f *fixture, g *view.Group) {
			f.cluster.SetDaemonSet(daemon(2000))
			f.node(g, view.Ready, daemon(2000))
		}},
		"the node is as old as the pod": {arrange: func(f *fixture, g *view.Group) {
			f.demand.Pods[0].Created = noon
			f.node(g, view.Ready, daemon(2000))
		}},
		"other pods took the node": {arrange: func(f *fixture, g *view.Group) { f.node(g, view.Ready, replicas("x", 1, 2000)...) }, after: time.Hour},
		"a daemon leaves no room, and another pod runs there": {backedOff: true, arrange: func(f *fixture, g *view.Group) {
			f.node(g, view.Ready, daemon(2000), replicas("x", 1, 500)[0])
		}},
		"the node lacks a hand-made label that the pod is spread over": {backedOff: true, arrange: func(f *fixture, g *view.Group) {
			f.node(g, view.Ready)
			for _, group := range f.groups {
				group.Template.Node.Labels["rack"] = "1"
			}
			f.demand.Pods = replicas("web", 1, 3000, spreadOver("rack", 1))
			f.demand.Pods[0].Unschedulable = true
		}},
		"a sibling runs on an older node": {backedOff: true, arrange: func(f *fixture, g *view.Group) {
			f.node(g, view.Ready, daemon(2000))
			g.Template.Node.Created = noon.Add(-time.Hour)
			f.node(g, view.Ready, f.demand.Pods[0])
		}},
		"a sibling runs on a node as new": {after: time.Hour, arrange: func(f *fixture, g *view.Group) {
			f.node(g, view.Ready, f.demand.Pods[0])
			f.node(g, view.Ready)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			g := f.group("small", 4)
			f.group("spacious", 8)
			f.want(replicas("web", 1, 3000))
			f.demand.Pods[0].Unschedulable = true
			f.sharedView(noon)
			g.Options.MaxNodeStartupTime.Value = 15 * time.Minute
			g.Held, g.Template.Node.Created, g.Template.Node.ReadySince = true, noon, noon
			c.arrange(f, g)

			now := noon.Add(c.after)
			var detector UnusedNodeDetector
			if !c.justEmptied {
				_, detector = detector.Detect(f.sharedView(noon), f.demand, policy)
			}
			changes, detector := detector.Detect(f.sharedView(now), f.demand, policy)
			g.Record.ShapeBackoffs = changes[g.ID]
			if got := g.ShapeBackedOff(f.demand.Pods[0], now); got != c.backedOff {
				t.Fatalf("backed off is %v, want %v", got, c.backedOff)
			}
			if again, _ := detector.Detect(f.sharedView(now.Add(time.Second)), f.demand, policy); len(again) > 0 {
				t.Errorf("a second run rewrites the record: %v", again)
			}
			if !c.backedOff {
				return
			}
			// With the node gone, the pod still goes to another group.
			f.cluster.DeleteNode("small-0")
			g.Template.Node.Allocatable.MilliCPU = 4000
			later := "spacious"
			if c.byChance {
				later = "small"
			}
			for wait, want := range map[time.Duration]string{time.Minute: "spacious", 6 * time.Minute: later} {
				v := f.sharedView(now.Add(wait))
				components, _ := Split(v, f.demand, f.options)
				if got := Plan(v, components, f.options).Purchases; len(got) != 1 || got[0].Group.ID != want {
					t.Errorf("after %s the purchases are %v, want one from %s", wait, got, want)
				}
			}
		})
	}
}

func TestNobodyBuysAgainBeforeTheHolderHasStoredAFailure(t *testing.T) {
	f := newFixture()
	g := f.group("g", 4)
	g.Options.MaxNodeStartupTime.Value, g.Template.Node.Created, g.Template.Node.ReadySince = time.Minute, noon, noon
	f.node(g, view.Ready)
	g.Template.Node.Labels = map[string]string{"pool": "by-hand"}
	f.demand.Headroom = replicas("headroom", 1, 3000, inPool("by-hand"))
	v, policy := f.sharedView(noon), ledger.BackoffPolicy{Initial: time.Minute, Max: time.Minute, Reset: time.Hour}
	f.options.Unrecorded, _ = UnusedNodeDetector{}.Detect(v, f.demand, policy)
	if components, unplanned := Split(v, f.demand, f.options); len(components) > 0 || len(unplanned) != 1 {
		t.Errorf("got the components %v and the unserved %v", components, unplanned)
	}

	// A label that an agent adds late ends the back-off.
	g.Record.ShapeBackoffs, g.Held, g.Wanted = f.options.Unrecorded[g.ID], true, 0
	f.node(g, view.Ready)
	changes, _ := UnusedNodeDetector{}.Detect(f.sharedView(noon), f.demand, policy)
	if backedOff, changed := changes[g.ID]; !changed || len(backedOff) > 0 {
		t.Errorf("with the label there, the changes are %v", changes)
	}
}

func TestABackoffLastsWhileItsPodsWait(t *testing.T) {
	policy := ledger.BackoffPolicy{Initial: time.Minute, Max: time.Minute, Reset: time.Hour}
	for name, c := range map[string]struct {
		replaceFor        ledger.Reason
		headroom, lasting bool
	}{
		"an evacuated pod outside the wave": {replaceFor: ledger.Evacuated, lasting: true},
		"headroom":                          {headroom: true, lasting: true},
		"a pod that stays where it is":      {},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			blue, green := f.group("blue", 4), f.group("green", 4)
			pod := replicas("web", 1, 3000)[0]
			f.node(blue, view.Ready, pod)
			if c.headroom {
				f.demand.Headroom = replicas("web", 1, 3000)
			}
			v := f.sharedView(noon.Add(time.Hour))
			v.Nodes[0].ReplaceFor, green.Held = c.replaceFor, true
			green.Record.ShapeBackoffs = map[string]ledger.ShapeBackoff{pod.Shape.Fingerprint(): {NodeCreated: noon, Lasting: true}}
			changes, _ := UnusedNodeDetector{}.Detect(v, f.demand, policy)
			if _, ended := changes[green.ID]; ended == c.lasting {
				t.Errorf("the changes are %v, and lasting should be %v", changes, c.lasting)
			}
		})
	}
}

func TestAPodThatTheSchedulerRefusesDoesNotPushHeadroomOut(t *testing.T) {
	f := newFixture()
	refusing, other := f.group("a", 4), f.group("b", 4)
	other.Max = 0
	f.node(refusing, view.Ready)
	pod := replicas("web", 1, 3200)[0]
	pod.Unschedulable = true
	f.demand = Demand{Pods: []*simulator.Pod{pod}, Headroom: replicas("", 1, 1000)}
	refusing.Record = &ledger.Record{ShapeBackoffs: map[string]ledger.ShapeBackoff{pod.Shape.Fingerprint(): {Lasting: true}}}
	if d := f.plan(); len(d.Purchases) > 0 {
		t.Errorf("bought %+v, although the headroom has a whole node", d.Purchases)
	}
}
