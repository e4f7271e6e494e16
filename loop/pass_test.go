package loop

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestAPlanOnAnOldViewLeavesAnotherHoldersTimersAlone(t *testing.T) {
	for name, edit := range map[string]func(*ledger.Record){
		"unneeded":   func(r *ledger.Record) { r.Timers.Unneeded = map[string]time.Time{"node": time.Now()} },
		"backed off": func(r *ledger.Record) { r.ShapeBackoffs = map[string]ledger.ShapeBackoff{"shape": {Lasting: true}} },
	} {
		r := &passes{planner: report.ScaleDown, store: ledger.NewMemoryStore()}
		if err := r.store.UpdateRecord(t.Context(), "g", func(*ledger.State, *ledger.Record) error { return nil }); err != nil {
			t.Fatal(err)
		}
		old := r.store.State()
		first := r.editRecord(t.Context(), old.Records["g"], edit)
		second := r.editRecord(t.Context(), old.Records["g"], edit)
		latest := r.store.State()
		third := r.editRecord(t.Context(), latest.Records["g"], edit)
		if !first || second || !third {
			t.Errorf("%s: written on a current, an old and a current view: %t, %t, %t", name, first, second, third)
		}
	}
}
