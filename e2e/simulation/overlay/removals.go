package main

// removals each take one safeguard out of the product, to show that the simulation notices.
var removals = map[string][]edit{
	// A planner that loses the swap adds its purchase all the same.
	"orders-swap": {
		{"loop/internal/plan/scaleup/commit.go", "return orders.Groups[g.ID].Ordered != seen.Groups[g.ID].Ordered", "return false"},
	},
	// A deleted machine's Node counts as one of those that the target asks for.
	"deleted-instances": {
		{"loop/internal/cluster/view/group.go", "; deleted || node.DuplicateProviderID", "; false && deleted || node.DuplicateProviderID"},
	},
	// Scale-down plans on caches of any age.
	"watermarks": {
		{"loop/scaledown.go", "; !reached.AtLeast(marks) {", "; false && !reached.AtLeast(marks) {"},
	},
	// A change begins although another is in flight.
	"operation-slot": {
		{"loop/internal/controller/nodegroup/update.go", "if record.Operation == nil && u.groupState != nil", "if u.groupState != nil"},
	},
	// A reading is believed although it could be from before the last resize.
	"former-sizes": {
		{"loop/internal/controller/nodegroup/update.go", "if u.mayLag() {", "if false {"},
	},
	// The list before a deletion finds no pod, ever.
	"direct-list": {
		{"loop/internal/controller/nodegroup/deletable.go", "case live.Occupied():", "case false:"},
	},
	// A cancelled drain is forgotten at once.
	"drain-undo": {
		{"loop/internal/controller/janitor/undo.go", "} else if done {", "} else if done || true {"},
	},
	// A surged pod is evicted although its extra pod is not Ready.
	"surge-wait": {
		{"loop/internal/plan/disrupt/surge_step.go", "case pods.Ready >= wanted:", "case true:"},
		{"loop/internal/controller/internal/surge/surge.go", "if count < wanted {", "if false {"},
	},
	// Only a stored surge is undone.
	"surge-leftovers": {
		{"loop/internal/controller/janitor/surge.go", "if len(leftovers) == 0 {", "if true {"},
	},
	// A drain starts if its pods fit as planned, whatever else the scheduler might choose.
	"drain-search": {
		{"loop/internal/plan/disrupt/risk.go", "if len(c.Moved) == 0 {", "if true {"},
	},
	// A drain evicts all its pods at once.
	"eviction-pacing": {
		{"loop/internal/plan/disrupt/step.go", "case len(own.remaining) > 0 && every(assured) && !refused:", "case len(own.remaining) > 0 || false && refused:"},
	},
	// No taint is lifted for a pending pod.
	"lifted-taints": {
		{"loop/internal/plan/disrupt/untaint.go", "if len(unplaced)+len(refused) == 0 {", "if true {"},
	},
	// A drain that evicted in vain is forgotten.
	"drain-backoff": {
		{"loop/internal/plan/disrupt/candidates.go", "keep := p.backedOff(c); keep", "keep := (Keep{}); keep"},
	},
	// A purchase that did not help is forgotten.
	"futile-purchases": {
		{"loop/internal/cluster/view/growth.go", "return g.Record != nil &&", "return false &&"},
	},
	// A replacement does not notice the first order for its purchase.
	"order-once": {
		{"shard/ledger/replacement.go", ".Ordered != p.OrderedBefore", ".Ordered > p.OrderedBefore+int64(p.Count)"},
	},
	// A proposal can start although its nodes are in a replacement.
	"replace-once": {
		{"shard/ledger/proposal.go", "return started[n.Name]", "return false"},
		{"loop/internal/cluster/view/replacements.go", "node.mayBeConsolidated() && node.State == Ready", "node.State == Ready"},
		{"loop/internal/plan/disrupt/consolidation_start.go", "if p.view.Drains().Consolidating(shard) {", "if false {"},
	},
	// A replacement's drains start while its new nodes are on their way.
	"room-first": {
		{"loop/internal/plan/disrupt/consolidation_follow.go", "case len(t.coming) > 0 || len(unplaced) > 0 && t.growing:", "case false:"},
	},
	// A planner that loses the conditional update adds to its replacements all the same.
	"budget-race": {
		{"loop/internal/plan/disrupt/commit.go", "if (len(d.Admit) > 0 || replacesMore) &&", "if len(d.Admit) > 0 &&"},
	},
	// An admission moves only the counters of its own nodes' groups.
	"component-reach": {
		{"loop/internal/plan/disrupt/linker.go", "if other != noGroup {", "if false {"},
	},
	// After an admission in another component, a planner does not count again what components share.
	"component-limits": {
		{"loop/internal/plan/disrupt/conflicts.go", "case latest.Admitted == seen.Admitted:", "case true:"},
	},
	// A drain goes on although a window has opened before its first eviction.
	"budget-window": {
		{"loop/internal/controller/drain/budget.go", "if v.Drains().Find(drain) == nil {", "if true {"},
	},
	// A roll goes on after a bad new node.
	"roll-stop": {
		{"loop/internal/plan/disrupt/roll_follow.go", "p.stopRoll(t, *purchase.bad)", ""},
	},
	// A roll plans pods onto other due nodes.
	"due-destinations": {
		{"loop/internal/cluster/view/due.go", "return len(n.Due) > 0 || !expires.IsZero() &&", "return false && !expires.IsZero() &&"},
	},
	// Any saving will do.
	"min-saving": {
		{"loop/internal/plan/disrupt/partitionsearch.go", "c.Group.Options.MinSaving.Value", "0.0"},
	},
	// A replacement ends with its first drain, although it has bought room for all its nodes.
	"whole-replacement": {
		{"loop/internal/plan/disrupt/consolidation_follow.go", "t.next.WaitingSince = time.Time{}", "if len(t.remaining) > 0 { return reason.Stalled }"},
	},
}
