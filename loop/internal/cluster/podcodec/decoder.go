package podcodec

import (
	"bytes"
	"sync"

	"github.com/cespare/xxhash/v2"
	corev1 "k8s.io/api/core/v1"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
)

// A workload's pods mostly arrive together, in a list as in a burst, so a small cache serves.
const cachedWorkloads = 256

var listMetaNumber, listItemsNumber = numberOf[corev1.PodList]("ListMeta"), numberOf[corev1.PodList]("Items")

// decoder decodes the kept fields of pods. Its pods share slices and maps, and must not be changed.
// The zero value is ready, and safe for concurrent use.
type decoder struct {
	mu sync.Mutex
	// workloads is a direct-mapped cache: the hash of an encoding picks the one entry that may hold it.
	workloads [cachedWorkloads]cachedWorkload
	buffer    []byte
}

// cachedWorkload is a pod that has only its workloadFields, and the encoding of those.
type cachedWorkload struct {
	encoded []byte
	pod     corev1.Pod
}

// decodePod copies the pod's workload, and decodes its own fields into the copy: Unmarshal leaves absent fields as they are.
func (d *decoder) decodePod(message []byte, pod *corev1.Pod) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.buffer, err = workloadMask.appendTrimmed(d.buffer[:0], message); err != nil {
		return err
	}
	workload, err := d.workload(d.buffer)
	if err != nil {
		return err
	}
	if d.buffer, err = ownMask.appendTrimmed(d.buffer[:0], message); err != nil {
		return err
	}
	*pod = *workload
	return pod.Unmarshal(d.buffer)
}

// workload returns a pod that is valid until the next call.
func (d *decoder) workload(trimmed []byte) (*corev1.Pod, error) {
	entry := &d.workloads[xxhash.Sum64(trimmed)%cachedWorkloads]
	if bytes.Equal(entry.encoded, trimmed) {
		return &entry.pod, nil
	}
	*entry = cachedWorkload{encoded: bytes.Clone(trimmed)}
	if err := entry.pod.Unmarshal(trimmed); err != nil {
		*entry = cachedWorkload{}
		return nil, err
	}
	return &entry.pod, nil
}

// decodeList fills a list of pointers, since a pager would copy each item out of a PodList.
func (d *decoder) decodeList(message []byte, list *metainternalversion.List) error {
	return eachField(message, func(field wireField) error {
		switch field.number {
		case listMetaNumber:
			return list.ListMeta.Unmarshal(field.content)
		case listItemsNumber:
			pod := &corev1.Pod{}
			list.Items = append(list.Items, pod)
			return d.decodePod(field.content, pod)
		}
		return nil
	})
}
