package overview

import (
	"slices"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// newestFirst describes a list of the stored history.
func newestFirst(stored []ledger.Decision) (all []Decision) {
	for _, d := range slices.Backward(stored) {
		shown := Decision{
			Time: d.Time, Replica: d.Replica, Group: d.Group, Action: Ordered, Count: d.Change,
			Cause: d.Reason, Message: Cause(d), FallbackFrom: d.FallbackFrom,
		}
		switch {
		case d.Failure != "":
			shown.Action, shown.Message = Failed, string(d.Reason)+": "+d.Failure
		case d.Change < 0:
			shown.Action, shown.Count = Removed, -d.Change
		case d.FallbackFrom != "":
			shown.Message += ", after " + d.FallbackFrom + " failed"
		}
		all = append(all, shown)
	}
	return all
}

// History merges decisions and failures, newest first. It ends where the stored history may have gaps, and reports whether that left any out.
func History(decisions, failures []Decision) (merged []Decision, more bool) {
	merged = slices.Concat(decisions, failures)
	slices.SortStableFunc(merged, func(a, b Decision) int { return b.Time.Compare(a.Time) })
	return merged[:min(len(merged), ledger.CompleteHistory)], len(merged) > ledger.CompleteHistory
}
