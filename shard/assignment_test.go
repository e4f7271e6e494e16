package shard

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func withShards(named, hashed int) Assignment {
	var a Assignment
	for i := range named {
		a.Groups = append(a.Groups, Group{ID: fmt.Sprint("n", i), Shard: fmt.Sprint("named-", i)})
	}
	for i := range hashed {
		a.Groups = append(a.Groups, Group{ID: fmt.Sprint("h", i), Shard: fmt.Sprint(hashedPrefix, i)})
	}
	return a
}

func replicas(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("scaler-", i)
	}
	return names
}

// imbalance is the gap between the most and the least loaded replica.
func imbalance(a Assignment, living []string, counts func(shard string) bool) int {
	loads := make([]int, len(living))
	for shard, replica := range a.Replicas {
		if counts(shard) {
			loads[slices.Index(living, replica)]++
		}
	}
	return slices.Max(loads) - slices.Min(loads)
}

func TestRebalanceThroughJoinsAndLeaves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		a := withShards(random.IntN(6), random.IntN(20))
		for range 5 {
			living := replicas(8)
			random.Shuffle(len(living), func(i, j int) { living[i], living[j] = living[j], living[i] })
			living = living[:1+random.IntN(7)]
			next := a.Rebalance(living, nil)
			if len(next.Replicas) != len(a.Groups) {
				t.Fatalf("not every shard is assigned: %v", next)
			}
			if imbalance(next, living, func(string) bool { return true }) > 1 || imbalance(next, living, func(s string) bool { return !isHashed(s) }) > 1 {
				t.Fatalf("uneven over %v: %v", living, next.Replicas)
			}
			if again := next.Rebalance(living, nil); !again.Equal(next) {
				t.Fatalf("not settled: %s", cmp.Diff(next, again))
			}
			slices.Reverse(living)
			if other := a.Rebalance(append(living, living[0]), nil); !other.Equal(next) {
				t.Fatalf("depends on how replicas are listed: %s", cmp.Diff(next, other))
			}
			a = next
		}
	}
}

func TestOnlyNecessaryMoves(t *testing.T) {
	for n := 1; n < 10; n++ {
		living, newcomer := replicas(n+1), replicas(n + 1)[n]
		before := withShards(0, 16).Rebalance(living[:n], nil)
		joined := before.Rebalance(living, nil)
		if got := len(joined.ShardsOf(newcomer, living, nil)); got != 16/(n+1) {
			t.Errorf("replica %d got %d shards, want %d", n+1, got, 16/(n+1))
		}
		left := joined.Rebalance(living[1:], nil)
		for shard, replica := range joined.Replicas {
			if replica != before.Replicas[shard] && replica != newcomer {
				t.Errorf("%d replicas: a join moved %s between the others", n, shard)
			}
			if replica != left.Replicas[shard] && replica != living[0] {
				t.Errorf("%d replicas: a leave moved %s between the others", n, shard)
			}
		}
	}
}

func TestFailoverAgreesWithTheNextRebalance(t *testing.T) {
	preferred := map[string]int{"named-0": 1}
	all := replicas(4)
	published := withShards(2, 16).Rebalance(all, preferred)
	for i, dead := range all {
		living := slices.Delete(slices.Clone(all), i, i+1)
		want := maps.Clone(published.Replicas)
		for shard, successor := range published.Rebalance(living, preferred).Replicas {
			if want[shard] == dead {
				want[shard] = successor
			}
		}
		got := map[string]string{}
		for _, replica := range all {
			for _, shard := range published.ShardsOf(replica, living, preferred) {
				got[shard] += replica
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("without %s: %s", dead, diff)
		}
	}
}

func TestPreferredOrdinal(t *testing.T) {
	preferred := map[string]int{"named-0": 1}
	a := withShards(2, 0)
	a.Replicas = map[string]string{"named-0": "scaler-0", "named-1": "scaler-11"}
	if got := a.Rebalance([]string{"scaler-0", "scaler-11"}, preferred); !got.Equal(a) {
		t.Errorf("moved while ordinal 1 is away: %v", got.Replicas)
	}
	a.Replicas["named-1"] = "scaler-1"
	want := map[string]string{"named-0": "scaler-1", "named-1": "scaler-0"}
	if diff := cmp.Diff(want, a.Rebalance(replicas(2), preferred).Replicas); diff != "" {
		t.Error(diff)
	}
}

func TestRebalanceWithNobodyLiving(t *testing.T) {
	if got := withShards(1, 1).Rebalance(nil, nil); len(got.Replicas) > 0 || len(got.Groups) != 2 {
		t.Errorf("got %v, want the groups and no replicas", got)
	}
}

func BenchmarkRebalance(b *testing.B) {
	a, living := withShards(4, 16), replicas(5)
	for b.Loop() {
		if len(a.Rebalance(living, nil).Replicas) != 20 {
			b.Fatal("not every shard is assigned")
		}
	}
}
