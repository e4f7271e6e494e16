package flags

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/shardscaler/shardscaler/loop/config"
)

const (
	pagePath   = "../../../docs/reference/flags.md"
	chartPath  = "../../../charts/shardscaler/flags.yaml"
	pageMarker = "<!-- The rest is written by make docs-flags. -->\n"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/reference/flags.md, and the chart's list")

func TestTheFlagsPageIsCurrent(t *testing.T) {
	keepCurrent(t, pagePath, func(page string) string {
		introduction, _, _ := strings.Cut(page, pageMarker)
		return introduction + pageMarker + tables(readArgs(t, theirFlags))
	})
	keepCurrent(t, chartPath, func(string) string { return chartList() })
}

func keepCurrent(t *testing.T, path string, rewrite func(stored string) string) {
	t.Helper()
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.ReplaceAll(string(stored), "\r\n", "\n")
	switch want := rewrite(text); {
	case *update:
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	case text != want:
		t.Errorf("%s is stale: run make docs-flags", path)
	}
}

func chartList() string {
	var lines []string
	for _, f := range allFlags() {
		kind := "accepted"
		if strings.HasPrefix(f.Usage, refusedHelp) {
			kind = "refused"
		}
		lines = append(lines, f.Name+": "+kind+"\n")
	}
	slices.Sort(lines)
	return "# The flags that extraArgs is checked against. This file is written by make docs-flags.\n" + strings.Join(lines, "")
}

func allFlags() (all []*pflag.Flag) {
	(&Settings{Options: config.Defaults()}).define().VisitAll(func(f *pflag.Flag) { all = append(all, f) })
	return all
}

func isKlogs(f *pflag.Flag) bool { return f.Name == "v" || f.Hidden && renamed[f.Name] == "" }

func tables(theirArgs []string) string {
	theirs := map[string]bool{}
	for _, arg := range theirArgs {
		name, _, _ := strings.Cut(arg[len("--"):], "=")
		theirs[name] = true
	}
	var same, added, ignored, refused, retired, logging []string
	for _, f := range allFlags() {
		switch {
		case renamed[f.Name] != "":
		case isKlogs(f):
			logging = append(logging, "`--"+f.Name+"`")
		case strings.HasPrefix(f.Usage, ignoredHelp):
			ignored = append(ignored, row(f, ignoredHelp))
		case strings.HasPrefix(f.Usage, refusedHelp):
			refused = append(refused, row(f, refusedHelp))
		case theirs[f.Name]:
			same = append(same, row(f, ""))
		default:
			added = append(added, row(f, ""))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(renamed)) {
		retired = append(retired, fmt.Sprintf("| `--%s` | `--%s` |", name, renamed[name]))
	}
	return table("Honoured", "Flag | Default | Meaning", same) +
		"\nSo are klog's:\n" + strings.Join(logging, ",\n") + ".\n" +
		table("Not in upstream Cluster Autoscaler", "Flag | Default | Meaning", added) +
		table("Old names", "Flag | Stands for", retired) +
		table("Refused", "Flag | Default | Why", refused) +
		table("Ignored", "Flag | Default | Why", ignored)
}

func table(title, heads string, rows []string) string {
	rule := strings.Repeat("|---", strings.Count(heads, "|")+1) + "|"
	return fmt.Sprintf("\n## %s\n\n| %s |\n%s\n%s\n", title, heads, rule, strings.Join(rows, "\n"))
}

var flagName = regexp.MustCompile(`--[a-z][a-z-]*`)

func row(f *pflag.Flag, prefix string) string {
	value := "`" + f.DefValue + "`"
	if f.DefValue == "" || f.DefValue == "[]" {
		value = "none"
	}
	help := strings.NewReplacer("|", `\|`, "<", "&lt;").Replace(strings.TrimSpace(strings.TrimPrefix(f.Usage, prefix)))
	return fmt.Sprintf("| `--%s` | %s | %s |", f.Name, value, flagName.ReplaceAllString(help, "`$0`"))
}
