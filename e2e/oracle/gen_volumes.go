package oracle

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
)

// mountVolumes gives a pod volumes of its own, or ones that earlier pods have.
func (d *draft) mountVolumes(pod *corev1.Pod) {
	for i := range pick(d.dice, 1, 1, 2) {
		v := corev1.Volume{Name: "v" + strconv.Itoa(i)}
		switch n := d.IntN(100); {
		case n < 15:
			v.VolumeSource = d.inlineDisk()
		case n < 25:
			d.makeEphemeral(pod, &v)
		default:
			v.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: d.claimName(pod)}
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, v)
	}
}

func (d *dice) inlineDisk() corev1.VolumeSource {
	disk, readOnly := pick(d, "1", "1", "2"), d.chance(50)
	return pick(d,
		corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-" + disk, ReadOnly: readOnly}},
		corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: "disk" + disk, ReadOnly: readOnly}},
		corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{TargetPortal: "portal", IQN: "iqn.2001-04.com.example:" + disk, ISCSIInterface: "default", ReadOnly: readOnly}},
		corev1.VolumeSource{RBD: &corev1.RBDVolumeSource{
			CephMonitors: some(d, 2, "m1", "m2"), RBDPool: "rbd", RBDImage: disk, RadosUser: "admin", Keyring: "/etc/ceph/keyring", ReadOnly: readOnly,
		}},
	)
}

func (d *draft) makeEphemeral(pod *corev1.Pod, v *corev1.Volume) {
	claim := d.addClaim(pod, ephemeral.VolumeClaimName(pod, v))
	if pod.Spec.NodeName != "" || d.chance(90) {
		claim.OwnerReferences = ownedBy(pod)
	} else {
		d.stuck = append(d.stuck, pod.Name)
	}
	v.Ephemeral = &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim.Spec}}
	v.Ephemeral.VolumeClaimTemplate.Spec.VolumeName = ""
}

func ownedBy(pod *corev1.Pod) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))}
}

func (d *draft) claimName(pod *corev1.Pod) string {
	shareable := slices.DeleteFunc(slices.Clone(d.VolumeClaims), func(c *corev1.PersistentVolumeClaim) bool {
		// The scheduler would look for two volumes if one pod mounted an unbound claim twice.
		twice := c.Spec.VolumeName == "" && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == c.Name
		})
		return c.Namespace != pod.Namespace || !strings.HasPrefix(c.Name, "claim") || twice
	})
	switch {
	case pod.Spec.NodeName == "" && d.chance(2):
		return "missing"
	case len(shareable) > 0 && d.chance(30):
		return pick(d.dice, shareable...).Name
	default:
		return d.addClaim(pod, "claim"+strconv.Itoa(len(d.VolumeClaims))).Name
	}
}

// addClaim makes a claim in any state that it can be in. A running pod's is bound.
func (d *draft) addClaim(pod *corev1.Pod, name string) *corev1.PersistentVolumeClaim {
	class := pick(d.dice, "anywhere", "anywhere", "anywhere", "zonal", "zonal", localClass, localClass, trackedClass, trackedClass, "in-tree", "immediate")
	claim := defaulted(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, UID: types.UID(name)},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class,
			AccessModes:      some(d.dice, 1, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteOnce, corev1.ReadWriteMany, corev1.ReadWriteOncePod),
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: d.amount("1Gi", "1Gi", "2Gi")}},
		},
	})
	if d.chance(5) {
		claim.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{zoneKey: "a"}}
	}
	if d.chance(5) {
		claim.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
	}
	switch {
	case pod.Spec.NodeName != "" || d.chance(45):
		d.bindClaim(claim, pod.Spec.NodeName)
	case class != localClass && d.chance(10):
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnSelectedNode, d.someNode())
	case d.chance(8):
		pv := d.addVolume(class)
		pv.Spec.ClaimRef, pv.Status.Phase = referTo(claim), corev1.VolumeAvailable
	}
	if d.chance(2) {
		claim.DeletionTimestamp = new(metav1.Unix(1e9, 0))
	}
	d.VolumeClaims = append(d.VolumeClaims, claim)
	return claim
}

func (d *draft) bindClaim(claim *corev1.PersistentVolumeClaim, node string) {
	pv := d.addVolume(*claim.Spec.StorageClassName)
	pv.Spec.AccessModes, pv.Spec.ClaimRef, pv.Status.Phase = claim.Spec.AccessModes, referTo(claim), corev1.VolumeBound
	claim.Spec.VolumeName, claim.Status.Phase = pv.Name, corev1.ClaimBound
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	switch {
	case pv.Spec.CSI == nil || pv.Spec.CSI.Driver != diskDriver:
	case node != "" && d.chance(70):
		d.attach(pv.Name, node)
	case node == "" && d.chance(15):
		d.attach(pv.Name, pick(d.dice, d.Nodes...).Name) // Left by the pod's predecessor.
	}
}

func referTo(claim *corev1.PersistentVolumeClaim) *corev1.ObjectReference {
	return &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
}
