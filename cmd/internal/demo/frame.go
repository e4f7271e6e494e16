package demo

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shardscaler/shardscaler/shard"
)

const (
	shownEvents = 4
	barWidth    = 18

	replicaColumns = "%-15s%s%s"
	groupColumns   = "%-11s%-9s%s%5s%6s%10s%10s  %s"
)

// style is a terminal's code for a colour or weight.
type style string

const (
	plain   style = ""
	strong  style = "1"
	faint   style = "2"
	bad     style = "31"
	good    style = "32"
	notable style = "33"
	heading style = "1;36"
)

// frame lays a snapshot out for the screen, with the words that go with it.
type frame struct {
	colour   bool
	subtitle string
	title    string
	text     [2]string
	latest   []event
}

func (f *frame) render(p snapshot) []string {
	rows := []string{
		f.justify(strong, banner, seconds(p.at)), f.paint(faint, f.subtitle),
		f.justify(heading, f.title, fmt.Sprintf("Bill: %.2f an hour", p.total().bill)), f.text[0], f.text[1], "",
		f.paint(faint, fmt.Sprintf(replicaColumns, "REPLICA", "STATE                 ", "SHARDS")),
	}
	for _, r := range p.replicas {
		rows = append(rows, f.replica(r))
	}
	header := fmt.Sprintf(groupColumns, "GROUP", "SHARD", "MODE    ", "PODS", "SIZE", "UPCOMING", "DRAINING", "NODES")
	rows = append(rows, "", f.paint(faint, header))
	for _, g := range p.groups {
		rows = append(rows, f.group(g))
	}
	rows = append(rows, f.totals(p), "")
	for _, h := range f.latest {
		rows = append(rows, f.paint(faint, fmt.Sprintf("%6s", seconds(h.at)))+"  "+f.paint(h.style, h.text))
	}
	return rows
}

// justify leaves the last column empty: erasing to the end of a full line would take its last character.
func (f *frame) justify(leftStyle style, left, right string) string {
	return f.paint(leftStyle, left) + fmt.Sprintf("%*s", screenWidth-1-len(left), right)
}

func (f *frame) replica(r replicaRow) string {
	state, textStyle := "joining", faint
	switch {
	case r.crashed && r.member:
		state, textStyle = "crashed, Leases held", bad
	case r.crashed:
		state, textStyle = "crashed", bad
	case r.coordinator:
		state, textStyle = "active, coordinator", good
	case r.member:
		state, textStyle = "active", good
	}
	return fmt.Sprintf(replicaColumns, r.name, f.paint(textStyle, fmt.Sprintf("%-22s", state)),
		cmp.Or(strings.Join(r.shards, " "), "-"))
}

func (f *frame) group(g groupRow) string {
	textStyle := plain
	if g.mode != shard.Both {
		textStyle = notable
	}
	mode := f.paint(textStyle, fmt.Sprintf("%-8s", cmp.Or(g.mode, "-")))
	return fmt.Sprintf(groupColumns, g.name, cmp.Or(g.shard, "-"), mode, cell(g.pods), cell(g.nodes), cell(g.upcoming),
		cell(g.draining), f.bar(g))
}

// bar has a mark for each node: staying, draining or upcoming.
func (f *frame) bar(g groupRow) string {
	width := barWidth
	marks := func(textStyle style, mark string, n int) string {
		n = min(n, width)
		width -= n
		return f.paint(textStyle, strings.Repeat(mark, n))
	}
	return marks(good, "■", g.nodes-g.draining) + marks(bad, "×", g.draining) + marks(notable, "□", g.upcoming)
}

func (f *frame) totals(p snapshot) string {
	textStyle := plain
	if p.pods.pending > 0 {
		textStyle = notable
	}
	text := fmt.Sprintf("Pods: %d running, %s, %d harmed.", p.pods.running,
		f.paint(textStyle, fmt.Sprint(p.pods.pending, " pending")), p.total().harmed)
	if e := p.evacuation; e != nil {
		text += fmt.Sprintf(" Evacuated: %d of %d nodes.", e.Done, e.Done+e.Left)
	}
	return text
}

func (f *frame) paint(textStyle style, text string) string {
	if !f.colour || textStyle == plain || text == "" {
		return text
	}
	return "\x1b[" + string(textStyle) + "m" + text + "\x1b[0m"
}

func cell(n int) string {
	if n == 0 {
		return "-"
	}
	return fmt.Sprint(n)
}
