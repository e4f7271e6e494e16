package simulator

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// LabelSet is a pod's labels, along with the names of its claims. It implements labels.Labels; nil has none.
type LabelSet struct {
	// encoded is the set's interning key, read in place: every pod of a
	// StatefulSet or an indexed Job has a set of its own, so sets must be small.
	encoded string
	// refs is the rest of that key. Pods with claims of their own mostly have labels
	// of their own too, and other pods pay nothing for them here.
	refs string
}

func (in *Interner) labelSet(k intern.Key, pod *corev1.Pod) *LabelSet {
	k = k.Map(pod.Labels)
	end := len(k)
	return in.labels.Intern(appendRefs(k, pod), func(id string) *LabelSet { return &LabelSet{id[:end], id[end:]} })
}

// All yields each label's name and value.
func (s *LabelSet) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		if s == nil || s.encoded == "" {
			return
		}
		count, rest := intern.ReadInt(s.encoded)
		for range count {
			var name, value string
			name, rest = intern.ReadText(rest)
			value, rest = intern.ReadText(rest)
			if !yield(name, value) {
				return
			}
		}
	}
}

// Lookup returns a label's value, and whether it is set.
func (s *LabelSet) Lookup(label string) (string, bool) {
	for name, value := range s.All() {
		if name == label {
			return value, true
		}
	}
	return "", false
}

// Has says whether a label is set.
func (s *LabelSet) Has(label string) bool {
	_, ok := s.Lookup(label)
	return ok
}

// Get returns a label's value, or the empty string.
func (s *LabelSet) Get(label string) string {
	value, _ := s.Lookup(label)
	return value
}
