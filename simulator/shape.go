package simulator

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	"k8s.io/component-helpers/nodedeclaredfeatures/features"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/simulator/internal/intern"
)

// Shape is all that the scheduler's filters read from a pod, but for its labels.
type Shape struct {
	Namespace string
	Requests  Resources
	// Preemptible is what an expendable pod takes besides its slot, which is all that it Requests.
	// That room is free to every pod but one that NeverPreempts.
	Preemptible   Resources
	Priority      int32
	NeverPreempts bool
	Scheduler     string
	// Unknown names the first field that is not modelled. It is empty if all are.
	Unknown string

	id           string
	rules        nodeRules
	features     []string
	ports        []hostPort
	spreads      []spread
	affinity     []podTerm
	antiAffinity []podTerm
	// These say the same in the form in which it is counted: affinity's terms together, and anti-affinity's one by one.
	affinitySummands, antiAffinitySummands []summand
}

// NodeRulesID is equal for shapes with the same node selector, node affinity and tolerations.
func (s *Shape) NodeRulesID() string { return s.rules.id }

func (in *Interner) shape(k intern.Key, pod *corev1.Pod, daemon, expendable bool) *Shape {
	s := Shape{
		Namespace: pod.Namespace,
		Requests:  requests(pod),
		Priority:  ptr.Deref(pod.Spec.Priority, 0),
		Scheduler: cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName),
		features:  requiredFeatures(&pod.Spec),
		ports:     hostPorts(&pod.Spec),
	}
	s.NeverPreempts = ptr.Deref(pod.Spec.PreemptionPolicy, corev1.PreemptLowerPriority) == corev1.PreemptNever
	if group := pod.Spec.SchedulingGroup; group != nil && group.PodGroupName == nil { // A later version may have other kinds of group.
		s.Unknown = "spec.schedulingGroup"
	}
	if expendable {
		s.Preemptible, s.Requests = s.Requests, Resources{Pods: 1}
		s.Preemptible.Pods = 0
	}
	nodes, affinity, antiAffinity := requiredAffinity(pod.Spec.Affinity)
	if daemon && pinnedByName(nodes) {
		nodes = nil // Or each of a DaemonSet's pods would have a shape of its own.
	}
	spreads := hardSpreads(pod)

	k = appendResources(k.Text(s.Namespace), s.Requests)
	k = k.Int(int64(s.Priority)).Text(s.Scheduler).Text(s.Unknown)
	k = appendResources(k, s.Preemptible)
	k = k.Bool(s.NeverPreempts).Texts(s.features)
	k = appendPorts(k, s.ports)
	k = appendPodTerms(k, affinity)
	k = appendPodTerms(k, antiAffinity)
	k = appendSpreads(k, spreads)
	rulesStart := len(k)
	k = appendNodeRules(k, &pod.Spec, nodes)

	return in.shapes.Intern(k, func(id string) *Shape {
		shape := new(s)
		shape.id = id
		shape.rules = newNodeRules(id[rulesStart:], &pod.Spec, nodes)
		shape.parseTerms(spreads, affinity, antiAffinity)
		return shape
	})
}

// variant returns the shape for those of its pods whose claims have something in common.
func (s *Shape) variant(id intern.Key, unknown string) *Shape {
	v := new(*s)
	v.id = s.id + string(id)
	v.Unknown = cmp.Or(s.Unknown, unknown)
	return v
}

func appendResources(k intern.Key, r Resources) intern.Key {
	k = k.Int(r.MilliCPU).Int(r.Memory).Int(r.Storage).Int(int64(len(r.Extended)))
	for _, name := range intern.SortedKeys(nil, r.Extended) {
		k = k.Text(string(name)).Int(r.Extended[name])
	}
	return k
}

func requiredAffinity(a *corev1.Affinity) (nodes *corev1.NodeSelector, affinity, antiAffinity []corev1.PodAffinityTerm) {
	if a == nil {
		return nil, nil, nil
	}
	if a.NodeAffinity != nil {
		nodes = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if a.PodAffinity != nil {
		affinity = a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if a.PodAntiAffinity != nil {
		antiAffinity = a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nodes, affinity, antiAffinity
}

func pinnedByName(nodes *corev1.NodeSelector) bool {
	return nodes != nil && len(nodes.NodeSelectorTerms) > 0 && len(nodes.NodeSelectorTerms[0].MatchFields) > 0
}

// Fingerprint is a short name for the shape, the same in every process of one version.
func (s *Shape) Fingerprint() string { return strconv.FormatUint(xxhash.Sum64String(s.id), 36) }

// requiredFeatures lists what a node must declare to run the pod.
func requiredFeatures(spec *corev1.PodSpec) (names []string) {
	pod := &nodedeclaredfeatures.PodInfo{Spec: spec}
	for _, feature := range features.AllFeatures {
		if feature.InferForScheduling(pod) {
			names = append(names, feature.Name())
		}
	}
	return names
}

// TopologyKeys returns the node labels that the pod's required spread, affinity and anti-affinity go by.
func (s *Shape) TopologyKeys() (keys []string) {
	for _, c := range s.spreads {
		keys = append(keys, c.topologyKey)
	}
	for _, term := range slices.Concat(s.affinity, s.antiAffinity) {
		keys = append(keys, term.topologyKey)
	}
	return keys
}
