package simulator

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// unknownPriority is that of a DaemonSet's template which names a PriorityClass. Only a real pod shows its value.
const unknownPriority = math.MinInt32

// Daemon is what a real pod shows of its DaemonSet. Admission may have changed both figures.
type Daemon struct {
	Requests Resources
	Priority int32
	// Pending means that the pod has found no room on its node.
	Pending bool
}

// Daemons is keyed by the entries of Snapshot.DaemonSets.
type Daemons map[*Pod]Daemon

// DaemonOf returns what a real pod shows.
func DaemonOf(pod *Pod) Daemon {
	return Daemon{Requests: pod.Shape.Requests, Priority: pod.Shape.Priority, Pending: pod.Node == "" && pod.Unschedulable}
}

// DaemonSet returns the entry of DaemonSets with the given name, or nil.
func (s *Snapshot) DaemonSet(namespace, name string) *Pod {
	i, found := slices.BinarySearchFunc(s.DaemonSets, objectName{namespace, name}, func(set *Pod, wanted objectName) int {
		return cmp.Or(cmp.Compare(set.Namespace(), wanted.namespace), cmp.Compare(set.Name, wanted.name))
	})
	if !found {
		return nil
	}
	return s.DaemonSets[i]
}

// DaemonSetOf returns the entry of DaemonSets that owns the pod, or nil.
func (s *Snapshot) DaemonSetOf(pod *Pod) *Pod {
	if pod.Traits.Owner.Kind != daemonSetKind {
		return nil
	}
	return s.DaemonSet(pod.Namespace(), pod.Traits.Owner.Name)
}

// workloadKinds make a number of pods that does not follow the number of nodes.
var workloadKinds = []string{"ReplicaSet", "ReplicationController", "StatefulSet", "Job"}

// DaemonOrMirror says whether a pod is a DaemonSet's or a mirror pod. No drain moves those to another node.
func (p *Pod) DaemonOrMirror() bool { return p.Traits.Daemon || p.Traits.Mirror }

// PerNode says whether each node gets a pod like this one. A custom controller
// shows that by its kind, or by pinning its pods by node name as a DaemonSet does.
func (p *Pod) PerNode() bool {
	kind := p.Traits.Owner.Kind
	return p.DaemonOrMirror() || strings.Contains(kind, daemonSetKind) ||
		kind != "" && slices.Contains(p.Shape.rules.keys, nameKey) && !slices.Contains(workloadKinds, kind)
}

// RestoreDaemonSetPods gives a node of the snapshot the DaemonSet pods that its group's template has and that it lacks.
func (w *World) RestoreDaemonSetPods(t *NodeTemplate, node int) {
	for _, daemon := range w.daemonsFor(t, node) {
		sameSet := func(pod *Pod) bool { return pod.Traits.Owner.UID == daemon.Traits.Owner.UID }
		if !slices.ContainsFunc(w.snapshot.Nodes[node].Pods, sameSet) {
			w.Place(daemon, node)
		}
	}
}

// daemonsFor returns the DaemonSet pods that take room on a node just added from a template.
// Those of the sample come first. The others follow by priority, each if it fits what is left.
func (w *World) daemonsFor(t *NodeTemplate, node int) (pods []*Pod) {
	described := w.nodes.At(node).asNode()
	free := *w.free.At(node)
	type candidate struct {
		set *Pod
		Daemon
	}
	var others []candidate
	take := func(c candidate) {
		pods = append(pods, w.withRequests(c.set, c.Requests))
		free = free.Plus(c.Requests, -1)
	}
	for _, set := range w.snapshot.DaemonSets {
		if set.Node != "" || !MatchesNodeRules(set, described) {
			continue
		}
		daemon, sampled := t.Daemons[set]
		if !sampled {
			daemon = t.expected(set)
		}
		switch {
		case t.Preemptor != nil && (daemon.Priority < *t.Preemptor || daemon.Pending && t.Sample != ""):
			continue
		case sampled:
			take(candidate{set, daemon})
		// Any ordinary pod preempts those below zero.
		case daemon.Priority >= 0 || daemon.Priority == unknownPriority:
			others = append(others, candidate{set, daemon})
		}
	}
	slices.SortStableFunc(others, func(a, b candidate) int { return cmp.Compare(b.Priority, a.Priority) })
	for _, c := range others {
		if free.Covers(&c.Requests) {
			take(c)
		}
	}
	return pods
}

// expected is for a DaemonSet that has no pod on the sample.
func (t *NodeTemplate) expected(set *Pod) Daemon {
	if daemon, seen := t.Elsewhere[set]; seen {
		return daemon
	}
	return DaemonOf(set)
}

// resizedDaemon keys the copies that withRequests has made, so that templates share them.
type resizedDaemon struct {
	set      *Pod
	requests string
}

func (w *World) withRequests(set *Pod, requests Resources) *Pod {
	if set.Shape.Requests.Equal(requests) {
		return set
	}
	encoded := appendResources(nil, requests)
	return w.resized.get(resizedDaemon{set, string(encoded)}, func() *Pod {
		pod := new(*set)
		pod.Shape = set.Shape.variant(encoded, "")
		pod.Shape.Requests = requests
		return pod
	})
}
