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
	switch {
	case pod.Node != "":
		answer.Outcome = finding(scheduled, "it is on node "+pod.Node)
	case pod.Traits.Owner.Kind == "DaemonSet":
		answer.Outcome = finding(daemon, "nothing is bought: the pod belongs to a DaemonSet, and so to one node")
	case drainrule.NewOptions(e.Options).Expendable(pod):
		answer.Outcome = finding(expendable, "nothing is bought: the pod's priority is below --expendable-pods-priority-cutoff")
	default:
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
	explanation := e.planner.ExplainScaleUp(v, pod)
	placement := explanation.Placements[pod]
	for i, g := range v.Groups {
		answer.Groups = append(answer.Groups, Verdict{g.ID, verdict(v, g, pod, explanation.Verdicts[i], g == placement.Group)})
	}
	answer.Node = placement.Node
	if placement.Group != nil {
		answer.Group = placement.Group.ID
	}
	if outcome, isMember := e.memberOutcome(v, pod); isMember {
		answer.Outcome = outcome
		return
	}
	switch why, due := demand.WhyIgnored(pod, e.Options.Demand, e.now); {
	case why != reason.None:
		answer.Outcome = finding(why, "nothing is bought: the pod "+why.Message)
		answer.Outcome.Until = due.UTC()
		if why == reason.ConsumesRequest {
			answer.Outcome.Message += ": " + pod.Namespace() + "/" + pod.Traits.Consumes
		}
	case placement.Node != "":
		answer.Outcome = finding(fitsNode, "nothing is bought: the pod fits node "+placement.Node+", and waits for the scheduler")
	case placement.Bought:
		i := slices.IndexFunc(explanation.Purchases, func(p scaleup.Purchase) bool { return p.Group == placement.Group })
		nodes := overview.Count(explanation.Purchases[i].Count, "node")
		answer.Outcome = finding(nextOrder, fmt.Sprintf("the next order serves it: %s from group %s", nodes, answer.Group))
	case placement.Group != nil:
		answer.Outcome = finding(upcoming, "a node that is on its way in group "+answer.Group+" serves it")
		flights, decisions := changesOf(answer.Group, e.overview(v))
		answer.InFlight = slices.DeleteFunc(flights, func(f overview.Flight) bool { return f.Kind == overview.Drain })
		if i := slices.IndexFunc(decisions, func(d overview.Decision) bool { return d.Cause == ledger.PendingPods }); i >= 0 {
			answer.Order = &decisions[i]
		}
	default:
		answer.Outcome = Finding{Reason: Unserved, Message: "nothing can be bought for it"}
		if len(v.Groups) == 0 {
			answer.Outcome.Message += ": there are no node groups"
		}
	}
}
