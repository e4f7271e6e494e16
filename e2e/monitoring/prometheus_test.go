//go:build e2e

package monitoring

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/e2e/internal/process"
	"github.com/shardscaler/shardscaler/internal/expect"
)

type prometheus struct {
	t       *testing.T
	address string
	started time.Time
}

// startPrometheus evaluates the chart's rules, and gives each replica the labels that the chart's PodMonitor would.
func startPrometheus(t *testing.T, namespace string, replicas []*harness.Replica) *prometheus {
	rules, err := filepath.Abs(rulesFile)
	expect.NoError(t, err)
	config := fmt.Sprintf("global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [%q]\nscrape_configs:\n- job_name: shardscaler\n  static_configs:\n", rules)
	for _, r := range replicas {
		config += fmt.Sprintf("  - {targets: [%q], labels: {namespace: %q, pod: %q}}\n", r.Address, namespace, r.Name)
	}
	dir := t.TempDir()
	configFile := filepath.Join(dir, "prometheus.yaml")
	expect.NoError(t, os.WriteFile(configFile, []byte(config), 0o600))
	address, err := process.FreeAddress()
	expect.NoError(t, err)
	server, err := process.Start(command(t, "prometheus", "--config.file="+configFile, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address), filepath.Join(dir, "log"))
	expect.NoError(t, err)
	t.Cleanup(func() {
		if server.Kill(); t.Failed() {
			t.Log(server.LogTail())
		}
	})
	return &prometheus{t: t, address: address, started: time.Now()}
}

// series has samples of the form [time, "value"].
type series struct {
	Metric map[string]string
	Values [][2]any
}

func (s series) hasNumber() bool {
	return slices.ContainsFunc(s.Values, func(sample [2]any) bool { return sample[1] != "NaN" })
}

// query returns the series that had a number at some second from then until now.
func (p *prometheus) query(expr string, from time.Time) ([]series, error) {
	stamp := func(at time.Time) []string { return []string{at.Format(time.RFC3339Nano)} }
	response, err := http.PostForm("http://"+p.address+"/api/v1/query_range", url.Values{"query": {expr}, "start": stamp(from), "end": stamp(time.Now()), "step": {"1s"}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []series }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("%s: %w", response.Status, err)
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return slices.DeleteFunc(answer.Data.Result, func(s series) bool { return !s.hasNumber() }), nil
}

// answers is the check that a query has a result.
func (p *prometheus) answers(expr string, from time.Time) error {
	found, err := p.query(expr, from)
	if err == nil && len(found) == 0 {
		err = errors.New("no data")
	}
	return err
}

// until waits for each expression in turn to be true.
func (p *prometheus) until(exprs ...string) {
	p.t.Helper()
	for _, expr := range exprs {
		poll.Eventually(p.t, expr, func() error { return p.answers(expr, time.Now()) })
	}
}

// values returns those that a label has had among a selector's series.
func (p *prometheus) values(label, selector string) (values []string) {
	p.t.Helper()
	response, err := http.Get("http://" + p.address + "/api/v1/label/" + label + "/values?" + url.Values{"match[]": {selector}}.Encode())
	expect.NoError(p.t, err)
	defer response.Body.Close()
	expect.NoError(p.t, json.NewDecoder(response.Body).Decode(&struct{ Data *[]string }{&values}))
	return values
}
