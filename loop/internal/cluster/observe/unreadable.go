package observe

import (
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// read converts an object. Every replica gets the same ones, so a panic must not end the process.
func (m *reflectorStore[O, T]) read(object O) (value T, present bool) {
	value, err := recovery.Get(func() (T, error) { return m.convert(object), nil })
	if err == nil {
		return value, true
	}
	if m.unreadable != nil {
		m.unreadable(fmt.Errorf("cannot read %s %s: %w", m.resource, klog.KObj(object), err))
	}
	if m.standIn == nil {
		return value, false
	}
	return m.standIn(object), true
}

// StandInPod takes the place of a pod whose conversion panics. If pending, it causes no purchase.
// If bound, it must not be evicted, and fills its node, since nobody knows what room it leaves.
func StandInPod(interner *simulator.Interner, pod *corev1.Pod) *simulator.Pod {
	bare := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, CreationTimestamp: pod.CreationTimestamp},
		Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, Priority: new(int32(math.MaxInt32))},
		Status:     corev1.PodStatus{Phase: pod.Status.Phase},
	}
	if pod.Spec.NodeName != "" {
		bare.Spec.Overhead = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10k"), corev1.ResourceMemory: resource.MustParse("32Ti")}
	}
	standIn := interner.Pod(bare)
	if standIn != nil {
		standIn.Traits = &simulator.Traits{Unreadable: true}
	}
	return standIn
}

func standInNode(node *corev1.Node) *simulator.Node {
	return view.StandInNode(&simulator.Node{Name: node.Name, ProviderID: node.Spec.ProviderID, UID: node.UID, Created: node.CreationTimestamp.Time})
}

// standInPDB allows no eviction in its whole namespace.
func standInPDB(pdb *policyv1.PodDisruptionBudget) row[*view.PDB] {
	return row[*view.PDB]{pdb.UID, &view.PDB{Namespace: pdb.Namespace, Name: pdb.Name, Selector: labels.Everything()}}
}
