package podcodec

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
)

// A workload's pods mostly arrive together, in a list as in a burst, so a small cache serves. It is emptied when it is full.
const maxCachedWorkloads, maxCachedBytes = 256, 256 << 10

var listMetaNumber, listItemsNumber = numberOf[corev1.PodList]("ListMeta"), numberOf[corev1.PodList]("Items")

// decoder decodes the kept fields of pods. Its pods share slices and maps, and must not be changed.
// The zero value is ready, and safe for concurrent use.
type decoder struct {
	mu sync.Mutex
	// workloads holds pods that have only their workloadFields, by the encoding of those.
	workloads   map[string]*corev1.Pod
	cachedBytes int
	buffer      []byte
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

func (d *decoder) workload(trimmed []byte) (*corev1.Pod, error) {
	if cached := d.workloads[string(trimmed)]; cached != nil {
		return cached, nil
	}
	workload := &corev1.Pod{}
	if err := workload.Unmarshal(trimmed); err != nil {
		return nil, err
	}
	if d.workloads == nil || len(d.workloads) >= maxCachedWorkloads || d.cachedBytes >= maxCachedBytes {
		d.workloads, d.cachedBytes = map[string]*corev1.Pod{}, 0
	}
	d.workloads[string(trimmed)] = workload
	d.cachedBytes += len(trimmed)
	return workload, nil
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
