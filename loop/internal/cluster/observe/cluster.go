package observe

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/podcodec"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// handlers say how the objects of one resource change what the observer holds. They run under its lock, and report
// whether they had an effect.
type handlers[O Object, T any] struct {
	// convert, standIn and recycle are those of a reflectorStore, and run outside the lock.
	convert, standIn func(O) T
	recycle          func(O)
	set              func(O, T) bool
	remove           func(O) bool
	replace          func([]T) bool
	// changed and reached, if set, are the resource's entries in the observer's position.
	changed, reached *string
}

func newWatch[O Object, T any](o *Observer, source Source, h handlers[O, T]) watcher {
	edit := func(changed, reached string, change func() bool) {
		o.edit(func() bool {
			if h.reached != nil {
				*h.changed, *h.reached = lastChange(*h.changed, changed, reached), reached
			}
			return change()
		})
	}
	store := &reflectorStore[O, T]{
		watchHealth: watchHealth{resource: source.Resource},
		source:      source,
		convert:     h.convert,
		standIn:     h.standIn,
		recycle:     h.recycle,
		set: func(full O, value T) {
			edit(full.GetResourceVersion(), full.GetResourceVersion(), func() bool { return h.set(full, value) })
		},
		remove: func(full O) {
			edit(full.GetResourceVersion(), full.GetResourceVersion(), func() bool { return h.remove(full) })
		},
		replace: func(values []T, newest, listed string) {
			edit(newest, listed, func() bool { return h.replace(values) })
		},
	}
	if h.reached != nil {
		store.bookmark = func(version string) {
			o.mu.Lock()
			defer o.mu.Unlock()
			*h.reached = version
		}
	}
	return store
}

// lastChange forgets a change that is ahead of where the watch now is: a restore of etcd has undone it.
func lastChange(before, changed, reached string) string {
	if ledger.Later(reached, before) != reached {
		return changed
	}
	return ledger.Later(before, changed)
}

func allNamespaces(client cache.Getter, resource string) Source {
	return NewSource(client, resource, corev1.NamespaceAll, metav1.ListOptions{})
}

func (o *Observer) podWatch() watcher {
	unfinished := metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	source := Source{"pods", o.pods}.narrowed(unfinished)
	return newWatch(o, source, handlers[*corev1.Pod, *simulator.Pod]{
		convert: o.convertPod,
		standIn: func(pod *corev1.Pod) *simulator.Pod { return StandInPod(o.interner, pod) },
		set: func(full *corev1.Pod, pod *simulator.Pod) bool {
			if pod == nil {
				return o.deletePod(full)
			}
			return o.setPod(pod)
		},
		remove: o.deletePod,
		replace: func(pods []*simulator.Pod) bool {
			return o.cluster.ReplacePods(slices.DeleteFunc(pods, func(pod *simulator.Pod) bool { return pod == nil }))
		},
		recycle: podcodec.Recycle,
		changed: &o.position.Changed.Pods,
		reached: &o.position.Reached.Pods,
	})
}

// setPod reports an effect only if that is more than churn.
func (o *Observer) setPod(pod *simulator.Pod) bool {
	if !o.cluster.SetPod(pod) {
		return false
	}
	o.workloads.noteMember(pod)
	if pod.Unschedulable {
		o.noteArrival(pod)
		o.hurryPods() // Scale-up takes a pause in the arrivals for the end of a burst.
		return true
	}
	// A per-node pod can change a template, and a PodGroup's member can complete a gang.
	if pod.PerNode() || pod.Traits.Member != nil {
		return true
	}
	o.Churned.Fire()
	return false
}

// deletePod reports no effect, since that is always churn.
func (o *Observer) deletePod(pod *corev1.Pod) bool {
	if o.cluster.DeletePod(pod.Namespace, pod.Name) {
		o.Churned.Fire()
	}
	return false
}

func (o *Observer) convertPod(pod *corev1.Pod) *simulator.Pod {
	if int(ptr.Deref(pod.Spec.Priority, 0)) < o.options.ExpendableBelow {
		return o.interner.ExpendablePod(pod)
	}
	converted := o.interner.Pod(pod)
	if converted != nil && o.bypasses(pod) {
		converted.Unschedulable = true
	}
	return converted
}

// bypasses says whether a pod counts as unschedulable before its scheduler has tried it.
func (o *Observer) bypasses(pod *corev1.Pod) bool {
	tried := func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled && c.Reason != "" }
	return slices.Contains(o.options.Bypassed, pod.Spec.SchedulerName) && pod.Spec.NodeName == "" &&
		pod.DeletionTimestamp == nil && len(pod.Spec.SchedulingGates) == 0 && !slices.ContainsFunc(pod.Status.Conditions, tried)
}

func (o *Observer) nodeWatch() watcher {
	return newWatch(o, allNamespaces(o.client.CoreV1().RESTClient(), "nodes"), handlers[*corev1.Node, *simulator.Node]{
		convert: convertNode,
		standIn: standInNode,
		set:     func(_ *corev1.Node, node *simulator.Node) bool { return o.cluster.SetNode(node) },
		remove:  func(node *corev1.Node) bool { return o.cluster.DeleteNode(node.Name) },
		replace: o.cluster.ReplaceNodes,
		changed: &o.position.Changed.Nodes,
		reached: &o.position.Reached.Nodes,
	})
}

func convertNode(full *corev1.Node) *simulator.Node {
	node := simulator.NewNode(full)
	for _, key := range []string{view.CordonAnnotation, view.MarkedByAnnotation} {
		if value, has := full.Annotations[key]; has {
			node.Annotations = labels.Merge(node.Annotations, labels.Set{key: value})
		}
	}
	return node
}

func (o *Observer) daemonSetWatch() watcher {
	return newWatch(o, allNamespaces(o.client.AppsV1().RESTClient(), "daemonsets"), handlers[*appsv1.DaemonSet, *simulator.Pod]{
		convert: o.interner.DaemonSet,
		set:     func(_ *appsv1.DaemonSet, pod *simulator.Pod) bool { return o.cluster.SetDaemonSet(pod) },
		remove:  func(set *appsv1.DaemonSet) bool { return o.cluster.DeleteDaemonSet(set.Namespace, set.Name) },
		replace: o.cluster.ReplaceDaemonSets,
	})
}

func (o *Observer) namespaceWatch() watcher {
	return newWatch(o, allNamespaces(o.client.CoreV1().RESTClient(), "namespaces"), handlers[*corev1.Namespace, *corev1.Namespace]{
		convert: identity[*corev1.Namespace],
		set: func(namespace, _ *corev1.Namespace) bool {
			return o.cluster.SetNamespace(namespace.Name, namespace.Labels)
		},
		remove: func(namespace *corev1.Namespace) bool { return o.cluster.DeleteNamespace(namespace.Name) },
		replace: func(namespaces []*corev1.Namespace) bool {
			byName := map[string]map[string]string{}
			for _, namespace := range namespaces {
				byName[namespace.Name] = namespace.Labels
			}
			return o.cluster.ReplaceNamespaces(byName)
		},
	})
}

// identity is the conversion for objects that are few or small.
func identity[O Object](object O) O { return object }
