package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/simulator"
)

// noteMissingKinds tells of the kinds that kubectl was evidently not asked for. Missing
// controllers are assumed to exist, or each of their pods would hold its node.
func (s *Snapshot) noteMissingKinds() {
	present, nodes := map[string]bool{}, map[string]bool{}
	for _, o := range s.Objects {
		present[kindOf(o)] = present[kindOf(o)] || !s.manifests[o]
	}
	for _, node := range All[*corev1.Node](s) {
		nodes[node.Name] = true
	}
	gaps := map[string]string{} // What follows from each missing kind.
	assumed := map[types.UID]*appsv1.ReplicaSet{}
	onUnknownNodes := 0
	if _, given := present["PodDisruptionBudget"]; !given {
		gaps["PodDisruptionBudget"] = "none holds a node"
	}
	if _, given := present["Pod"]; !given && len(nodes) > 0 {
		gaps["Pod"] = "every node seems empty"
	}
	bound := func(claim *corev1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName != "" }
	if _, given := present["PersistentVolume"]; !given && slices.ContainsFunc(All[*corev1.PersistentVolumeClaim](s), bound) {
		gaps["PersistentVolume"] = "pods with bound claims fit nowhere"
	}
	usesClaim := func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }
	for _, pod := range All[*corev1.Pod](s) {
		if pod.Spec.NodeName != "" && !nodes[pod.Spec.NodeName] {
			onUnknownNodes++
		}
		if _, given := present["PersistentVolumeClaim"]; !given && slices.ContainsFunc(pod.Spec.Volumes, usesClaim) {
			gaps["PersistentVolumeClaim"] = "pods with claims fit nowhere"
		}
		switch owner := simulator.OwnerOf(pod); {
		case present[owner.Kind]:
		case owner.Kind == "DaemonSet":
			gaps[owner.Kind] = "new nodes seem to have more room than they would"
		case slices.Contains([]string{"ReplicaSet", "ReplicationController", "StatefulSet", "Job"}, owner.Kind):
			gaps[owner.Kind] = "those that pods name are taken to exist"
			if assumed[owner.UID] == nil { // Views know a controller by its UID alone, so one kind can stand for all.
				assumed[owner.UID] = &appsv1.ReplicaSet{
					ObjectMeta: metav1.ObjectMeta{Name: string(owner.UID), UID: owner.UID},
					Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32)},
				}
				s.put(assumed[owner.UID])
			}
			*assumed[owner.UID].Spec.Replicas++
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(gaps)) {
		s.notef("the cluster's %ss are not in the input, so %s", kind, gaps[kind])
	}
	if onUnknownNodes > 0 {
		s.notef("pods on nodes that are not in the input are left out: %d", onUnknownNodes)
	}
}

// Unused tells of objects that are in no view, and have no other effect either.
func (s *Snapshot) Unused(notInView []Object) (notes []string) {
	counts := map[string]int{}
	for _, kind := range s.unknownKinds {
		counts[kind]++
	}
	for _, o := range notInView {
		switch o.(type) {
		case *corev1.ConfigMap, *coordinationv1.Lease, *appsv1.Deployment:
		case *optional.Object:
			if apiOf(o) != optional.PriorityClasses { // Admit has read those.
				counts[kindOf(o)+" without "+apiOf(o).Flag]++
			}
		default:
			version, kind := o.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
			counts[version+" "+kind]++
		}
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, counts[kind]))
	}
	if len(kinds) > 0 {
		notes = append(notes, "these kinds play no part: "+strings.Join(kinds, ", "))
	}
	return notes
}
