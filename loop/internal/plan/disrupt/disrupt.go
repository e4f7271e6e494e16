package disrupt

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/budget"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Options are the settings that scale-down depends on.
type Options struct {
	config.ScaleDown
	Rules  drainrule.Options
	Limits view.Limits
	// Bands is the order in which pods are evicted.
	Bands []config.Band
	// ScaleUp is how replacements choose their new nodes.
	ScaleUp scaleup.Options
	// OnlyUnderused leaves the nodes that are not Underused out of Kept. A plan then does not visit them, and decides the same.
	OnlyUnderused bool
	// FallbackAt is until when the timers of a held group are left to the lead of its component, if that is another replica.
	FallbackAt time.Time
}

// NewOptions picks scale-down's settings out of a replica's.
func NewOptions(o config.Options, scaleUp scaleup.Options) Options {
	return Options{
		ScaleDown: o.ScaleDown,
		Rules:     drainrule.NewOptions(o),
		Limits:    view.NewLimits(o.Limits),
		Bands:     o.Eviction.Bands,
		ScaleUp:   scaleUp,
	}
}

// Decision is what the holder of some groups should write down. One that OnlyUnderused finds at rest has no entries but in Kept.
type Decision struct {
	// Unneeded has the timers of every group whose timers this replica is to set.
	Unneeded map[string]map[string]time.Time
	// Fallback has the IDs of those whose timers it sets only in case their lead does not.
	Fallback []string
	// Kept says why each of the other nodes of those groups stays.
	Kept map[string]Keep
	// Delayed has the nodes that would be drained or replaced now, but for a disruption budget.
	Delayed map[string]*budget.Refusal

	// Admit and Cancel are drains to start and to cancel.
	Admit, Cancel []ledger.Drain
	// Basis is what the drains to start rest on, and the nodes that are added to Replacements.
	Basis Basis
	// These have an entry for every held shard, nil where it has none.
	Replacements map[string][]ledger.Replacement
	Waiting      map[string]*ledger.Waiter
	Evacuations  map[string]*ledger.Evacuation
	// Rolls has an entry for every held group that has a stored roll or a due node.
	Rolls map[string]ledger.Roll
	// Due says what blocks or delays each due node of the held groups that no stored replacement has.
	Due map[string]NodeVerdict

	// Started is the one of the Replacements that this plan made of a proposal or for a due node, or nil.
	Started *ledger.Replacement
	// Abandoned has the replacements that end with nodes left.
	Abandoned []Abandoned

	// Next is when a timer runs out, or zero.
	Next time.Time
}

// Keep is why a node stays.
type Keep struct {
	Reason reason.Reason
	// Blocker is the pod at fault, if there is one.
	Blocker *drainrule.Blocker
	// Detail, if there is one, follows the reason's message.
	Detail string
	// Until is when a back-off ends, or a budget's window.
	Until time.Time
}

// sameAs ignores when the two end, and why a blocker was looked at.
func (k Keep) sameAs(other Keep) bool {
	if k.Blocker != nil && other.Blocker != nil {
		return *k.Blocker == *other.Blocker
	}
	return k.Reason == other.Reason
}

func (k Keep) String() string {
	if k.Blocker != nil {
		return k.Blocker.Error()
	}
	if k.Detail != "" {
		return k.Reason.Because(k.Detail).Message
	}
	return k.Reason.Message
}

// planner holds the state of one plan. The package comment lists its stages.
type planner struct {
	view    *view.View
	options Options
	rules   *drainrule.Rules
	world   *simulator.World
	// groups are those whose candidates are tried, and timed those whose timers are set.
	groups []*view.Group
	timed  map[*view.Group]bool
	// candidates returns the nodes to try, best first. It looks for them once.
	candidates func() []*candidate

	pdbs     pdbTracker
	surges   surgeCheck
	minimums minimums
	risk     *riskCheck
	// budgets counts what this plan starts too. idleBudgets counts nothing.
	budgets, idleBudgets *budget.Gate
	reservedRoom         reservedRoom
	// isDestination marks the nodes that pods are planned onto.
	isDestination []bool
	// pendingPlacements has the pending pods that have room.
	pendingPlacements []placement
	// unplaced has the unschedulable pods that have none.
	unplaced []*simulator.Pod
	// keptForDrain marks the nodes where a drain needs room that no pod in the world takes up.
	keptForDrain []bool
	// movingPods is the pods that drains and replacements are about to move.
	movingPods []*simulator.Pod
	// drainingPods is those of them whose drains are stored or admitted.
	drainingPods []*simulator.Pod
	// rescheduling has the drains with a replacement pod that is not bound yet.
	rescheduling []ledger.Drain
	// admittedNodes is the nodes whose drains this plan starts.
	admittedNodes []int
	// neededByPending has the nodes that pending pods need in spite of our taints.
	neededByPending map[int]bool
	// upcomingNodes is the nodes that addUpcomingNodes has added to the world.
	upcomingNodes []int
	// underused caches the view's Underused by group.
	underused map[*view.Group][]int
	// halfBuiltEvictions caches, for each half-built group, how many of its pods each PDB covers.
	halfBuiltEvictions map[*view.Group]map[*view.PDB]int

	decision Decision
}

// Plan decides for the held groups and the components that it leads, with destinations anywhere. The view must
// have reached the watermarks of its drains.
func Plan(v *view.View, targets []headroom.Target, o Options) Decision {
	p := newIdlePlanner(v, o)
	postponed := p.divide(targets, o.MaxDrains)
	p.decide(targets)

	// A shard that was denied no slot might have admitted a node that was not tried.
	notDenied := func(shard string) bool { return p.decision.Waiting[shard] == nil }
	if !slices.ContainsFunc(postponed, notDenied) || !p.mayAdmit() {
		return p.decision
	}
	wider := newIdlePlanner(v, o)
	wider.divide(targets, math.MaxInt)
	if len(wider.groups) == len(p.groups) {
		return p.decision
	}
	wider.decide(targets)
	return wider.decision
}

func (p *planner) decide(targets []headroom.Target) {
	if !slices.ContainsFunc(p.view.Groups, func(g *view.Group) bool { return g.Held }) || p.options.OnlyUnderused && p.atRest() {
		return
	}
	p.start()
	p.admit(p.findRemovable(targets))
	p.startProposal(targets)
	p.requeueForWindows()
	p.decision.Basis = p.findBasis(targets)
}

// atRest says whether nothing is stored or under way, and there is no candidate to try. There is then nothing to simulate or to write.
func (p *planner) atRest() bool {
	drains := p.view.Drains()
	stored := len(drains.Entries) + len(drains.Replacements) + len(drains.Evacuations) + len(drains.Proposals) + len(drains.Rolls) + len(drains.Waiting)
	active := func(g *view.Group) bool { return g.Mode == shard.Evacuate || len(g.Record.Timers.Unneeded) > 0 }
	// The candidates come last, since they depend on the drains that have been simulated.
	return stored+len(p.view.Marked) == 0 && !slices.ContainsFunc(p.view.Groups, active) && len(p.candidates()) == 0
}

// findRemovable runs every stage before admission. It returns the nodes that replacements can drain, and the unneeded
// ones.
func (p *planner) findRemovable(targets []headroom.Target) (replaced, unneeded []*candidate) {
	expected := p.simulateDrains()
	candidates := p.candidates()
	unplaced, refused := p.placePending(expected, candidates)
	p.unplaced = slices.Clone(unplaced)
	p.neededByPending = p.neededNodes(unplaced, refused)
	for _, i := range p.view.Marked {
		if drain := p.view.Nodes[i].Drain; drain != nil && p.neededByPending[i] {
			p.cancel(*drain)
		}
	}
	replaced = p.replace()
	p.roll(targets)
	if started := p.decision.Started; started != nil {
		candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return slices.Contains(started.Nodes, c.Name) })
	}
	return replaced, p.findUnneeded(candidates, targets)
}

func newPlanner(v *view.View, o Options) *planner {
	p := newIdlePlanner(v, o)
	p.start()
	return p
}

// newIdlePlanner returns one that can check candidates, and nothing else until its start.
func newIdlePlanner(v *view.View, o Options) *planner {
	rules := &drainrule.Rules{Options: o.Rules, Workloads: v.Workloads, Now: v.Now}
	surges := newSurgeCheck(v, rules)
	budgets := budget.NewGate(v)
	p := &planner{
		view: v, options: o, rules: rules, budgets: budgets, idleBudgets: budgets.WhenIdle(),
		timed:              make(map[*view.Group]bool, len(v.Groups)),
		pdbs:               newPDBTracker(rules, surges),
		surges:             surges,
		minimums:           newMinimums(v, o.Limits),
		risk:               &riskCheck{view: v, rules: rules, bands: o.Bands},
		reservedRoom:       newReservedRoom(v),
		halfBuiltEvictions: map[*view.Group]map[*view.PDB]int{},
		decision: Decision{
			Unneeded: map[string]map[string]time.Time{}, Kept: map[string]Keep{}, Delayed: map[string]*budget.Refusal{},
			Waiting: map[string]*ledger.Waiter{}, Evacuations: map[string]*ledger.Evacuation{},
			Replacements: map[string][]ledger.Replacement{},
			Rolls:        map[string]ledger.Roll{}, Due: map[string]NodeVerdict{},
		},
	}
	p.candidates = sync.OnceValue(p.findCandidates)
	return p
}

// start makes the world, and the decision's entries.
func (p *planner) start() {
	v := p.view
	p.world = closedWorld(v)
	deleteRemovingNodes(p.world, v)
	p.isDestination, p.keptForDrain = make([]bool, len(v.Nodes)), make([]bool, len(v.Nodes))
	p.decision.Unneeded = make(map[string]map[string]time.Time, len(p.timed))
	for _, g := range v.Groups {
		if p.timed[g] {
			p.decision.Unneeded[g.ID] = map[string]time.Time{}
		}
		if g.Held {
			p.decision.Waiting[g.Shard] = nil
			p.decision.Replacements[g.Shard] = nil
			p.decision.Evacuations[g.Shard] = nil
		}
		if _, stored := v.Drains().Rolls[g.ID]; stored && g.Held {
			p.decision.Rolls[g.ID] = ledger.Roll{Stop: p.storedStop(g)}
		}
	}
	for _, i := range v.Marked {
		node := v.Nodes[i]
		if len(node.Due) == 0 || !node.Group.Held {
			continue
		}
		if _, listed := p.decision.Rolls[node.Group.ID]; !listed {
			p.decision.Rolls[node.Group.ID] = ledger.Roll{}
		}
	}
}

// requeueIfAhead says whether a time is still ahead, and if so asks for another plan by then.
func (p *planner) requeueIfAhead(until time.Time) bool {
	ahead := until.After(p.view.Now)
	if ahead && (p.decision.Next.IsZero() || until.Before(p.decision.Next)) {
		p.decision.Next = until
	}
	return ahead
}
