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

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
)

// group is a node group as the cloud has it.
type group struct {
	id       string
	pool     *pool
	min, max int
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

	groupEvidence
}

// moment is what a reading would have said from some time on.
type moment struct {
	from time.Time
	provider.Reading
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
	// flaw is empty for a machine that will have a Node.
	flaw                        shortage
	listed, registered, deleted bool
	// closed says that the scheduler may not use its Node, and marked that this has any taint.
	closed, marked bool

	machineEvidence
}

func (g *group) target() int { return count(g.machines, func(m *machine) bool { return !m.deleted }) }

func (g *group) add() *machine {
	m := &machine{name: fmt.Sprint(g.id, "-", len(g.machines)), group: g, listed: true}
	g.machines = append(g.machines, m)
	g.version++
	return m
}

// changed adds the group's present state to its history.
func (g *group) changed() {
	reading := provider.Reading{Target: g.target(), Version: strconv.Itoa(g.version)}
	for _, m := range g.machines {
		instance := provider.Instance{ID: m.name, State: provider.Creating}
		switch {
		case !m.listed:
			continue
		case m.deleted:
			instance.State = provider.Deleting
		case m.registered:
			instance.State = provider.Running
		case m.flaw == failing:
			instance.Failure = &provider.Failure{OutOfStock: true, Code: "NoCapacity"}
		}
		reading.Instances = append(reading.Instances, instance)
	}
	g.history = append(g.history, moment{time.Now(), reading})
}

func (g *group) template() *corev1.Node {
	room := corev1.ResourceList{"cpu": *resource.NewQuantity(int64(g.pool.podsPerNode), resource.DecimalSI), "pods": resource.MustParse("10")}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"pool": g.pool.name, corev1.LabelTopologyZone: g.id}},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
}

// launch makes a machine, which is listed at once or a little later.
func (w *world) launch(g *group) *machine {
	m := g.add()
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
			w.wakeScheduler()
		}
	})
	return m
}

func (w *world) register(m *machine) {
	node := m.group.template()
	node.Name, node.Spec.ProviderID = m.name, m.name
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	must(w.api.CoreV1().Nodes().Create(context.Background(), node, metav1.CreateOptions{}))
	m.registered = true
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
		w.tell("cloud", "node %s is gone", m.name)
		m.registered = false
		for _, pod := range m.pods() {
			w.lose(pod)
		}
		succeed(w.api.CoreV1().Nodes().Delete(context.Background(), m.name, metav1.DeleteOptions{}))
	})
}

func (w *world) group(id string) *group {
	return w.groups[slices.IndexFunc(w.groups, func(g *group) bool { return g.id == id })]
}

func (w *world) machine(name string) *machine {
	machines := w.group(name[:2]).machines
	return machines[must(strconv.Atoi(name[3:]))]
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
		cores += g.target() * g.pool.podsPerNode
	}
	return cores
}
