package commands

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shardscaler/shardscaler/loop/config"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

var paths = strings.NewReplacer(
	"SNAPSHOT", "testdata/format-1/snapshot.json", "CLUSTER", "../../docs/examples/cluster.yaml",
	"GROUPS", "../../docs/examples/groups.yaml", "BATCH", "../../docs/examples/batch.yaml",
)

// run returns what a command line prints, or its error. No kubeconfig is ever found, so it reaches no cluster.
func run(t *testing.T, line, stdin string) string {
	t.Helper()
	return runWithFlags(t, line, stdin, func(o config.Options) (config.Options, error) { return o, nil })
}

// runWithFlags has applyFlags stand in for the replicas' flags on the command line.
func runWithFlags(t *testing.T, line, stdin string, applyFlags func(config.Options) (config.Options, error)) string {
	t.Helper()
	root := &cobra.Command{Use: "shardscaler", SilenceErrors: true, SilenceUsage: true}
	addTo := func(*pflag.FlagSet) func(config.Options) (config.Options, error) { return applyFlags }
	root.AddCommand(New(ReplicaFlags{AddTo: addTo})...)
	var out strings.Builder
	root.SetArgs(append(strings.Fields(paths.Replace(line)), "--kubeconfig=missing"))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	if err := root.ExecuteContext(t.Context()); err != nil {
		return "error: " + err.Error() + "\n"
	}
	return out.String()
}

func expect(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(got), " "), part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

// A transcript has command lines after "$ ", each followed by what it prints.
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no transcripts")
	}
	for _, file := range files {
		want, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		for line := range strings.Lines(string(want)) {
			if command, is := strings.CutPrefix(line, "$ "); is {
				got.WriteString(line + run(t, command, "") + "\n")
			}
		}
		if *update {
			err = os.WriteFile(file, []byte(got.String()), 0o600)
		} else if diff := cmp.Diff(string(want), got.String()); diff != "" {
			t.Errorf("%s (-want +got; -update rewrites it):\n%s", file, diff)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
