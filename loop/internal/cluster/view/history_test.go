package view_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	historyGroups, historyNodes = 3, 12
	gpu                         = "nvidia.com/gpu"
)

// history makes random edits to a view's inputs. As in a replica, each edit copies what it changes and shares the rest.
// The node n<i> is of the group g<i%4>, and g3 is not managed.
type history struct {
	*rand.Rand
	t        *testing.T
	now      time.Time
	in       view.Inputs
	options  view.Options
	cluster  *simulator.Cluster
	interner *simulator.Interner
}

func newHistory(t *testing.T, seed uint64) *history {
	defaults := config.Defaults()
	h := &history{
		Rand: rand.New(rand.NewPCG(seed, 0)), t: t, now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC),
		options: view.Options{Group: defaults.Group, Health: defaults.Health}, cluster: simulator.NewCluster(), interner: simulator.NewInterner(),
	}
	h.options.Health.OKUnreadyCount = 1
	shared := &ledger.State{Assignment: &shard.Assignment{}, Orders: &ledger.Orders{}, Drains: &ledger.Drains{}, Records: map[string]*ledger.Record{}}
	for k := range historyGroups {
		id := fmt.Sprint("g", k)
		record := &ledger.Record{Group: id, Target: historyNodes / 4, Description: ledger.Description{Template: h.apiNode("template")}}
		for i := k; i < historyNodes; i += 4 {
			record.Instances = append(record.Instances, fmt.Sprint("n", i))
		}
		slices.Sort(record.Instances)
		shared.Records[id] = record
		shared.Assignment.Groups = append(shared.Assignment.Groups, shard.Group{ID: id, Shard: id, Max: 9})
	}
	h.in = view.Inputs{
		Shared: shared, Live: &config.Live{},
		Holders: map[string]string{"g0": "me", "g1": "me", "g2": "other"}, Held: map[string]bool{"g0": true, "g1": true},
	}
	for i := range historyNodes {
		name := fmt.Sprint("n", i)
		h.cluster.SetNode(simulator.NewNode(h.apiNode(name)))
		h.cluster.SetPod(h.interner.Pod(apiPod(name+"-0", name, "ReplicaSet", 3)))
	}
	h.setDaemonSet()
	h.reconfigure()
	return h
}

func (h *history) update(last *view.View) *view.View {
	h.in.Cluster = h.cluster.Snapshot()
	return view.Update(last, h.in, h.options, h.now)
}

func oneOf[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

func (h *history) rarely() bool  { return h.IntN(6) == 0 }
func (h *history) node() string  { return fmt.Sprint("n", h.IntN(historyNodes)) }
func (h *history) group() string { return fmt.Sprint("g", h.IntN(historyGroups)) }

// The spans are multiples of each other, so that the clock often stops exactly at a deadline.
func (h *history) span() time.Duration {
	return oneOf(h, 0, 10*time.Second, 10*time.Second, 30*time.Second, time.Minute, 5*time.Minute)
}
func (h *history) lately() time.Time { return h.now.Add(-h.span()) }
func (h *history) soon() time.Time   { return h.now.Add(h.span()) }

func cores(n int) corev1.ResourceList {
	return corev1.ResourceList{"cpu": *resource.NewQuantity(int64(n), resource.DecimalSI)}
}

func (h *history) apiNode(name string) *corev1.Node {
	size, since := cores(4), metav1.NewTime(h.now.Add(-20*time.Minute))
	size["pods"] = resource.MustParse("10")
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: since, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       corev1.NodeSpec{ProviderID: name},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: since}},
		},
	}
}

func apiPod(name, node, ownerKind string, size int) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "team", Name: name, UID: types.UID(name),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: ownerKind, Name: "app", UID: "app", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cores(size)}}}},
	}
}

// edits returns each kind of edit, the common ones more than once.
func (h *history) edits() []func() {
	return []func(){
		h.editPod, h.editPod, h.editPod, h.editPod, h.deletePod, h.deletePod, h.tick, h.tick, h.tick, h.editNode, h.editNode, h.replaceNode,
		h.editRecord, h.editRecord, h.editDrains, h.editOrders, h.editDevices, h.editRarely,
	}
}

func (h *history) tick() { h.now = h.soon() }

func (h *history) editPod() {
	node := oneOf(h, h.node(), h.node(), h.node(), "")
	pod := apiPod(fmt.Sprint(node, "-", h.IntN(2)), node, oneOf(h, "ReplicaSet", "ReplicaSet", "ReplicaSet", "DaemonSet"), 1+h.IntN(3))
	if h.rarely() {
		pod.DeletionTimestamp = &metav1.Time{Time: h.lately()}
	}
	if h.rarely() {
		pod.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": oneOf(h, "true", "false", "on-completion")}
	}
	if h.IntN(3) == 0 {
		pod.Spec.Containers[0].Resources.Requests[oneOf[corev1.ResourceName](h, gpu, "example.com/card")] = resource.MustParse("1")
	}
	converted := h.interner.Pod(pod)
	converted.Unschedulable = node == "" && !h.rarely()
	h.cluster.SetPod(converted)
}

func (h *history) deletePod() {
	h.cluster.DeletePod("team", fmt.Sprint(oneOf(h, h.node(), h.node(), ""), "-", h.IntN(2)))
}

// editNode changes a node in place, and replaceNode makes one come or go.
func (h *history) editNode() {
	snapshot := h.cluster.Snapshot()
	if i, exists := snapshot.Index(h.node()); exists {
		node, old := h.randomNode(snapshot.Nodes[i].Name), snapshot.Nodes[i]
		node.Created, node.ProviderID = old.Created, old.ProviderID
		h.cluster.SetNode(node)
	}
}

func (h *history) replaceNode() {
	node := h.randomNode(h.node())
	node.Created = oneOf(h, h.lately(), h.lately(), node.Created)
	if h.rarely() {
		node.ProviderID = h.node()
	}
	if h.rarely() {
		h.cluster.DeleteNode(h.node())
	}
	h.cluster.SetNode(node)
}

func (h *history) randomNode(name string) *simulator.Node {
	node := h.apiNode(name)
	ready := &node.Status.Conditions[0]
	ready.LastTransitionTime.Time = h.lately()
	switch h.IntN(9) {
	case 0, 1:
		ready.Status = corev1.ConditionFalse
	case 2:
		key := oneOf(h, view.DrainTaint, view.UnneededTaint, view.EvacuationTaint, "aws-node-termination-handler/spot-itn")
		node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	case 3:
		node.Annotations[simulator.ReplaceAnnotation] = "true"
	case 4:
		node.Labels["accelerator"] = "t4"
	case 5, 6:
		node.Status.Capacity[oneOf[corev1.ResourceName](h, gpu, "example.com/card")] = resource.MustParse("2")
	}
	return simulator.NewNode(node)
}

func (h *history) editShared() *ledger.State {
	h.in.Shared = new(*h.in.Shared)
	return h.in.Shared
}

// deepCopy copies as storing does.
func deepCopy[T any](t *testing.T, value *T) *T {
	copied := new(T)
	expect.NoError(t, json.Unmarshal(expect.Must(json.Marshal(value)), copied))
	return copied
}

func (h *history) editRecord() {
	shared, id := h.editShared(), h.group()
	shared.Records = maps.Clone(shared.Records)
	if shared.Records[id] == nil {
		shared.Records[id], shared.DeletedRecords = shared.DeletedRecords[id], nil
		if shared.Records[id] == nil {
			shared.Records[id] = &ledger.Record{Group: id}
		}
		return
	}
	record := deepCopy(h.t, shared.Records[id])
	shared.Records[id] = record
	switch h.IntN(12) {
	case 0:
		record.Target = h.IntN(6)
	case 1:
		record.Backoff.Until = h.soon()
	case 2:
		record.QuietUntil = h.soon()
	case 3:
		record.Operation = oneOf(h, nil, &ledger.Operation{Started: h.now}, &ledger.Operation{Started: h.now})
	case 4:
		record.Timers.Unneeded = oneOf(h, nil, map[string]time.Time{h.node(): h.now.Add(-time.Hour)})
	case 5:
		record.Deleted = oneOf(h, nil, map[string]time.Time{h.node(): h.now})
	case 6:
		record.Instances = slices.Compact(slices.Sorted(slices.Values(append(record.Instances, h.node()))))
	case 7, 8:
		record.Upcoming = map[string]ledger.Wait{}
		for _, instance := range record.Instances {
			record.Upcoming[instance] = ledger.Wait{Since: h.lately(), Resumed: true}
		}
	case 9:
		record.Description.GPULabel = "accelerator"
	case 10:
		record.HalfBuilt = oneOf(h, time.Time{}, h.now)
	case 11:
		shared.DeletedRecords = oneOf(h, nil, map[string]*ledger.Record{id: record})
		delete(shared.Records, id)
	}
}

func (h *history) editDrains() {
	drains, node, id := deepCopy(h.t, h.in.Shared.Drains), h.node(), h.group()
	switch h.IntN(6) {
	case 0:
		drains.Entries = []ledger.Drain{{Node: node, Instance: node, Group: id, Reason: ledger.Underutilized, Phase: ledger.Tainting}}
	case 1:
		why := oneOf(h, ledger.Expired, ledger.Requested, ledger.Cheaper, ledger.Evacuated)
		drains.Replacements = map[string][]ledger.Replacement{
			id: {{Reason: why, Nodes: []string{node}, Avoided: []string{h.node(), h.node(), h.node()}, Tainted: h.rarely()}},
		}
	case 2:
		drains.Proposals = map[string][]ledger.Proposal{id: {{Nodes: []ledger.ProposedNode{{Name: node, Since: h.now}, {Name: h.node(), Since: h.now}}}}}
	case 3:
		drains.Evacuations = map[string]ledger.Evacuation{id: {Groups: []string{id}, Tainted: !h.rarely()}}
	default:
		drains = &ledger.Drains{}
	}
	h.editShared().Drains = drains
}

func (h *history) editOrders() {
	orders := &ledger.Orders{Groups: map[string]ledger.Order{h.group(): {Ordered: int64(h.IntN(3))}}}
	if h.IntN(3) == 0 {
		orders.Reservations = []ledger.Reservation{{
			Phase: oneOf(h, ledger.Booked, ledger.Released), Until: h.soon(), GiveBack: true,
			Nodes: []string{h.node()}, Groups: []ledger.Purchase{{Group: h.group(), Count: 1}},
		}}
	}
	h.editShared().Orders = orders
}

func (h *history) editDevices() {
	node := h.node()
	switch named := (metav1.ObjectMeta{Name: node}); h.IntN(3) {
	case 0:
		h.cluster.SetObject(h.interner.Object(&resourcev1.ResourceSlice{ObjectMeta: named, Spec: resourcev1.ResourceSliceSpec{
			Driver: "gpu.example.com", NodeName: &node, Pool: resourcev1.ResourcePool{Name: node}, Devices: []resourcev1.Device{{Name: "0"}},
		}}))
	case 1:
		h.cluster.DeleteObject(simulator.ResourceSlice, "", node)
	case 2:
		h.cluster.SetObject(h.interner.Object(&corev1.PersistentVolume{ObjectMeta: named}))
	}
}

func (h *history) setDaemonSet() {
	pod := apiPod("app", "", "", 1+h.IntN(2))
	h.cluster.SetDaemonSet(h.interner.DaemonSet(&appsv1.DaemonSet{
		ObjectMeta: pod.ObjectMeta, Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: pod.Spec}},
	}))
}

func (h *history) reconfigure() {
	option := oneOf(h, "consolidation: replace", "consolidation: replace", "maxNodeAge: 1h", "maxNodeAge: 1h", "ignoreDaemonSetsUtilization: true",
		"scaleDownUtilizationThreshold: 0.8", "zeroOrMaxNodeScaling: true", "maxNodeStartupTime: 2m", "maxNodeStartupTime: 2m")
	h.in.Live = expect.Must(config.Parse(fmt.Appendf(nil, "groups: [{match: '%s', %s}]", oneOf(h, "*", h.group()), option)))
}

// editRarely changes something that concerns every group.
func (h *history) editRarely() {
	switch h.IntN(9) {
	case 0:
		h.reconfigure()
	case 1:
		h.setDaemonSet()
	case 2:
		h.now = h.lately()
	case 3:
		assignment := deepCopy(h.t, h.in.Shared.Assignment)
		assignment.Groups[h.IntN(historyGroups)].Mode = oneOf(h, shard.Evacuate, shard.Paused, "")
		h.editShared().Assignment = assignment
	case 4:
		h.editShared().Prices = &ledger.Prices{Groups: map[string]provider.Price{h.group(): {Hourly: 1}}}
	case 5:
		h.in.Holders = map[string]string{h.group(): "me", h.group(): "other"}
	case 6:
		h.in.Held = map[string]bool{h.group(): true}
	case 7:
		h.options.Group.ScaleDownUtilizationThreshold.Value = oneOf(h, 0.3, 0.9)
	case 8:
		object := &optional.Object{}
		object.Object = map[string]any{"spec": map[string]any{"limits": map[string]any{"resources": map[string]any{"cpu": "99", gpu: "9"}}}}
		h.in.Quotas = oneOf(h, nil, []*view.Quota{view.NewQuota(object)})
	}
}
