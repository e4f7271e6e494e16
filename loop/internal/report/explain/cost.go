package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/atrest"
	"github.com/shardscaler/shardscaler/loop/internal/plan/bill"
	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// Cost is the bill, and what would lower it. Its lists are never null.
type Cost struct {
	Preface
	Bill Bill `json:"bill"`
	// LowerBound is in the Bill's unit.
	LowerBound float64 `json:"lowerBound"`
	// Groups has those with nodes. Unmanaged counts the nodes that are in none, and so not in the Bill.
	Groups    []GroupBill `json:"groups"`
	Unmanaged int         `json:"unmanagedNodes"`
	// Current is what the settings reach as they are, and Replace what they would with consolidation: replace in every group.
	Current Outcome `json:"current"`
	Replace Outcome `json:"replace"`
	// Blockers keep the bill from falling below that of Replace. The real ones come first, each kind by its idle money.
	Blockers []Blocker `json:"blockers"`
}

// GroupBill is what one group's nodes cost.
type GroupBill struct {
	Group string `json:"group"`
	Sum
}

// Blocker is a reason, and the nodes that stay for it first of all. The Finding is that of the first Example.
type Blocker struct {
	Finding
	Sum
	// Examples are nodes, the idlest first, or else groups or headroom rules.
	Examples []string `json:"examples"`
}

var noPrice = reason.Reason{
	Code: "noPrice", Message: "it has no price, so it is never compared with the nodes that have one",
	Remedy: "add its instance type to prices in the live configuration, or give its group an hourlyPrice",
}

// Cost simulates at most maxSteps passes of the planners for each of its two outcomes.
func (e *Explainer) Cost(ctx context.Context, maxSteps int) (Cost, error) {
	v := e.view()
	now := bill.Of(v)
	current, err := atrest.Run(ctx, e.planner, e.in, e.now, maxSteps)
	replace := current
	if err == nil && slices.ContainsFunc(v.Groups, func(g *view.Group) bool { return !g.Options.Replaces() }) {
		replace, err = e.runReplacing(ctx, maxSteps)
	}
	if err != nil {
		return Cost{}, err
	}
	answer := Cost{
		Preface: e.simulationPreface(v, current, replace), Bill: billOf(now), LowerBound: overview.Round(now.LowerBound(v)),
		Groups: []GroupBill{}, Unmanaged: len(v.Nodes), Current: outcomeOf(now, current), Replace: outcomeOf(now, replace),
		Blockers: e.costBlockers(replace, now.Unit()),
	}
	for i, g := range v.Groups {
		if len(g.Nodes) > 0 {
			answer.Groups = append(answer.Groups, GroupBill{g.ID, sumOf(now.Groups[i])})
			answer.Unmanaged -= len(g.Nodes)
		}
	}
	if now.Relative {
		answer.Notes = append(answer.Notes, relativeNote(v))
	}
	return answer, nil
}

func relativeNote(v *view.View) string {
	note := "no node has a price, so all figures are relative, by cores, memory and GPUs: " +
		"give prices by instance type in the live configuration or with --config"
	if stored := v.Shared.Prices; stored != nil && stored.Error != "" {
		note += "; the provider gave none: " + stored.Error
	}
	return note
}

// runReplacing adds a last rule to the live configuration, which beats all other sources of a group's options.
func (e *Explainer) runReplacing(ctx context.Context, maxSteps int) (atrest.Result, error) {
	replacing, err := config.Parse([]byte(`groups: [{match: "*", consolidation: replace}]`))
	if err != nil {
		return atrest.Result{}, err
	}
	in := e.in
	in.Live = new(*in.Live)
	in.Live.Groups = slices.Concat(in.Live.Groups, replacing.Groups)
	return atrest.Run(ctx, e.planner, in, e.now, maxSteps)
}

func (e *Explainer) costBlockers(result atrest.Result, unit view.Unit) []Blocker {
	v := result.View
	total := bill.In(v, unit)
	blockers := append(e.nodeBlockers(result, total), boundBlockers(result, total)...)
	slices.SortStableFunc(blockers, func(a, b Blocker) int {
		return cmp.Or(overview.RealFirst(a.Relative, b.Relative), cmp.Compare(b.Idle, a.Idle))
	})
	return blockers
}

// nodeBlockers sorts the nodes that stay by their first reason.
func (e *Explainer) nodeBlockers(result atrest.Result, total bill.Bill) []Blocker {
	v := result.View
	type held struct {
		node *view.Node
		sum  bill.Sum
	}
	var nodes []held
	for i := range v.Nodes {
		node := v.Nodes[i]
		if keep, kept := result.Last.Kept[node.Name]; kept && keep.Reason != reason.Headroom {
			nodes = append(nodes, held{node, total.OfNode(v, node)})
		}
	}
	slices.SortStableFunc(nodes, func(a, b held) int { return cmp.Compare(b.sum.IdleShare(), a.sum.IdleShare()) })
	blockers := []Blocker{}
	for _, h := range nodes {
		found := e.blockerAtEnd(result, h.node)
		if h.sum.Relative != total.Relative {
			found = finding(noPrice, noPrice.Message)
		}
		i := slices.IndexFunc(blockers, func(b Blocker) bool { return b.Reason == found.Reason })
		if i < 0 {
			i = len(blockers)
			blockers = append(blockers, Blocker{Finding: found, Sum: Sum{Relative: h.sum.Relative}})
		}
		b := &blockers[i]
		b.Nodes++
		b.Price, b.Idle = overview.Round(b.Price+h.sum.Price), overview.Round(b.Idle+h.sum.Idle)
		b.Examples = append(b.Examples, h.node.Name)
	}
	return blockers
}

// boundBlockers are those that belong to no node. Each holds what it adds to the lower bound.
func boundBlockers(result atrest.Result, total bill.Bill) (blockers []Blocker) {
	v := result.View
	bound := total.LowerBound(v)
	add := func(found Finding, examples []string, difference float64) {
		if difference = overview.Round(difference); difference > 0 {
			blockers = append(blockers, Blocker{found, Sum{Price: difference, Idle: difference, Relative: total.Relative}, examples})
		}
	}
	if _, pods := headroom.Demand(result.Last.Headroom).Pods(); len(pods) > 0 {
		var rules []string
		for _, rule := range result.Planner.Headroom {
			rules = append(rules, rule.Name)
		}
		add(finding(reason.Headroom, "headroom keeps room free"), rules, total.LowerBound(v, pods...)-bound)
	}
	var full []string
	unlimited := v.WithGroups(func(g *view.Group) {
		if g.Wanted >= g.Max && g.Mode.Grows() {
			g.Max = cost.Unlimited
			full = append(full, g.ID)
		}
	})
	if len(full) > 0 {
		add(finding(reason.AtMaximum, "a group that would cost less is at its maximum size"), full, bound-total.LowerBound(unlimited))
	}
	return blockers
}
