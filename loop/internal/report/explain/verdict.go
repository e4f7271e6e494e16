package explain

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// Verdict is a group's answer to a pending pod. Its message follows the group's name.
type Verdict struct {
	Group string `json:"group"`
	Finding
}

func verdict(v *view.View, g *view.Group, pod *simulator.Pod, from scaleup.Verdict, serves bool) Finding {
	switch {
	case serves:
		return Finding{Reason: "serves", Message: "serves the pod"}
	case from.Reason == reason.None:
		return Finding{Reason: "fits", Message: "could take the pod"}
	}
	found := finding(from.Reason, from.String()+details(g, pod, from))
	switch backoff := g.Record.Backoff; {
	case from.Reason == reason.AtMaximum:
		found.Message += fmt.Sprintf(" of %d", g.Max)
	case from.Reason == reason.ShapeBackedOff:
		if shapeBackoff := g.Record.ShapeBackoffs[pod.Shape.Fingerprint()]; shapeBackoff.Lasting {
			found.Remedy += ", then recreate the pending pods"
		} else {
			found.Until = shapeBackoff.Until
		}
	case from.Reason != reason.ScaleUpBlocked:
	case !g.Mode.Grows():
		found.Reason, found.Remedy = "mode", "give the group a mode that grows"
	case g.Record.ReadError == "" && backoff.Active(v.Now):
		found.Reason, found.Until, found.Remedy = "backedOff", backoff.Until, "mend what made its last purchase fail"
		found.Message = strings.TrimSuffix(found.Message+": "+backoff.Message, ": ")
	}
	return found
}

// details says what a new node would have that the pod cannot take.
func details(g *view.Group, pod *simulator.Pod, from scaleup.Verdict) string {
	var parts []string
	switch from.Reason {
	case reason.OfRefusal(simulator.RefusedResources):
		for _, name := range lacking(pod, from.Free) {
			free, wanted := max(0, from.Free.Get(name)), pod.Shape.Requests.Get(name)
			parts = append(parts, fmt.Sprintf("%s %s free, %s requested", name, amount(name, free), amount(name, wanted)))
		}
	case reason.OfRefusal(simulator.RefusedTaint):
		parts = untolerated(pod, g.Template.Node)
	}
	return strings.TrimSuffix(": "+strings.Join(parts, "; "), ": ")
}

// lacking returns, sorted, the resources of which the pod asks for more than is free.
func lacking(pod *simulator.Pod, free simulator.Resources) []corev1.ResourceName {
	wanted := pod.Shape.Requests
	names := slices.DeleteFunc(wanted.Names(), func(name corev1.ResourceName) bool { return max(0, free.Get(name)) >= wanted.Get(name) })
	slices.Sort(names)
	return names
}

func untolerated(pod *simulator.Pod, node *simulator.Node) (taints []string) {
	for _, taint := range node.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !tolerates(pod, node, taint) {
			taints = append(taints, taint.ToString())
		}
	}
	return taints
}

func tolerates(pod *simulator.Pod, node *simulator.Node, taint corev1.Taint) bool {
	node = new(*node)
	node.Taints = []corev1.Taint{taint}
	return simulator.MatchesNodeRules(pod, node)
}

// Amounts are resources in Kubernetes' notation.
type Amounts map[corev1.ResourceName]string

func amounts(r simulator.Resources) Amounts {
	all := Amounts{}
	for _, name := range r.Names() {
		all[name] = amount(name, r.Get(name))
	}
	return all
}

func amount(name corev1.ResourceName, value int64) string {
	switch {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(value, resource.DecimalSI).String()
	case value%1000 == 0 && value%(1<<20) != 0:
		return resource.NewQuantity(value, resource.DecimalSI).String()
	}
	return resource.NewQuantity(value, resource.BinarySI).String()
}
