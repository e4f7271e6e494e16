//go:build e2e && churn

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

const (
	// roundTime is the least that a round takes, which keeps the run light.
	roundTime = 12 * time.Second
	// ballast is in an annotation that replicas keep with a pod, and differs with each round.
	// So a round whose pods are not all forgotten shows in the heap, far above the noise.
	ballast = 64 << 10
	// The heap's allowance is for caches that are bounded but take hours to fill, such as that of recent events.
	heapAllowance, goroutineAllowance = 1 << 20, 3
)

func TestMemoryAndGoroutinesStayFlatUnderChurn(t *testing.T) {
	web := func(name string) sim.GroupConfig { return group(name, ownShard, inPool("web")) }
	s := newStory(t, web("a"), web("b"), web("c"))
	s.start(3, briskScaleDown, "--scan-interval=2s", "--max-drain-parallelism=3", "--leader-elect-lease-duration=60s", "--leader-elect-renew-deadline=40s")

	length, err := time.ParseDuration(cmp.Or(os.Getenv("E2E_CHURN"), "20m"))
	expect.NoError(s.t, err)
	var samples []scrapes
	for end := time.Now().Add(length); time.Now().Before(end); {
		rested := time.After(roundTime)
		s.churn(len(samples))
		<-rested
		all, err := s.scrapeAll()
		expect.NoError(s.t, err)
		samples = append(samples, all)
	}
	if len(samples) < 4 {
		t.Fatalf("%d rounds are too few to compare quarters", len(samples))
	}
	for _, m := range []measure{bought("*"), removed("*"), created("*").measure, evicted("*").measure, metric("shardscaler_handovers_total")} {
		count, err := m.read(s)
		expect.NoError(s.t, err)
		t.Logf("in %d rounds, %s: %d", len(samples), m.name, count)
	}

	// The first quarter is for warming up.
	for name, allowance := range map[string]int{"go_gc_heap_live_bytes": heapAllowance, "go_goroutines": goroutineAllowance} {
		for _, r := range s.awake {
			lows := lowsByQuarter(samples, r, name)
			t.Logf("%s of %s, lowest in each quarter: %v", name, r.Name, lows)
			if lows[1] == 0 || lows[3] > lows[1]+allowance {
				t.Errorf("%s of %s went from %d to %d, want at most %d more", name, r.Name, lows[1], lows[3], allowance)
			}
		}
	}
}

// churn buys three nodes for pods of a new kind, moves a group to a new shard and back,
// has two nodes drained onto the third, and ends with an empty cluster.
func (s *story) churn(round int) {
	s.t.Helper()
	name := fmt.Sprint("round-", round)
	heavy := annotated("cluster-autoscaler.kubernetes.io/ballast", name+strings.Repeat(".", ballast))
	s.deploy(3, app(name+"-large", cpu(fmt.Sprint(3500+round%100, "m")), onPool("web")))
	s.until(running(name + "-large").is(3))
	s.place(1, app(name+"-small", cpu("100m"), onPool("web"), heavy), "*")

	s.configure(fmt.Sprintf("groups: [{match: %s, shard: %s}]", s.groups[round%len(s.groups)].Name, name))
	s.scale(name+"-large", 0)
	s.until(nodes("*").is(1), running(name+"-small").is(3))

	s.configure("groups: []")
	expect.NoError(s.t, s.Client.AppsV1().ReplicaSets(s.Namespace).DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	s.until(nodes("*").is(0), running("*").is(0), bought("*").is(3*(round+1)), harmed.is(0), sharedOut)
}

// lowsByQuarter takes the lowest because a leak raises the floor, and all else only adds to it.
func lowsByQuarter(samples []scrapes, r *harness.Replica, name string) (lows [4]int) {
	for quarter := range lows {
		var values []int
		for _, all := range samples[quarter*len(samples)/4 : (quarter+1)*len(samples)/4] {
			values = append(values, all[r].sum(name))
		}
		lows[quarter] = slices.Min(values)
	}
	return lows
}
