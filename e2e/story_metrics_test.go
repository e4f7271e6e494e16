//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/internal/expect"
)

// scrape maps each series, as /metrics spells it, to its value.
type scrape map[string]float64

type scrapes map[*harness.Replica]scrape

// scraper asks for no compression: each gzip writer in a replica's pool adds 0.8 MiB to the heap that it reports.
var scraper = &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableCompression: true}}

func get(r *harness.Replica, path string) (string, error) {
	response, err := scraper.Get("http://" + r.Address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s of %s: %s: %s", path, r.Name, response.Status, body)
	}
	return string(body), err
}

func (s *story) scrapeAll() (scrapes, error) {
	all := scrapes{}
	for _, r := range s.awake {
		text, err := get(r, "/metrics")
		if err != nil {
			return nil, err
		}
		all[r] = scrape{}
		for line := range strings.Lines(text) {
			if cut := strings.LastIndexByte(line, ' '); line[0] != '#' {
				if all[r][line[:cut]], err = strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64); err != nil {
					return nil, err
				}
			}
		}
	}
	return all, nil
}

// values takes labels as key="value".
func (m scrape) values(name string, labels []string) (values []float64) {
	for series, value := range m {
		metric, has, _ := strings.Cut(series, "{")
		if metric == name && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(has, label) }) {
			values = append(values, value)
		}
	}
	return values
}

func (m scrape) has(name string, labels ...string) bool { return len(m.values(name, labels)) > 0 }

func (m scrape) sum(name string, labels ...string) (sum int) {
	for _, value := range m.values(name, labels) {
		sum += int(value)
	}
	return sum
}

func (all scrapes) only(role func(scrape) bool) (*harness.Replica, error) {
	var found []*harness.Replica
	for r, m := range all {
		if role(m) {
			found = append(found, r)
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%d replicas, want one", len(found))
	}
	return found[0], nil
}

func ofGroup(name string) string { return `node_group="` + name + `"` }

// metric adds up the matching series of all replicas, as a dashboard would. There must be one.
func metric(name string, labels ...string) measure {
	return measure{name: fmt.Sprint(name, labels), read: func(s *story) (sum int, err error) {
		all, err := s.scrapeAll()
		found := false
		for _, m := range all {
			found, sum = found || m.has(name, labels...), sum+m.sum(name, labels...)
		}
		if err == nil && !found {
			err = fmt.Errorf("no replica has %s%v", name, labels)
		}
		return sum, err
	}}
}

// morePasses is true once every replica has planned so many more times.
func (s *story) morePasses(count int) fact {
	s.t.Helper()
	passes := func(m scrape) int { return m.sum("shardscaler_plan_duration_seconds_count", `planner="scaleDown"`) }
	before, err := s.scrapeAll()
	expect.NoError(s.t, err)
	return func(*story) error {
		all, err := s.scrapeAll()
		for r, m := range all {
			if made := passes(m) - passes(before[r]); made < count {
				return fmt.Errorf("%s has made %d more passes, want %d", r.Name, made, count)
			}
		}
		return err
	}
}
