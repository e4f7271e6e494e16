package printout

import (
	"fmt"

	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// maxGangs keeps a long queue from hiding the rest, unless the style is wide.
const maxGangs = 20

func (doc *document) gangs(gangs []overview.Gang) {
	t := newTable("GANG", "SOURCE", "STATE", "WHY")
	for i, g := range gangs {
		if i == maxGangs && !doc.Wide {
			t.row(plain, fmt.Sprintf("(and %d more)", len(gangs)-i), "", "", "")
			break
		}
		code := plain
		if g.Troubled() {
			code = warning
		}
		t.row(code, g.Name, string(g.Source), string(g.State), doc.gangMessage(g))
	}
	doc.table(t)
}

func (doc *document) gangMessage(g overview.Gang) string {
	if g.Until.IsZero() {
		return g.Message
	}
	return g.Message + " (for " + doc.left(g.Until) + " at most)"
}

// Request formats what is done for a ProvisioningRequest.
func Request(r explain.Request, style Style) string {
	doc := newDocument(style, r.Preface)
	doc.line(heading, "ProvisioningRequest %s (%s): %s.", r.Name, r.State, doc.gangMessage(r.Gang))
	doc.line(plain, "Class: %s.", r.Class)
	if len(r.Nodes) > 0 {
		doc.line(plain, "Reserved nodes: %s.", doc.someOf(r.Nodes))
	}
	sets := newTable("TEMPLATE", "PODS")
	for _, set := range r.PodSets {
		sets.row(plain, set.Template, number(set.Count))
	}
	doc.table(sets)
	conditions := newTable("CONDITION", "STATUS", "REASON", "MESSAGE")
	for _, c := range r.Conditions {
		conditions.row(plain, c.Type, string(c.Status), c.Reason, c.Message)
	}
	doc.table(conditions)
	return doc.String()
}
