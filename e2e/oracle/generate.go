package oracle

import (
	"math/rand/v2"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/e2e/internal/scenario"
)

// familySize cases in a row share their features, and draw on one stock of objects
// that are slow to make.
const familySize = 10

type family struct {
	dice
	workloads  []*corev1.Pod
	daemonSets []*appsv1.DaemonSet
}

func newFamily(seed uint64, number int) (*family, error) {
	f := &family{dice: dice{Rand: rand.New(rand.NewPCG(seed, uint64(number)))}}
	for range pick(&f.dice, 1, 2, 2, 3, 3, 4, 6) {
		f.enabled[f.IntN(int(features))] = true
	}
	for range 12 {
		pod, err := createPod(f.workload())
		if err != nil {
			return nil, err
		}
		if f.chance(1) { // No filter depends on a pod's gang.
			pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new("gang")}
		}
		f.workloads = append(f.workloads, pod)
	}
	f.daemonSets = []*appsv1.DaemonSet{daemonSet("agent", f.workload()), daemonSet("logs", f.workload())}
	return f, nil
}

// draft is a case in the making.
type draft struct {
	*dice
	*scenario.Scenario
	// pending and movable pods may be asked about, the latter once they are off their node.
	pending, movable, bound []string
	// stuck pods never get past PreFilter, and so are never nominated.
	stuck []string
}

func (f *family) next() *scenario.Scenario {
	d := &draft{dice: &f.dice, Scenario: &scenario.Scenario{Namespaces: namespaces}}
	for i := range d.between(3, pick(d.dice, 5, 12)) {
		d.Nodes = append(d.Nodes, d.node(nodeName(i)))
	}
	for _, name := range []string{"small", "large"} {
		d.Templates = append(d.Templates, d.node(name))
	}
	if d.chance(30) {
		d.DaemonSets = some(d.dice, 2, f.daemonSets...)
	}
	if d.enabled[volumes] {
		d.addStorage()
	}
	if d.enabled[devices] {
		d.addDevices()
	}
	workloads := some(d.dice, 5, f.workloads...)
	for range d.between(0, len(d.Nodes)+4) {
		d.addBound(pick(d.dice, workloads...))
	}
	for range d.between(2, 6) {
		d.pending = append(d.pending, d.addPending(pick(d.dice, workloads...)))
	}
	if d.chance(25) {
		for range d.between(1, 3) {
			d.nominate(pick(d.dice, d.Nodes...).Name)
		}
	}
	d.script()
	return d.Scenario
}

// addPod makes a replica. Replicas share what their fields point to, so that must not be edited.
func (d *draft) addPod(workload *corev1.Pod) *corev1.Pod {
	pod := *workload
	pod.Name = "p" + strconv.Itoa(len(d.Pods))
	pod.UID = types.UID(pod.Name)
	if d.chance(10) {
		pod.Labels = d.podLabels()
	}
	d.Pods = append(d.Pods, &pod)
	return &pod
}

func (d *draft) addPending(workload *corev1.Pod) string {
	pod := d.addPod(workload)
	d.equip(pod)
	return pod.Name
}

func (d *draft) equip(pod *corev1.Pod) {
	if d.uses(volumes, 75) {
		d.mountVolumes(pod)
	}
	if d.uses(devices, 70) {
		d.claimDevices(pod)
	}
}

// addBound ignores the filters, as a pod that names its node does.
func (d *draft) addBound(workload *corev1.Pod) {
	pod := d.addPod(workload)
	pod.Spec.NodeName, pod.Status.Phase = pick(d.dice, d.Nodes...).Name, corev1.PodRunning
	if d.chance(4) {
		pod.Status.Phase = pick(d.dice, corev1.PodSucceeded, corev1.PodFailed)
		return
	}
	d.equip(pod)
	switch {
	case slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }):
		// Its successor would get another volume, so it is not the pod to ask about.
	case d.chance(12):
		pod.DeletionTimestamp = new(metav1.Unix(1e9, 0))
	case d.uses(resources, 25):
		d.resize(pod)
	default:
		d.movable = append(d.movable, pod.Name)
		return
	}
	d.bound = append(d.bound, pod.Name)
}

func (d *draft) nominate(node string) {
	if pod := pick(d.dice, d.pending...); !slices.Contains(d.stuck, pod) {
		d.do(scenario.Step{Do: scenario.Nominate, Pod: pod, Node: node})
	}
}

func (d *draft) do(steps ...scenario.Step) { d.Steps = append(d.Steps, steps...) }

// script does not always begin with a question, since the simulator builds its
// indexes on first use, and must get them right in the middle of a trial too.
func (d *draft) script() {
	if d.chance(60) {
		d.ask()
	}
	depth := 0
	for range d.between(1, 4) {
		if d.chance(35) {
			d.do(scenario.Step{Do: scenario.Mark})
			depth++
		}
		d.mutate()
		d.ask()
		if depth > 0 && d.chance(50) {
			d.do(scenario.Step{Do: scenario.Rollback})
			depth--
			d.ask()
		}
	}
	if d.chance(50) {
		d.do(scenario.Step{Do: scenario.Pack, Template: pick(d.dice, "", "small", "large")})
	}
}

func (d *draft) ask() { d.do(scenario.Step{Do: scenario.Ask, Pod: pick(d.dice, d.pending...)}) }

func (d *draft) mutate() {
	node := pick(d.dice, pick(d.dice, d.Nodes...).Name, pick(d.dice, d.Nodes...).Name, scenario.AddedName(len(d.Nodes)))
	switch n := d.IntN(100); {
	case n < 20:
		d.do(scenario.Step{Do: scenario.Add, Template: pick(d.dice, d.Templates...).Name})
	case n < 23:
		d.do(scenario.Step{Do: scenario.Close, Node: node})
		d.ask()
		d.do(scenario.Step{Do: scenario.Reopen, Node: node})
	case n < 32:
		d.do(scenario.Step{Do: pick(d.dice, scenario.Close, scenario.Remove), Node: node})
	case n < 37 && len(d.bound) > 0:
		d.do(scenario.Step{Do: scenario.Unplace, Pod: pick(d.dice, d.bound...)})
	case n < 55 && len(d.movable) > 0:
		pod := pick(d.dice, d.movable...)
		d.do(scenario.Step{Do: scenario.Unplace, Pod: pod}, scenario.Step{Do: scenario.Schedule, Pod: pod, Node: node})
	case n < 58:
		d.nominate(node)
	case n < 65 && !d.enabled[volumes]: // Only a plan can take a volume's binding back.
		pod := pick(d.dice, d.pending...)
		d.do(scenario.Step{Do: scenario.Schedule, Pod: pod, Node: node}, scenario.Step{Do: scenario.Unplace, Pod: pod})
	case n < 70:
		d.do(scenario.Step{Do: scenario.Pack, Template: pick(d.dice, "", "small", "large")})
	default:
		d.do(scenario.Step{Do: scenario.Schedule, Pod: pick(d.dice, d.pending...), Node: node})
	}
}
