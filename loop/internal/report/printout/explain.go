package printout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Pod formats what is done for a pod.
func Pod(a explain.Pod, style Style) string {
	doc := newDocument(style, a.Preface)
	facts := newTable()
	facts.row(plain, "Pod:", a.Namespace+"/"+a.Name)
	facts.row(plain, "Requests:", pairs(a.Requests))
	doc.outcome(facts, a.Outcome)
	if d := a.Order; d != nil {
		facts.row(plain, "Last order:", fmt.Sprintf("%s, %s ago by %s, %s", overview.Count(d.Count, "node"), doc.age(d.Time), d.Replica, d.Message))
	}
	doc.table(facts)
	doc.changesInFlight(a.InFlight)
	verdicts := newTable(doc.wide([]string{"GROUP", "VERDICT"}, "REASON")...)
	for _, v := range a.Groups {
		text := doc.finding(v.Finding)
		if v.Remedy != "" && a.Outcome.Reason == explain.Unserved {
			text += "; " + v.Remedy
		}
		verdicts.row(plain, doc.wide([]string{v.Group, text}, v.Reason)...)
	}
	doc.table(verdicts)
	return doc.String()
}

// Node formats why a node is still there.
func Node(a explain.Node, style Style) string {
	doc := newDocument(style, a.Preface)
	facts := newTable()
	facts.row(plain, "Node:", a.Name+", "+string(a.State))
	if a.Group != "" {
		facts.row(plain, "Group:", a.Group+", held by "+cmp.Or(a.Holder, none))
	}
	facts.row(plain, "Price:", priceOf(a.HourlyPrice, a.PriceSource, a.Weight))
	if a.Notice != "" {
		facts.row(warning, "Interrupted:", "it has the termination notice "+a.Notice)
	}
	if a.Outdated != "" {
		facts.row(warning, "Outdated:", a.Outdated)
	}
	if a.Rollout != "" {
		facts.row(plain, "Rollout:", "it is left to the provider: "+a.Rollout)
	}
	if len(a.Due) > 0 {
		facts.row(plain, "Due:", joinReasons(a.Due))
	}
	if a.Expires.After(a.Time) {
		facts.row(plain, "Expires:", "in "+doc.left(a.Expires))
	}
	if u := a.Utilization; u != nil {
		facts.row(plain, "Utilization:", fmt.Sprintf("%.4g%%, with the threshold at %.4g%%", 100*u.Share, 100*u.Threshold))
	}
	doc.outcome(facts, a.Outcome)
	if r := a.Replacement; r != nil {
		facts.row(plain, "Replacement:", string(r.Stage)+"; "+strings.Join(r.Nodes, ", ")+" by "+r.RoomText())
		facts.row(plain, "Saving:", overview.PriceText(r.Saving, r.Relative)+", from "+priceChange(r.OldPrice, r.NewPrice))
	}
	doc.table(facts)
	doc.findings("Blockers:", a.Blockers)
	if len(a.Blockers) > 0 {
		doc.findings("Without those, it would wait:", a.Waits)
	} else {
		doc.findings("Waits:", a.Waits)
	}
	return doc.String()
}

func joinReasons(reasons []ledger.Reason) string {
	var words []string
	for _, why := range reasons {
		words = append(words, string(why))
	}
	return strings.Join(words, ", ")
}

// Group formats how a group is set up, and what has happened to it.
func Group(a explain.Group, style Style) string {
	doc := newDocument(style, a.Preface)
	facts := newTable()
	g := a.Group
	facts.row(plain, "Group:", g.ID+", held by "+cmp.Or(g.Holder, none))
	facts.row(plain, "Size:", fmt.Sprintf("%d wanted, %d upcoming, %d unneeded", g.Wanted, g.Upcoming, g.Unneeded))
	facts.row(plain, "Nodes:", nodes(g.Nodes))
	if notes := (&document{Style: Style{Wide: true}, now: a.Time}).notes(g); notes != "" {
		facts.row(warning, "Notes:", notes)
	}
	if next := a.NextNode; next != nil {
		source := cmp.Or(next.Sample, "its template")
		if next.Stored {
			source = "the stored sample of " + source
		}
		facts.row(plain, "Next node:", pairs(next.Allocatable)+", foretold from "+source)
		facts.row(plain, "Price:", priceOf(next.HourlyPrice, next.PriceSource, next.Weight))
		facts.row(plain, "Taints:", cmp.Or(strings.Join(next.Taints, ", "), none))
		if style.Wide {
			facts.row(plain, "Labels:", pairs(next.Labels))
		}
	}
	doc.table(facts)
	options := newTable("OPTION", "VALUE", "SOURCE")
	for _, o := range a.Options {
		options.row(plain, o.Name, o.Value, o.Source)
	}
	doc.table(options)
	doc.changesInFlight(a.InFlight)
	doc.history(a.Decisions, a.Failures)
	return doc.String()
}

func priceOf(hourlyPrice float64, source string, weight float64) string {
	if hourlyPrice == 0 {
		return fmt.Sprintf("none; its relative weight is %.2f", weight)
	}
	return fmt.Sprintf("%s an hour, from %s", strconv.FormatFloat(hourlyPrice, 'f', -1, 64), source)
}

func (doc *document) outcome(facts *table, f explain.Finding) {
	code := heading
	if f.Reason == explain.Unserved {
		code = alarm
	}
	facts.row(code, "Outcome:", doc.finding(f))
	if f.Remedy != "" {
		facts.row(plain, "Remedy:", f.Remedy)
	}
}

func (doc *document) findings(title string, all []explain.Finding) {
	if len(all) == 0 {
		return
	}
	doc.gap()
	doc.line(heading, "%s", title)
	for i, f := range all {
		if doc.Wide {
			f.Message = f.Reason + ": " + f.Message
		}
		doc.line(warning, "- %s", doc.finding(f))
		if f.Remedy != "" && (i+1 == len(all) || all[i+1].Reason != f.Reason) {
			doc.line(plain, "  Remedy: %s", f.Remedy)
		}
	}
}

func pairs[K ~string](values map[K]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, string(key)+"="+values[key])
	}
	return cmp.Or(strings.Join(parts, " "), none)
}
