// Package explain answers questions about a snapshot by running the planners on
// it, as one replica that held every group. The answers' JSON names are a promise to users.
package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/loop/internal/report/problems"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/lease"
	"github.com/shardscaler/shardscaler/simulator"
)

// Explainer answers questions about one snapshot.
type Explainer struct {
	snapshot.Installation
	now     time.Time
	in      view.Inputs
	ring    lease.State
	planner plan.Planner
	// problems are faults of the ring or the input, and notes what the input lacks.
	problems, notes []string
	// controllers has, by UID, those of the ReplicaSets and the Jobs.
	controllers map[types.UID]controller
	// settings lacks the planner, which is above.
	settings      problems.Settings
	configuration overview.Configuration
	// whatIf means that the settings or the pods may not be those that the coordinator has checked.
	whatIf bool
	// hasDeviceClaims means that the cluster has ResourceClaims.
	hasDeviceClaims bool
}

// Open takes a cluster as it is.
func Open(s *snapshot.Snapshot) (*Explainer, error) {
	found, err := s.Installation()
	if err != nil {
		return nil, err
	}
	e := &Explainer{Installation: found, now: s.Time}
	e.readConfiguration(s, nil)
	if err := e.load(s); err != nil {
		return nil, err
	}
	e.ring = lease.StateOf(snapshot.All[*coordinationv1.Lease](s), e.now)
	if assigned := e.assignment().Replicas; !e.Options.Election.Elect && len(assigned) > 0 { // A lone replica has no Leases.
		names := slices.Compact(slices.Sorted(maps.Values(assigned)))
		e.ring = lease.State{Members: names, Coordinator: names[0], Holders: assigned}
	}
	e.in.Holders = e.ring.Holders
	e.problems = append(overview.RingProblems(e.ring.Members, e.ring.Coordinator), e.problems...)
	return e, nil
}

// load goes by the options and the live configuration, so those must be final.
func (e *Explainer) load(s *snapshot.Snapshot) error {
	expanders, err := scaleup.ParseExpanders(e.Options.ScaleUp.Expanders)
	if err != nil {
		return fmt.Errorf("--expander: %w", err)
	}
	e.planner = plan.Planner{Options: e.Options, Expanders: expanders}
	if slices.Contains(expanders, scaleup.GRPC) {
		e.notes = append(e.notes, "the gRPC expander is not asked, so the replicas may buy from other groups, or from none")
	}
	if slices.Contains(expanders, scaleup.Priority) {
		e.readPriorities(s)
	}
	e.settings.Findings = e.findings(s)
	interner := simulator.NewInterner()
	e.notes = slices.Concat(s.Notes, e.notes, s.Unused(observe.Load(&e.in, s.Objects, interner, observe.NewOptions(e.Options))))
	e.planner.Headroom = headroom.FromConfig(e.in.Live, interner)
	for _, b := range s.Buffers {
		if pod := interner.Pod(b.Pod); pod != nil && e.Options.Buffers.KeepRoom {
			e.planner.Headroom = append(e.planner.Headroom, headroom.Rule{Name: b.Name, Pod: pod, Count: b.Count})
		}
	}
	e.hasDeviceClaims = len(snapshot.All[*resourcev1.ResourceClaim](s)) > 0
	e.controllers = controllersOf(s)
	e.in.Shared = e.State.WithRecordsTrusted()
	if e.State.StandingBy() {
		e.notes = append(e.notes, "this is what the replicas would do once the standby ends, by their last read of each group")
	}
	e.in.Held = map[string]bool{}
	for _, g := range e.assignment().Groups {
		e.in.Held[g.Shard] = true
	}
	return nil
}

func (e *Explainer) assignment() *shard.Assignment {
	return cmp.Or(e.State.Assignment, &shard.Assignment{})
}

func (e *Explainer) view() *view.View {
	return view.Build(e.in, view.Options{Group: e.Options.Group, Health: e.Options.Health}, e.now)
}

// Preface begins every answer.
type Preface struct {
	Time time.Time `json:"time"`
	// Problems concern the whole cluster.
	Problems []string `json:"problems,omitempty"`
	// Notes tell of what was left out or assumed.
	Notes []string `json:"notes,omitempty"`
}

func (e *Explainer) preface(v *view.View) Preface {
	settings := e.settings
	settings.Planner = e.planner
	if e.whatIf {
		settings.Problems = problems.Rescan(settings.Problems, v, e.planner)
	}
	all := slices.Concat(e.problems, overview.Problems(v), problems.Messages(problems.Find(v, settings)))
	return Preface{Time: e.now, Problems: all, Notes: e.notes}
}

// Status is the overview.
func (e *Explainer) Status() overview.Overview {
	v := e.view()
	o := e.overview(v)
	o.Headroom = overview.HeadroomOf(v, e.planner.MeasureHeadroom(v))
	return o
}

func (e *Explainer) overview(v *view.View) overview.Overview {
	o := overview.Build(v, e.ring.Members, e.ring.Coordinator)
	o.Problems = e.preface(v).Problems
	o.Configuration, o.IgnoredFlags = e.configuration, e.Options.IgnoredFlags
	return o
}

func nameOf(pod *simulator.Pod) string { return pod.Namespace() + "/" + pod.Name }

// Finding is one of a planner's reasons.
type Finding struct {
	// Reason is for programs, and never changes. The other texts may.
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
	// Pod is the one at fault, as namespace/name.
	Pod string `json:"pod,omitempty"`
	// Until is when the reason ends by itself.
	Until time.Time `json:"until,omitzero"`
}

// finding takes its message from the caller, who knows the details.
func finding(r reason.Reason, message string) Finding {
	return Finding{Reason: r.Code, Message: message, Remedy: r.Remedy}
}
