package printout

import "github.com/shardscaler/shardscaler/loop/internal/report/overview"

func (doc *document) headroom(rules []overview.Headroom) {
	t := newTable("HEADROOM", "WANTED", "FREE", "APPLIES", "NOTES")
	for _, h := range rules {
		code := plain
		if h.Unserved() {
			code = warning
		}
		t.row(code, h.Rule, number(h.Wanted), number(h.Free), h.AppliesText(), h.Note())
	}
	doc.table(t)
}
