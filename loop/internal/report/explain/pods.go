package explain

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// PendingPods says what is done for many pods, by cause.
type PendingPods struct {
	Preface
	// Namespace is empty for all.
	Namespace string `json:"namespace,omitempty"`
	Pending   int    `json:"pending"`
	// Causes has first those for which nothing can be bought, and then those of the most pods. It is never null.
	Causes []Cause `json:"causes"`
}

// Cause is the outcome that some pending pods have in common.
type Cause struct {
	Finding
	// Pods is sorted, and names them as namespace/name.
	Pods []string `json:"pods"`
}

// Workload says what is done for the pending pods of a controller, and which nodes its other pods keep.
type Workload struct {
	PendingPods
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Scheduled int    `json:"scheduled"`
	// Keep has the nodes whose first reason to stay is one of its pods.
	Keep []Kept `json:"keep,omitempty"`
}

// PendingPods explains all those of a namespace, or with none, of the cluster.
func (e *Explainer) PendingPods(namespace string) PendingPods {
	v := e.view()
	pods := slices.DeleteFunc(slices.Clone(v.Cluster.Pending), func(pod *simulator.Pod) bool {
		return namespace != "" && pod.Namespace() != namespace
	})
	return e.byCause(v, namespace, pods)
}

// Workload explains the pods that a controller owns, directly or through one other, as a Deployment does.
func (e *Explainer) Workload(kind, namespace, name string) (Workload, error) {
	v := e.view()
	wanted := controller{kind, name}
	owns := func(pod *simulator.Pod) bool {
		owner := pod.Traits.Owner
		return pod.Namespace() == namespace && (controller{owner.Kind, owner.Name} == wanted || e.controllers[owner.UID] == wanted)
	}
	answer := Workload{Kind: kind, Name: name}
	pending := slices.DeleteFunc(slices.Clone(v.Cluster.Pending), func(pod *simulator.Pod) bool { return !owns(pod) })
	for _, node := range v.Nodes {
		for _, pod := range node.Pods {
			if owns(pod) {
				answer.Scheduled++
			}
		}
	}
	if answer.Scheduled+len(pending) == 0 {
		return answer, fmt.Errorf("namespace %s has no %s %q with pods that are pending or running", namespace, kind, name)
	}
	answer.PendingPods = e.byCause(v, namespace, pending)
	kept, causes := e.planner.ExplainScaleDown(v, "").Kept, newNoRoomCauses(v)
	for _, node := range v.Nodes {
		if keep := kept[node.Name]; keep.Blocker != nil && owns(keep.Blocker.Pod) {
			answer.Keep = append(answer.Keep, Kept{node.Name, node.Group.ID, causes.addTo(e.blocker(v, node.Group, keep), node)})
		}
	}
	return answer, nil
}

// controller names one within a namespace.
type controller struct{ kind, name string }

// controllersOf returns, by UID, who controls the objects that may control pods.
func controllersOf(s *snapshot.Snapshot) map[types.UID]controller {
	all := map[types.UID]controller{}
	for _, o := range s.Objects {
		if _, isPod := o.(*corev1.Pod); isPod {
			continue
		}
		if ref := metav1.GetControllerOfNoCopy(o); ref != nil {
			all[o.GetUID()] = controller{ref.Kind, ref.Name}
		}
	}
	return all
}

// byCause costs one plan, however many pods there are.
func (e *Explainer) byCause(v *view.View, namespace string, pods []*simulator.Pod) PendingPods {
	answer := PendingPods{Preface: e.preface(v), Namespace: namespace, Pending: len(pods), Causes: []Cause{}}
	if len(pods) == 0 {
		return answer
	}
	outcomes := e.planOutcomes(v, nil)
	whyUnserved := map[*simulator.Pod]string{}
	for _, class := range outcomes.Unserved {
		for _, pod := range class.Pods {
			whyUnserved[pod] = class.Reason
		}
	}
	positions := map[string]int{}
	for _, pod := range pods {
		found := outcomes.of(pod)
		switch found.Reason {
		case fitsNode.Code:
			found.Message = "nothing is bought: the pod fits a node, and waits for the scheduler"
		case Unserved:
			found.Message = cmp.Or(whyUnserved[pod], found.Message)
		}
		i, known := positions[found.Message]
		if !known {
			i = len(answer.Causes)
			positions[found.Message] = i
			answer.Causes = append(answer.Causes, Cause{Finding: found})
		}
		cause := &answer.Causes[i]
		cause.Pods = append(cause.Pods, nameOf(pod))
		if found.Until.After(cause.Until) {
			cause.Until = found.Until
		}
	}
	for _, cause := range answer.Causes {
		slices.Sort(cause.Pods)
	}
	slices.SortFunc(answer.Causes, byUrgency)
	return answer
}

func byUrgency(a, b Cause) int {
	rank := func(c Cause) int {
		if c.Reason == Unserved {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), len(b.Pods)-len(a.Pods), cmp.Compare(a.Pods[0], b.Pods[0]))
}
