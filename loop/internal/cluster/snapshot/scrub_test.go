package snapshot

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/simulator"
)

// filler sets every field, so that a new one in the API is tried too.
func filler(seed int64, nilChance float64) *randfill.Filler {
	return randfill.NewWithSeed(seed).NilChance(nilChance).NumElements(1, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(c.Int63n(1000), resource.DecimalSI)
		},
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(e *runtime.RawExtension, _ randfill.Continue) { e.Raw = []byte(`"secret"`) },
	)
}

func TestNoPlaceForASecretIsWritten(t *testing.T) {
	s := &Snapshot{}
	for _, o := range []Object{
		&corev1.Pod{}, &corev1.Node{}, &corev1.Namespace{}, &corev1.ReplicationController{}, &corev1.PersistentVolume{}, &corev1.PersistentVolumeClaim{},
		&appsv1.DaemonSet{}, &appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &batchv1.Job{},
		&storagev1.StorageClass{}, &storagev1.VolumeAttachment{}, &resourcev1.ResourceClaim{}, &resourcev1.DeviceClass{},
	} {
		filler(1, 0).Fill(o)
		scrub(o)
		s.put(o)
	}
	var out bytes.Buffer
	expect.NoError(t, s.Write(&out))
	if pod := All[*corev1.Pod](s)[0]; pod.Spec.Containers[0].Image != "" {
		t.Error("an image is written")
	}
	for _, key := range strings.Fields(`env envFrom command args livenessProbe lifecycle annotations managedFields message secret
		imagePullSecrets secretRef volumeAttributes parameters options mountOptions attachmentMetadata addresses`) {
		if i := strings.Index(out.String(), `"`+key+`"`); i >= 0 {
			t.Errorf("%s is written: %s", key, out.String()[max(0, i-80):i+40])
		}
	}
}

// keepOneSource makes a volume as valid as it needs to be.
func keepOneSource[T any](source *T, choice int) {
	fields := reflect.ValueOf(source).Elem()
	for i := range fields.NumField() {
		if i != choice%fields.NumField() {
			fields.Field(i).SetZero()
		}
	}
}

func TestScrubbingChangesNothingForTheEngine(t *testing.T) {
	interner := simulator.NewInterner()
	for seed := range int64(200) {
		pod, node := &corev1.Pod{}, &corev1.Node{}
		filler(seed, 0.3).Fill(pod)
		filler(seed, 0.3).Fill(node)
		pod.Spec.EphemeralContainers = nil // A replacement would not have them.
		for i := range pod.Spec.Volumes {
			keepOneSource(&pod.Spec.Volumes[i].VolumeSource, int(seed)+i)
		}
		if seed%2 == 0 {
			pod.Spec.NodeName = ""
		}
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x", "cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
		wholePod, wholeNode := interner.Pod(pod.DeepCopy()), simulator.NewNode(node.DeepCopy())
		scrub(pod)
		scrub(node)
		if !wholePod.Equal(interner.Pod(pod)) || !wholeNode.Equal(simulator.NewNode(node)) {
			t.Fatalf("seed %d: the pod or the node has changed", seed)
		}
		for _, o := range []Object{
			&corev1.PersistentVolume{}, &corev1.PersistentVolumeClaim{}, &storagev1.StorageClass{}, &storagev1.CSINode{}, &storagev1.VolumeAttachment{},
		} {
			filler(seed, 0.5).Fill(o)
			if volume, is := o.(*corev1.PersistentVolume); is {
				keepOneSource(&volume.Spec.PersistentVolumeSource, int(seed))
			}
			o.SetAnnotations(map[string]string{
				"pv.kubernetes.io/bind-completed": "yes", "volume.kubernetes.io/selected-node": "n",
				"volume.beta.kubernetes.io/storage-class": "c", "storage.alpha.kubernetes.io/migrated-plugins": "p",
			})
			whole := interner.Object(o.DeepCopyObject().(Object))
			if scrub(o); !reflect.DeepEqual(whole, interner.Object(o)) {
				t.Fatalf("seed %d: the %s has changed", seed, kindOf(o))
			}
		}
	}
}

func TestTheOptionsOfFormat1StillDecode(t *testing.T) {
	file, err := os.Open("../../../commands/testdata/format-1/snapshot.json")
	expect.NoError(t, err)
	defer file.Close()
	s := &Snapshot{}
	expect.NoError(t, s.Read(File{Text: file}))
	found, err := s.Installation()
	expect.NoError(t, err)
	decoder := json.NewDecoder(bytes.NewReader(found.State.Setup.Options))
	decoder.DisallowUnknownFields()
	expect.NoError(t, decoder.Decode(&config.Options{}))
}
