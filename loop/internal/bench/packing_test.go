package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// mix is a way to draw a workload's requests and size.
type mix struct {
	name      string
	workloads int
	draw      func(r *rand.Rand) (request amount, replicas int)
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// between draws evenly on a logarithmic scale.
func between(r *rand.Rand, low, high float64) float64 { return low * math.Pow(high/low, r.Float64()) }

var mixes = []mix{
	{"services", 150, func(r *rand.Rand) (amount, int) {
		return amount{oneOf[int64](r, 100, 250, 500, 1000, 2000), oneOf[int64](r, 256, 512, 1024, 2048, 4096, 8192)}, int(between(r, 2, 200))
	}},
	{"compute-and-caches", 12, func(r *rand.Rand) (amount, int) {
		return oneOf(r, amount{2000, 2048}, amount{3000, 4096}, amount{1000, 1024}, amount{500, 8192}, amount{1000, 16384}, amount{250, 4096}), 100 + r.IntN(300)
	}},
	{"right-sized", 600, rightSized},
	{"large-jobs", 30, func(r *rand.Rand) (amount, int) {
		cores := oneOf[int64](r, 1, 2, 3, 4, 6, 7)
		return amount{cores * 1000, min(28, cores*oneOf[int64](r, 1, 2, 4, 8, 16)) * 1024}, 10 + r.IntN(100)
	}},
}

// rightSized has no round numbers, as under a vertical autoscaler.
func rightSized(r *rand.Rand) (request amount, replicas int) {
	cpu := between(r, 100, 4000)
	return amount{int64(cpu), int64(cpu * between(r, 0.75, 12))}, int(between(r, 1, 30))
}

// BenchmarkPacking reports the cores bought from zero, in percent above the arithmetic
// lower bound, as the mean and the worst of ten seeds. No packing need reach that
// bound. In slices, whole workloads arrive in ten steps while the nodes are upcoming.
// It leaves out topology, and the scheduler, which may pack worse than the plan and so
// cause a further purchase.
func BenchmarkPacking(b *testing.B) {
	for _, m := range mixes {
		for _, cores := range [][]int64{{16}, {8, 16, 32, 64}} {
			for _, steps := range []int{1, 10} {
				b.Run(fmt.Sprintf("%s/sizes=%d/slices=%d", m.name, len(cores), steps), func(b *testing.B) {
					reportOverSeeds(b, func(seed uint64) float64 { return excess(b, m, cores, steps, seed) })
				})
			}
		}
	}
}

// reportOverSeeds reports the mean and the worst of a percentage over ten seeds.
func reportOverSeeds(b *testing.B, measure func(seed uint64) float64) {
	const seeds = 10
	var mean, worst float64
	for b.Loop() {
		mean, worst = 0, 0
		for seed := range uint64(seeds) {
			over := measure(seed)
			mean, worst = mean+over/seeds, max(worst, over)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(mean, "%mean")
	b.ReportMetric(worst, "%worst")
}

// excess buys for one seeded burst, and returns the percentage by which that passes the bound.
func excess(tb testing.TB, m mix, cores []int64, steps int, seed uint64) float64 {
	var groups []group
	for _, n := range cores {
		groups = append(groups, group{fmt.Sprint("cores-", n), "general", "zone-0", machine(n)})
	}
	c := newCluster(tb, groups)
	bought := c.buyInSteps(tb, m, steps, seed)
	bound := fewestCores(c.Snapshot().Pending, cores)
	if bought < bound {
		tb.Errorf("seed %d: bought %d cores, but the pods need %d", seed, bought, bound)
	}
	return percent(bought-bound, bound)
}

// buyInSteps submits a seeded burst in some steps, buys after each, and returns the cores bought.
func (c *cluster) buyInSteps(tb testing.TB, m mix, steps int, seed uint64) (bought int64) {
	r := rand.New(rand.NewPCG(seed, 0))
	for n := range m.workloads {
		request, replicas := m.draw(r)
		model := c.interner.Pod(apiPod(fmt.Sprint("app-", n), request))
		for i := range replicas {
			c.addCopy(model, i, "")
		}
		if (n+1)*steps/m.workloads > n*steps/m.workloads {
			bought += c.buy(tb)
		}
	}
	if again := c.buy(tb); again > 0 {
		tb.Errorf("seed %d: planning again bought %d more cores", seed, again)
	}
	return bought
}

// buy plans, makes the purchases upcoming, and returns their cores.
func (c *cluster) buy(tb testing.TB) int64 {
	d := c.alone().scaleUp()
	for _, u := range d.Unserved {
		tb.Errorf("%d pods are unserved: %s", len(u.Pods), u.Reason)
	}
	for _, p := range d.Purchases {
		c.shared.Records[p.Group.ID].Target += p.Count
	}
	return coresIn(d)
}

func coresIn(d scaleup.Decision) (cores int64) {
	for _, p := range d.Purchases {
		cores += int64(p.Count) * p.Group.Template.Node.Capacity.MilliCPU / 1000
	}
	return cores
}

// fewestCores takes each resource by itself, buys it in whichever size has most of it for
// a core, and returns the largest result, rounded up to the smallest node.
func fewestCores(pods []*simulator.Pod, sizes []int64) int64 {
	var total simulator.Resources
	for _, pod := range pods {
		total = total.Plus(pod.Shape.Requests, 1)
	}
	cpu, memory, slots := math.Inf(1), math.Inf(1), math.Inf(1)
	for _, size := range sizes {
		room, cores := usable(machine(size)), float64(size)
		cpu = min(cpu, cores*float64(total.MilliCPU)/float64(room.cpu))
		memory = min(memory, cores*float64(total.Memory>>20)/float64(room.memory))
		slots = min(slots, cores*float64(total.Pods)/float64(podSlots-len(daemonSets)))
	}
	smallest := slices.Min(sizes)
	return int64(math.Ceil(max(cpu, memory, slots)/float64(smallest))) * smallest
}
