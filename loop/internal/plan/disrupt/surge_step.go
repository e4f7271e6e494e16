package disrupt

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// extraPodTimeout is how long a ReplicaSet may take to make the extra pod. It does so at once, unless admission refuses.
const extraPodTimeout = 30 * time.Second

// withSurges picks from a step's evictions the pods that need a surge first. A ReplicaSet has one at a time, in all
// drains together, which every maxSurge above zero allows.
func (p *stepPlanner) withSurges(step Step) Step {
	node := p.view.Nodes[p.node]
	if !surgeEnabled(node) {
		return step
	}
	check := newSurgeCheck(p.view, p.rules)
	for _, pod := range step.Evict {
		owner := pod.Traits.Owner.UID
		switch verdict := check.now(pod); {
		case p.view.Owner(owner).Surged > 0: // This may be the very pod that the other surge counts on.
			return waitFor(pod, reason.SurgeElsewhere, node.Group.Options.MaxNodeProvisionTime.Value)
		case verdict.obstacle == reason.DeploymentUnread:
			return waitFor(pod, verdict.obstacle, p.options.RetryFor)
		case verdict.surges && !slices.ContainsFunc(step.Surge, func(s ledger.Surge) bool { return s.Owner == owner }):
			step.Surge = append(step.Surge, ledger.Surge{
				Namespace: pod.Namespace(), Name: pod.Name, Pod: pod.UID,
				Owner: owner, Replicas: int(p.view.Workloads.Replicas[owner]), Started: p.view.Now,
			})
		}
	}
	return step
}

// awaitExtraPods is the step while the node has surged pods. No other pod leaves meanwhile, since a surge may fail,
// unless the node is about to be lost anyway.
func (p *stepPlanner) awaitExtraPods() Step {
	var step Step
	for _, pod := range p.own.onNode.Surged {
		surge := p.own.SurgeOf(pod.UID)
		if surge == nil { // The view of the drains lags, or the janitor is about to undo it.
			continue
		}
		wanted, pods := p.view.ExpectedReplicas(surge.Owner, surge.Replicas), p.view.Owner(surge.Owner)
		overdue := p.view.Now.Sub(surge.Started) > p.surgeTimeout(pod)
		switch {
		case wanted == 0:
			return Step{Reattach: surge}
		case pods.Ready >= wanted:
			step.Evict = append(step.Evict, pod)
			if overdue { // The live read may never agree.
				step.Obstacle, step.Timeout = &drainrule.Blocker{Pod: pod, Reason: reason.ExtraPodUnready}, p.options.RetryFor
			}
		case overdue:
			return waitFor(pod, reason.ExtraPodUnready, 0)
		case pods.Count < wanted && step.Obstacle == nil:
			step.Obstacle, step.Timeout = &drainrule.Blocker{Pod: pod, Reason: reason.ExtraPodMissing}, extraPodTimeout
		}
	}
	if p.own.Reason == ledger.Interrupted && len(p.own.remaining) > 0 {
		step.Evict = append(step.Evict, p.evictableWithoutSurge()...)
	} else if step.Obstacle == nil && len(p.own.pending) > 0 {
		scheduling := p.awaitScheduler()
		step.Obstacle, step.Timeout = scheduling.Obstacle, scheduling.Timeout
	}
	return step
}

func (p *stepPlanner) evictableWithoutSurge() []*simulator.Pod {
	check := newSurgeCheck(p.view, p.rules)
	return slices.DeleteFunc(slices.Clone(p.step().Evict), func(pod *simulator.Pod) bool { return check.now(pod).surges })
}

// surgeTimeout gives the extra pod as long as a rollout would, but no longer than a new node gets.
func (p *stepPlanner) surgeTimeout(pod *simulator.Pod) time.Duration {
	g := p.view.Group(p.own.Group)
	if g == nil {
		return 0
	}
	timeout := g.Options.MaxNodeProvisionTime.Value
	if deployment, known := p.view.Workloads.DeploymentOf(pod); known {
		timeout = min(timeout, deployment.ProgressDeadline)
	}
	return timeout
}

func waitFor(pod *simulator.Pod, why reason.Reason, timeout time.Duration) Step {
	return Step{Obstacle: &drainrule.Blocker{Pod: pod, Reason: why}, Timeout: timeout}
}
