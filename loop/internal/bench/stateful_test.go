package bench

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"
)

const (
	diskDriver, diskClass = "disk.csi.example.com", "standard"
	setReplicas           = 100
	// attachLimit runs out before a node's cores do.
	attachLimit = 25
	// statefulLayers of a running node's pods have a volume.
	statefulLayers = 7
)

// statefulBurst has a volume for each pending pod, and for a quarter of the running ones. Every
// other pending set has volumes already, each in one zone; the rest wait for their first consumer.
func statefulBurst(b *testing.B, count int) {
	c := newCluster(b, standardGroups())
	nodes := c.addNodes(c.groups, count)
	c.store(&storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: diskClass}, Provisioner: diskDriver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	for _, node := range nodes {
		c.store(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: diskDriver, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(attachLimit))}},
		}}})
	}
	c.run("app-", deployments(anywhere), nodes, podsOnNode-statefulLayers)
	c.addStateful("db-", count*statefulLayers, func(i int) (node, zone string) { return nodes[i%count].Name, nodes[i%count].Labels[zoneKey] })
	zoneOf := map[string]string{}
	pending := count * burstPerNode
	c.addStateful("new-", pending, func(i int) (node, zone string) {
		if i/setReplicas%2 == 0 {
			zone = c.groups[i%zones].zone
		}
		zoneOf[fmt.Sprintf("new-%d-%d", i/setReplicas, i%setReplicas)] = zone
		return "", zone
	})

	d := measure(b, c.alone().scaleUp)
	checkBought(b, pending, attachLimit, d)
	for _, p := range d.Purchases {
		for _, pod := range p.Pods {
			if zone := zoneOf[pod.Name]; zone != "" && zone != p.Group.Template.Node.Labels[zoneKey] {
				b.Fatalf("%s has its volume in %s, but its node in %s", pod.Name, zone, p.Group.ID)
			}
		}
	}
}

func (c *cluster) store(object metav1.Object) { c.SetObject(c.interner.Object(object)) }

// addStateful adds pods with a claim each. One without a node is pending, and one without a zone has no volume yet.
func (c *cluster) addStateful(prefix string, pods int, where func(i int) (node, zone string)) {
	var model *corev1.Pod
	for i := range pods {
		set := fmt.Sprint(prefix, i/setReplicas)
		if i%setReplicas == 0 {
			model = apiPod(set, standardPod)
			model.OwnerReferences[0].Kind, model.OwnerReferences[0].Name = "StatefulSet", set
			model.Spec.Volumes = append(model.Spec.Volumes, corev1.Volume{Name: "data"})
		}
		pod := replicaOf(model, i)
		pod.Name = fmt.Sprint(set, "-", i%setReplicas)
		pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = pod.Name, fmt.Sprint(i%setReplicas)
		node, zone := where(i)
		pod.Spec.NodeName = node
		pod.Spec.Volumes[len(pod.Spec.Volumes)-1].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + pod.Name}
		c.addClaim(pod.Namespace, "data-"+pod.Name, zone)
		c.SetPod(c.interner.Pod(pod))
	}
}

func (c *cluster) addClaim(namespace, name, zone string) {
	size, once := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("100Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)},
		Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: new(diskClass), AccessModes: once, Resources: corev1.VolumeResourceRequirements{Requests: size}},
		Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending},
	}
	if zone != "" {
		claim.Annotations = map[string]string{storagehelpers.AnnBindCompleted: "yes"}
		claim.Spec.VolumeName, claim.Status.Phase = "pvc-"+name, corev1.ClaimBound
		c.store(&corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName},
			Spec: corev1.PersistentVolumeSpec{
				StorageClassName: diskClass, AccessModes: once, Capacity: size,
				ClaimRef:               &corev1.ObjectReference{Namespace: namespace, Name: name, UID: claim.UID},
				PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: diskDriver, VolumeHandle: "disk-" + name}},
				NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
					MatchExpressions: []corev1.NodeSelectorRequirement{{Key: zoneKey, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
				}}}},
			},
			Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
		})
	}
	c.store(claim)
}
