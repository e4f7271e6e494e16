package scaleup

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// schedulerTimeout is how long the scheduler gets to use a node that we think fits.
	schedulerTimeout = 2 * time.Minute
	// maxShapeBackoffs bounds a group's record.
	maxShapeBackoffs = 200
	// maxChanceFailures is how many purchases may fail the same pods where the next could turn out otherwise.
	maxChanceFailures = 3
)

// The reasons of a ledger.ShapeBackoff.
const (
	// unusedNode means that the pods stayed pending beside an empty node, for no reason that a template shows.
	unusedNode = "unusedNode"
	// smallNode and unlikeNode mean that the node would refuse the pods even without its other workloads.
	smallNode  = "smallNode"
	unlikeNode = "unlikeNode"
)

// UnusedNodeDetector stops scale-up from buying again and again for pods that do not use their nodes.
// It remembers, by node name, since when nodes have stood empty beside pending pods.
type UnusedNodeDetector map[string]time.Time

// ShapeBackoffs holds, by group ID, a whole Record.ShapeBackoffs.
type ShapeBackoffs map[string]map[string]ledger.ShapeBackoff

// has says whether the group's record has a back-off for the pod, or will have once its holder has written.
func (s ShapeBackoffs) has(g *view.Group, pod *simulator.Pod, now time.Time) bool {
	return g.ShapeBackedOff(pod, now) || len(s[g.ID]) > 0 && s[g.ID][pod.Shape.Fingerprint()].InForce(now)
}

// Detect finds demand that a node which came for it did not help: the template was wrong, or
// the scheduler knows something that we do not. It returns the new Record.ShapeBackoffs of each
// group for which that has changed, and the detector for next time.
func (detector UnusedNodeDetector) Detect(v *view.View, demand Demand, policy ledger.BackoffPolicy) (ShapeBackoffs, UnusedNodeDetector) {
	d := &detection{View: v, demand: demand, policy: policy, before: detector, next: UnusedNodeDetector{}}
	d.oldestPods = sync.OnceValue(func() []*simulator.Pod { return oldestOfEachShape(slices.Concat(demand.Pods, demand.Headroom)) })
	d.waiting = sync.OnceValue(d.waitingByFingerprint)
	d.realWorld = sync.OnceValue(func() *simulator.World { return simulator.NewWorld(v.Cluster) })
	failures := d.unsuitedNodes()
	changes := ShapeBackoffs{}
	for _, g := range v.Groups {
		failed := failures[g]
		if g.Held {
			failed = append(failed, d.unusedNode(g)...)
		}
		if len(failed) == 0 && (!g.Held || len(g.Record.ShapeBackoffs) == 0) {
			continue
		}
		backoffs := d.updatedBackoffs(g, failed)
		if !maps.EqualFunc(backoffs, g.Record.ShapeBackoffs, sameBackoff) {
			changes[g.ID] = backoffs
		}
	}
	return changes, d.next
}

func sameBackoff(a, b ledger.ShapeBackoff) bool {
	return a.Until.Equal(b.Until) && a.NodeCreated.Equal(b.NodeCreated) && a.Lasting == b.Lasting
}

// failure is a node that did not help pods of one shape.
type failure struct {
	pod    *simulator.Pod
	node   *view.Node
	reason string
}

// detection is one run of Detect. It builds what it needs only when there is a node to explain.
type detection struct {
	*view.View
	demand       Demand
	policy       ledger.BackoffPolicy
	before, next UnusedNodeDetector

	// oldestPods has the pod of each shape that has waited longest.
	oldestPods func() []*simulator.Pod
	waiting    func() map[string]*simulator.Pod
	realWorld  func() *simulator.World
}

// updatedBackoffs adds new failures to a group's back-offs, and drops those that are disproved or long over.
func (d *detection) updatedBackoffs(g *view.Group, failures []failure) map[string]ledger.ShapeBackoff {
	backoffs := map[string]ledger.ShapeBackoff{}
	maps.Copy(backoffs, g.Record.ShapeBackoffs)
	for _, f := range failures {
		key := f.pod.Shape.Fingerprint()
		s, known := backoffs[key]
		// The back-off runs from when the failure was last seen, but is only rewritten now and then.
		if !known && len(backoffs) >= maxShapeBackoffs || s.InForce(d.Now.Add(s.Length.Duration/2)) {
			continue
		}
		// Nodes that arrive during a back-off belong to the purchase that began it.
		if !s.Active(d.Now) && f.node.Created.After(s.NodeCreated) {
			s.Failures++
		}
		s.Backoff = s.Fail(d.policy, d.Now, f.reason, "")
		s.NodeCreated = f.node.Created
		s.Lasting = s.Failures >= maxChanceFailures || !d.byChance(g, f)
		backoffs[key] = s
	}
	newestNodes := d.newestNodeByShape(g)
	for key, s := range backoffs {
		pod := d.waiting()[key]
		s.Lasting = s.Lasting && pod != nil && s.NodeCreated.After(pod.Created)
		backoffs[key] = s
		newestNode, runs := newestNodes[key]
		expired := !s.Lasting && d.Now.Sub(s.Until) > d.policy.Reset
		if expired || runs && !newestNode.Before(s.NodeCreated) || pod != nil && d.nowFits(g, s, pod) {
			delete(backoffs, key)
		}
	}
	return backoffs
}

// byChance says whether another node of the group might do: the scheduler may have
// been down, or the group may span zones or machine types.
func (d *detection) byChance(g *view.Group, f failure) bool {
	varies := func(label string) bool {
		expected := g.Template.Node.Labels[label]
		return expected != "" && expected != f.node.Labels[label]
	}
	return f.reason == unusedNode || varies(corev1.LabelTopologyZone) || varies(corev1.LabelInstanceTypeStable)
}

// nowFits says whether the node that failed, or a newer one, would take the pod by now. A stored
// sample lacks some of what a live node shows, and so can only tell that there is room.
func (d *detection) nowFits(g *view.Group, s ledger.ShapeBackoff, pod *simulator.Pod) bool {
	if s.Reason == unusedNode {
		return false
	}
	var evidence *simulator.NodeTemplate
	if node := d.newest(g, func(*view.Node) bool { return true }); node != nil && !node.Created.Before(s.NodeCreated) {
		evidence = d.TemplateFrom(node)
	} else if s.Reason == smallNode {
		evidence = d.StoredSample(g)
	}
	return evidence != nil && !evidence.Node.Created.Before(s.NodeCreated) && d.refusalBy(evidence, pod) == ""
}

// refusalBy returns why a new node would not suit the pod. Topology is no fault of the
// node: it may keep a pod waiting for another zone.
func (d *detection) refusalBy(t *simulator.NodeTemplate, pod *simulator.Pod) simulator.Refusal {
	world := simulator.NewWorld(d.Cluster.WithoutNodes())
	node := world.AddNode(t)
	if len(world.FeasibleWithTopologyLabels(pod)) > 0 {
		return ""
	}
	return cmp.Or(world.FailedFilter(pod, node), simulator.RefusedClosed)
}

// unsuitedNodes checks each group's newest node, while it is young, as if it ran only its per-node
// pods. So it does not matter who else has been scheduled there. Every replica does this for every group,
// since the planner of a component must not buy again before the group's holder has written.
func (d *detection) unsuitedNodes() map[*view.Group][]failure {
	if len(d.demand.Pods)+len(d.demand.Headroom) == 0 {
		return nil
	}
	var nodes []*view.Node
	var groups []*view.Group
	var latest time.Time
	actual := simulator.NewWorld(d.Cluster.WithoutNodes())
	for _, g := range d.Groups {
		node := d.newest(g, func(*view.Node) bool { return true })
		if node == nil || g.Template == nil || !d.Young(node) {
			continue
		}
		nodes = append(nodes, node)
		groups = append(groups, g)
		actual.AddNode(d.TemplateFrom(node))
		if node.Created.After(latest) {
			latest = node.Created
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	failures := map[*view.Group][]failure{}
	templates := newPossibleTemplates(d.View, groups)
	for _, pod := range d.oldestPods() {
		if !latest.After(pod.Created) {
			continue
		}
		suited := actual.FeasibleWithTopologyLabels(pod)
		if len(suited) == len(nodes) {
			continue
		}
		for _, p := range templates.suiting(pod) {
			node := nodes[p.group]
			_, suits := slices.BinarySearch(suited, p.group)
			if suits || !d.boughtFor(node, pod) || d.hasRoom(node, pod) {
				continue
			}
			why := unlikeNode
			if actual.FailedFilter(pod, p.group) == simulator.RefusedResources {
				why = smallNode
			}
			failures[node.Group] = append(failures[node.Group], failure{pod, node, why})
		}
	}
	return failures
}

// boughtFor says whether the node may have been bought for the pod. Creation times are whole seconds, and no
// machine comes in the second that it was asked for. Headroom and bound pods do not say since when they wait.
func (d *detection) boughtFor(node *view.Node, pod *simulator.Pod) bool {
	return node.Created.After(pod.Created) && (pod.Unschedulable || !d.Mature(node.Node))
}

// hasRoom says whether the node as it is would suit the pod.
func (d *detection) hasRoom(node *view.Node, pod *simulator.Pod) bool {
	i, _ := d.Cluster.Index(node.Name)
	_, suits := slices.BinarySearch(d.realWorld().FeasibleWithTopologyLabels(pod), i)
	return suits
}

// unusedNode returns a failure for each shape that the group's newest empty node should have taken long ago.
func (d *detection) unusedNode(g *view.Group) (failures []failure) {
	if len(d.demand.Pods) == 0 || g.Template == nil {
		return nil
	}
	node := d.newest(g, (*view.Node).OnlyPerNodePods)
	if node == nil {
		return nil
	}
	d.next[node.Name] = cmp.Or(d.before[node.Name], d.Now)
	overdue := d.Now.Sub(d.next[node.Name]) > schedulerTimeout
	i, _ := d.Cluster.Index(node.Name)
	emptyCopy := simulator.NewWorld(d.Cluster.WithoutNodes())
	emptyCopy.AddNode(d.TemplateFrom(node))
	for _, pod := range d.oldestPods() {
		if !pod.Unschedulable || !node.Created.After(pod.Created) || len(emptyCopy.FeasibleWithTopologyLabels(pod)) == 0 {
			continue
		}
		if !d.hasRoom(node, pod) || overdue && d.realWorld().Check(pod, i) == simulator.Fits {
			failures = append(failures, failure{pod, node, unusedNode})
		}
	}
	return failures
}

// newest returns the last to come of the group's eligible nodes that take pods and were made from its present template.
func (d *detection) newest(g *view.Group, eligible func(*view.Node) bool) (newest *view.Node) {
	for _, i := range g.Nodes {
		node := d.Nodes[i]
		current := !node.Created.Before(g.Record.Description.TemplateChanged)
		if node.TakesPods() && !node.Cordoned && current && (newest == nil || node.Created.After(newest.Created)) && eligible(node) {
			newest = node
		}
	}
	return newest
}

// newestNodeByShape returns, for each shape that runs in the group, when the newest node that it runs on was created.
func (d *detection) newestNodeByShape(g *view.Group) map[string]time.Time {
	newest := map[*simulator.Shape]time.Time{}
	for _, i := range g.Nodes {
		node := d.Nodes[i]
		for _, pod := range node.Pods {
			if !node.Created.Before(newest[pod.Shape]) {
				newest[pod.Shape] = node.Created
			}
		}
	}
	byFingerprint := make(map[string]time.Time, len(newest))
	for shape, created := range newest {
		byFingerprint[shape.Fingerprint()] = created
	}
	return byFingerprint
}

func oldestOfEachShape(pods []*simulator.Pod) (oldest []*simulator.Pod) {
	position := map[*simulator.Shape]int{}
	for _, pod := range pods {
		if i, known := position[pod.Shape]; !known {
			position[pod.Shape] = len(oldest)
			oldest = append(oldest, pod)
		} else if waitsLonger(pod, oldest[i]) {
			oldest[i] = pod
		}
	}
	return oldest
}

// waitsLonger puts pending pods first, since only theirs is an age that tells how long they have waited.
func waitsLonger(a, b *simulator.Pod) bool {
	if a.Unschedulable != b.Unschedulable {
		return a.Unschedulable
	}
	return a.Created.Before(b.Created)
}

// waitingByFingerprint returns the oldest waiting pod of each shape. A pod on a node that must go waits
// all the time, though it is demand only while a stored replacement has the node.
func (d *detection) waitingByFingerprint() map[string]*simulator.Pod {
	waiting := slices.Clone(d.oldestPods())
	for i := range d.Nodes {
		if d.Nodes[i].ReplaceFor.Mandatory() {
			waiting = append(waiting, d.Nodes[i].Pods...)
		}
	}
	byFingerprint := map[string]*simulator.Pod{}
	for _, pod := range oldestOfEachShape(waiting) {
		byFingerprint[pod.Shape.Fingerprint()] = pod
	}
	return byFingerprint
}
