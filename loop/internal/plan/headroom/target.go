package headroom

import (
	"math/big"
	"slices"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// maxTotal bounds the headroom pods of all rules together.
const maxTotal = 250_000

// Target is how many headroom pods a rule wants now.
type Target struct {
	Rule  string
	Pod   *simulator.Pod
	Count int
}

// Targets returns what the rules want at v.Now, leaving out those that want nothing.
func Targets(v *view.View, rules []Rule, pending []*simulator.Pod) []Target {
	var targets []Target
	meter := demandMeter{view: v, pending: pending}
	for _, rule := range rules {
		if !rule.Windows.Apply(v.Now) {
			continue
		}
		count := rule.Count
		if rule.FreeBasisPoints > 0 {
			count = podsForPercentage(rule, meter.of(rule.Pod))
		}
		if count > 0 {
			targets = append(targets, Target{Rule: rule.Name, Pod: rule.Pod, Count: count})
		}
	}
	capTotal(targets)
	return targets
}

// Demand returns every target's pod, as often as it is wanted.
func Demand(targets []Target) (all demand.List) {
	for _, t := range targets {
		all = append(all, demand.Demand{Source: ledger.Headroom, ID: t.Rule, Pods: slices.Repeat([]*simulator.Pod{t.Pod}, t.Count)})
	}
	return all
}

func virtualPods(targets []Target) []*simulator.Pod {
	_, pods := Demand(targets).Pods()
	return pods
}

// podsForPercentage is used × free ÷ (100 − free) in whole pods, for the resource that needs the most.
func podsForPercentage(rule Rule, used simulator.Resources) int {
	product := func(a int64, b int) *big.Int { return new(big.Int).Mul(big.NewInt(a), big.NewInt(int64(b))) }
	most := 0
	for _, name := range requested(rule.Pod) {
		wanted := product(used.Get(name), rule.FreeBasisPoints)
		each := product(rule.Pod.Shape.Requests.Get(name), 10_000-rule.FreeBasisPoints)
		pods, rest := new(big.Int).QuoRem(wanted, each, new(big.Int))
		if pods.Cmp(big.NewInt(config.MaxSpare)) >= 0 {
			return config.MaxSpare
		}
		most = max(most, int(pods.Int64())+rest.Sign())
	}
	return most
}

// capTotal cuts the largest targets first, so that one typo does not starve the other rules.
func capTotal(targets []Target) {
	for limit := config.MaxSpare; ; limit /= 2 {
		for i := range targets {
			targets[i].Count = min(targets[i].Count, limit)
		}
		if total(targets) <= maxTotal {
			return
		}
	}
}

func total(targets []Target) (pods int) {
	for _, t := range targets {
		pods += t.Count
	}
	return pods
}
