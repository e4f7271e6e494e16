package demo

import (
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// crowded has every column at its widest.
func crowded() snapshot {
	p := snapshot{at: 100 * time.Second, pods: podCounts{running: 120, pending: 120}, evacuation: &ledger.Progress{Done: 10, Left: 10}}
	for range replicaCount {
		p.replicas = append(p.replicas, replicaRow{name: "shardscaler-0", crashed: true, member: true, shards: []string{blue, green, spot, "hash.00", "hash.06", "hash.12"}})
	}
	for _, g := range cloudConfig().Groups {
		p.groups = append(p.groups, groupRow{name: g.Name, shard: "hash.00", mode: shard.Evacuate, pods: 120, nodes: 15, draining: 10, upcoming: 15})
	}
	return p
}

func TestFrameFitsWithOrWithoutColour(t *testing.T) {
	for _, a := range append([]step{{caption: introduction}}, steps...) {
		render := func(colour bool) string {
			s := newScreen(new(strings.Builder), "", colour)
			s.caption(a.title, a.caption)
			for range 2 * screenHeight {
				s.note(event{style: good, text: "news"})
			}
			return strings.Join(s.render(crowded()), "\n")
		}
		coloured, bare := render(true), render(false)
		if coloured == bare || colourCode.ReplaceAllString(coloured, "") != bare {
			t.Errorf("colour should be the one difference between\n%s\nand\n%s", coloured, bare)
		}
		rows := strings.Split(bare, "\n")
		if len(rows) > screenHeight {
			t.Errorf("the frame has %d rows", len(rows))
		}
		for _, row := range rows {
			if utf8.RuneCountInString(row) >= screenWidth {
				t.Errorf("too wide: %q", row)
			}
		}
	}
}

func TestScreenUndoesItsModes(t *testing.T) {
	var out strings.Builder
	s := newScreen(&out, "", true)
	s.draw(crowded())
	s.close()
	last := map[string]string{}
	for _, mode := range regexp.MustCompile(`\x1b\[\?(\d+)([hl])`).FindAllStringSubmatch(out.String(), -1) {
		last[mode[1]] = mode[2]
	}
	if cursor, wrap, ownScreen := last["25"], last["7"], last["1049"]; cursor != "h" || wrap != "h" || ownScreen != "l" {
		t.Errorf("the terminal is left in modes %v", last)
	}
}

func TestFrameShowsTheBillOfAllGroups(t *testing.T) {
	p := snapshot{groups: []groupRow{{bill: 1.25}, {bill: 0.5}}}
	if text := strings.Join(new(frame).render(p), "\n"); !strings.Contains(text, "Bill: 1.75 an hour") {
		t.Errorf("the frame lacks the bill:\n%s", text)
	}
}
