package simulator

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// DoNotDisruptAnnotation is Karpenter's way to keep a pod or a node.
const DoNotDisruptAnnotation = "karpenter.sh/do-not-disrupt"

// DoNotDisrupt is what that annotation says.
type DoNotDisrupt struct {
	Set bool
	// Until is zero unless the value is a duration and the pod has started.
	Until time.Time
}

// Active says whether the annotation protects at the given time.
func (d DoNotDisrupt) Active(now time.Time) bool {
	return d.Set && (d.Until.IsZero() || now.Before(d.Until))
}

// MeansDoNotDisrupt says whether a value of the annotation protects. Whoever typed "yes" or "2d" meant it to.
func MeansDoNotDisrupt(value string) bool {
	value = strings.TrimSpace(value)
	return value != "" && !strings.EqualFold(value, "false")
}

func doNotDisruptOf(pod *corev1.Pod) DoNotDisrupt {
	value := pod.Annotations[DoNotDisruptAnnotation]
	if !MeansDoNotDisrupt(value) {
		return DoNotDisrupt{}
	}
	length, err := time.ParseDuration(strings.TrimSpace(value))
	if err != nil || pod.Status.StartTime == nil {
		return DoNotDisrupt{Set: true}
	}
	return DoNotDisrupt{Set: true, Until: pod.Status.StartTime.Add(length)}
}
