package printout

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// Plan formats what would be bought and removed.
func Plan(p explain.Plan, style Style) string {
	doc := newDocument(style, p.Preface)
	bought := 0
	purchases := newTable(doc.wide([]string{"BUY", "NODES", "SIZE", "WHY"}, "PRICE/HOUR")...)
	for _, b := range p.Buy {
		bought += b.Count
		price := "-"
		if b.HourlyPrice > 0 {
			price = overview.Amount(b.HourlyPrice)
		}
		purchases.row(plain, doc.wide([]string{b.Group, number(b.Count), fmt.Sprintf("%d -> %d", b.From, b.To), b.Message}, price)...)
	}
	doc.line(heading, "Would buy %s, remove %d and keep %d.", overview.Count(bought, "node"), len(p.Remove), len(p.Keep))
	if p.Unmanaged > 0 {
		doc.line(plain, "Nodes in no group: %d.", p.Unmanaged)
	}
	if n := p.Pending; n != (explain.Pending{}) {
		doc.line(plain, "Pending pods: %d on existing nodes, %d on upcoming ones, %d on new ones, %d unserved, %d ignored.",
			n.OnExisting, n.OnUpcoming, n.OnNew, n.Unserved, n.Ignored)
	}
	for _, b := range p.Buy {
		if len(b.Unlike) > 0 {
			doc.line(warning, "%s.", scaleup.DescribeUnlike(b.Group, b.Unlike))
		}
	}
	doc.table(purchases)
	doc.shortages(p.Unserved)
	doc.gangs(p.Gangs)
	doc.quotas(p.Quotas)
	doc.replacements(p.Replace)
	doc.rolls(p.Rolls)
	doc.budgets(p.Budgets)
	doc.removals(p.Remove)
	doc.kept(p.Keep)
	return doc.String()
}

func (doc *document) shortages(unserved []explain.Shortage) {
	t := newTable("UNSERVED", "PODS", "WHY")
	for _, u := range unserved {
		t.row(alarm, cmp.Or(u.Example, "headroom: "+u.Rules), number(u.Pods), u.Message)
	}
	doc.table(t)
}

func (doc *document) replacements(replacements []overview.Replacement) {
	t := newTable("REPLACE", "BY", "PRICE", "SAVING", "STAGE")
	for _, r := range replacements {
		t.row(plain, doc.someOf(r.Nodes), r.RoomText(), priceChange(r.OldPrice, r.NewPrice), overview.PriceText(r.Saving, r.Relative), string(r.Stage))
	}
	doc.table(t)
}

// someOf names only the first, unless the style is wide.
func (doc *document) someOf(names []string) string {
	if doc.Wide || len(names) < 2 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s (and %d more)", names[0], len(names)-1)
}

func (doc *document) removals(removals []explain.Removal) {
	t := newTable("REMOVE", "GROUP", "WHY", "WHEN")
	for _, r := range removals {
		var when []string
		if !r.NotBefore.IsZero() {
			when = append(when, "in "+doc.left(r.NotBefore))
		}
		for _, wait := range r.Waits {
			if wait.Until.IsZero() || wait.Reason == reason.OverBudget.Code || doc.Wide {
				when = append(when, doc.finding(wait))
			}
		}
		t.row(plain, r.Node, r.Group, r.Message, cmp.Or(strings.Join(when, "; "), "now"))
	}
	doc.table(t)
}

// kept has one row for each group and reason, unless the style is wide.
func (doc *document) kept(kept []explain.Kept) {
	type alike struct{ group, reason string }
	counts := map[alike]int{}
	for _, k := range kept {
		counts[alike{k.Group, k.Reason}]++
	}
	t := newTable("KEEP", "GROUP", "WHY")
	for _, k := range kept {
		key, name := alike{k.Group, k.Reason}, k.Node
		if !doc.Wide && counts[key] > 1 {
			name += fmt.Sprintf(" (and %d more)", counts[key]-1)
		}
		if doc.Wide || counts[key] > 0 {
			t.row(plain, name, k.Group, doc.finding(k.Finding))
		}
		delete(counts, key)
	}
	doc.table(t)
}
