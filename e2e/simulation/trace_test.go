//go:build e2e

package simulation

import (
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// trace is the story of one seed.
type trace struct {
	began time.Time
	text  strings.Builder
	// digest also covers what is too dull to tell: every request, and its moment.
	digest *xxhash.Digest
	// tally counts the faults injected, the checks that had something to judge, and what became of replacements.
	tally map[string]int
	// broken says which promise was, and how.
	broken string
	over   bool
}

// These count what happens in priced seeds.
const (
	replacementStarted     = "replacement: started"
	replacementBuys        = "replacement: bought nodes"
	replacementSpansShards = "replacement: spanned shards"
	replacementFinished    = "replacement: finished"
	replacementAbandoned   = "replacement: was abandoned"
	metCrash               = "replacement: met a crash"
	metStockOut            = "replacement: met a stock-out"
	metSwitch              = "replacement: met a switch of the option"
	priceMoved             = "priced: a price moved"
	podMoved               = "priced: a pod was evicted"
	// podMovedAgain is the one that need not happen.
	podMovedAgain = "priced: a pod was evicted again under constant demand and prices"
)

func newTrace() *trace {
	t := &trace{began: time.Now(), digest: xxhash.New(), tally: map[string]int{}}
	for _, f := range faults {
		t.tally[f.String()] = 0
	}
	for _, c := range checks {
		t.tally[c.String()] = 0
	}
	for _, what := range []string{
		replacementStarted, replacementBuys, replacementSpansShards, replacementFinished, replacementAbandoned,
		reservationSpans, reservationRepaired, reservationReturned, reservationConsumed,
		metCrash, metStockOut, metSwitch, priceMoved, podMoved, rollFinished, rollStopped, rollAvoids, rollMoved,
		noticeDrained, noticeHandled, noticeWithdrawn, noticeCameTrue, budgetFilled, windowMet,
	} {
		t.tally[what] = 0
	}
	for _, what := range surgeOutcomes {
		t.tally[what] = 0
	}
	return t
}

func (t *trace) countIf(what string, happened bool) {
	if happened {
		t.tally[what]++
	}
}

func (t *trace) tell(who, format string, args ...any) {
	if !t.over {
		fmt.Fprintf(&t.text, "%8.3f %-9s %s\n", time.Since(t.began).Seconds(), who, fmt.Sprintf(format, args...))
	}
}

func (t *trace) note(who, method, path string) {
	if !t.over {
		fmt.Fprint(t.digest, int64(time.Since(t.began)), who, method, path)
	}
}

func (t *trace) fingerprint() string {
	return fmt.Sprintf("fingerprint %016x", t.digest.Sum64()^xxhash.Sum64String(t.text.String()))
}

// require ends the seed unless the check holds.
func (t *trace) require(c check, holds bool, format string, args ...any) {
	if t.over {
		return
	}
	if t.tally[c.String()]++; !holds {
		t.broken = fmt.Sprintf("broke %s: %s", c.promise, fmt.Sprintf(format, args...))
		t.tell("CHECKER", "%s", t.broken)
		t.over = true
	}
}

// log puts a replica's own log into the trace.
type log struct{ *process }

func (l log) Write(line []byte) (int, error) {
	// The fault that makes requests fail has been told already.
	if text := strings.TrimSpace(string(line)); !l.dead && !strings.Contains(text, errUnreachable.Error()) {
		l.world.tell(l.name, "  log %s", text)
		l.world.require(nothingPanics, !strings.Contains(text, "panic"), "%s contained a panic", l.name)
	}
	return len(line), nil
}
