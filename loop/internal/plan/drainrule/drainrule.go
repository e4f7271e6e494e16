// Package drainrule says what a drain must do about each pod on a node. The
// planner applies the rules to the view, and a drain applies them again to a live read.
package drainrule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// overdueAfter is how long past its deadline a terminating pod is waited for.
const overdueAfter = 30 * time.Second

// Options are the settings that the rules depend on.
type Options struct {
	config.Rules
	ExpendableBelow int
	// Cordon says that a drain cordons its node besides tainting it.
	Cordon bool
}

// NewOptions picks the rules' settings out of a replica's.
func NewOptions(o config.Options) Options {
	return Options{Rules: o.Rules, ExpendableBelow: o.ExpendableBelow, Cordon: o.Marks.Cordon}
}

// DrainSet is a node's pods, by what a drain does about them. Mirror pods and
// overdue terminating ones are in no list.
type DrainSet struct {
	// Moved pods are evicted and need room elsewhere. Dropped ones are only evicted.
	Moved, Dropped []*simulator.Pod
	// Surged pods are evicted too, but their replacement pods are made beforehand.
	Surged []*simulator.Pod
	// Ending pods end by themselves.
	Ending  []*simulator.Pod
	Daemons []*simulator.Pod
	// Returned pods are replacement pods that landed on the node again, in spite of its drain.
	Returned []*simulator.Pod
	// Blocker is the first pod that must not be evicted, or nil.
	Blocker *Blocker
}

// Evicted returns the pods that must be evicted before the node is empty.
func (s DrainSet) Evicted() []*simulator.Pod { return slices.Concat(s.Moved, s.Dropped, s.Surged) }

// Dropping returns the set with the chosen pods Dropped instead of Moved.
func (s DrainSet) Dropping(chosen func(*simulator.Pod) bool) DrainSet {
	moved := s.Moved
	s.Moved, s.Dropped = nil, slices.Clone(s.Dropped)
	for _, pod := range moved {
		if chosen(pod) {
			s.Dropped = append(s.Dropped, pod)
		} else {
			s.Moved = append(s.Moved, pod)
		}
	}
	return s
}

// Blocker is a pod that keeps its node.
type Blocker struct {
	Pod    *simulator.Pod
	Reason reason.Reason
}

func (b *Blocker) Error() string {
	return fmt.Sprintf("pod %s/%s %s", b.Pod.Namespace(), b.Pod.Name, b.Reason)
}

// Rules applies the rules at one moment. It is not safe for concurrent use.
type Rules struct {
	Options
	Workloads view.Workloads
	Now       time.Time

	pdbs view.PDBLookup
}

// PDBsOf returns the PDBs that cover a pod, sorted by name.
func (r *Rules) PDBsOf(pod *simulator.Pod) []*view.PDB { return r.pdbs.Covering(&r.Workloads, pod) }

// ChargedPDBs returns the PDBs that the pod's eviction would draw on now, by the rules of the
// Eviction API. That refuses the eviction if there are several, even if the pod is not Ready.
func (r *Rules) ChargedPDBs(pod *simulator.Pod) []*view.PDB {
	if pod.Health == simulator.NotStarted || pod.Terminating() {
		return nil
	}
	pdbs := r.PDBsOf(pod)
	if pod.Health == simulator.Unready && len(pdbs) == 1 && pdbs[0].ExemptsUnready {
		return nil
	}
	return pdbs
}

// OverPDB returns a pod whose PDB does not allow all of these to be evicted at once, or nil.
// A single eviction is always allowed sooner or later.
func (r *Rules) OverPDB(pods []*simulator.Pod) *simulator.Pod {
	evictions := map[*view.PDB]int{}
	for _, pod := range pods {
		for _, pdb := range r.ChargedPDBs(pod) {
			evictions[pdb]++
			if evictions[pdb] > max(1, pdb.Allowed) {
				return pod
			}
		}
	}
	return nil
}

// Classify returns what draining a node would take. Whether PDBs allow it now is for the caller to count.
func (r *Rules) Classify(pods []*simulator.Pod) DrainSet {
	var set DrainSet
	for _, pod := range pods {
		switch {
		case pod.Traits.Mirror || Overdue(pod, r.Now):
		case pod.Traits.Daemon:
			set.Daemons = append(set.Daemons, pod)
		case pod.Terminating() || annotated(pod, "safe-to-evict", "on-completion"):
			set.Ending = append(set.Ending, pod)
		default:
			if set.Blocker == nil {
				if reasons := r.reasonsToKeep(pod); len(reasons) > 0 {
					set.Blocker = &Blocker{pod, reasons[0]}
				}
			}
			switch {
			case pod.Traits.Surged:
				set.Surged = append(set.Surged, pod)
			case r.Expendable(pod):
				set.Dropped = append(set.Dropped, pod)
			default:
				set.Moved = append(set.Moved, pod)
			}
		}
	}
	return set
}

// Blockers returns every reason not to evict the pods, of which Classify finds only the first.
func (r *Rules) Blockers(evicted []*simulator.Pod) (all []*Blocker) {
	for _, pod := range evicted {
		for _, why := range r.reasonsToKeep(pod) {
			all = append(all, &Blocker{pod, why})
		}
	}
	return all
}

// WhyDisabled names the annotation that forbids a node's removal, or is None.
func WhyDisabled(node *simulator.Node) reason.Reason {
	switch {
	case equalsAsTyped(node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"], "true"):
		return reason.Annotated
	case simulator.MeansDoNotDisrupt(node.Annotations[simulator.DoNotDisruptAnnotation]):
		return reason.NodeDoNotDisrupt
	}
	return reason.None
}

// Disabled says whether a node's annotation forbids its removal.
func Disabled(node *simulator.Node) bool { return WhyDisabled(node) != reason.None }

// BlockedUntil returns when a blocker lapses by itself, or zero.
func (o Options) BlockedUntil(b *Blocker) time.Time {
	switch b.Reason {
	case reason.SystemPod:
		return b.Pod.Created.Add(o.SystemPodTimeout)
	case reason.PodDoNotDisrupt:
		return b.Pod.Traits.DoNotDisrupt.Until
	}
	return time.Time{}
}

// Overdue says whether a pod should have ended long ago.
func Overdue(pod *simulator.Pod, now time.Time) bool {
	return pod.Terminating() && now.Sub(pod.DeletionTime) > overdueAfter
}

// EvictsDaemon says whether a DaemonSet pod is evicted, given the setting for its kind of node.
func EvictsDaemon(pod *simulator.Pod, byDefault bool) bool {
	const key = "enable-ds-eviction"
	return annotated(pod, key, "true") || byDefault && !annotated(pod, key, "false")
}

// reasonsToKeep returns the reasons not to evict a pod. The annotation safe-to-evict=true waives only our own caution:
// never a PDB or a gang, and never the need for a place to go.
func (r *Rules) reasonsToKeep(pod *simulator.Pod) (reasons []reason.Reason) {
	if pod.Traits.Unreadable {
		return []reason.Reason{reason.PodUnreadable}
	}
	add := func(why reason.Reason, applies bool) {
		if applies {
			reasons = append(reasons, why)
		}
	}
	pdbs, owner := len(r.PDBsOf(pod)), pod.Traits.Owner
	add(reason.NotSafeToEvict, annotated(pod, "safe-to-evict", "false"))
	add(reason.PodDoNotDisrupt, pod.Traits.DoNotDisrupt.Active(r.Now))
	add(reason.SeveralPDBs, pdbs > 1 && len(r.ChargedPDBs(pod)) > 1)
	ofPodGroup := r.checkPodGroup(pod)
	add(ofPodGroup, ofPodGroup != reason.None)
	if r.Expendable(pod) {
		return reasons
	}
	ofController := r.checkController(pod)
	add(ofController, ofController != reason.None)
	if !annotated(pod, "safe-to-evict", "true") {
		add(reason.NotReplicated, owner.Kind == "" || r.SkipCustomControllers && !builtIn(owner))
		systemWithoutPDB := pod.Namespace() == "kube-system" && pdbs == 0
		add(reason.SystemPod, r.SkipSystemPods && systemWithoutPDB && r.Now.Sub(pod.Created) < r.SystemPodTimeout)
		add(reason.LocalStorage, r.SkipLocalStorage && keepsLocalData(pod))
	}
	add(reason.UnmodelledPod, pod.Shape.Unknown != "")
	return reasons
}

func (r *Rules) checkPodGroup(pod *simulator.Pod) reason.Reason {
	member, group := pod.Traits.Member, r.Workloads.PodGroupOf(pod)
	switch {
	case member == nil, group == nil && member.Kind != simulator.NativePodGroup && !r.Workloads.PodGroups[member.Kind].Unreadable:
		return reason.None
	case group == nil || group.Unusable != "":
		return reason.UnknownPodGroup
	case group.StaysWhole || r.Workloads.BelowMinimum[group]:
		return reason.WholeGang
	case group.TopologyKey != "":
		return reason.GangInDomain
	}
	return reason.None
}

func (r *Rules) checkController(pod *simulator.Pod) reason.Reason {
	if !r.SkipCustomControllers || !builtIn(pod.Traits.Owner) {
		return reason.None
	}
	switch replicas, exists := r.Workloads.Replicas[pod.Traits.Owner.UID]; {
	case !exists:
		return reason.ControllerNotFound
	case int(replicas) < r.MinReplicas && strings.HasPrefix(pod.Traits.Owner.Kind, "Replica"):
		return reason.MinReplicasReached
	}
	return reason.None
}

// Expendable says whether a pod needs no room once it is evicted.
func (o Options) Expendable(pod *simulator.Pod) bool {
	return int(pod.Shape.Priority) < o.ExpendableBelow
}

func builtIn(owner simulator.Owner) bool {
	return slices.Contains([]string{"ReplicaSet", "ReplicationController", "Job", "StatefulSet"}, owner.Kind)
}

func keepsLocalData(pod *simulator.Pod) bool {
	return slices.ContainsFunc(pod.Traits.LocalVolumes, func(volume string) bool {
		exempt := strings.Split(pod.Traits.Annotations["safe-to-evict-local-volumes"], ",")
		return !slices.ContainsFunc(exempt, func(name string) bool { return strings.TrimSpace(name) == volume })
	})
}

func annotated(pod *simulator.Pod, key, value string) bool {
	return equalsAsTyped(pod.Traits.Annotations[key], value)
}

// equalsAsTyped ignores case and spaces, since "False" is surely meant to protect.
func equalsAsTyped(typed, value string) bool {
	return strings.EqualFold(strings.TrimSpace(typed), value)
}
