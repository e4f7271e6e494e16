package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

var now = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// hostile would end an attribute, a title or a cell, and then run.
const hostile = `"'></title></td><img src=/x onerror="document.title='taken'">`

// hostileContent has that text in every place that takes any.
func hostileContent() Content {
	return Content{Replica: hostile, Stale: hostile, Gone: map[string]time.Time{hostile: now}, Overview: overview.Overview{
		Time: now, Problems: []string{hostile},
		Replacements: []overview.Replacement{{Stage: hostile, Nodes: []string{hostile}, Buy: []overview.Purchase{{Group: hostile}}}},
		Proposals:    []overview.Replacement{{Nodes: []string{hostile}, Buy: []overview.Purchase{{Group: hostile}}}},
		Replicas:     []overview.Replica{{Name: hostile, Shards: []string{hostile}}},
		Shards:       []overview.Shard{{Name: hostile, Holder: hostile, Mode: hostile}, {Name: hostile, Assignee: hostile}},
		Groups: []overview.Group{{
			ID: hostile, Shard: hostile, Holder: hostile, Mode: hostile, Notes: []string{hostile}, Backoff: &overview.Backoff{Until: now, Message: hostile},
		}},
		Budgets:     []overview.Budget{{Name: hostile, Reasons: []ledger.Reason{hostile}}},
		Gangs:       []overview.Gang{{Source: hostile, Name: hostile, State: hostile, Message: hostile}},
		Quotas:      []overview.Quota{{Name: hostile, Groups: []string{hostile}, Limits: []overview.QuotaLimit{{Resource: hostile, Note: hostile}}}},
		Headroom:    []overview.Headroom{{Rule: hostile}},
		InFlight:    []overview.Flight{{Kind: hostile, Group: hostile, Message: hostile}},
		Evacuations: []overview.Evacuation{{Shard: hostile, Progress: ledger.Progress{Blocked: 1, Blockers: []string{hostile}, Forecast: now}}},
		Decisions:   []overview.Decision{{Replica: hostile, Group: hostile, Action: hostile, Message: hostile}},
	}}
}

// fleet has 200 groups in 16 shards, of which group-150 is backed off and group-099 is growing.
func fleet() Content {
	c := Content{Replica: "shardscaler-0", Overview: overview.Overview{Time: now}}
	for i := range 3 {
		c.Replicas = append(c.Replicas, overview.Replica{Name: fmt.Sprint("shardscaler-", i), Coordinator: i == 0})
	}
	for i := range 16 {
		holder := &c.Replicas[i%3]
		c.Shards = append(c.Shards, overview.Shard{Name: fmt.Sprintf("hash.%02d", i), Holder: holder.Name, Mode: shard.Both})
		holder.Shards = append(holder.Shards, c.Shards[i].Name)
	}
	for i := range 200 {
		s := &c.Shards[i%16]
		s.Groups++
		c.Nodes.Ready += i % 40
		c.Groups = append(c.Groups, overview.Group{
			ID: fmt.Sprintf("group-%03d", i), Shard: s.Name, Holder: s.Holder, Mode: shard.Both, Max: 50, Wanted: i % 40, Nodes: overview.Nodes{Ready: i % 40},
		})
	}
	c.Groups[150].Backoff = &overview.Backoff{Until: now.Add(4 * time.Minute), Reason: "outOfStock"}
	c.Groups[99].Upcoming = 3
	return c
}

func render(t *testing.T, c Content) string {
	t.Helper()
	response := httptest.NewRecorder()
	Handler(func() Content { return c }).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	if !strings.HasSuffix(strings.TrimSpace(response.Body.String()), "</html>") {
		t.Fatalf("the page breaks off:\n%s", response.Body)
	}
	return response.Body.String()
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			t.Fatalf("%q is missing, or out of the order %q", part, parts)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	dry := hostileContent()
	intents := []report.Intent{{Action: hostile, Group: hostile, Why: hostile}}
	dry.DryRun = &DryRun{Now: intents, Lately: intents}
	for _, content := range []Content{hostileContent(), dry} {
		if text := render(t, content); strings.Contains(text, "<img") || !strings.Contains(text, "&lt;img") {
			t.Errorf("a name is not escaped:\n%s", text)
		}
	}
}

func TestGroupsInTroubleComeFirst(t *testing.T) {
	wantInOrder(t, render(t, fleet()), "200 groups", ">group-150<", "backed off for 4m: outOfStock", ">group-099<", ">group-000<", ">group-199<")
}

// priced is a fleet with a bill, a replacement in flight and a proposal.
func priced() Content {
	c := fleet()
	c.Bill = &overview.Bill{Nodes: 3861, Price: 386.1, UnpricedNodes: 39}
	for i := range c.Groups {
		c.Groups[i].Bill = &overview.Bill{Nodes: i % 40, Price: 0.1 * float64(i%40), Relative: i == 199}
	}
	c.Replacements = []overview.Replacement{{
		Stage: overview.Draining, Nodes: []string{"n1", "n2"}, Buy: []overview.Purchase{{Group: "group-099", Count: 3}}, OldPrice: 0.5, Saving: 0.2,
	}}
	c.Proposals = []overview.Replacement{{Nodes: []string{"n3"}, OldPrice: 6, Saving: 6, Relative: true, NotBefore: now.Add(7 * time.Minute)}}
	return c
}

func TestTheBillAndTheSavings(t *testing.T) {
	wantInOrder(t, render(t, priced()), "hourly bill, and 39 unpriced", ">386.10<",
		"Replacing", "n1 and 1 more", "3 nodes of group-099", "0.20 an hour (40%)", "draining",
		"Proposing", "n3", "room on other nodes", "6.00 (relative, 100%)", "in 7m or later",
		">Bill<", ">group-001<", ">0.10<", ">group-199<", ">3.90 (relative)")
	if text := strings.ToLower(render(t, fleet())); strings.Contains(text, "bill") {
		t.Errorf("a fleet without prices has a bill:\n%s", text)
	}
}

func TestGangsAndQuotas(t *testing.T) {
	c := fleet()
	c.Gangs = []overview.Gang{
		{Name: "ml/train", State: "provisioning", Message: "waiting for new nodes", Until: now.Add(58 * time.Minute)},
		{Name: "ml/large", State: overview.NoRoom, Message: "3 of 8 pods would have no room"},
	}
	c.Quotas = []overview.Quota{{Name: "red", Limits: []overview.QuotaLimit{{Resource: "cpu", Used: "20", Max: "22", Note: "has no room"}}}}
	wantInOrder(t, render(t, c), "ml/train</div><td>provisioning", "for 58m at most", `ml/large</div><td class="bad">noRoom`, "3 of 8 pods",
		">red<", "cpu", "20 of 22", "has no room")
}

func TestAReplicaThatKnowsNothingYet(t *testing.T) {
	wantInOrder(t, render(t, Content{}), "0 groups", "Nothing.", "None yet.", "None found yet.")
}

func TestTheRingKeepsEachHoldersShardsTogether(t *testing.T) {
	arcs, changes := templateData{Content: fleet()}.Ring(), 0
	for i, a := range arcs[1:] {
		if before := arcs[i]; before.Start+before.Length >= a.Start {
			t.Errorf("%s overlaps %s", a.Name, before.Name)
		} else if before.Holder != a.Holder {
			changes++
		}
	}
	if last := arcs[len(arcs)-1]; changes != 2 || len(arcs) != 16 || last.Start+last.Length >= arcs[0].Start+360 {
		t.Errorf("want 16 arcs in three runs within one turn, got %+v", arcs)
	}
}
