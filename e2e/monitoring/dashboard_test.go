//go:build e2e

package monitoring

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/internal/expect"
)

// dashboard is a committed file, opened as Grafana would open it.
type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Type, Title string
		Targets     []struct {
			Expr, LegendFormat string
			Instant            bool
		}
	}

	prometheus *prometheus
	variables  *strings.Replacer
}

var (
	labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	legendLabel = regexp.MustCompile(`{{(\w+)}}`)
)

// open requires each of the dashboard's variables to offer the chosen value.
func open(t *testing.T, p *prometheus, file string, chosen map[string]string) *dashboard {
	pairs := []string{"$__rate_interval", "15s", "$__interval", "1s", "$__range", "1h"}
	for name, value := range chosen {
		pairs = append(pairs, "$"+name, value)
	}
	d := &dashboard{prometheus: p, variables: strings.NewReplacer(pairs...)}
	text, err := os.ReadFile(dashboards + file)
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(text, d))
	for _, variable := range d.Templating.List {
		if variable.Type != "query" {
			continue
		}
		parts := labelValues.FindStringSubmatch(d.variables.Replace(variable.Query))
		if offered := p.values(parts[2], parts[1]); !slices.Contains(offered, chosen[variable.Name]) {
			t.Errorf("%s offers %q for %s, want %q among them", file, offered, variable.Name, chosen[variable.Name])
		}
	}
	return d
}

// wantData also requires the labels that the legends name.
func (d *dashboard) wantData(t *testing.T) {
	queries := 0
	for _, panel := range d.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries++
			expr := d.variables.Replace(target.Expr)
			for _, label := range legendLabel.FindAllStringSubmatch(target.LegendFormat, -1) {
				expr = "(" + expr + ") unless on (" + label[1] + ") vector(0)"
			}
			poll.Eventually(t, "panel "+panel.Title+": "+expr, func() error {
				if target.Instant {
					return d.prometheus.answers(expr, time.Now())
				}
				return d.prometheus.answers(expr, d.prometheus.started)
			})
		}
	}
	if t.Logf("%d queries", queries); queries == 0 {
		t.Error("the dashboard has no query")
	}
}

// panel returns the first query of the panel with that title, in parentheses.
func (d *dashboard) panel(t *testing.T, title string) string {
	t.Helper()
	for _, panel := range d.Panels {
		if panel.Title == title && len(panel.Targets) > 0 {
			return "(" + d.variables.Replace(panel.Targets[0].Expr) + ")"
		}
	}
	t.Fatalf("no panel is called %q", title)
	return ""
}
