package commands

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	check "github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/overview"
)

// poolNode describes a node of so many cores, with 8 GiB for each, and so a weight of two for each.
func poolNode(name, pool string, cores int, labels string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %[1]s, uid: %[1]s, labels: {pool: %[2]s, %[5]s}},
  status: {capacity: {cpu: %[3]d, memory: %[4]dGi, pods: 99}, allocatable: {cpu: %[3]d, memory: %[4]dGi, pods: 99},
    conditions: [{type: Ready, status: 'True'}]}}
---
`, name, pool, cores, 8*cores, labels)
}

// webPods each ask for a core and 8 GiB. The metadata and the spec are added to theirs.
func webPods(node string, count int, metadata, spec string) (text string) {
	for i := range count {
		text += fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: %[1]s-%[2]d, uid: %[1]s-%[2]d,
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}], %[3]s},
  spec: {nodeName: %[1]s, containers: [{name: a, resources: {requests: {cpu: 1, memory: 8Gi}}}], %[4]s}}
---
`, node, i, metadata, spec)
	}
	return text
}

// twoPools has a dear group and a cheap one of the same size.
const twoPools = `groups:
- {name: dear, min: 0, max: 9, cpu: 4, memory: 32Gi, hourlyPrice: 1, labels: {pool: dear}}
- {name: cheap, max: 8, cpu: 4, memory: 32Gi, hourlyPrice: 0.25, labels: {pool: cheap}}`

// dearNode is three quarters full, and so stays by Cluster Autoscaler's rule.
func dearNode(metadata, spec string) string {
	return poolNode("n1", "dear", 4, "") + webPods("n1", 3, metadata, spec)
}

func answer[T any](t *testing.T, line, cluster, groups, config string) (decoded T) {
	t.Helper()
	line += " -o json -f -"
	if groups != "" {
		line += " --groups " + saved(t, groups)
	}
	if config != "" {
		line += " --config " + saved(t, config)
	}
	if got := run(t, line, cluster); json.Unmarshal([]byte(got), &decoded) != nil {
		t.Fatalf("%s printed:\n%s", line, got)
	}
	return decoded
}

func TestCostComparesTheSettingsWithReplacing(t *testing.T) {
	c := answer[explain.Cost](t, "cost", dearNode("", "")+poolNode("other", "none", 0, ""), twoPools, "groups: [{match: dear, consolidation: remove}]")
	now := explain.Sum{Nodes: 1, Price: 1, Idle: 0.25}
	check.Equal(t, "bill", c.Bill, explain.Bill{Sum: now})
	check.Equal(t, "groups", c.Groups, []explain.GroupBill{{Group: "dear", Sum: now}})
	check.Equal(t, "unmanaged", c.Unmanaged, 1)
	check.Equal(t, "lower bound", c.LowerBound, 0.1875)
	check.Equal(t, "current", c.Current, explain.Outcome{AtRest: true, Steps: c.Current.Steps, Bill: c.Bill})
	check.Equal(t, "replace", c.Replace, explain.Outcome{
		AtRest: true, Steps: c.Replace.Steps, Bought: 1, Removed: 1, Evictions: 3, Saving: 0.75,
		Bill: explain.Bill{Sum: explain.Sum{Nodes: 1, Price: 0.25, Idle: 0.0625}},
	})
}

func TestCostNamesWhatHoldsTheMoney(t *testing.T) {
	const (
		unsafe = "annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}"
		pdb    = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: shop, name: b, uid: b}, spec: {selector: {}}}"
	)
	plain, whole := dearNode("", ""), explain.Sum{Nodes: 1, Price: 1, Idle: 0.25}
	for code, test := range map[string]struct {
		cluster, groups, config string
		want                    explain.Sum
	}{
		"notSafeToEvict": {dearNode(unsafe, ""), twoPools, "", whole},
		"budgetSpent":    {plain + pdb, twoPools, "", whole},
		"groupAtMinimum": {plain, strings.Replace(twoPools, "min: 0", "min: 1", 1), "", whole},
		"scaleDownOff":   {plain, twoPools, "{shards: {a: {mode: paused}}, groups: [{match: dear, shard: a}]}", whole},
		"noSaving":       {dearNode("", "nodeSelector: {pool: dear}"), twoPools, "", whole},
		"headroom":       {plain, twoPools, "headroom: [{name: spare, pod: {cpu: 2}, count: 2}]", explain.Sum{Price: 0.25, Idle: 0.25}},
		"groupAtMaximum": {
			plain + poolNode("n2", "cheap", 4, "") + webPods("n2", 4, "", ""), strings.Replace(twoPools, "max: 8", "max: 1", 1), "",
			explain.Sum{Price: 0.5625, Idle: 0.5625},
		},
		"noPrice": {
			plain + poolNode("n2", "cheap", 4, "") + webPods("n2", 4, "", ""), strings.Replace(twoPools, "hourlyPrice: 0.25,", "", 1), "",
			explain.Sum{Nodes: 1, Price: 8, Relative: true},
		},
	} {
		blockers := answer[explain.Cost](t, "cost", test.cluster, test.groups, test.config).Blockers
		i := slices.IndexFunc(blockers, func(b explain.Blocker) bool { return b.Reason == code })
		if i < 0 || blockers[i].Remedy == "" || len(blockers[i].Examples) == 0 {
			t.Errorf("want %s with a remedy and an example, got %+v", code, blockers)
			continue
		}
		check.Equal(t, code, blockers[i].Sum, test.want)
	}
}

func TestAPriceForNoGroupIsReported(t *testing.T) {
	const rules = "groups: [{match: 'che*', hourlyPrice: 1}, {match: 'spto-*', hourlyPrice: 1}]"
	check.Equal(t, "problems", answer[explain.Cost](t, "cost", dearNode("", ""), twoPools, rules).Problems,
		[]string{"the rule groups[1] (spto-*) does nothing, because it matches no node group: a glob must match a whole ID, such as cheap"})
}

// In this cluster, the dearest nodes can go only if their pods may use a small node that is itself worth replacing.
func TestProposalsDoNotHoldEachOtherUpForEver(t *testing.T) {
	const (
		host   = "kubernetes.io/hostname"
		zone   = "topology.kubernetes.io/zone"
		term   = "labelSelector: {matchLabels: {app: APP}}, topologyKey: "
		apart  = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" + term + host + "}]}}"
		spread = "topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, " + term
	)
	zones, groups, cluster := []string{"a", "b", "c"}, "groups:\n", ""
	for i, prices := range [][]float64{{0.0754, 0.2078, 0.8044}, {0.0802, 0.1796, 0.7038}, {0.0961, 0.2031, 0.59}} {
		for j, cores := range []int{2, 4, 16} {
			groups += fmt.Sprintf("- {name: g%d%s, max: 50, cpu: %[1]d, memory: %[3]dGi, zone: %[2]s, hourlyPrice: %[4]v, labels: {pool: g%[1]d%[2]s}}\n",
				cores, zones[i], 4*cores, prices[j])
		}
	}
	apps := []struct{ cpu, spec string }{
		{"250m", apart}, {"1500m", spread + host + "}]"}, {"250m", apart}, {"1", ""}, {"250m", spread + zone + "}]"}, {"250m", ""},
	}
	for i := range 9 {
		pool := "g16" + zones[i%3]
		node := fmt.Sprint(pool, "-", i+1)
		cluster += strings.ReplaceAll(poolNode(node, pool, 16, host+": "+node+", "+zone+": "+zones[i%3]), "128Gi", "64Gi")
		for j, app := range apps {
			if j == 3 && (i == 1 || i == 8) {
				continue
			}
			cluster += strings.ReplaceAll(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: APP-%[1]d, uid: APP-%[1]d,
    labels: {app: APP}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: APP, uid: APP, controller: true}]},
  spec: {nodeName: %[2]s, containers: [{name: a, resources: {requests: {cpu: %[3]s, memory: 1Gi}}}], %[4]s}}
---
`, i, node, app.cpu, app.spec), "APP", fmt.Sprint("a", j))
		}
	}
	c := answer[explain.Cost](t, "cost", cluster, groups, "")
	kept := 0
	for _, blocker := range c.Blockers {
		kept += blocker.Nodes
	}
	check.Equal(t, "nodes with a reason to stay", kept, c.Replace.Bill.Nodes)
}

func TestRelativeFiguresStayApartFromRealOnes(t *testing.T) {
	cluster := dearNode("", "") + poolNode("n2", "cheap", 4, "") + webPods("n2", 4, "", "")
	some := strings.Replace(twoPools, "hourlyPrice: 0.25,", "", 1)
	c := answer[explain.Cost](t, "cost", cluster, some, "")
	check.Equal(t, "with some prices", c.Bill, explain.Bill{
		Sum: explain.Sum{Nodes: 1, Price: 1, Idle: 0.25}, Unpriced: explain.Sum{Nodes: 1, Price: 8, Relative: true},
	})
	check.Equal(t, "its lower bound", c.LowerBound, 0.75)
	expect(t, run(t, "cost -f - --groups "+saved(t, some), cluster), "it leaves out 1 without a price", "cheap 1 8.00 (relative) 0%")

	got := run(t, "cost -f -", cluster)
	expect(t, got, "all figures are relative", "Bill: 16.00 (relative), for 2 nodes", "Lower bound: 14.00 (relative)", "RELATIVE PRICE")
	if strings.Contains(got, "hour") || strings.Contains(got, "HOUR") || strings.Contains(got, "month") {
		t.Errorf("relative figures pass for money:\n%s", got)
	}
}

func TestGroupsAreInferredWhereShardscalerNeverRan(t *testing.T) {
	const large = "worker.gardener.cloud/pool: a, node.kubernetes.io/instance-type: large, topology.kubernetes.io/zone: "
	cluster := poolNode("n1", "x", 4, large+"z1") + poolNode("n2", "x", 4, large+"z1") + poolNode("n3", "x", 4, large+"z2") +
		poolNode("n4", "x", 4, large+"z1, eks.amazonaws.com/capacityType: SPOT") +
		poolNode("n5", "other", 4, large+"z1") + webPods("n5", 1, "", "nodeSelector: {pool: other}") +
		poolNode("n6", "x", 2, "") + poolNode("n7", "x", 2, "node-role.kubernetes.io/control-plane: ''")
	c := answer[explain.Cost](t, "cost", cluster, "", "{prices: {large: 2}, groups: [{match: '*-spot-*', hourlyPrice: 0.5}]}")
	prices := map[string]float64{}
	for _, g := range c.Groups {
		prices[g.Group] = g.Price
	}
	check.Equal(t, "groups", prices, map[string]float64{"a-large-z1": 4, "a-large-z2": 2, "a-large-spot-z1": 0.5, "a-large-z1.2": 2, "2cpu": 4})
	check.Equal(t, "unmanaged", c.Unmanaged, 1)
	check.Equal(t, "removed", c.Current.Removed, 5)
	check.Equal(t, "removed above a minimum", answer[explain.Cost](t, "cost --nodes 2:5:a-large-z1", cluster, "", "").Current.Removed, 3)
}

const replacing = "groups: [{match: '*', consolidation: replace}]"

func TestPlanRunsUntilRest(t *testing.T) {
	const pending = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: new}, spec: {replicas: 1, selector: {matchLabels: {app: new}},
  template: {metadata: {labels: {app: new}}, spec: {containers: [{name: a, resources: {requests: {cpu: %d}}}]}}}}`
	for name, test := range map[string]struct {
		cluster, config string
		want            []string
		pending         int
	}{
		"nothing to do": {dearNode("", ""), "", nil, 0},
		"a replacement": {dearNode("", ""), replacing, []string{"buy cheap cheaper", "remove dear cheaper"}, 0},
		"an evacuation": {
			dearNode("", ""), "{shards: {a: {mode: evacuate}}, groups: [{match: dear, shard: a}]}",
			[]string{"buy cheap evacuated", "remove dear evacuated"}, 0,
		},
		"an evacuation without room": {
			dearNode("", "nodeSelector: {pool: dear}"), "{shards: {a: {mode: evacuate}}, groups: [{match: dear, shard: a}]}", nil, 0,
		},
		"a Deployment's new pod moves like any other": {
			dearNode("", "") + fmt.Sprintf(pending, 1), replacing, []string{"buy cheap cheaper", "remove dear cheaper"}, 0,
		},
		"a system pod keeps its node only for a time": {
			strings.ReplaceAll(dearNode("creationTimestamp: '2026-03-02T08:50:00Z'", ""), "namespace: shop", "namespace: kube-system"),
			replacing, []string{"buy cheap cheaper", "remove dear cheaper"}, 0,
		},
		"a pod that fits nothing": {dearNode("", "") + fmt.Sprintf(pending, 5), "", nil, 1},
		"a headroom window that is closed at the start": {
			dearNode("", ""), "headroom: [{name: a, pod: {cpu: 4}, count: 1, windows: [{cron: '0 9 * * *', duration: 1h}]}]", nil, 0,
		},
	} {
		p := answer[explain.PlanUntilRest](t, "plan --until-rest --at 2026-03-02T08:55:00Z", test.cluster, twoPools, test.config)
		var got []string
		for _, c := range p.Changes {
			got = append(got, fmt.Sprint(c.Action, " ", c.Group, " ", c.Cause))
		}
		check.Equal(t, name, got, test.want)
		check.Equal(t, name+": at rest", p.After.AtRest, true)
		check.Equal(t, name+": pending", p.After.Pending, test.pending)
		check.Equal(t, name+": unserved", len(p.Unserved), test.pending)
	}
}

func TestASimulationStopsAtItsLimit(t *testing.T) {
	line := " -f - --config " + saved(t, replacing) + " --groups " + saved(t, twoPools) + " --max-steps "
	expect(t, run(t, "plan --until-rest"+line+"2", dearNode("", "")), "not at rest after 2 steps", "raise --max-steps", "When stopped:")
	expect(t, run(t, "cost"+line+"2", dearNode("", "")), "raise --max-steps", "consolidation: replace (stopped early)")
	expect(t, run(t, "cost"+line+"0", ""), "error: --max-steps is 0: give 1 or more")
	expect(t, run(t, "plan"+line+"2", ""), "error: --max-steps does nothing without --until-rest")
}

func TestAtRestNoPodIsLostAndTheBillHasNotRisen(t *testing.T) {
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 0))
		cluster, pods := "", 0
		for i := range 3 + r.IntN(6) {
			name, count := fmt.Sprint("n", i), r.IntN(5)
			cluster += poolNode(name, []string{"dear", "cheap"}[r.IntN(2)], 4, "") + webPods(name, count, "", "")
			pods += count
		}
		const line = "cost --at 2026-03-02T08:00:00Z"
		c := answer[explain.Cost](t, line, cluster, twoPools, "")
		check.Equal(t, "a second run", answer[explain.Cost](t, line, cluster, twoPools, ""), c)
		for _, o := range []explain.Outcome{c.Current, c.Replace} {
			if !o.AtRest || o.Pending > 0 || o.Saving < 0 || o.Bill.Price < c.LowerBound || o.Bill.Nodes != c.Bill.Nodes+o.Bought-o.Removed {
				t.Errorf("seed %d: from %+v with a bound of %v to %+v", seed, c.Bill, c.LowerBound, o)
			}
		}
		// Every node is cheap by then, so what is not idle counts the pods.
		check.Equal(t, fmt.Sprint("seed ", seed, ": pods"), (c.Replace.Bill.Price-c.Replace.Bill.Idle)*16, float64(pods))
	}
}

func TestProposalsAreShownBeforeAnyReplicaHasStoredThem(t *testing.T) {
	p := answer[explain.Plan](t, "plan", dearNode("", ""), twoPools, replacing)
	want := overview.Replacement{
		Stage: "proposed", Reason: "cheaper", NotBefore: p.Time.Add(10 * time.Minute),
		Nodes: []string{"n1"}, Buy: []overview.Purchase{{Group: "cheap", Count: 1}}, OldPrice: 1, NewPrice: 0.25, Saving: 0.75,
	}
	check.Equal(t, "proposals", p.Replace, []overview.Replacement{want})
	check.Equal(t, "purchases", p.Buy, []explain.Purchase{})
	check.Equal(t, "wait", p.Remove[0].Waits[0].Reason, "unneededTime")

	line := "plan -f - -o wide --groups " + saved(t, strings.Replace(twoPools, "0.25", "0.0042", 1)) +
		" --config " + saved(t, "groups: [{match: '*', consolidation: replace, scaleDownUnneededTime: 0s}]")
	expect(t, run(t, line, dearNode("", "")),
		"cheap 1 0 -> 1 0.0042 to replace dearer nodes, such as n1",
		"n1 1 node of cheap 1.00 -> 0.0042 0.9958 an hour buying",
		"n1 dear cheaper, with 3 pods to move room for its pods has yet to come")
}

func TestExplainNodeTellsOfItsReplacement(t *testing.T) {
	explained := func(node string, edits ...string) string {
		edits = append(edits,
			"scaleDownUtilizationThreshold: 0.6}", "consolidation: replace}\\n- {match: spot, hourlyPrice: 0.05}",
			"2026-03-02T09:04:00Z", "2026-03-02T08:04:00Z", // The end of spot's back-off.
			`"reason":"Unschedulable"`, `"reason":"SchedulingGated"`, `"creationTimestamp":"2026-03-02T08:59:00Z"`, `"creationTimestamp":null`)
		var written strings.Builder
		check.NoError(t, fixture(t, edits...).Write(&written))
		return run(t, "explain node "+node+" -o wide -f -", written.String())
	}
	expect(t, explained("general-1"),
		"Price: 0.2 an hour, from the provider", "Outcome: it can go: cheaper, with 1 pod to move",
		"Replacement: proposed; general-1 by 1 node of spot", "Saving: 0.15 an hour, from 0.20 -> 0.05", "unneededTime:")
	expect(t, explained("general-2"), "Outcome: it stays", "systemPod:", "localStorage:")
	expect(t, explained("general-1", `{\"id\":\"spot\",\"shard\":\"hash.02\",\"min\":0,\"max\":10}`, `{\"id\":\"spot\",\"shard\":\"hash.02\"}`),
		"Outcome: it stays, for 1 reason", "noSaving:")

	const stored = `\"admitted\":1,\"replacements\":{\"hash.02\":[{\"reason\":\"cheaper\",\"nodes\":[\"general-1\"],` +
		`\"waitingSince\":\"2026-03-02T08:59:58Z\",\"buy\":[{\"group\":\"spot\",\"count\":1}],\"saving\":{\"oldPrice\":0.2,\"newPrice\":0.05}}]},`
	expect(t, explained("general-1", `\"admitted\":1,`, stored), "Replacement: buying; general-1 by 1 node of spot", "roomToCome:")
	expect(t, explained("general-1", `\"admitted\":1,`, strings.Replace(stored, "08:59:58", "08:50:00", 1)),
		"roomFailed: its replacement is abandoned, because its new nodes did not come")
}

func TestWhatIsInFlightIsFinishedFirst(t *testing.T) {
	expect(t, run(t, "plan --until-rest -o wide SNAPSHOT", ""),
		"0 remove old old-1 evacuated", "0 buy general new-node-1 ordered already", "buy spot new-node-2 for 1 pending pod, such as shop/huge")
}

func TestTheGuideShowsRealOutput(t *testing.T) {
	const guide, prompt = "../../docs/guide/cost.md", "$ shardscaler "
	sections := strings.Split(contents(t, guide), prompt)
	if len(sections) < 2 {
		t.Fatal("the guide has no example")
	}
	inExamples := strings.NewReplacer("shop.yaml", "../../docs/examples/shop.yaml", "prices.yaml", "../../docs/examples/prices.yaml")
	for i := 1; i < len(sections); i++ {
		line, rest, _ := strings.Cut(sections[i], "\n")
		if shown, after, _ := strings.Cut(rest, "```"); strings.Contains(line, "shop.yaml") {
			got := run(t, inExamples.Replace(line), "")
			sections[i] = line + "\n" + got + "```" + after
			if !*update {
				check.Equal(t, line+" (-update rewrites the guide)", got, shown)
			}
		}
	}
	if *update {
		check.NoError(t, os.WriteFile(guide, []byte(strings.Join(sections, prompt)), 0o600))
	}
}
