package explain

import (
	"slices"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/disrupt"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report/history"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Plan is the next decision of each planner. Its lists are never null, though Replace may be absent.
type Plan struct {
	Preface
	Pending Pending `json:"pending"`
	// Unmanaged counts the nodes that are in no group.
	Unmanaged int        `json:"unmanagedNodes"`
	Buy       []Purchase `json:"buy"`
	Unserved  []Shortage `json:"unserved"`
	Remove    []Removal  `json:"remove"`
	Keep      []Kept     `json:"keep"`
	// Replace has the proposals and the replacements that lower the bill. Their nodes are in Remove too.
	Replace []overview.Replacement `json:"replace,omitempty"`
	// Rolls are as they would stand after the plan.
	Rolls []overview.Roll `json:"rolls,omitempty"`
	// Budgets is as they are before the plan.
	Budgets []overview.Budget `json:"disruptionBudgets,omitempty"`
	// Quotas are as they stand before the purchases.
	Quotas []overview.Quota `json:"quotas,omitempty"`
	// Gangs are as they would stand after the purchases.
	Gangs []overview.Gang `json:"gangs,omitempty"`
}

// Pending counts the pods without a node, by where they find room. Nothing is ever bought for those Ignored.
type Pending struct {
	OnExisting int `json:"onExistingNodes"`
	OnUpcoming int `json:"onUpcomingNodes"`
	OnNew      int `json:"onNewNodes"`
	Unserved   int `json:"unserved"`
	Ignored    int `json:"ignored"`
}

// Purchase takes a group From one size To another.
type Purchase struct {
	Group   string        `json:"group"`
	Count   int           `json:"count"`
	From    int           `json:"from"`
	To      int           `json:"to"`
	Cause   ledger.Reason `json:"cause"`
	Message string        `json:"message"`
	// HourlyPrice is that of all the nodes.
	HourlyPrice float64 `json:"hourlyPrice,omitempty"`
	// Unlike names groups that only labels keep from sharing the purchase.
	Unlike []scaleup.Unlike `json:"unlike,omitempty"`
}

// Shortage is pods that are alike, and for which nothing can be bought.
type Shortage struct {
	Pods int `json:"pods"`
	// Example is empty for headroom, which has its Rules instead.
	Example string `json:"example,omitempty"`
	Rules   string `json:"rules,omitempty"`
	Message string `json:"message"`
}

// Removal is a node that goes once its Waits are over, if nothing changes.
type Removal struct {
	Node      string        `json:"node"`
	Group     string        `json:"group"`
	Cause     ledger.Reason `json:"cause"`
	Message   string        `json:"message"`
	NotBefore time.Time     `json:"notBefore,omitzero"`
	Waits     []Finding     `json:"waits,omitempty"`
	// Surges names the pods that would get an extra pod before their eviction.
	Surges []string `json:"surges,omitempty"`
}

// Kept is a node that stays, with the first reason.
type Kept struct {
	Node  string `json:"node"`
	Group string `json:"group"`
	Finding
}

// Plan starts with the gangs, whose room the others must leave alone. Scale-down comes next, because the pods of its replacements are demand for scale-up.
// It searches for proposals anew, since the stored ones may be for other settings. Their nodes keep their timers.
func (e Explainer) Plan() Plan {
	before := e.view()
	gangs, forGangs := e.reserve()
	v := e.propose(e.view())
	plan := Plan{Preface: e.preface(v), Buy: []Purchase{}, Unserved: []Shortage{}, Remove: []Removal{}, Keep: []Kept{}}
	plan.Quotas, plan.Gangs = overview.Quotas(before), gangs
	plan.addPurchases(forGangs.Purchases)
	down := e.planner.ExplainScaleDown(v, "")
	causes := newNoRoomCauses(v)
	for _, node := range v.Nodes {
		if node.Group == nil {
			plan.Unmanaged++
		} else if keep, kept := down.Kept[node.Name]; kept {
			plan.Keep = append(plan.Keep, Kept{node.Name, node.Group.ID, causes.addTo(e.blocker(v, node.Group, keep), node)})
		} else if verdict, goes := down.Verdicts[node.Name]; goes {
			removal := Removal{Node: node.Name, Group: node.Group.ID, Cause: verdict.Reason, Message: causeOf(verdict)}
			removal.Surges = surgesOf(verdict)
			removal.Waits, removal.NotBefore = waits(verdict)
			plan.Remove = append(plan.Remove, removal)
		}
	}
	plan.Replace = replacementsOf(v, down.Decision)
	plan.Budgets = overview.Budgets(v)
	e.in.Shared = withReplacements(e.in.Shared, down.Decision)
	after := e.view()
	plan.Rolls = overview.Rolls(after)
	e.planPurchases(before, after, forGangs, &plan)
	return plan
}

func withReplacements(state *ledger.State, d disrupt.Decision) *ledger.State {
	state = new(*state)
	state.Drains = new(*state.Drains)
	state.Drains.Evacuations, state.Drains.Replacements = nil, nil
	d.StoreReplacements(state.Drains)
	state.Drains.Rolls = d.Rolls
	return state
}

// addPurchases starts each where the group's last one ended.
func (plan *Plan) addPurchases(purchases []scaleup.Purchase) {
	for _, p := range purchases {
		g, decision := p.Group, history.OfPurchase(p)
		from := g.Wanted
		for _, earlier := range plan.Buy {
			if earlier.Group == g.ID {
				from = earlier.To
			}
		}
		plan.Buy = append(plan.Buy, Purchase{
			Group: g.ID, Count: p.Count, From: from, To: from + p.Count, Cause: decision.Reason,
			Message: overview.Cause(decision), HourlyPrice: g.Price.Hourly() * float64(p.Count), Unlike: p.Unlike,
		})
	}
}

func (e *Explainer) planPurchases(before, v *view.View, forGangs reserve.Decision, plan *Plan) {
	up := e.planner.ExplainScaleUp(v, nil)
	e.addMembers(&up, before, v, forGangs.Outcomes)
	plan.addPurchases(up.Purchases)
	for _, u := range up.Unserved {
		shortage := Shortage{Pods: len(u.Pods) + len(u.Headroom), Rules: u.Rules, Message: u.Reason}
		for _, pod := range slices.Backward(u.Pods) {
			shortage.Example = nameOf(pod)
			if pod.Node == "" {
				plan.Pending.Unserved++
			}
		}
		plan.Unserved = append(plan.Unserved, shortage)
	}
	plan.Pending.Ignored = -plan.Pending.Unserved
	for _, pod := range v.Cluster.Pending {
		switch placement := up.Placements[pod]; {
		case placement.Node != "":
			plan.Pending.OnExisting++
		case placement.Bought:
			plan.Pending.OnNew++
		case placement.Group != nil:
			plan.Pending.OnUpcoming++
		default:
			plan.Pending.Ignored++
		}
	}
}
