package sim

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

// openWith gives the second group one more field, on line 9.
func openWith(t *testing.T, field string) (*Provider, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sim.yaml")
	text := "---\n---\ngroups:\n- {name: a, max: 1, cpu: 1, memory: 1Gi, hourlyPrice: 0}\n- name: b\n  max: 1\n  cpu: 1\n  memory: 1Gi\n  " + field
	expect.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
	return Open(nil, "ns", path)
}

func TestPricesAndSharesMayBeQuoted(t *testing.T) {
	describe := func(field string) provider.Description {
		return expect.Must(expect.Must(openWith(t, field)).Describe(t.Context(), "b"))
	}
	expect.Equal(t, "a quoted price", describe(`hourlyPrice: "0.10"`).HourlyPrice, 0.1)
	expect.Equal(t, "no price", describe(`hourlyPrice:`).HourlyPrice, 0)
	for _, share := range []string{"15%", `"15%"`, "0.15", `"0.15"`} {
		expect.Equal(t, share, describe("options: {consolidation: Replace, minSaving: "+share+"}").Options,
			provider.Options{Consolidation: new(provider.ConsolidationReplace), MinSaving: new(0.15)})
	}
}

func TestABadNumberIsNamedWithItsLine(t *testing.T) {
	for field, want := range map[string]string{
		"hourlyPrice: $0.10":              `line 9: groups[1].hourlyPrice is "$0.10": not an hourly price: leave out the currency`,
		"hourlyPrice: 0,10":               `line 9: groups[1].hourlyPrice is "0,10"`,
		"hourlyPrice: .nan":               `line 9: groups[1].hourlyPrice is "NaN"`,
		"hourlyPrice: -1":                 `line 9: groups[1].hourlyPrice is "-1"`,
		"hourlyPrice: [1]":                `line 9: groups[1].hourlyPrice is "[1]"`,
		"options:\n    minSaving: 15":     `line 10: groups[1].options.minSaving is "15": want a share`,
		"options: {consolidation: cheap}": `group "b": consolidation is "cheap": want remove or replace`,
	} {
		if _, err := openWith(t, field); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", field, err, want)
		}
	}
}
