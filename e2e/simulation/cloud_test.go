//go:build e2e

package simulation

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// group is a node group as the cloud has it.
type group struct {
	id       string
	pool     *pool
	min, max int
	zone     string
	// actual is what its machines have, and advertised what the provider's template says.
	actual, advertised hardware
	// pin and mode are its labels.
	pin, configuredPin string
	mode               shard.Mode

	// machines has every one that it ever had.
	machines []*machine
	// version moves with the target.
	version int
	history []moment
	// calls are those on their way to it.
	calls []*call

	shortage                 shortage
	shortageUntil, hungUntil time.Time

	groupPricing
	groupRolling
	groupEvidence
}

// hardware is what a Node offers. With a disk it has diskLabel.
type hardware struct {
	resources
	disk bool
}

const poolLabel, diskLabel = "pool", "disk"

// moment is what a reading would have said from some time on.
type moment struct {
	from time.Time
	provider.GroupState
}

// shortage is a way in which a cloud fails to deliver.
type shortage string

const (
	refusing    shortage = "refuses to grow"
	failing     shortage = "makes machines that fail"
	unregisters shortage = "makes machines that never register"
)

// machine has the same name as its Node.
type machine struct {
	name  string
	group *group
	hardware
	// flaw is empty for a machine that will have a Node.
	flaw                        shortage
	listed, registered, deleted bool
	// closed says that the scheduler may not use its Node, and avoided that this has a PreferNoSchedule taint.
	closed, avoided bool
	// drained says that its Node has a drain's taint or a cordon, and undone that it has been without both since its drain ended.
	drained, undone bool

	// noticedAt is zero unless its Node has a termination notice.
	noticedAt time.Time

	machineRolling
	machineEvidence
}

func (g *group) target() int { return count(g.machines, func(m *machine) bool { return !m.deleted }) }

func (g *group) add() *machine {
	m := &machine{name: fmt.Sprint(g.id, "-", len(g.machines)), group: g, hardware: g.actual, listed: true}
	m.image = g.launched
	g.machines = append(g.machines, m)
	g.version++
	return m
}

// changed adds the group's present state to its history.
func (g *group) changed() {
	reading := provider.GroupState{Target: g.target(), Version: strconv.Itoa(g.version)}
	for _, m := range g.machines {
		instance := provider.Instance{ID: m.name, State: provider.Creating}
		switch {
		case !m.listed:
			continue
		case m.deleted:
			instance.State = provider.Deleting
		case !m.registeredAt.IsZero():
			instance.State = provider.Running
		case m.flaw == failing:
			instance.Failure = &provider.Failure{OutOfStock: true, Code: "NoCapacity"}
		}
		reading.Instances = append(reading.Instances, instance)
	}
	g.history = append(g.history, moment{time.Now(), reading})
}

func (g *group) node(h hardware) *corev1.Node {
	room := h.list()
	room[corev1.ResourcePods] = resource.MustParse("110")
	labels := map[string]string{poolLabel: g.pool.name, corev1.LabelTopologyZone: g.zone}
	if h.disk {
		labels[diskLabel] = "true"
	}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Status: corev1.NodeStatus{Capacity: room, Allocatable: room}}
}

// launch makes a machine, which is listed at once or a little later.
func (w *world) launch(g *group) *machine {
	m := g.add()
	m.launchedAt = time.Now()
	if ahead(g.shortageUntil) {
		m.flaw = g.shortage
	}
	if m.listed = w.chance(70); !m.listed {
		w.after(w.seconds(0, 3), func() {
			m.listed = !m.deleted
			g.changed()
		})
	}
	w.after(w.seconds(3, 12), func() {
		if m.flaw == "" && !m.deleted {
			w.tell("cloud", "node %s registers", m.name)
			w.register(m)
			g.changed()
		}
	})
	return m
}

func (w *world) register(m *machine) {
	node := labelImage(m.group.node(m.hardware), m.image)
	node.Name, node.Spec.ProviderID, node.Labels[corev1.LabelHostname] = m.name, m.name, m.name
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	expect.Must(w.api.CoreV1().Nodes().Create(context.Background(), node, metav1.CreateOptions{}))
	m.registered, m.registeredAt = true, time.Now()
	w.clusterChanged()
}

// labelByHand gives one machine a disk that its group's others lack.
func (w *world) labelByHand(m *machine) {
	w.tell("setup", "node %s alone has a disk", m.name)
	m.disk = true
	node := expect.Must(w.api.CoreV1().Nodes().Get(context.Background(), m.name, metav1.GetOptions{}))
	node.Labels[diskLabel] = "true"
	expect.Must(w.api.CoreV1().Nodes().Update(context.Background(), node, metav1.UpdateOptions{}))
}

// destroy deletes a machine. The list and the API each take their own time to forget it.
func (w *world) destroy(m *machine) {
	m.deleted = true
	m.group.version++
	w.after(w.seconds(0, 10), func() {
		m.listed = false
		m.group.changed()
	})
	if !m.registered {
		return
	}
	w.after(w.seconds(0, pick(w.dice, 2.0, 25)), func() {
		if m.registered {
			w.tell("cloud", "node %s is gone", m.name)
			m.registered = false
			w.collectPods(m)
			succeed(w.api.CoreV1().Nodes().Delete(context.Background(), m.name, metav1.DeleteOptions{}))
			w.clusterChanged()
		}
	})
}

// nodeDeleted follows a replica's deletion of a Node. A running kubelet does not
// register again, and Kubernetes collects the pods after about a minute.
func (w *world) nodeDeleted(by *process, m *machine) {
	w.tell(by.name, "deletes node %s", m.name)
	w.checkNodeDeletion(m)
	m.registered = false
	w.clusterChanged()
	w.after(w.seconds(40, 60), func() { w.collectPods(m) })
}

func (w *world) group(id string) *group {
	return w.groups[slices.IndexFunc(w.groups, func(g *group) bool { return g.id == id })]
}

func (w *world) machine(name string) *machine {
	machines := w.group(name[:2]).machines
	return machines[expect.Must(strconv.Atoi(name[3:]))]
}

// size and cores add up the groups' targets.
func (w *world) size() (nodes int) {
	for _, g := range w.groups {
		nodes += g.target()
	}
	return nodes
}

func (w *world) cores() (cores int) {
	for _, g := range w.groups {
		cores += g.target() * g.actual.milliCPU / 1000
	}
	return cores
}
