// Package headroom keeps room free with virtual pods. It says how many are wanted,
// and whether a node can go without taking their room. Nothing here does I/O or reads a clock.
package headroom

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/simulator"
)

// Rule asks for room for copies of one pod.
type Rule struct {
	Name string
	// Pod has no labels and no topology terms.
	Pod *simulator.Pod
	// Whole is what a CapacityBuffer's Pod was made from, for snapshots.
	Whole *corev1.Pod
	// The amount is Count pods, unless FreeBasisPoints of every 10,000 are to be free.
	Count, FreeBasisPoints int
	Windows                config.Windows
}

// FromConfig returns the rules of the live configuration.
func FromConfig(live *config.Live, interner *simulator.Interner) []Rule {
	var rules []Rule
	for _, r := range live.Headroom {
		pod := interner.Pod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "headroom-" + r.Name},
			Spec: corev1.PodSpec{
				NodeSelector: r.NodeSelector,
				Tolerations:  r.Tolerations,
				Containers:   []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: r.Pod}}},
			},
		})
		rules = append(rules, Rule{Name: r.Name, Pod: pod, Count: r.Count, FreeBasisPoints: r.FreeBasisPoints, Windows: r.Windows})
	}
	return rules
}

// requested names what a pod asks for, other than the "pods" resource.
func requested(pod *simulator.Pod) []corev1.ResourceName {
	names := slices.DeleteFunc(pod.Shape.Requests.Names(), func(name corev1.ResourceName) bool { return name == corev1.ResourcePods })
	slices.Sort(names)
	return names
}
