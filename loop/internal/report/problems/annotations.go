package problems

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/internal/suggest"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// annotationPrefix begins Cluster Autoscaler's annotations. The names below follow it.
const annotationPrefix = "cluster-autoscaler.kubernetes.io/"

const safeToEvict, scaleDownDisabled = "safe-to-evict", "scale-down-disabled"

// valueCheck returns what a value should be, or "" if it is that.
type valueCheck func(value string) (want string)

var (
	podAnnotations = map[string]valueCheck{
		safeToEvict:                   oneOf("true", "false", "on-completion"),
		"safe-to-evict-local-volumes": func(string) string { return "" },
		"enable-ds-eviction":          oneOf("true", "false"),
		"daemonset-pod":               oneOf("true", "false"),
		"pod-scale-up-delay":          duration,
	}
	nodeAnnotations = map[string]valueCheck{scaleDownDisabled: oneOf("true", "false")}
)

func oneOf(choices ...string) valueCheck {
	return func(value string) string {
		if slices.Contains(choices, strings.ToLower(strings.TrimSpace(value))) {
			return ""
		}
		return strings.Join(choices, " or ")
	}
}

func duration(value string) string {
	if _, err := time.ParseDuration(strings.TrimSpace(value)); err != nil {
		return "a duration, such as 90s"
	}
	return ""
}

// whyIgnored is empty for an annotation that is read, or that may be another program's.
func whyIgnored(name, value string, read, ofOtherKind map[string]valueCheck) string {
	ignored := "its annotation " + annotationPrefix + name + " is ignored"
	if check := read[name]; check != nil {
		if want := check(value); want != "" {
			return fmt.Sprintf("%s: want %s, found %.40q", ignored, want, value)
		}
		return ""
	}
	if ofOtherKind[name] != nil {
		return ignored + ": " + safeToEvict + " is for pods, and " + scaleDownDisabled + " for nodes"
	}
	if meant := suggest.Typo(name, slices.Sorted(maps.Keys(read))); meant != "" {
		return ignored + " (did you mean " + meant + "?)"
	}
	return ""
}

func asLabel(key string) string { return "its label " + key + " is ignored: make it an annotation" }

// OfNode says which of a node's annotations do nothing, and why.
func OfNode(node *view.Node) (faults []string) {
	switch requested, valid := node.ReplacementRequested(); {
	case !valid:
		faults = append(faults, fmt.Sprintf("its annotation %s is ignored: want true or false, found %.40q",
			simulator.ReplaceAnnotation, node.Annotations[simulator.ReplaceAnnotation]))
	case requested && node.Group == nil:
		faults = append(faults, "its annotation "+simulator.ReplaceAnnotation+" is ignored, because it is in no node group")
	}
	for key, value := range node.Annotations {
		if name, theirs := strings.CutPrefix(key, annotationPrefix); theirs {
			faults = append(faults, whyIgnored(name, value, nodeAnnotations, podAnnotations))
		}
	}
	for _, key := range []string{annotationPrefix + scaleDownDisabled, simulator.DoNotDisruptAnnotation, simulator.ReplaceAnnotation} {
		if node.Labels[key] != "" && node.Annotations[key] == "" {
			faults = append(faults, asLabel(key))
		}
	}
	return sortedFaults(faults)
}

func ofPod(pod *simulator.Pod) (faults []string) {
	for name, value := range pod.Traits.Annotations {
		faults = append(faults, whyIgnored(name, value, podAnnotations, nodeAnnotations))
	}
	if pod.Labels.Has(annotationPrefix+safeToEvict) && pod.Traits.Annotations[safeToEvict] == "" {
		faults = append(faults, asLabel(annotationPrefix+safeToEvict))
	}
	return sortedFaults(faults)
}

func sortedFaults(faults []string) []string {
	slices.Sort(faults)
	return slices.DeleteFunc(faults, func(fault string) bool { return fault == "" })
}

func (l *list) addAnnotation(key, message string) {
	*l = append(*l, ledger.Problem{Reason: AnnotationIgnored, Message: message, Key: key})
}

// addNodeAnnotations has one problem for all nodes with the same fault.
func (l *list) addNodeAnnotations(v *view.View) {
	byFault := map[string][]string{}
	for _, node := range v.Nodes {
		if node.State != view.Removing {
			for _, fault := range OfNode(node) {
				byFault[fault] = append(byFault[fault], node.Name)
			}
		}
	}
	for _, fault := range slices.Sorted(maps.Keys(byFault)) {
		nodes, others := byFault[fault], ""
		if len(nodes) > 1 {
			others = " (and that of " + overview.Count(len(nodes)-1, "more node") + ")"
		}
		l.addAnnotation("node "+fault, fmt.Sprintf("node %s: %s%s", nodes[0], fault, others))
	}
}

// addPodAnnotations has one problem for all pods with the same fault. It names the oldest and
// does not count them, so that the stored text seldom changes as pods come and go.
func (l *list) addPodAnnotations(v *view.View) {
	oldest := map[string]*simulator.Pod{}
	type template struct {
		traits *simulator.Traits
		labels *simulator.LabelSet
	}
	faultsOf := map[template][]string{}
	visit := func(pods []*simulator.Pod) {
		for _, pod := range pods {
			faults, known := faultsOf[template{pod.Traits, pod.Labels}]
			if !known {
				faults = ofPod(pod)
				faultsOf[template{pod.Traits, pod.Labels}] = faults
			}
			for _, fault := range faults {
				if other := oldest[fault]; other == nil || cmp.Or(pod.Created.Compare(other.Created), cmp.Compare(pod.UID, other.UID)) < 0 {
					oldest[fault] = pod
				}
			}
		}
	}
	visit(v.Cluster.Pending)
	for _, node := range v.Nodes {
		if node.HasAutoscalerKeys {
			visit(node.Pods)
		}
	}
	for _, fault := range slices.Sorted(maps.Keys(oldest)) {
		l.addAnnotation("pod "+fault, fmt.Sprintf("pod %s/%s, and any like it: %s", oldest[fault].Namespace(), oldest[fault].Name, fault))
	}
}
