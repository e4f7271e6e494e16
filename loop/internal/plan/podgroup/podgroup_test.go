package podgroup

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	native       = "apiVersion: scheduling.k8s.io/v1beta1, "
	nativeAlpha  = "apiVersion: scheduling.k8s.io/v1alpha2, "
	coscheduling = "apiVersion: scheduling.x-k8s.io/v1alpha1, "
	volcano      = "apiVersion: scheduling.volcano.sh/v1beta1, "

	gangOf3 = "schedulingPolicy: {gang: {minCount: 3}}"
	byZone  = "schedulingConstraints: {topology: [{key: zone}]}"
)

// build returns a view with the nodes east and west, each its own zone, and one PodGroup with its members. Each word of
// members is an unschedulable pod, unless it says otherwise: on:NODE, nominated:NODE, task:NAME, untried, gated, ending or large.
func build(t *testing.T, podGroup, members string) *view.View {
	t.Helper()
	group := &optional.Object{}
	expect.NoError(t, yaml.Unmarshal([]byte("{kind: PodGroup, metadata: {namespace: ns, name: job, uid: job}, "+podGroup+"}"), &group.Object))
	objects := []observe.Object{group}
	for _, name := range []string{"east", "west"} {
		objects = append(objects, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"zone": name}}})
	}
	for i, word := range strings.Fields(members) {
		objects = append(objects, member(fmt.Sprint(i), word, podGroup))
	}
	in := view.Inputs{Shared: &ledger.State{}, Live: &config.Live{}}
	observe.Load(&in, objects, simulator.NewInterner(), observe.NewOptions(config.Defaults()))
	return view.Build(in, view.Options{}, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC))
}

func member(name, word, podGroup string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: map[string]string{}}}
	pod.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
	switch {
	case strings.HasPrefix(podGroup, volcano):
		pod.Annotations[simulator.VolcanoGroupAnnotation] = "job"
	case strings.HasPrefix(podGroup, coscheduling):
		pod.Labels["scheduling.x-k8s.io/pod-group"] = "job"
	default:
		pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new("job")}
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	switch trait, value, _ := strings.Cut(word, ":"); trait {
	case "on":
		pod.Spec.NodeName = value
	case "nominated":
		pod.Status.NominatedNodeName = value
	case "task":
		pod.Labels[simulator.VolcanoTaskKey] = value
	case "untried":
		pod.Status.Conditions = nil
	case "gated":
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "quota"}}
	case "ending":
		pod.Spec.NodeName, pod.DeletionTimestamp = "east", new(metav1.Now())
	case "large":
		pod.Spec.Overhead = corev1.ResourceList{"cpu": resource.MustParse("8")}
	}
	return pod
}

func describe(v *view.View) string {
	gangs := Gangs(v, config.Demand{})
	if len(gangs) == 0 {
		return "no gang"
	}
	g := gangs[0]
	if g.Obstacle != "" {
		return g.Obstacle
	}
	var names []string
	for _, set := range g.Pods {
		names = append(names, set.Pod.Name)
	}
	required := len(names) - g.Optional
	return strings.TrimSpace(fmt.Sprintf("%v then %v %s", names[:required], names[required:], g.Domain))
}

func TestWhatAPodGroupAsksFor(t *testing.T) {
	for name, c := range map[string]struct{ podGroup, members, want string }{
		"all unbound members count":     {volcano + "spec: {minMember: 3}", "untried untried x", "[0 1 2] then []"},
		"none was refused":              {volcano + "spec: {minMember: 3}", "untried untried untried", "no gang"},
		"the smallest make the minimum": {native + "spec: {" + gangOf3 + "}", "large x x x", "[1 2 3] then [0]"},
		"bound members count":           {native + "spec: {" + gangOf3 + "}", "on:east on:west x x", "[2] then [3]"},
		"terminating ones do not":       {native + "spec: {" + gangOf3 + "}", "ending x x", "it needs 3 more members, and only 2 exist that can be scheduled"},
		"nor do gated ones":             {coscheduling + "spec: {minMember: 3}", "gated x x", "it needs 3 more members, and only 2 exist that can be scheduled"},
		"past the minimum":              {coscheduling + "spec: {minMember: 2}", "on:east on:west x x", "no gang"},
		"a minimum of one":              {volcano + "spec: {minMember: 1}", "x x", "no gang"},
		"the basic policy":              {native + "spec: {schedulingPolicy: {basic: {}}}", "x x", "no gang"},
		"a preemption is under way":     {native + "spec: {" + gangOf3 + "}", "nominated:east nominated:west on:east", "no gang"},
		"too few are nominated":         {coscheduling + "spec: {minMember: 3}", "nominated:east x x", "[0 1 2] then []"},
		"members that have succeeded":   {volcano + "spec: {minMember: 4}, status: {succeeded: 2}", "x x", "[0 1] then []"},
		"a task's minimum":              {volcano + "spec: {minMember: 2, minTaskMember: {ps: 1}}", "x x task:ps", "[2 0] then [1]"},
		"tasks that ask for too many":   {volcano + "spec: {minMember: 2, minTaskMember: {ps: 3}}", "x x task:ps", "[0 1] then [2]"},
		"a domain that is fixed":        {native + "spec: {" + gangOf3 + ", " + byZone + "}", "on:west on:west on:west x x", "[3] then [4] west"},
		"members in two domains":        {native + "spec: {" + gangOf3 + ", " + byZone + "}", "on:east on:west x", "its bound members do not share one value of zone"},
		"a nested group":                {native + "spec: {parentCompositePodGroupName: p}", "x", "it uses spec.parentCompositePodGroupName, which is not modelled"},
		"a malformed group":             {coscheduling + "spec: {minMember: many}", "x", "it has an invalid spec: minMember must be a whole number of at most 32 bits, without quotes"},
		"a version that is not read":    {"apiVersion: scheduling.k8s.io/v9, spec: {}", "x", "it cannot be read"},
	} {
		expect.Equal(t, name, describe(build(t, c.podGroup, c.members)), c.want)
	}
}

func TestWhichMembersMayBeEvicted(t *testing.T) {
	for podGroup, want := range map[string]string{
		native + "spec: {" + gangOf3 + "}":                                 "",
		native + "spec: {" + gangOf3 + ", disruptionMode: {single: {}}}":   "",
		native + "spec: {" + gangOf3 + ", disruptionMode: {all: {}}}":      "wholeGang",
		native + "spec: {schedulingPolicy: {gang: {minCount: 4}}}":         "wholeGang",
		nativeAlpha + "spec: {" + gangOf3 + ", disruptionMode: Pod}":       "",
		nativeAlpha + "spec: {" + gangOf3 + ", disruptionMode: PodGroup}":  "wholeGang",
		native + "spec: {" + gangOf3 + ", " + byZone + "}":                 "gangInDomain",
		native + "spec: {" + gangOf3 + ", resourceClaims: [{name: link}]}": "unknownPodGroup",
		"apiVersion: scheduling.k8s.io/v9":                                 "unknownPodGroup",
		coscheduling + "spec: {minMember: 2}":                              "wholeGang",
		volcano + "spec: {minMember: 2}":                                   "wholeGang",
		volcano + "spec: {minMember: 1}":                                   "",
	} {
		v := build(t, podGroup, "on:east on:west on:west")
		rules, got := drainrule.Rules{Workloads: v.Workloads, Now: v.Now}, ""
		if blocker := rules.Classify(v.Node("east").Pods).Blocker; blocker != nil {
			got = blocker.Reason.Code
		}
		expect.Equal(t, podGroup, got, want)
	}
}
