package explain

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/atrest"
	"github.com/shardscaler/shardscaler/loop/internal/plan/bill"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/report/history"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Sum is what some nodes cost.
type Sum struct {
	Nodes int `json:"nodes"`
	// Price is for an hour, or if Relative, a weight. Idle is the part of it that pays for what no pod requests.
	Price    float64 `json:"price"`
	Idle     float64 `json:"idle"`
	Relative bool    `json:"relative"`
}

func sumOf(s bill.Sum) Sum {
	return Sum{Nodes: s.Nodes, Price: overview.Round(s.Price), Idle: overview.Round(s.Idle), Relative: s.Relative}
}

// Bill is what the nodes of all groups cost.
type Bill struct {
	Sum
	// Unpriced is the nodes that a real bill leaves out.
	Unpriced Sum `json:"unpriced,omitzero"`
}

func billOf(b bill.Bill) Bill {
	answer := Bill{Sum: sumOf(b.Sum)}
	if b.Unpriced.Nodes > 0 {
		answer.Unpriced = sumOf(b.Unpriced)
	}
	return answer
}

// Outcome is where a simulation has ended.
type Outcome struct {
	// AtRest is false if it was stopped at its limit of Steps.
	AtRest bool `json:"atRest"`
	Steps  int  `json:"steps"`
	// Bought and Removed count nodes.
	Bought    int `json:"bought"`
	Removed   int `json:"removed"`
	Evictions int `json:"evictions"`
	// Pending counts the pods that the scheduler finds no node for, at the end.
	Pending int `json:"pendingPods"`
	// Bill is in the unit of the bill at the start, and Saving is the difference. That is negative if the bill rises.
	Bill   Bill    `json:"bill"`
	Saving float64 `json:"saving"`
}

// PlanUntilRest is all that the planners would do under constant demand. Its lists are never null.
type PlanUntilRest struct {
	Preface
	Before Bill    `json:"before"`
	After  Outcome `json:"after"`
	// Groups has those that have or get nodes.
	Groups  []GroupChange `json:"groups"`
	Changes []Change      `json:"changes"`
	// Unserved and Keep are for the cluster at the end.
	Unserved []Shortage `json:"unserved"`
	Keep     []Kept     `json:"keep"`
	// Gangs has the ProvisioningRequests that get no room. They have no pods that could be among the Unserved.
	Gangs []overview.Gang `json:"gangs,omitempty"`
}

// GroupChange is what becomes of one group.
type GroupChange struct {
	Group     string `json:"group"`
	Before    Sum    `json:"before"`
	After     Sum    `json:"after"`
	Bought    int    `json:"bought"`
	Removed   int    `json:"removed"`
	Evictions int    `json:"evictions"`
}

// Change is the purchase of some nodes, or the removal of one.
type Change struct {
	Step int `json:"step"`
	// Action is buy or remove.
	Action    string        `json:"action"`
	Group     string        `json:"group"`
	Nodes     []string      `json:"nodes"`
	Cause     ledger.Reason `json:"cause"`
	Message   string        `json:"message"`
	Evictions int           `json:"evictions,omitempty"`
}

// inFlight is the cause of a change that had begun before the simulation.
const inFlight ledger.Reason = "inFlight"

func changeOf(c atrest.Change) Change {
	change := Change{Step: c.Step, Action: "buy", Group: c.Group, Nodes: c.Nodes, Evictions: c.Evictions}
	switch {
	case c.Purchase != nil:
		decision := history.OfPurchase(*c.Purchase)
		change.Cause, change.Message = decision.Reason, overview.Cause(decision)
	case c.Upcoming:
		change.Cause, change.Message = inFlight, "ordered already"
	default:
		change.Action, change.Cause = "remove", cmp.Or(c.Reason, inFlight)
		change.Message = cmp.Or(string(c.Reason), "being removed already")
		if c.Evictions > 0 {
			change.Message += ", with " + overview.Count(c.Evictions, "eviction")
		}
	}
	return change
}

// PlanUntilRest simulates at most maxSteps passes of the planners.
func (e *Explainer) PlanUntilRest(ctx context.Context, maxSteps int) (PlanUntilRest, error) {
	v := e.view()
	before := bill.Of(v)
	result, err := atrest.Run(ctx, e.planner, e.in, e.now, maxSteps)
	if err != nil {
		return PlanUntilRest{}, err
	}
	answer := PlanUntilRest{
		Preface: e.simulationPreface(v, result), Before: billOf(before), After: outcomeOf(before, result),
		Groups: groupChanges(before, result), Changes: []Change{}, Keep: []Kept{},
	}
	for _, c := range result.Changes {
		answer.Changes = append(answer.Changes, changeOf(c))
	}
	causes := newNoRoomCauses(result.View)
	for _, node := range result.View.Nodes {
		if _, kept := result.Last.Kept[node.Name]; kept {
			answer.Keep = append(answer.Keep, Kept{node.Name, node.Group.ID, causes.addTo(e.blockerAtEnd(result, node), node)})
		}
	}
	last := Plan{Unserved: []Shortage{}}
	atEnd := *e
	atEnd.planner = result.Planner
	atEnd.planPurchases(result.View, result.View, result.Gangs, &last)
	answer.Unserved, answer.Gangs = last.Unserved, e.refusedRequests(result)
	return answer, nil
}

func (e *Explainer) refusedRequests(result atrest.Result) (refused []overview.Gang) {
	for _, r := range e.answered(result.View, result.Gangs) {
		if g := overview.GangOfRequest(r); g.Troubled() && result.Gangs.Outcomes[r.UID].Reservation == nil {
			refused = append(refused, g)
		}
	}
	return refused
}

// blockerAtEnd has no time, since the simulation's clock means nothing outside it.
func (e *Explainer) blockerAtEnd(result atrest.Result, node *view.Node) Finding {
	keep := result.Last.Kept[node.Name]
	if due := result.Last.Due[node.Name]; len(due.Keeps) > 0 {
		keep = due.Keeps[0]
	} else if len(due.Waits) > 0 {
		keep = disrupt.Keep{Reason: due.Waits[0].Reason}
	}
	found := e.blocker(result.View, node.Group, keep)
	found.Until = time.Time{}
	return found
}

func (e *Explainer) simulationPreface(v *view.View, results ...atrest.Result) Preface {
	preface := e.preface(v)
	if e.hasDeviceClaims {
		preface.Notes = append(preface.Notes,
			"a pod's ResourceClaims stay as they are when the simulation moves it, so the figures for nodes with devices are rough")
	}
	for _, result := range results {
		if !result.AtRest {
			preface.Problems = append(preface.Problems, fmt.Sprintf(
				"the simulation was not at rest after %s, and its figures are for that moment: raise --max-steps",
				overview.Count(result.Steps, "step")))
			break
		}
	}
	return preface
}

func outcomeOf(before bill.Bill, result atrest.Result) Outcome {
	after := bill.In(result.View, before.Unit())
	o := Outcome{AtRest: result.AtRest, Steps: result.Steps, Bill: billOf(after), Saving: overview.Round(before.Price - after.Price)}
	for _, g := range countChanges(result) {
		o.Bought += g.Bought
		o.Removed += g.Removed
		o.Evictions += g.Evictions
	}
	for _, pod := range result.View.Cluster.Pending {
		if pod.Unschedulable {
			o.Pending++
		}
	}
	return o
}

// countChanges fills in only the counts, by group.
func countChanges(result atrest.Result) map[string]GroupChange {
	counts := map[string]GroupChange{}
	for _, c := range result.Changes {
		count := counts[c.Group]
		if c.Purchase != nil || c.Upcoming {
			count.Bought += len(c.Nodes)
		} else {
			count.Removed++
			count.Evictions += c.Evictions
		}
		counts[c.Group] = count
	}
	return counts
}

func groupChanges(before bill.Bill, result atrest.Result) []GroupChange {
	counts, after := countChanges(result), bill.Of(result.View)
	changes := []GroupChange{}
	for i, g := range result.View.Groups {
		if change, changed := counts[g.ID]; changed || len(g.Nodes) > 0 {
			change.Group, change.Before, change.After = g.ID, sumOf(before.Groups[i]), sumOf(after.Groups[i])
			changes = append(changes, change)
		}
	}
	return changes
}
