package simulator

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// nameKey stands for the node's name among label keys. It is not a valid label key.
const nameKey = "(name)"

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// nodeRules is what a pod asks of a node itself, whatever runs there. The zero value asks nothing.
type nodeRules struct {
	id          string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	// keys are the node labels that affinity reads, sorted.
	keys []string
	// hostnames, if there are any, are the only ones that affinity can match.
	hostnames []string
	// namedHosts are the hostnames and node names that affinity lists. It tells other nodes apart by neither, unless it comparesHosts.
	namedHosts    []string
	comparesHosts bool
}

func appendNodeRules(k intern.Key, spec *corev1.PodSpec, required *corev1.NodeSelector) intern.Key {
	k = k.Map(spec.NodeSelector).Bool(required != nil).Message(required)
	for _, t := range spec.Tolerations {
		k = k.Text(t.Key).Text(string(t.Operator)).Text(t.Value).Text(string(t.Effect))
	}
	return k
}

func newNodeRules(id string, spec *corev1.PodSpec, required *corev1.NodeSelector) nodeRules {
	affinity := &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required.DeepCopy()},
	}
	r := nodeRules{
		id:          id,
		affinity:    nodeaffinity.NewRequiredNodeAffinity(maps.Clone(spec.NodeSelector), affinity),
		tolerations: slices.Clone(spec.Tolerations),
		keys:        intern.SortedKeys(nil, spec.NodeSelector),
	}
	if hostname, ok := spec.NodeSelector[corev1.LabelHostname]; ok {
		r.hostnames = []string{hostname}
		r.namedHosts = []string{hostname}
	}
	if required != nil {
		r.addTerms(required.NodeSelectorTerms)
	}
	return r
}

func (r *nodeRules) addTerms(terms []corev1.NodeSelectorTerm) {
	for _, term := range terms {
		for _, e := range term.MatchFields {
			r.keys = append(r.keys, nameKey)
			r.namedHosts = append(r.namedHosts, e.Values...)
		}
		for _, e := range term.MatchExpressions {
			r.keys = append(r.keys, e.Key)
			if e.Key != corev1.LabelHostname {
				continue
			}
			r.namedHosts = append(r.namedHosts, e.Values...)
			r.comparesHosts = r.comparesHosts || e.Operator == corev1.NodeSelectorOpGt || e.Operator == corev1.NodeSelectorOpLt
			if len(terms) == 1 && e.Operator == corev1.NodeSelectorOpIn {
				r.hostnames = slices.Clone(e.Values)
			}
		}
	}
	slices.Sort(r.keys)
	r.keys = slices.Compact(r.keys)
}

func (r *nodeRules) selects(node *Node) bool {
	// As in the scheduler, a term that does not parse matches nothing.
	matches, _ := r.affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}})
	return matches
}

func (r *nodeRules) tolerates(taint *corev1.Taint) bool {
	const comparisons = true // The API server only admits Gt and Lt where they are enabled.
	return corev1helpers.TolerationsTolerateTaint(klog.Logger{}, r.tolerations, taint, comparisons)
}

func (r *nodeRules) toleratesAll(taints []corev1.Taint) bool {
	for i := range taints {
		if blocksScheduling(&taints[i]) && !r.tolerates(&taints[i]) {
			return false
		}
	}
	return true
}

func blocksScheduling(taint *corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectNoSchedule || taint.Effect == corev1.TaintEffectNoExecute
}

// Tolerates says whether the pod's tolerations allow the node. A cordon counts as a taint.
func Tolerates(pod *Pod, node *Node) bool {
	r := &pod.Shape.rules
	return r.toleratesAll(node.Taints) && (!node.Cordoned || r.tolerates(&cordonTaint))
}

// MatchesNodeRules says whether the pod's node selector, node affinity and tolerations allow the node.
func MatchesNodeRules(pod *Pod, node *Node) bool {
	return Tolerates(pod, node) && pod.Shape.rules.selects(node)
}
