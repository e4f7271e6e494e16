//go:build e2e

package simulation

import (
	"flag"
	"maps"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 250, "how many seeds to run; a single one prints its trace")
	part      = flag.Uint64("part", 1, "which share of the seeds this process runs, from 1 to -parts")
	parts     = flag.Uint64("parts", 1, "how many processes share the seeds")
	keepGoing = flag.Bool("keep-going", false, "list every failing seed instead of tracing the first")
	lateness  = flag.Duration("lateness", latestLanding, "how long after its deadline a call to the cloud may land")
	onlyPools = flag.String("pools", "", "uniform, batch, gangs, mixed, priced, rolled, surging or noticed, to skip the other seeds")
	without   = flag.String("without", "", "the safeguard that the overlay has taken out")
)

// enoughSeeds is how many must between them meet every fault and reach every check.
const enoughSeeds = 200

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1)
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1]
	klog.SetLogger(klog.Logger{})
	m.Run()
}

func skipped(seed uint64) bool {
	if *onlyPools == "surging" {
		return !isSurging(seed)
	}
	if *onlyPools == "noticed" {
		return !hasNotices(seed)
	}
	if *onlyPools == "rolled" {
		return !isRolled(seed)
	}
	pools := "uniform"
	switch {
	case isPriced(seed):
		pools = "priced"
	case isMixed(seed):
		pools = "mixed"
	case isBatch(seed):
		pools = "batch"
	case hasPodGroups(seed):
		pools = "gangs"
	}
	return *onlyPools != "" && *onlyPools != pools
}

// simulate runs one seed.
func simulate(t *testing.T, seed uint64, lateness time.Duration) (result *trace) {
	runtime.GC() // Within a seed it would reorder goroutines.
	synctest.Test(t, func(t *testing.T) {
		if first := rand.Uint64(); first != rand.Uint64() {
			t.Fatal("the runtime is not the repeatable one: use make test-simulation")
		}
		cryptotest.SetGlobalRandom(t, seed)
		result = newWorld(seed, lateness).run()
	})
	return result
}

func TestPromisesHold(t *testing.T) {
	total := map[string]int{}
	for i := *part - 1; i < *seedCount; i += *parts {
		seed := *firstSeed + i
		if skipped(seed) {
			continue
		}
		result := simulate(t, seed, *lateness)
		if *seedCount == 1 || result.broken != "" && !*keepGoing {
			t.Logf("seed %d:\n%s%s", seed, result.text.String(), result.fingerprint())
		}
		if result.broken != "" {
			t.Errorf("seed %d %s\nreplay it with: make test-simulation SEED=%[1]d SEEDS=1", seed, result.broken)
			if !*keepGoing {
				return
			}
		}
		for what, count := range result.tally {
			total[what] += count
		}
		if seed%1000 == 0 {
			t.Logf("at seed %d", seed)
		}
	}
	if *seedCount / *parts < enoughSeeds {
		return
	}
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%8d %s", total[what], what)
		if total[what] == 0 && *onlyPools == "" {
			t.Errorf("no seed got to this: %s", what)
		}
	}
}
