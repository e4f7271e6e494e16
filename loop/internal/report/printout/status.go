package printout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// These bound the history and the proposals in a status that is not wide.
const shownDecisions, shownProposals = 10, 10

const none = "<none>"

// Status formats the overview.
func Status(o overview.Overview, style Style) string {
	doc := newDocument(style, explain.Preface{Time: o.Time, Problems: o.Problems})
	o.Nodes.Starting = o.Upcoming // To a reader, a node starts when it is bought.
	doc.line(plain, "Nodes: %s. Pending pods: %d.", nodes(o.Nodes), o.PendingPods)
	if o.Bill != nil {
		doc.line(plain, "Bill: %s.", o.Bill.Text())
	}
	if c := o.Configuration; c.Exists {
		doc.line(plain, "Configuration: ConfigMap %s/%s.", c.Namespace, c.Name)
	} else if c.Name != "" {
		doc.line(plain, "Configuration: only the flags. There is no ConfigMap %s/%s.", c.Namespace, c.Name)
	}
	if len(o.IgnoredFlags) > 0 {
		doc.line(plain, "Ignored flags: %s.", strings.Join(o.IgnoredFlags, ", "))
	}
	replicas := newTable("REPLICA", "ROLE", "SHARDS")
	for _, r := range o.Replicas {
		role := "member"
		if r.Coordinator {
			role = "coordinator"
		}
		replicas.row(plain, r.Name, role, number(len(r.Shards)))
	}
	doc.table(replicas)
	doc.shards(o.Shards)
	doc.groups(o.Groups, o.Bill != nil)
	doc.headroom(o.Headroom)
	doc.quotas(o.Quotas)
	doc.gangs(o.Gangs)
	doc.budgets(o.Budgets)
	doc.changesInFlight(o.InFlight)
	doc.evacuations(o.Evacuations)
	doc.rolls(o.Rolls)
	doc.replacementStages(o.Replacements, o.Proposals)
	doc.history(o.Decisions, o.Failures)
	return doc.String()
}

func nodes(n overview.Nodes) string {
	return fmt.Sprintf("%d ready, %d starting, %d unready, %d leaving", n.Ready, n.Starting, n.Unready, n.Leaving)
}

func (doc *document) shards(shards []overview.Shard) {
	t := newTable("SHARD", "MODE", "GROUPS", "HOLDER")
	for _, shard := range shards {
		code, holder := plain, cmp.Or(shard.Holder, none)
		if shard.Holder != shard.Assignee && shard.Assignee != "" {
			code = warning
			holder += " (assigned to " + shard.Assignee + ")"
		}
		t.row(code, shard.Name, string(shard.Mode), number(shard.Groups), holder)
	}
	doc.table(t)
}

func (doc *document) groups(groups []overview.Group, withBills bool) {
	columns := []string{"GROUP", "SHARD", "MODE", "MIN", "MAX", "WANTED", "READY", "UPCOMING", "UNNEEDED", "NOTES"}
	if withBills {
		columns = slices.Insert(columns, len(columns)-1, "BILL")
	}
	t := newTable(doc.wide(columns, "STARTING", "UNREADY", "LEAVING", "HOLDER")...)
	for _, g := range groups {
		code, notes := plain, doc.notes(g)
		if notes != "" {
			code = warning
		}
		cells := []string{
			g.ID, g.Shard, string(g.Mode), number(g.Min), number(g.Max),
			number(g.Wanted), number(g.Nodes.Ready), number(g.Upcoming), number(g.Unneeded), notes,
		}
		if withBills {
			cells = slices.Insert(cells, len(cells)-1, cmp.Or(g.Bill.Cell(), "-"))
		}
		t.row(code, doc.wide(cells, number(g.Nodes.Starting), number(g.Nodes.Unready), number(g.Nodes.Leaving), cmp.Or(g.Holder, none))...)
	}
	doc.table(t)
}

func (doc *document) notes(g overview.Group) string {
	notes := g.Notes
	if b := g.Backoff; b != nil {
		note := "backed off for " + doc.left(b.Until) + " after " + b.Reason
		if doc.Wide && b.Message != "" {
			note += ": " + b.Message
		}
		notes = append([]string{note}, notes...)
	}
	if g.Interrupted > 0 {
		notes = append(slices.Clip(notes), fmt.Sprint(g.Interrupted, " interrupted"))
	}
	if g.Outdated > 0 {
		note := fmt.Sprint(g.Outdated, " outdated")
		if doc.Wide {
			note += " (" + g.OutdatedReason + ")"
		}
		notes = append(slices.Clip(notes), note)
	}
	return strings.Join(notes, "; ")
}

func (doc *document) changesInFlight(changesInFlight []overview.Flight) {
	t := newTable("IN FLIGHT", "GROUP", "NODES", "AGE", "DETAIL")
	for _, f := range changesInFlight {
		t.row(plain, string(f.Kind), f.Group, number(f.Count), doc.age(f.Since), f.Message)
	}
	doc.table(t)
}

func (doc *document) evacuations(evacuations []overview.Evacuation) {
	t := newTable("EVACUATION", "AGE", "DONE", "LEFT", "BLOCKED", "WAVE", "FENCED", "TIME LEFT", "STATE")
	for _, e := range evacuations {
		forecast := "-"
		if !e.Forecast.IsZero() {
			forecast = doc.left(e.Forecast)
		}
		t.row(plain, e.Shard, doc.age(e.Started), number(e.Done), number(e.Left), number(e.Blocked), number(len(e.Wave)),
			fmt.Sprint(e.Tainted), forecast, string(e.State))
	}
	doc.table(t)
	for _, e := range evacuations {
		for _, blocker := range e.Blockers {
			doc.line(warning, "  %s is blocked at %s", e.Shard, blocker)
		}
	}
	if slices.ContainsFunc(evacuations, func(e overview.Evacuation) bool { return len(e.Blockers) > 0 }) {
		doc.line(plain, "  explain node NAME has the causes and remedies")
	}
}

func (doc *document) rolls(rolls []overview.Roll) {
	t := newTable("ROLL", "DUE", "REPLACING", "BLOCKED", "NEXT EXPIRY")
	for _, r := range rolls {
		next := "-"
		if !r.NextExpiry.IsZero() {
			next = "in " + doc.left(r.NextExpiry)
		}
		t.row(plain, r.Group, r.DueText(), number(len(r.Replacing)), number(r.Blocked), next)
	}
	doc.table(t)
	for _, r := range rolls {
		for _, obstacle := range r.Obstacles() {
			doc.line(warning, "  %s %s", r.Group, obstacle)
		}
	}
}

func (doc *document) replacementStages(started, proposed []overview.Replacement) {
	hidden := 0
	if !doc.Wide {
		hidden = max(0, len(proposed)-shownProposals)
	}
	t := newTable("REPLACEMENT", "NODES", "WITH", "SAVING")
	for _, r := range slices.Concat(started, proposed[:len(proposed)-hidden]) {
		stage, nodes := r.StageText(), r.NodesText()
		if !r.NotBefore.IsZero() {
			stage += " (" + doc.left(r.NotBefore) + " left)"
		}
		if doc.Wide {
			nodes = strings.Join(r.Nodes, ",")
		}
		t.row(plain, stage, nodes, r.RoomText(), r.SavingText())
	}
	doc.table(t)
	if hidden > 0 {
		doc.line(plain, "  and %s, which -o wide shows", overview.Count(hidden, "more proposal"))
	}
}

func (doc *document) history(decisions, failures []overview.Decision) {
	shown, _ := overview.History(decisions, failures)
	if !doc.Wide {
		shown = shown[:min(len(shown), shownDecisions)]
	}
	t := newTable(doc.wide([]string{"DECISION", "GROUP", "NODES", "AGE", "CAUSE"}, "REPLICA")...)
	for _, d := range shown {
		code := plain
		if d.Action == overview.Failed {
			code = warning
		}
		t.row(code, doc.wide([]string{string(d.Action), d.Group, number(d.Count), doc.age(d.Time), d.Message}, d.Replica)...)
	}
	doc.table(t)
}
