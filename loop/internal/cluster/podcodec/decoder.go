package podcodec

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
)

var listMetaNumber, listItemsNumber = numberOf[corev1.PodList]("ListMeta"), numberOf[corev1.PodList]("Items")

// sparePods has the recycled ones. The struct has over a kilobyte, which is most of the garbage that a pod would leave.
var sparePods = sync.Pool{New: func() any { return &corev1.Pod{} }}

func newPod() *corev1.Pod { return sparePods.Get().(*corev1.Pod) }

// Recycle takes back a pod that nobody points into any more. What its fields pointed to stays valid.
func Recycle(pod *corev1.Pod) {
	*pod = corev1.Pod{}
	sparePods.Put(pod)
}

// decoder decodes the kept fields of pods. Its pods share slices and maps, and must not be changed.
// The zero value is ready, and safe for concurrent use.
type decoder struct {
	mu                  sync.Mutex
	workloads, metadata partCache
	buffer              []byte
}

// decodePod copies the parts that the pod shares, and decodes its own fields into the copy: Unmarshal leaves absent fields as they are.
func (d *decoder) decodePod(message []byte, pod *corev1.Pod) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	workload, err := d.workloads.decode(workloadMask, message)
	if err != nil {
		return err
	}
	metadata, err := d.metadata.decode(metadataMask, message)
	if err != nil {
		return err
	}
	if d.buffer, err = ownMask.appendTrimmed(d.buffer[:0], message); err != nil {
		return err
	}
	*pod = corev1.Pod{ObjectMeta: metadata.ObjectMeta, Spec: workload.Spec, Status: workload.Status}
	return pod.Unmarshal(d.buffer)
}

// decodeList fills a list of pointers, since a pager would copy each item out of a PodList.
func (d *decoder) decodeList(message []byte, list *metainternalversion.List) error {
	return eachField(message, func(field wireField) error {
		switch field.number {
		case listMetaNumber:
			return list.ListMeta.Unmarshal(field.content)
		case listItemsNumber:
			pod := newPod()
			list.Items = append(list.Items, pod)
			return d.decodePod(field.content, pod)
		}
		return nil
	})
}
