package oracle

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/shardscaler/shardscaler/e2e/internal/scenario"
)

// disagreement is a fault of the simulator. Any other error is one of this module.
type disagreement struct {
	where string
	// kind is what must stay the same while the scenario shrinks.
	kind string
}

func (d *disagreement) Error() string { return d.where + d.kind }

func disagree(pod, node string, ours, theirs scenario.Verdict) *disagreement {
	return &disagreement{pod + " on " + node + ": ", fmt.Sprintf("the simulator says %q, and the scheduler %q", ours, theirs)}
}

// comparison follows the simulator's steps through one scenario.
type comparison struct {
	*scheduler
	scenario *scenario.Scenario
	tally    *tally
	// history holds the changes that stand, and marks are positions in it.
	history []change
	marks   []int
	// latest is the cycle of the latest question, until anything changes.
	latest *cycle
}

type change struct {
	*scenario.Step
	// vetted means that its pod was asked about just before.
	vetted bool
}

// compare returns the steps taken up to any disagreement, with the scheduler's verdicts.
func (s *scheduler) compare(subject *scenario.Scenario, t *tally) ([]scenario.Step, error) {
	trace, err := scenario.Play(subject)
	if err != nil {
		return subject.Steps, &disagreement{kind: err.Error()}
	}
	defer s.rollback(0)
	s.load(subject)
	c := &comparison{scheduler: s, scenario: subject, tally: t}
	t.cases++
	for i := range trace {
		t.steps[trace[i].Do]++
		if err := c.follow(&trace[i]); err != nil {
			return trace[:i+1], err
		}
	}
	return trace, nil
}

func (c *comparison) follow(step *scenario.Step) error {
	asked := c.latest
	c.latest = nil
	switch step.Do {
	case scenario.Ask:
		return c.ask(step)
	case scenario.Mark:
		c.marks = append(c.marks, len(c.history))
		return nil
	case scenario.Rollback:
		c.history, c.marks = c.history[:c.marks[len(c.marks)-1]], c.marks[:len(c.marks)-1]
		return c.rebuild()
	}
	if step.Do != scenario.Place || asked != nil && asked.pod.Name != step.Pod {
		asked = nil
	}
	if step.Planned {
		c.tally.planned++
	}
	c.history = append(c.history, change{step, asked != nil})
	return c.apply(step, asked)
}

// rebuild starts afresh, since Unreserve would also take a shared claim's binding from the pods that stay.
func (c *comparison) rebuild() (err error) {
	c.rollback(0)
	c.load(c.scenario)
	for _, past := range c.history {
		var asked *cycle
		if past.vetted {
			if asked, err = c.begin(c.pending(past.Pod)); err != nil {
				return err
			}
		}
		if err := c.apply(past.Step, asked); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) apply(step *scenario.Step, asked *cycle) error {
	switch step.Do {
	case scenario.Place:
		return c.place(step, asked)
	case scenario.Unplace:
		pod := named(c.scenario.Pods, step.Pod)
		c.unbind(pod, step.Node)
		c.releaseDevices(pod)
		if pod.Spec.NodeName == step.Node {
			c.detachVolumes(pod)
		}
	case scenario.Nominate:
		return c.nominate(c.pending(step.Pod), step.Node)
	case scenario.Add:
		return c.add(c.scenario, step.Template, step.Node)
	case scenario.Close, scenario.Reopen:
		c.setDraining(step.Node, step.Do == scenario.Close)
	case scenario.Remove:
		c.remove(step.Node)
	}
	return nil
}

// pending returns a pod as it would be without a node.
func (c *comparison) pending(name string) *corev1.Pod {
	pod := *named(c.scenario.Pods, name)
	pod.Spec.NodeName, pod.Status.ExtendedResourceClaimStatus = "", nil
	return &pod
}

// ask replaces the step's verdicts with the scheduler's, and drops those that were unknown.
func (c *comparison) ask(step *scenario.Step) (err error) {
	if c.latest, err = c.begin(c.pending(step.Pod)); err != nil {
		return err
	}
	for _, node := range c.nodes {
		name := node.Node().Name
		ours, open := step.Verdicts[name]
		if !open {
			continue
		}
		theirs, failure := c.latest.verdict(node)
		if failure != nil {
			return failure
		}
		step.Verdicts[name] = theirs
		switch {
		case ours == scenario.Unknown:
			c.tally.unknown++
			delete(step.Verdicts, name)
		case !ours.Contradicts(theirs):
			c.tally.count(c.latest, node, theirs)
		case theirs == scenario.Fits && c.overlooksNominees(c.latest, name):
			c.tally.overlooked++
			delete(step.Verdicts, name)
		case err == nil:
			err = disagree(step.Pod, name, ours, theirs)
		}
	}
	return err
}

// overlooksNominees recognises the one difference that is allowed. A plugin that finds
// nothing to do among the bound pods skips Filter, and so misses a nominated pod's
// anti-affinity or ReadWriteOncePod claim. The simulator keeps the room for the nominee.
func (c *comparison) overlooksNominees(asked *cycle, node string) bool {
	defer c.rollback(len(c.undo))
	for _, n := range c.nominees {
		if n.node == node && n.GetPod().UID != asked.pod.UID && schedulinghelpers.PodPriority(n.GetPod()) >= schedulinghelpers.PodPriority(asked.pod) {
			c.bind(n.GetPod(), node)
		}
	}
	landed, err := c.begin(asked.pod)
	if err != nil {
		return false
	}
	verdict, _ := landed.verdict(c.nodes[c.index(node)]) // An error names no plugin.
	return (verdict == names.InterPodAffinity || verdict == names.VolumeRestrictions) && asked.state.GetSkipFilterPlugins().Has(string(verdict))
}

// place binds a pod. If it was asked about just now, it has to fit, and takes its volumes and devices.
func (c *comparison) place(step *scenario.Step, asked *cycle) error {
	if asked != nil {
		verdict, err := asked.verdict(c.nodes[c.index(step.Node)])
		if err != nil {
			return err
		}
		if verdict != scenario.Fits {
			return disagree(step.Pod, step.Node, scenario.Fits, verdict)
		}
		if err := asked.reserve(step.Node); err != nil {
			return err
		}
	}
	c.bind(c.pending(step.Pod), step.Node)
	return nil
}
