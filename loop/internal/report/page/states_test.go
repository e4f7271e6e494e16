package page

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// These are as long as Gardener's, and differ only at the end.
const zoneA, zoneB = "shoot--payments--production-eu-central-1-worker-general-purpose-z1", "shoot--payments--production-eu-central-1-worker-general-purpose-z2"

// cluster is what a replica knows, from which its page is built as in production.
type cluster struct {
	ledger.State
	nodes   *simulator.Cluster
	holders map[string]string
}

// newCluster has three replicas, and a group of two nodes in each of the shards blue and green.
func newCluster() *cluster {
	c := &cluster{nodes: simulator.NewCluster(), holders: map[string]string{}}
	c.State = ledger.State{Assignment: &shard.Assignment{}, Records: map[string]*ledger.Record{}, Drains: &ledger.Drains{}, History: &ledger.History{}}
	c.addGroup(zoneA, "blue", 2, true)
	c.addGroup(zoneB, "green", 2, true)
	return c
}

// addGroup must be called in the order of the IDs.
func (c *cluster) addGroup(id, shardName string, size int, ready bool) {
	c.Assignment.Groups = append(c.Assignment.Groups, shard.Group{ID: id, Shard: shardName, Max: 30})
	if c.holders[shardName] == "" {
		c.holders[shardName] = fmt.Sprint("shardscaler-", len(c.holders)%3)
	}
	record := &ledger.Record{Target: size, Description: ledger.Description{Template: &corev1.Node{}}}
	for i := range size {
		name := fmt.Sprint(shardName, "-", i)
		record.Instances = append(record.Instances, name)
		c.nodes.SetNode(&simulator.Node{Name: name, ProviderID: name, Ready: ready})
	}
	c.Records[id] = record
}

func (c *cluster) evacuateBlue(progress ledger.Progress) {
	c.Assignment.Groups[0].Mode = shard.Evacuate
	c.Drains.Evacuations = map[string]ledger.Evacuation{"blue": {Groups: []string{zoneA}, Progress: progress}}
}

func contentOf(edit func(*cluster)) Content {
	c, defaults := newCluster(), config.Defaults()
	edit(c)
	in := view.Inputs{Shared: &c.State, Cluster: c.nodes.Snapshot(), Live: &config.Live{}, Holders: c.holders}
	v := view.Build(in, view.Options{Group: defaults.Group, Health: defaults.Health}, now)
	return Content{Replica: "shardscaler-0", Overview: overview.Build(v, []string{"shardscaler-0", "shardscaler-1", "shardscaler-2"}, "shardscaler-0")}
}

func healthy(edit func(*Content)) Content {
	content := contentOf(func(*cluster) {})
	edit(&content)
	return content
}

// state is a page, and what a reader should find on it, in order.
type state struct {
	name    string
	content Content
	want    []string
}

func states() []state {
	const capacity = "InsufficientInstanceCapacity: there is not enough m6i.4xlarge capacity in eu-central-1b at this time"
	return []state{
		{"healthy", healthy(func(*Content) {}), []string{"Healthy. 3 replicas running.", "In flight Nothing.", zoneA, zoneB}},
		{"ignored-flags", healthy(func(c *Content) {
			c.IgnoredFlags = []string{"--check-capacity-provisioning-request-batch-timebox", "--regional"}
		}), []string{"Healthy.", "Ignored flags: --check-capacity-provisioning-request-batch-timebox --regional"}},
		{"booting", contentOf(func(c *cluster) { c.Records[zoneB].Target += 24 }), []string{"starting 24", "Healthy.", "boot 24 " + zoneB}},
		{"halt", contentOf(func(c *cluster) { c.addGroup("sick", "red", 9, false) }),
			[]string{"Needs attention: 1 problem, 9 nodes unready, 1 group in trouble.", "scaling is halted: 9 of 13 nodes are unready", "9 unready"}},
		{"standby", contentOf(func(c *cluster) {
			c.Standby = &ledger.Standby{Reason: "Cluster Autoscaler ca-0 holds Lease kube-system/cluster-autoscaler"}
			c.Records[zoneB].MarkUnreadInStandby()
			c.evacuateBlue(ledger.Progress{Left: 2, Forecast: now.Add(time.Minute)})
			c.Drains.Entries = []ledger.Drain{{Node: "blue-0", Instance: "blue-0", Group: zoneA, Phase: ledger.Evicting, Reason: ledger.Evacuated}}
		}), []string{"standby", "Needs attention: 1 problem.", "the replicas stand by", "2 left stopped", "stopped by the standby; evicting: blue-0"}},
		{"invalid-configuration", healthy(func(c *Content) {
			c.Problems = []string{"the live configuration is invalid: line 3: unknown key " + strings.Repeat("maxNodeAge", 12)}
			for i := range 20 {
				c.Problems = append(c.Problems, fmt.Sprintf("the rule groups[%d] does nothing, because it matches no node group", i))
			}
		}), []string{"Needs attention: 21 problems.", "unknown key", "groups[19]"}},
		{"back-off", contentOf(func(c *cluster) {
			c.Records[zoneA].Backoff = ledger.Backoff{Until: now.Add(4 * time.Minute), Reason: "outOfStock", Message: capacity}
			c.History.Add(
				ledger.Decision{Time: now.Add(-90 * time.Second), Group: zoneA, Change: 3, Reason: ledger.PendingPods, Pods: 9, Example: "shop/web-1"},
				ledger.Decision{Time: now.Add(-60 * time.Second), Group: zoneA, Change: 3, Reason: "outOfStock", Failure: capacity},
				ledger.Decision{Time: now.Add(-59 * time.Second), Group: zoneB, Change: 3, Reason: ledger.Headroom, Example: "web", FallbackFrom: zoneA})
		}), []string{"1 group in trouble", "for headroom: web, after " + zoneA + " failed", "failed 3 " + zoneA + " outOfStock: " + capacity,
			"ordered 3 " + zoneA, "backed off for 4m: " + capacity}},
		{"blocked-evacuation", contentOf(func(c *cluster) {
			c.evacuateBlue(ledger.Progress{Done: 4, Left: 2, Blocked: 1, Blockers: []string{"blue-1: pod shop/db-0 is annotated safe-to-evict=false"}})
		}), []string{"1 evacuation blocked", "4 nodes gone, 2 left, 1 blocked", "shop/db-0", "causes and remedies. Recent decisions"}},
		{"finished-evacuation", contentOf(func(c *cluster) { c.evacuateBlue(ledger.Progress{Done: 6}) }),
			[]string{"Healthy.", "The evacuation of blue is finished, with 6 nodes gone.", "In flight Nothing."}},
		{"dead-replica", healthy(func(c *Content) {
			c.Replicas, c.Gone = c.Replicas[:2], map[string]time.Time{"shardscaler-2": now.Add(-40 * time.Second)}
		}), []string{"Needs attention: shardscaler-2 gone. 2 replicas running.", "shardscaler-2 gone for 40s"}},
		{"headroom", healthy(func(c *Content) {
			c.Headroom = []overview.Headroom{{Rule: "web", Wanted: 8, Free: 8, Active: true}, {Rule: "ml/notebooks", Wanted: 4, Free: 1, Active: true}}
			c.Budgets = []overview.Budget{{Name: "office-hours", Active: true, NextChange: now.Add(time.Hour), Allowed: 2}}
		}), []string{"1 headroom rule short", "web room for 8 of 8 pods", "ml/notebooks room for 1 of 4 pods applies now short", "office-hours 0 of 2"}},
		{"dry-run", healthy(func(c *Content) {
			buy := report.Intent{Since: now.Add(-time.Minute), Action: report.Buy, Group: zoneA, Count: 2, Why: "for 5 pending pods, such as shop/web-1"}
			c.DryRun = &DryRun{Now: []report.Intent{buy}, Lately: []report.Intent{buy}}
		}), []string{"dry run", "It would now 60s buy 2 " + zoneA + " for 5 pending pods", "It would have, lately 60s buy"}},
		{"500-groups", contentOf(func(c *cluster) {
			for i := range 498 {
				id := fmt.Sprintf("workers-%03d", i)
				c.addGroup(id, fmt.Sprintf("hash.%02d", i%16), 0, true)
				c.History.Add(ledger.Decision{Time: now.Add(-time.Duration(i) * time.Minute), Group: id, Change: -1, Reason: ledger.Empty, Example: "n"})
			}
			c.Records["workers-400"].ReadError = "throttled"
		}), []string{"1 group in trouble", "500 groups", "workers-099 n, empty shardscaler explain group NAME has a group's older ones.",
			"workers-400", "throttled", zoneA, "workers-497"}},
	}
}

var inlineTags, otherTags = regexp.MustCompile(`</?(b|span|code)\b[^>]*>`), regexp.MustCompile(`<[^>]*>`)

// The browser tests show the same states.
func TestEveryStateSaysWhatMatters(t *testing.T) {
	for _, state := range states() {
		t.Run(state.name, func(t *testing.T) {
			_, body, _ := strings.Cut(render(t, state.content), "<body>")
			text := otherTags.ReplaceAllString(inlineTags.ReplaceAllString(body, ""), " ")
			wantInOrder(t, strings.Join(strings.Fields(html.UnescapeString(text)), " "), state.want...)
		})
	}
}

func TestReplicasWithoutOrdinalsKeepColoursOfTheirOwn(t *testing.T) {
	var c Content
	for _, suffix := range []string{"2xk9p", "7tq4z", "b8wfd", "hh5rn", "m2cvs", "zz6lg"} {
		c.Replicas = append(c.Replicas, overview.Replica{Name: "scaler-" + suffix})
	}
	before, used := coloursOf(c), map[int]bool{}
	for _, colour := range before {
		used[colour] = true
	}
	expect.Equal(t, "different colours", len(used), len(c.Replicas))
	c.Gone, c.Replicas = map[string]time.Time{c.Replicas[0].Name: now}, c.Replicas[1:]
	expect.Equal(t, "colours after a death", coloursOf(c), before)
}
