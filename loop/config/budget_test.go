package config

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func budget(fields string) string { return "disruptionBudgets: [{name: a, " + fields + "}]" }

func TestWhatABudgetAllowsOf0And1And25Nodes(t *testing.T) {
	for nodes, want := range map[string][3]int{
		"0": {}, "0%": {}, "2": {2, 2, 2}, `"2"`: {2, 2, 2}, "10%": {0, 1, 3}, "'20 %'": {0, 1, 5}, "0.5%": {0, 1, 1}, "100%": {0, 1, 25},
	} {
		b := mustParse(t, budget("nodes: "+nodes)).Budgets[0]
		expect.Equivalent(t, nodes, [3]int{b.Allows(0), b.Allows(1), b.Allows(25)}, want)
	}
}

func TestWhatABudgetCovers(t *testing.T) {
	all := mustParse(t, budget("nodes: 0")).Budgets[0]
	expect.Equivalent(t, "by default", []bool{all.Matches("a/b"), all.Covers(ledger.Expired), all.Covers(ledger.Interrupted)}, []bool{true, true, false})
	some := mustParse(t, budget("nodes: 0, match: prod-*, reasons: [Empty]")).Budgets[0]
	expect.Equivalent(t, "groups", []bool{some.Matches("prod-a"), some.Matches("dev")}, []bool{true, false})
	expect.Equivalent(t, "reasons", []bool{some.Covers(ledger.Empty), some.Covers(ledger.Expired)}, []bool{true, false})
}

func TestFaultsInBudgets(t *testing.T) {
	for text, want := range map[string]string{
		"disruptionBudgets:\n- {name: a, nodes: 1}\n- {name: a, nodes: 2}": `line 3: disruptionBudgets[1]: the name "a" is already used by disruptionBudgets[0]`,
		"disruptionBudgets: [{nodes: 1}]":                                  "name is required",

		budget("match: a"):                                               "nodes is required",
		budget("nodes: -1"):                                              "expected a number of nodes",
		budget("nodes: 0.1"):                                             "expected a number of nodes",
		budget("nodes: 101%"):                                            "up to 100%",
		budget("nodes: 99999999999999999999"):                            "from 0 to 1000000",
		budget("nodes: 1, match: ''"):                                    `write "*"`,
		budget("nodes: 1, match: 'a|b'"):                                 "invalid glob",
		budget("nodes: 1, reasons: [Drifted]"):                           `expected one of [empty underutilized cheaper expired outdated evacuated requested], found "Drifted"`,
		budget("nodes: 1, reasons: [interrupted]"):                       "no budget applies to nodes that are interrupted",
		budget("nodes: 1, reasons: empty"):                               "expected a list",
		budget("nodes: 1, reasons: []"):                                  "reasons is empty",
		budget("nodes: 1, reasons: ['']"):                                "reasons[0]: is empty",
		budget("nodes: 1, windows: []"):                                  "windows is empty",
		budget("nodes: 1, windows: [{cron: '0 8 * * 8', duration: 1h}]"): "weekday 0-7",
		budget("nodes: 1, windows: [{cron: '', duration: 1h}]"):          "invalid cron",
	} {
		live, err := Parse([]byte(text))
		if live != nil || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want one line with %q", text, err, want)
		}
	}
}
