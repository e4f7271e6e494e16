package podcodec

import (
	"bytes"

	"github.com/cespare/xxhash/v2"
	corev1 "k8s.io/api/core/v1"
)

// A workload's pods mostly arrive together, in a list as in a burst, so a small cache serves.
const cachedParts = 256

// partCache decodes a part that many pods have in common only once.
// It is a direct-mapped cache: the hash of an encoding picks the one entry that may hold it.
type partCache struct {
	entries [cachedParts]cachedPart
	buffer  []byte
}

// cachedPart is a pod that has only the fields of one mask, and the encoding of those.
type cachedPart struct {
	encoded []byte
	pod     corev1.Pod
}

// decode returns a pod with the mask's fields. It is valid until the next call.
func (c *partCache) decode(part *mask, message []byte) (_ *corev1.Pod, err error) {
	if c.buffer, err = part.appendTrimmed(c.buffer[:0], message); err != nil {
		return nil, err
	}
	entry := &c.entries[xxhash.Sum64(c.buffer)%cachedParts]
	if bytes.Equal(entry.encoded, c.buffer) {
		return &entry.pod, nil
	}
	*entry = cachedPart{encoded: bytes.Clone(c.buffer)}
	if err := entry.pod.Unmarshal(c.buffer); err != nil {
		*entry = cachedPart{}
		return nil, err
	}
	return &entry.pod, nil
}
