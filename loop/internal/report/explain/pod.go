package explain

import (
	"fmt"
	"slices"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Pod says what is done for a pod.
type Pod struct {
	Preface
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Requests  Amounts `json:"requests,omitempty"`
	// Outcome's reason is one of the outcomes below, or why the pod is ignored.
	Outcome Finding `json:"outcome"`
	// Node or Group is where its room is.
	Node  string `json:"node,omitempty"`
	Group string `json:"group,omitempty"`
	// Order is that group's last for pending pods, and InFlight its purchases, while the pod waits for them.
	Order    *overview.Decision `json:"order,omitempty"`
	InFlight []overview.Flight  `json:"inFlight,omitempty"`
	Groups   []Verdict          `json:"groups,omitempty"`
}

// Unserved is the outcome for a pod that needs a node and gets none.
const Unserved = "unserved"

var (
	scheduled  = reason.Reason{Code: "scheduled"}
	fitsNode   = reason.Reason{Code: "fitsNode"}
	upcoming   = reason.Reason{Code: "upcoming"}
	nextOrder  = reason.Reason{Code: "nextOrder"}
	daemon     = reason.Reason{Code: "daemonSetPod", Remedy: "make room on its node"}
	expendable = reason.Reason{Code: "expendable", Remedy: "raise its priority, or lower that flag"}
)

// Pod explains one that has not finished.
func (e *Explainer) Pod(namespace, name string) (Pod, error) {
	v := e.view()
	pod := findPod(v, namespace, name)
	if pod == nil {
		return Pod{}, fmt.Errorf("namespace %s has no pod %q that is pending or running", namespace, name)
	}
	answer := Pod{Preface: e.preface(v), Namespace: namespace, Name: name, Node: pod.Node, Requests: amounts(pod.Shape.Requests)}
	delete(answer.Requests, "pods")
	if found, known := e.outcomeWithoutPlan(pod); known {
		answer.Outcome = found
	} else {
		e.explainPending(v, pod, &answer)
	}
	return answer, nil
}

func findPod(v *view.View, namespace, name string) *simulator.Pod {
	lists := [][]*simulator.Pod{v.Cluster.Pending}
	for _, node := range v.Cluster.Nodes {
		lists = append(lists, node.Pods)
	}
	for _, pods := range lists {
		if i := slices.IndexFunc(pods, func(pod *simulator.Pod) bool { return pod.Name == name && pod.Namespace() == namespace }); i >= 0 {
			return pods[i]
		}
	}
	return nil
}

func (e *Explainer) explainPending(v *view.View, pod *simulator.Pod, answer *Pod) {
	outcomes := e.planOutcomes(v, pod)
	placement := outcomes.Placements[pod]
	for i, g := range v.Groups {
		answer.Groups = append(answer.Groups, Verdict{g.ID, verdict(v, g, pod, outcomes.Verdicts[i], g == placement.Group)})
	}
	answer.Outcome, answer.Node = outcomes.of(pod), placement.Node
	if placement.Group != nil {
		answer.Group = placement.Group.ID
	}
	if answer.Outcome.Reason != upcoming.Code {
		return
	}
	flights, decisions := changesOf(answer.Group, e.overview(v))
	answer.InFlight = slices.DeleteFunc(flights, func(f overview.Flight) bool { return f.Kind == overview.Drain })
	if i := slices.IndexFunc(decisions, func(d overview.Decision) bool { return d.Cause == ledger.PendingPods }); i >= 0 {
		answer.Order = &decisions[i]
	}
}

// outcomeWithoutPlan is known for a pod that scale-up never looks at.
func (e *Explainer) outcomeWithoutPlan(pod *simulator.Pod) (found Finding, known bool) {
	switch {
	case pod.Node != "":
		return finding(scheduled, "it is on node "+pod.Node), true
	case pod.Traits.Owner.Kind == "DaemonSet":
		return finding(daemon, "nothing is bought: the pod belongs to a DaemonSet, and so to one node"), true
	case drainrule.NewOptions(e.Options).Expendable(pod):
		return finding(expendable, "nothing is bought: the pod's priority is below --expendable-pods-priority-cutoff"), true
	}
	return Finding{}, false
}

// outcomes says what one plan does for any pod.
type outcomes struct {
	scaleup.Explanation
	explainer *Explainer
	hasGroups bool
	// members has the pods that are planned for as a part of their PodGroup.
	members map[*simulator.Pod]Finding
}

// planOutcomes also has the groups' verdicts on the pod asked about, unless that is nil.
func (e *Explainer) planOutcomes(v *view.View, about *simulator.Pod) outcomes {
	return outcomes{Explanation: e.planner.ExplainScaleUp(v, about), explainer: e, hasGroups: len(v.Groups) > 0, members: e.memberOutcomes(v)}
}

func (o outcomes) of(pod *simulator.Pod) Finding {
	if found, known := o.explainer.outcomeWithoutPlan(pod); known {
		return found
	}
	if found, isMember := o.members[pod]; isMember {
		return found
	}
	placement := o.Placements[pod]
	switch why, due := demand.WhyIgnored(pod, o.explainer.Options.Demand, o.explainer.now); {
	case why != reason.None:
		found := finding(why, "nothing is bought: the pod "+why.Message)
		found.Until = due.UTC()
		if why == reason.ConsumesRequest {
			found.Message += ": " + pod.Namespace() + "/" + pod.Traits.Consumes
		}
		return found
	case placement.Node != "":
		return finding(fitsNode, "nothing is bought: the pod fits node "+placement.Node+", and waits for the scheduler")
	case placement.Bought:
		i := slices.IndexFunc(o.Purchases, func(p scaleup.Purchase) bool { return p.Group == placement.Group })
		nodes := overview.Count(o.Purchases[i].Count, "node")
		return finding(nextOrder, fmt.Sprintf("the next order serves it: %s from group %s", nodes, placement.Group.ID))
	case placement.Group != nil:
		return finding(upcoming, "a node that is on its way in group "+placement.Group.ID+" serves it")
	case !o.hasGroups:
		return Finding{Reason: Unserved, Message: "nothing can be bought for it: there are no node groups"}
	}
	return Finding{Reason: Unserved, Message: "nothing can be bought for it"}
}
