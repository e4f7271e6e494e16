package printout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// statusLines has single spaces between the columns.
func statusLines(o overview.Overview, style Style) (lines []string) {
	for line := range strings.Lines(Status(o, style)) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func TestStatusShowsTheBillAndTheSavings(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	o := overview.Overview{
		Time: now, Bill: &overview.Bill{Nodes: 3, Price: 1.2, UnpricedNodes: 2},
		Groups: []overview.Group{
			{ID: "a", Bill: &overview.Bill{Nodes: 3, Price: 1.2, UnpricedNodes: 1}},
			{ID: "b", Bill: &overview.Bill{Nodes: 1, Price: 6, Relative: true}},
			{ID: "c", Bill: &overview.Bill{}},
		},
		Replacements: []overview.Replacement{{
			Stage: overview.Draining, Nodes: []string{"a1", "a2"}, Buy: []overview.Purchase{{Group: "c", Count: 2}, {Group: "d", Count: 1}},
			OldPrice: 0.8, Saving: 0.2,
		}},
		Proposals: []overview.Replacement{
			{Stage: overview.Proposed, Nodes: []string{"b1"}, OldPrice: 6, Saving: 6, Relative: true, NotBefore: now.Add(7 * time.Minute)},
		},
	}
	expect.Equal(t, "status", statusLines(o, Style{})[1:], []string{
		"Bill: 1.20 an hour, and 2 nodes without a price.",
		"GROUP SHARD MODE MIN MAX WANTED READY UPCOMING UNNEEDED BILL NOTES",
		"a 0 0 0 0 0 0 1.20 (1 unpriced)", "b 0 0 0 0 0 0 6.00 (relative)", "c 0 0 0 0 0 0 -",
		"REPLACEMENT NODES WITH SAVING",
		"draining a1 and 1 more 2 nodes of c and 1 node of d 0.20 an hour (25%)",
		"proposed (7m left) b1 room on other nodes 6.00 (relative, 100%)",
	})
}

func TestStatusHasNoWordOfCostWithoutABill(t *testing.T) {
	expect.Equal(t, "status", statusLines(overview.Overview{Groups: []overview.Group{{ID: "a"}}}, Style{})[1:],
		[]string{"GROUP SHARD MODE MIN MAX WANTED READY UPCOMING UNNEEDED NOTES", "a 0 0 0 0 0 0"})
}

func TestOnlyAWideStatusHasEveryProposal(t *testing.T) {
	var o overview.Overview
	for i := range shownProposals + 2 {
		o.Proposals = append(o.Proposals, overview.Replacement{Stage: overview.Proposed, Nodes: []string{fmt.Sprint("n", i), "m"}})
	}
	const afterTenProposals = 2 + shownProposals
	expect.Equal(t, "the end", statusLines(o, Style{})[afterTenProposals:], []string{"and 2 more proposals, which -o wide shows"})
	expect.Equal(t, "the wide end", statusLines(o, Style{Wide: true})[afterTenProposals:],
		[]string{"proposed n10,m room on other nodes 0.00 an hour (0%)", "proposed n11,m room on other nodes 0.00 an hour (0%)"})
}
