package demo

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shardscaler/shardscaler/shard"
)

const (
	shownHappenings = 5
	barWidth        = 18

	replicaColumns = "%-15s%s%s"
	groupColumns   = "%-11s%-9s%s%5s%6s%10s%10s  %s"
)

// style is a terminal's code for a look.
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

// frame lays a picture out for the screen, with the words that go with it.
type frame struct {
	colour   bool
	subtitle string
	title    string
	text     [2]string
	latest   []happening
}

func (f *frame) render(p picture) []string {
	// The last column stays empty: erasing to the end of a full line would take its last character.
	rows := []string{
		f.paint(strong, banner) + fmt.Sprintf("%*s", screenWidth-1-len(banner), seconds(p.at)), f.paint(faint, f.subtitle),
		f.paint(heading, f.title), f.text[0], f.text[1], "",
		f.paint(faint, fmt.Sprintf(replicaColumns, "REPLICA", "STATE                 ", "SHARDS")),
	}
	for _, r := range p.replicas {
		rows = append(rows, f.replica(r))
	}
	rows = append(rows, "", f.paint(faint, fmt.Sprintf(groupColumns, "GROUP", "SHARD", "MODE    ", "PODS", "SIZE", "UPCOMING", "DRAINING", "NODES")))
	for _, g := range p.groups {
		rows = append(rows, f.group(g))
	}
	rows = append(rows, f.totals(p), "")
	for _, h := range f.latest {
		rows = append(rows, f.paint(faint, fmt.Sprintf("%6s", seconds(h.at)))+"  "+f.paint(h.style, h.text))
	}
	return rows
}

func (f *frame) replica(r replicaRow) string {
	state, look := "joining", faint
	switch {
	case r.crashed && r.member:
		state, look = "crashed, Leases held", bad
	case r.crashed:
		state, look = "crashed", bad
	case r.coordinator:
		state, look = "active, coordinator", good
	case r.member:
		state, look = "active", good
	}
	return fmt.Sprintf(replicaColumns, r.name, f.paint(look, fmt.Sprintf("%-22s", state)), cmp.Or(strings.Join(r.shards, " "), "-"))
}

func (f *frame) group(g groupRow) string {
	look := plain
	if g.mode != shard.Both {
		look = notable
	}
	mode := f.paint(look, fmt.Sprintf("%-8s", cmp.Or(g.mode, "-")))
	return fmt.Sprintf(groupColumns, g.name, cmp.Or(g.shard, "-"), mode, cell(g.pods), cell(g.nodes), cell(g.upcoming), cell(g.draining), f.bar(g))
}

// bar has a mark for each node: staying, draining or upcoming.
func (f *frame) bar(g groupRow) string {
	room := barWidth
	marks := func(look style, mark string, n int) string {
		n = min(n, room)
		room -= n
		return f.paint(look, strings.Repeat(mark, n))
	}
	return marks(good, "■", g.nodes-g.draining) + marks(bad, "×", g.draining) + marks(notable, "□", g.upcoming)
}

func (f *frame) totals(p picture) string {
	look := plain
	if p.pods.pending > 0 {
		look = notable
	}
	text := fmt.Sprintf("Pods: %d running, %s, %d harmed.", p.pods.running, f.paint(look, fmt.Sprint(p.pods.pending, " pending")), p.total().harmed)
	if e := p.evacuation; e != nil {
		text += fmt.Sprintf(" Evacuated: %d of %d nodes.", e.Done, e.Done+e.Left)
	}
	return text
}

func (f *frame) paint(look style, text string) string {
	if !f.colour || look == plain || text == "" {
		return text
	}
	return "\x1b[" + string(look) + "m" + text + "\x1b[0m"
}

func cell(n int) string {
	if n == 0 {
		return "-"
	}
	return fmt.Sprint(n)
}
