//go:build e2e

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/provider/sim"
)

// Names that other programs and people rely on, so the tests spell them out again.
const (
	drainTaint = "ToBeDeletedByClusterAutoscaler"
	softTaint  = "DeletionCandidateOfClusterAutoscaler"
	fenceTaint = "shardscaler.dev/evacuating"

	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	delayDeletion     = "delay-deletion.cluster-autoscaler.kubernetes.io/test"
)

// fact returns nil if it is true, and otherwise says what it saw.
type fact func(*story) error

var errForGood = errors.New("waiting cannot mend this")

// measure is a number about the cluster. Groups and apps are named by globs.
type measure struct {
	name   string
	read   func(*story) (int, error)
	rising bool
}

func (m measure) is(want int) fact { return m.within(want, want, fmt.Sprint(want)) }
func (m measure) atLeast(want int) fact {
	return m.within(want, math.MaxInt, fmt.Sprint("at least ", want))
}

func (m measure) within(least, most int, want string) fact {
	return func(s *story) error {
		switch got, err := m.read(s); {
		case err != nil:
			return err
		case got > most && m.rising:
			return fmt.Errorf("%s: %d, want %s; %w", m.name, got, want, errForGood)
		case got < least || got > most:
			return fmt.Errorf("%s: %d, want %s", m.name, got, want)
		}
		return nil
	}
}

func (m measure) equals(other measure) fact {
	m.rising = false
	return func(s *story) error {
		want, err := other.read(s)
		return cmp.Or(err, m.within(want, want, fmt.Sprint(want, " like ", other.name))(s))
	}
}

// What the cloud has counted.

func bought(groups string) measure {
	return cloudCount("machines bought", groups, func(s sim.Stats) int { return s.Bought })
}

func removed(groups string) measure {
	return cloudCount("nodes removed", groups, func(s sim.Stats) int { return s.Removed })
}

var harmed = cloudCount("pods harmed", "*", func(s sim.Stats) int { return s.Harmed })

// size counts machines, also those without a node.
func size(groups string) measure {
	m := cloudCount("machines", groups, func(s sim.Stats) int { return s.Size })
	m.rising = false
	return m
}

func cloudCount(what, groups string, pick func(sim.Stats) int) measure {
	return measure{name: what + " in " + groups, rising: true, read: func(s *story) (sum int, _ error) {
		matching := slices.DeleteFunc(slices.Clone(s.groups), func(g sim.GroupConfig) bool { return !matches(groups, g.Name) })
		if len(matching) == 0 {
			return 0, fmt.Errorf("no group matches %s; %w", groups, errForGood)
		}
		for _, g := range matching {
			stats, err := s.cloud.Stats(s.ctx, g.Name)
			if err != nil {
				return 0, err
			}
			sum += pick(stats)
		}
		return sum, nil
	}}
}

// What is there now.

func nodes(groups string) measure {
	return nodesThat("registered", groups, func(*corev1.Node) bool { return true })
}

func tainted(groups, key string) measure {
	return nodesThat("tainted "+key, groups, func(n *corev1.Node) bool { return hasTaint(n, key) })
}

// marked counts the nodes that have any taint, or a cordon.
func marked(groups string) measure { return nodesThat("marked", groups, isMarked) }

func nodesThat(what, groups string, is func(*corev1.Node) bool) measure {
	return measure{name: "nodes of " + groups + " " + what, read: func(s *story) (int, error) {
		return s.nodes.countNow(func(n *corev1.Node) bool { return inGroups(groups, n) && is(n) }), nil
	}}
}

func running(apps string) measure {
	return podsThat("running", apps, func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning && p.DeletionTimestamp == nil })
}

// pending counts the pods for which the scheduler has found no node.
func pending(apps string) measure {
	return podsThat("pending", apps, func(p *corev1.Pod) bool { return hasCondition(p, corev1.PodReasonUnschedulable) })
}

func podsThat(what, apps string, is func(*corev1.Pod) bool) measure {
	return measure{name: "pods of " + apps + " " + what, read: func(s *story) (int, error) {
		return s.pods.countNow(func(p *corev1.Pod) bool { return inApps(apps, p) && is(p) }), nil
	}}
}

// What has ever happened.

func created(apps string) happening {
	return toPods("created", apps, func(entry[*corev1.Pod]) bool { return true })
}

func evicted(apps string) happening {
	return toPods("evicted", apps, func(e entry[*corev1.Pod]) bool { return hasCondition(e.object, "EvictionByEvictionAPI") })
}

func givenGrace(apps string, seconds int64) happening {
	return toPods(fmt.Sprintf("given %d s to end", seconds), apps, func(e entry[*corev1.Pod]) bool {
		grace := e.object.DeletionGracePeriodSeconds
		return grace != nil && *grace == seconds
	})
}

func ended(apps string) happening {
	return toPods("ended", apps, func(e entry[*corev1.Pod]) bool { return e.gone })
}

func everOn(group, apps string) happening {
	return toPods("ever on "+group, apps, func(e entry[*corev1.Pod]) bool { return strings.HasPrefix(e.object.Spec.NodeName, "sim-"+group+"-") })
}

func registered(groups string) happening {
	return toNodes("ever registered", groups, func(entry[*corev1.Node]) bool { return true })
}

func everTainted(groups, key string) happening {
	return toNodes("ever tainted "+key, groups, func(e entry[*corev1.Node]) bool { return hasTaint(e.object, key) })
}

func everCordoned(groups string) happening {
	return toNodes("ever cordoned", groups, func(e entry[*corev1.Node]) bool { return e.object.Spec.Unschedulable })
}

func everMarked(groups string) happening {
	return toNodes("ever marked", groups, func(e entry[*corev1.Node]) bool { return isMarked(e.object) })
}

func deleted(groups string) happening {
	return toNodes("deleted", groups, func(e entry[*corev1.Node]) bool { return e.gone })
}

// event is true once the test's namespace has an event with the reason, and the text in its message.
func event(reason, text string) fact {
	return func(s *story) error {
		events, err := s.Client.CoreV1().Events(s.Namespace).List(s.ctx, metav1.ListOptions{FieldSelector: "reason=" + reason})
		if err != nil {
			return err
		}
		var others []string
		for _, e := range events.Items {
			if strings.Contains(e.Message, text) {
				return nil
			}
			others = append(others, e.Message)
		}
		return fmt.Errorf("no %s event says %q, only %q", reason, text, others)
	}
}

func inApps(apps string, pod *corev1.Pod) bool { return matches(apps, pod.Labels[appLabel]) }

func isMarked(node *corev1.Node) bool { return len(node.Spec.Taints) > 0 || node.Spec.Unschedulable }

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

func hasCondition(pod *corev1.Pod, reason string) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == reason })
}
