//go:build e2e

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// diskIn makes a volume that only one zone's nodes can attach, and a claim for it.
func (s *story) diskIn(zone string) podOption {
	s.t.Helper()
	name, volumes := s.Namespace+"-"+zone, s.Client.CoreV1().PersistentVolumes()
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
	_, err := volumes.Create(s.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes,
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disks.example.com", VolumeHandle: name}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
			}},
		},
	}, metav1.CreateOptions{})
	expect.NoError(s.t, err)
	s.t.Cleanup(func() { expect.NoError(s.t, volumes.Delete(s.ctx, name, metav1.DeleteOptions{})) })
	_, err = s.Client.CoreV1().PersistentVolumeClaims(s.Namespace).Create(s.ctx, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: name, StorageClassName: new(""), AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size},
		},
	}, metav1.CreateOptions{})
	expect.NoError(s.t, err)
	return func(p *corev1.PodTemplateSpec) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
}

func TestAPodWithAVolumeIsBoughtForAndMovedWithinItsZone(t *testing.T) {
	s := newStory(t,
		group("blue-a", inShard("blue"), zone("a")), group("blue-b", inShard("blue"), zone("b")),
		group("green-a", inShard("green"), zone("a")), group("green-b", inShard("green"), zone("b")),
	)
	s.start(3)
	s.configure("shards: {green: {mode: paused}}")

	s.deploy(1, app("database", s.diskIn("b")))
	s.until(running("database").is(1), bought("blue-b").is(1))

	s.configure(evacuateBlue)
	s.until(nodes("blue-*").is(0), running("database").is(1))
	s.settles(evicted("database").is(1), bought("green-b").is(1), bought("*-a").is(0))
}
