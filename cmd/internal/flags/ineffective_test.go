package flags

import (
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
)

func TestAFlagThatNeedsAnotherSaysSo(t *testing.T) {
	for args, want := range map[string]string{
		"--balancing-ignore-label=a":                                           "--balancing-ignore-label has no effect without --balance-similar-node-groups.",
		"--balancing-ignore-label=a --balance-similar-node-groups":             "",
		"--cloud-provider=clusterapi --nodes=0:3:web":                          "--nodes has no effect with --cloud-provider=clusterapi.",
		"--cloud-provider=aws --nodes=0:3:web":                                 "",
		"--skip-nodes-with-custom-controller-pods=false --min-replica-count=2": "--min-replica-count has no effect with --skip-nodes-with-custom-controller-pods=false.",
		"--skip-nodes-with-custom-controller-pods=false --min-replica-count=0": "",
		"--ignore-taint=a=b:NoSchedule":                                        `--startup-taint="a=b:NoSchedule" has no effect. Give it one key, without a value or an effect.`,
	} {
		expect.Equal(t, args, strings.Join(mustParse(t, strings.Fields(args)...).FlagProblems, "\n"), want)
	}
}

func TestRepeatingAListDoesNotAddToIt(t *testing.T) {
	expect.Equal(t, "two expanders", mustParse(t, "--expander=priority", "--expander", "random").FlagProblems, []string{
		"--expander=priority has no effect, because --expander=random replaces it. Give one list, separated by commas.",
	})
	overridden := mustParse(t, "--expander=priority", "--expander=priority,random", "--max-nodes-total=1", "--max-nodes-total=2")
	expect.Equal(t, "overrides", len(overridden.FlagProblems), 0)
}

func TestAnIgnoredFlagIsNoProblem(t *testing.T) {
	got := mustParse(t, "--record-duplicated-events", "--estimator=binpacking")
	expect.Equal(t, "ignored", got.IgnoredFlags, []string{"--record-duplicated-events"})
	expect.Equal(t, "problems", len(got.FlagProblems), 0)
}

func TestPrerequisitesAreOfRealFlags(t *testing.T) {
	s := &Settings{Options: config.Defaults()}
	set := s.define()
	for _, p := range s.prerequisites() {
		for _, name := range p.flags {
			if set.Lookup(name) == nil {
				t.Errorf("there is no flag --%s", name)
			}
		}
	}
}

func TestAllWrongFlagsAreNamedAtOnce(t *testing.T) {
	_, err := parse(t, strings.Fields("--expnder priority --scheduler-config-file=a --mode=x --max-nodes-total=many --cluster-name --odd")...)
	if err == nil {
		t.Fatal("the flags were accepted")
	}
	faults := strings.Split(err.Error(), "; ")
	want := []string{
		"unknown flag: --expnder (did you mean --expander?)", "unknown flag: --mode", `invalid argument "many" for "--max-nodes-total"`,
		"--scheduler-config-file is not supported",
	}
	expect.Equal(t, "faults", len(faults), len(want))
	for i := range min(len(faults), len(want)) {
		if !strings.HasPrefix(faults[i], want[i]) {
			t.Errorf("got %q, want %q", faults[i], want[i])
		}
	}
}
