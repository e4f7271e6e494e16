package ledger

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestHistoryKeepsTheNewestWithoutAGapAndTheLastOfEachGroup(t *testing.T) {
	var h History
	h.Add(Decision{Group: "quiet", Time: second(0)})
	for i := CompleteHistory + 20; i > 0; i-- {
		h.Add(Decision{Group: "busy", Time: second(i)})
	}
	expect.Equal(t, "length", len(h.Decisions), 1+CompleteHistory)
	expect.Equal(t, "oldest", h.Decisions[:2], []Decision{{Group: "quiet", Time: second(0)}, {Group: "busy", Time: second(21)}})

	for i := range maxDecisions {
		h.Add(Decision{Group: fmt.Sprint("g", i), Time: second(400)})
	}
	expect.Equal(t, "length with many groups", len(h.Decisions), maxDecisions)
	expect.Equal(t, "oldest with many groups", h.Decisions[0].Group, "g0")
}

func TestFailuresAreKeptApartAndShort(t *testing.T) {
	var h History
	for i := range 2 * CompleteHistory {
		h.Add(Decision{Group: fmt.Sprint("g", i), Time: second(i), Change: 1, Failure: strings.Repeat("é", 1000)})
	}
	expect.Equal(t, "decisions", len(h.Decisions), 0)
	expect.Equal(t, "failures", len(h.Failures), CompleteHistory)
	expect.Equal(t, "text", h.Failures[0].Failure, strings.Repeat("é", maxFailureText))
}

// A write whose answer was lost is made again.
func TestHistoryTakesADecisionOnce(t *testing.T) {
	decision := Decision{Group: "g", Time: time.Now(), Change: 1}
	var h History
	h.Add(decision)
	stored, err := encode(historyName, &h)
	expect.NoError(t, err)
	again, err := decode[History](stored)
	expect.NoError(t, err)
	again.Add(decision)
	expect.Equal(t, "length", len(again.Decisions), 1)
}
