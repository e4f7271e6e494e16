package podcodec

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/simulator"
)

func encode(t testing.TB, pod *corev1.Pod) []byte {
	message, err := pod.Marshal()
	expect.NoError(t, err)
	return message
}

// checkAgainstFullDecoder takes a message as the API server would write it.
func checkAgainstFullDecoder(t *testing.T, d *decoder, message []byte) {
	t.Helper()
	var full, trimmed, got corev1.Pod
	expect.NoError(t, full.Unmarshal(message))
	expect.NoError(t, trimmed.Unmarshal(message))
	expect.NoError(t, d.decodePod(message, &got))
	clear(message) // The read buffer is used again.
	if Trim(&trimmed); !reflect.DeepEqual(&trimmed, &got) {
		t.Fatalf("the decoder differs from the full one, trimmed (-):\n%s", cmp.Diff(&trimmed, &got))
	}
	full.Spec.EphemeralContainers = nil
	interner := simulator.NewInterner()
	want, converted := interner.Pod(&full), interner.Pod(&got)
	if !want.Equal(converted) || want != nil && want.Revision != converted.Revision {
		t.Fatalf("the pod is converted to %+v, and the full one to %+v:\n%s", converted, want, cmp.Diff(&full, &got))
	}
}

// One decoder gets all the pods, so a conversion or a later pod that changed a shared workload would show.
func TestPodsDecodeAndConvertAsWithTheFullDecoder(t *testing.T) {
	random, d := rand.New(rand.NewPCG(1, 1)), &decoder{}
	for range 400 {
		checkAgainstFullDecoder(t, d, encode(t, sibling(random, 150)))
	}
}

func TestAWorkloadIsDecodedOnce(t *testing.T) {
	d, decoded, owners := &decoder{}, map[*corev1.Container]bool{}, map[*metav1.OwnerReference]bool{}
	for n := range 30 {
		pod := &corev1.Pod{}
		expect.NoError(t, d.decodePod(encode(t, runningPod(n%3, n)), pod))
		decoded[&pod.Spec.Containers[0]] = true
		owners[&pod.OwnerReferences[0]] = true
	}
	expect.Equal(t, "decoded workloads", len(decoded), 3)
	expect.Equal(t, "decoded owners", len(owners), 3)
}

func TestRecyclingAPodChangesNothingThatWasMadeOfIt(t *testing.T) {
	random, d := rand.New(rand.NewPCG(2, 2)), &decoder{}
	for range 400 {
		message, pod, kept := encode(t, sibling(random, 150)), newPod(), &corev1.Pod{}
		expect.NoError(t, d.decodePod(message, pod))
		expect.NoError(t, new(decoder).decodePod(message, kept))
		converted := simulator.NewInterner().Pod(pod)
		Recycle(pod)
		if want := simulator.NewInterner().Pod(kept); !reflect.DeepEqual(converted, want) {
			t.Fatalf("got %+v, want %+v", converted, want)
		}
	}
}

func TestEvictionFromTheCacheChangesNoPod(t *testing.T) {
	d, pods := &decoder{}, make([]corev1.Pod, 3*cachedParts)
	for range 2 {
		for i := range pods {
			expect.NoError(t, d.decodePod(encode(t, &corev1.Pod{Spec: corev1.PodSpec{Priority: new(int32(i))}}), &pods[i]))
		}
		for i := range pods {
			expect.Equal(t, "priority", int(*pods[i].Spec.Priority), i)
		}
	}
}

func TestATruncatedPodIsRefused(t *testing.T) {
	message := encode(t, runningPod(0, 0))
	for length := range message {
		if full := (&corev1.Pod{}); length%7 == 0 && full.Unmarshal(message[:length]) != nil {
			if new(decoder).decodePod(message[:length], &corev1.Pod{}) == nil {
				t.Fatalf("the first %d of %d bytes were accepted", length, len(message))
			}
		}
	}
}

// No bytes may cause a panic. Whatever pod the full decoder finds in them must survive the API server's encoding.
func FuzzDecodePod(f *testing.F) {
	for seed := range int64(8) {
		f.Add(encode(f, randomPod(seed)))
	}
	f.Add(encode(f, runningPod(0, 0)))
	f.Fuzz(func(t *testing.T, message []byte) {
		d := &decoder{}
		_ = d.decodePod(message, &corev1.Pod{})
		_ = d.decodeList(message, &metainternalversion.List{})
		if pod := (&corev1.Pod{}); pod.Unmarshal(message) == nil {
			checkAgainstFullDecoder(t, d, encode(t, pod))
		}
	})
}
