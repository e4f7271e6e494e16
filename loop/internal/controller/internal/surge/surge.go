// Package surge makes a ReplicaSet start an extra pod without changing its size, and undoes that.
//
// A ReplicaSet counts only the pods that have its pod-template-hash. A pod that loses the label is detached: it keeps
// running, Services and PDBs still select it, and the ReplicaSet makes another. Raising the Deployment's replicas instead
// would compete with whoever owns that field, and would raise a PDB of maxUnavailable: 0 or minAvailable: 100% with it.
package surge

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// Detach takes the pod out of its ReplicaSet, and says whether it did. The ReplicaSet stays an owner, so that
// the pod is deleted with it, and no GitOps controller takes the pod for an object to prune.
func Detach(ctx context.Context, client kubernetes.Interface, s ledger.Surge) (bool, error) {
	pod, err := read(ctx, client, s)
	if pod == nil || !metav1.HasLabel(pod.ObjectMeta, hashLabel) {
		return false, err
	}
	detached := pod.DeepCopy()
	ref := simulator.ReplicaSetRef(detached)
	if ref == nil || ref.UID != s.Owner {
		return false, fmt.Errorf("pod %s/%s has left its ReplicaSet", s.Namespace, s.Name)
	}
	ref.Controller = new(false)
	renameLabel(detached, hashLabel, simulator.SurgedLabel)
	err = patch(ctx, client, pod, detached)
	return err == nil, err
}

// Reattach gives a detached pod back, and says whether it did. The ReplicaSet then deletes the pod that it has too
// many, and prefers one that is not Ready. It needs only the surge's pod: all else is on that.
func Reattach(ctx context.Context, client kubernetes.Interface, s ledger.Surge) (bool, error) {
	pod, err := read(ctx, client, s)
	if pod == nil || !metav1.HasLabel(pod.ObjectMeta, simulator.SurgedLabel) {
		return false, err
	}
	attached := pod.DeepCopy()
	if ref := simulator.ReplicaSetRef(attached); ref != nil && metav1.GetControllerOfNoCopy(attached) == nil {
		ref.Controller = new(true)
	}
	renameLabel(attached, simulator.SurgedLabel, hashLabel)
	err = patch(ctx, client, pod, attached)
	return err == nil, err
}

// Replaced returns the detached pod if a live read shows that its ReplicaSet has enough available pods without it,
// and otherwise nil. Evict it with its resourceVersion as a precondition: once it is reattached, the extra pod may go.
func Replaced(ctx context.Context, client kubernetes.Interface, s ledger.Surge, wanted int, minReady time.Duration) (*corev1.Pod, error) {
	pod, err := read(ctx, client, s)
	if pod == nil || !metav1.HasLabel(pod.ObjectMeta, simulator.SurgedLabel) {
		return nil, err
	}
	sameTemplate := labels.Set{hashLabel: pod.Labels[simulator.SurgedLabel]}
	list, err := client.CoreV1().Pods(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: sameTemplate.String()})
	if err != nil {
		return nil, err
	}
	count := 0
	for i := range list.Items {
		if other := &list.Items[i]; other.UID != pod.UID && simulator.OwnerOf(other).UID == s.Owner && available(other, minReady) {
			count++
		}
	}
	if count < wanted {
		return nil, nil
	}
	return pod, nil
}

func available(pod *corev1.Pod, minReady time.Duration) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return pod.DeletionTimestamp == nil && (minReady == 0 || time.Since(c.LastTransitionTime.Time) >= minReady)
		}
	}
	return false
}

// read returns nil for a pod that is gone or terminating.
func read(ctx context.Context, client kubernetes.Interface, s ledger.Surge) (*corev1.Pod, error) {
	pod, err := client.CoreV1().Pods(s.Namespace).Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if err != nil || pod.UID != s.Pod || pod.DeletionTimestamp != nil {
		return nil, nil
	}
	return pod, nil
}

func renameLabel(pod *corev1.Pod, from, to string) {
	pod.Labels[to] = pod.Labels[from]
	delete(pod.Labels, from)
}

// patch is a conditional update of the metadata. The label and the owner change together, so no controller sees half of it.
func patch(ctx context.Context, client kubernetes.Interface, before, after *corev1.Pod) error {
	unversioned := corev1.Pod{ObjectMeta: before.ObjectMeta}
	unversioned.ResourceVersion = "" // So that the difference has it.
	from, err := json.Marshal(unversioned)
	if err != nil {
		return err
	}
	to, err := json.Marshal(corev1.Pod{ObjectMeta: after.ObjectMeta})
	if err != nil {
		return err
	}
	difference, err := strategicpatch.CreateTwoWayMergePatch(from, to, corev1.Pod{})
	if err != nil {
		return err
	}
	_, err = client.CoreV1().Pods(before.Namespace).Patch(ctx, before.Name, types.StrategicMergePatchType, difference, metav1.PatchOptions{})
	return err
}
