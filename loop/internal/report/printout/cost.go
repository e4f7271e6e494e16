package printout

import (
	"fmt"
	"math"

	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// hoursPerMonth is a twelfth of a year.
const hoursPerMonth = 730

// Cost formats the bill, and what would lower it.
func Cost(c explain.Cost, style Style) string {
	doc := newDocument(style, c.Preface)
	facts := newTable()
	facts.row(heading, "Bill:", describeBill(c.Bill))
	facts.row(plain, "Idle:", percent(c.Bill.Idle, c.Bill.Price)+" of it pays for resources that no pod requests")
	bound := overview.PriceText(c.LowerBound, c.Bill.Relative)
	if c.LowerBound > 0 {
		bound += "; the bill is " + percent(c.Bill.Price-c.LowerBound, c.LowerBound) + " above it"
	}
	facts.row(plain, "Lower bound:", bound)
	if c.Unmanaged > 0 {
		facts.row(plain, "Left out:", overview.Count(c.Unmanaged, "node")+" in no group")
	}
	doc.table(facts)

	groups := newTable("GROUP", "NODES", priceHeading(c.Bill), "IDLE")
	for _, g := range c.Groups {
		groups.row(plain, g.Group, number(g.Nodes), cell(g.Price, g.Sum, c.Bill), percent(g.Idle, g.Price))
	}
	doc.table(groups)

	outcomes := newTable("AT REST WITH", priceHeading(c.Bill), "SAVING", "BOUGHT", "REMOVED", "EVICTIONS", "PENDING")
	row := func(settings string, o explain.Outcome) {
		if !o.AtRest {
			settings += " (stopped early)"
		}
		outcomes.row(plain, settings, overview.Amount(o.Bill.Price), saving(c.Bill, o),
			number(o.Bought), number(o.Removed), number(o.Evictions), number(o.Pending))
	}
	row("today's settings", c.Current)
	row("consolidation: replace", c.Replace)
	doc.table(outcomes)
	if after := c.Replace.Bill.Unpriced; after.Price != c.Bill.Unpriced.Price {
		doc.line(warning, "These sums leave out the nodes without a price. With consolidation: replace, those go from %s to %s.",
			overview.Amount(c.Bill.Unpriced.Price), overview.PriceText(after.Price, true))
	}
	doc.blockers(c.Blockers)
	return doc.String()
}

func (doc *document) blockers(blockers []explain.Blocker) {
	if len(blockers) == 0 {
		return
	}
	doc.gap()
	doc.line(heading, "What holds the rest, after consolidation: replace:")
	for _, b := range blockers {
		held := overview.PriceText(b.Price, b.Relative)
		if b.Nodes > 0 {
			held += ", " + overview.Amount(b.Idle) + " of it idle"
		}
		doc.line(warning, "- %s: %s", b.Reason, held)
		doc.line(plain, "  %s: %s", doc.someOf(b.Examples), b.Message)
		if b.Remedy != "" {
			doc.line(plain, "  Remedy: %s", b.Remedy)
		}
	}
}

// PlanUntilRest formats all that would be bought and removed. Only the wide style lists each change.
func PlanUntilRest(p explain.PlanUntilRest, style Style) string {
	doc := newDocument(style, p.Preface)
	o := p.After
	doc.line(heading, "Would buy %s, remove %d and evict %s.", overview.Count(o.Bought, "node"), o.Removed, overview.Count(o.Evictions, "pod"))
	end := "At rest:"
	if !o.AtRest {
		end = "When stopped:"
	}
	facts := newTable()
	facts.row(plain, "Bill now:", describeBill(p.Before))
	facts.row(plain, end, describeBill(o.Bill))
	facts.row(plain, "Saving:", saving(p.Before, o))
	if o.Pending > 0 {
		facts.row(alarm, "Pending:", overview.Count(o.Pending, "pod"))
	}
	doc.table(facts)

	groups := newTable("GROUP", "NODES", "BOUGHT", "REMOVED", "EVICTIONS", priceHeading(p.Before))
	for _, g := range p.Groups {
		groups.row(plain, g.Group, fmt.Sprintf("%d -> %d", g.Before.Nodes, g.After.Nodes), number(g.Bought), number(g.Removed),
			number(g.Evictions), cell(g.Before.Price, g.Before, p.Before)+" -> "+cell(g.After.Price, g.After, p.Before))
	}
	doc.table(groups)
	if doc.Wide {
		changes := newTable("STEP", "ACTION", "GROUP", "NODES", "WHY")
		for _, c := range p.Changes {
			nodes := c.Nodes[0]
			if len(c.Nodes) > 1 {
				nodes += " to " + c.Nodes[len(c.Nodes)-1]
			}
			changes.row(plain, number(c.Step), c.Action, c.Group, nodes, c.Message)
		}
		doc.table(changes)
	}
	doc.shortages(p.Unserved)
	doc.gangs(p.Gangs)
	doc.kept(p.Keep)
	return doc.String()
}

func describeBill(b explain.Bill) string {
	text := overview.PriceText(b.Price, b.Relative)
	if !b.Relative {
		text += fmt.Sprintf(" (%.2f a month)", b.Price*hoursPerMonth)
	}
	text += ", for " + overview.Count(b.Nodes, "node")
	if b.Unpriced.Nodes > 0 {
		text += fmt.Sprintf("; it leaves out %d without a price", b.Unpriced.Nodes)
	}
	return text
}

func saving(before explain.Bill, o explain.Outcome) string {
	if o.Saving <= 0 {
		return overview.Amount(o.Saving)
	}
	return overview.Amount(o.Saving) + " (" + percent(o.Saving, before.Price) + ")"
}

func priceHeading(b explain.Bill) string {
	if b.Relative {
		return "RELATIVE PRICE"
	}
	return "PRICE/HOUR"
}

// cell names the unit of a figure only if that is not its column's.
func cell(figure float64, of explain.Sum, column explain.Bill) string {
	if of.Relative == column.Relative {
		return overview.Amount(figure)
	}
	return overview.PriceText(figure, of.Relative)
}

func priceChange(from, to float64) string {
	return overview.Amount(from) + " -> " + overview.Amount(to)
}

func percent(part, whole float64) string {
	if whole == 0 {
		return "0%"
	}
	return fmt.Sprintf("%d%%", int(math.Round(100*part/whole)))
}
