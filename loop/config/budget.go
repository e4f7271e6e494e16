package config

import (
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

const (
	maxBudgets     = 100
	maxBudgetNodes = 1_000_000
	// allBasisPoints is 100%.
	allBasisPoints = 10_000
)

// budgetReasons are those that a budget can cover. The nodes that go for any other are of no use already, or cannot be kept.
var budgetReasons = []ledger.Reason{
	ledger.Empty, ledger.Underutilized, ledger.Cheaper, ledger.Expired, ledger.Outdated, ledger.Evacuated, ledger.Requested,
}

// Budget is a disruption budget. It limits how many nodes of some groups are being replaced or removed at once.
type Budget struct {
	Name string
	// Match is the glob for its groups, as it was written.
	Match string
	// Reasons is empty for all that a budget can cover.
	Reasons []ledger.Reason
	Windows Windows

	match glob
	// At most one of these is above zero. A basis point is a hundredth of a percent.
	count, basisPoints int
}

// Matches says whether a group shares the budget.
func (b *Budget) Matches(group string) bool { return b.match.matches(flatten(group)) }

// Covers says whether the budget is for nodes that go for a reason.
func (b *Budget) Covers(why ledger.Reason) bool {
	if len(b.Reasons) == 0 {
		return slices.Contains(budgetReasons, why)
	}
	return slices.Contains(b.Reasons, why)
}

// Allows returns how many out of so many nodes may be going at once.
func (b *Budget) Allows(nodes int) int {
	return b.count + (nodes*b.basisPoints+allBasisPoints-1)/allBasisPoints
}

func readBudgets(v value) []Budget {
	return namedRules(v, maxBudgets, readBudget, func(b Budget) string { return b.Name })
}

func readBudget(v value) Budget {
	b := Budget{Match: "*", match: glob{rest: "*"}}
	given := v.fields(keys{
		"name":    func(v value) { b.Name = readRuleName(v) },
		"match":   func(v value) { b.Match, b.match = v.text(), readGlob(v) },
		"reasons": func(v value) { b.Reasons = list(v, maxPerRule, readBudgetReason) },
		"nodes":   func(v value) { b.count, b.basisPoints = readBudgetNodes(v) },
		"windows": func(v value) { b.Windows = list(v, maxPerRule, readWindow) },
	}, "name", "nodes")
	// An empty list could as well mean none as all, and a wrong guess either way would go unnoticed.
	if given["reasons"] && len(b.Reasons) == 0 {
		v.failf("reasons is empty: leave it out for every reason")
	}
	if given["windows"] && len(b.Windows) == 0 {
		v.failf("windows is empty: leave it out for a budget that always applies")
	}
	return b
}

func readBudgetReason(v value) ledger.Reason {
	for _, exempt := range []ledger.Reason{ledger.Interrupted, ledger.Unready, ledger.HalfBuilt} {
		if strings.EqualFold(v.text(), string(exempt)) {
			v.failf("no budget applies to nodes that are %s", exempt)
		}
	}
	if v.text() == "" {
		v.failf("is empty: write one of %v", budgetReasons)
	}
	return oneOf(v, budgetReasons...)
}

func readBudgetNodes(v value) (count, basisPoints int) {
	text := v.text()
	number, percent := strings.CutSuffix(text, "%")
	switch {
	case !percent && wholeNumber.MatchString(text):
		return v.whole(maxBudgetNodes), 0
	case percent && percentage.MatchString(text):
		return 0, v.basisPoints()
	case percent && strings.TrimSpace(number) == "100":
		return 0, allBasisPoints
	}
	v.failf("expected a number of nodes such as 2, or a percentage up to 100%% with at most two decimals, found %q", text)
	return 0, 0
}
