package cost

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator"
)

func size(milliCPU, mebibytes, pods int64) simulator.Resources {
	return simulator.Resources{MilliCPU: milliCPU, Memory: mebibytes << 20, Pods: pods}
}

func all(n int) (positions []int) {
	for i := range n {
		positions = append(positions, i)
	}
	return positions
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-6*max(1, a, b) }

// families has compute, general and memory nodes of 2 to 16 cores, less 200m and 300Mi of DaemonSets.
func families() (types []NodeType) {
	for _, family := range []struct {
		price     float64
		mebibytes [4]int64
	}{
		{0.085, [4]int64{3100, 6700, 14500, 28400}}, {0.096, [4]int64{7000, 14600, 30400, 60100}}, {0.126, [4]int64{14900, 30500, 62100, 123500}},
	} {
		for i, milliCPU := range []int64{1930, 3920, 7910, 15890} {
			types = append(types, NodeType{size(milliCPU-200, family.mebibytes[i]-300, 109), family.price * float64(int(1)<<i), Unlimited})
		}
	}
	return types
}

// services has 288 pods in 21 classes, divided by the given number.
func services(divisor int) Problem {
	p := Problem{Types: families()}
	for _, w := range [][4]int64{{8, 16, 500, 1024}, {6, 12, 250, 768}, {4, 16, 1500, 2048}, {3, 8, 1000, 5120}} {
		for i := range w[0] {
			p.Classes = append(p.Classes, PodClass{Requests: size(w[2], w[3]+i, 1), Count: int(w[1]) / divisor, Fits: all(12)})
		}
	}
	return p
}

// check fails unless the mix is a packing of the problem, and costs what it says.
func check(t testing.TB, p Problem, mix Mix) {
	t.Helper()
	placed, counts := make([]int, len(p.Classes)), make([]int, len(p.Types))
	var price float64
	for _, node := range mix.Nodes {
		var load simulator.Resources
		for _, pods := range node.Pods {
			class := p.Classes[pods.Class]
			if !slices.Contains(class.Fits, node.Type) || class.OnePerNode && pods.Count > 1 {
				t.Fatalf("%+v may not run on %+v", class, node)
			}
			load = load.Plus(class.Requests, pods.Count)
			placed[pods.Class] += pods.Count
		}
		counts[node.Type]++
		price += p.Types[node.Type].Price
		if !p.Types[node.Type].Free.Covers(&load) || counts[node.Type] > p.Types[node.Type].Limit {
			t.Fatalf("%+v is overfull, or over its limit", node)
		}
	}
	unplaced := 0
	for i, class := range p.Classes {
		if placed[i] > class.Count {
			t.Fatalf("class %d has %d pods, and %d are placed", i, class.Count, placed[i])
		}
		unplaced += class.Count - placed[i]
	}
	if unplaced != mix.Unplaced || !near(price, mix.Price) || !slices.Equal(counts, mix.Counts) {
		t.Fatalf("the nodes leave %d pods, cost %v and number %v, but the mix says %+v", unplaced, price, counts, mix)
	}
}

// bruteForce returns the lowest price of any packing of all the pods, or infinity.
func bruteForce(p Problem) float64 {
	var pods []int
	for i, class := range p.Classes {
		pods = append(pods, slices.Repeat([]int{i}, class.Count)...)
	}
	type node struct {
		nodeType int
		free     simulator.Resources
		classes  uint
	}
	best, counts := math.Inf(1), make([]int, len(p.Types))
	var place func(pods []int, nodes []node, price float64)
	place = func(pods []int, nodes []node, price float64) {
		if price >= best {
			return
		}
		if len(pods) == 0 {
			best = price
			return
		}
		class, bit := p.Classes[pods[0]], uint(1)<<pods[0]
		for i, n := range nodes {
			if slices.Contains(class.Fits, n.nodeType) && n.free.Covers(&class.Requests) && (!class.OnePerNode || n.classes&bit == 0) {
				nodes[i] = node{n.nodeType, n.free.Plus(class.Requests, -1), n.classes | bit}
				place(pods[1:], nodes, price)
				nodes[i] = n
			}
		}
		for _, t := range class.Fits {
			if offer := p.Types[t]; counts[t] < offer.Limit && offer.Free.Covers(&class.Requests) {
				counts[t]++
				place(pods[1:], append(nodes, node{t, offer.Free.Plus(class.Requests, -1), bit}), price+offer.Price)
				counts[t]--
			}
		}
	}
	place(pods, nil, 0)
	return best
}

func smallProblem(r *rand.Rand) (p Problem) {
	for range 1 + r.IntN(4) {
		cores, perCore := int64(2)<<r.IntN(3), int64(2)<<r.IntN(3)
		offer := NodeType{size(cores*1000-200, cores*perCore*1024-300, 3+r.Int64N(20)), float64(cores*(8+perCore)) * (1 + r.Float64()), Unlimited}
		if r.IntN(4) == 0 {
			offer.Limit = r.IntN(3)
		}
		p.Types = append(p.Types, offer)
	}
	for range 1 + r.IntN(3) {
		class := PodClass{Requests: size(100+r.Int64N(2500), 100+r.Int64N(6000), 1), Count: 1 + r.IntN(3), OnePerNode: r.IntN(6) == 0}
		class.Fits = slices.DeleteFunc(all(len(p.Types)), func(int) bool { return r.IntN(6) == 0 })
		p.Classes = append(p.Classes, class)
	}
	return p
}

func TestAgainstBruteForce(t *testing.T) {
	var solvable, optimal, incomplete int
	var excess float64
	for seed := range uint64(2000) {
		p := smallProblem(rand.New(rand.NewPCG(seed, 0)))
		mix, bound, best := p.Cheapest(), p.LowerBound(), bruteForce(p)
		check(t, p, mix)
		if math.IsInf(best, 1) {
			continue
		}
		solvable++
		if bound.Price > best+1e-6 {
			t.Fatalf("seed %d: the bound is %v, and a packing costs %v", seed, bound.Price, best)
		}
		switch {
		case mix.Unplaced > 0:
			incomplete++
		case near(mix.Price, best):
			optimal++
		default:
			excess += mix.Price/best - 1
		}
	}
	t.Logf("%d problems: %d optimal, %d incomplete, %.2f%% over on average", solvable, optimal, incomplete, 100*excess/float64(solvable))
	if solvable < 1000 || optimal*100 < solvable*95 || incomplete*100 > solvable || excess > 0.005*float64(solvable) {
		t.Error("want 95% optimal, at most 1% incomplete, and at most 0.5% over")
	}
}

// If the dual prices value no node above its price, and the pods at the price of nodes that suffice, both are optimal.
func TestBoundHasNoDualityGap(t *testing.T) {
	for seed := range uint64(500) {
		p := smallProblem(rand.New(rand.NewPCG(seed, 1)))
		for i := range p.Types {
			p.Types[i].Limit = Unlimited
		}
		b := p.LowerBound()
		var values float64
		for i, class := range p.Classes {
			values += b.Values[i] * float64(class.Count)
			var cores float64
			for _, fit := range class.Fits {
				cores += b.Nodes[fit] * float64(p.Types[fit].Free.MilliCPU)
			}
			if b.Values[i] > 0 && cores < float64(class.Requests.MilliCPU)*float64(class.Count)-1e-3 {
				t.Fatalf("seed %d: nodes %v are too few for %+v", seed, b.Nodes, class)
			}
		}
		if !near(values, b.Price) {
			t.Fatalf("seed %d: the pods are worth %v, and the bound is %v", seed, values, b.Price)
		}
		for i, offer := range p.Types {
			if worth := b.Worth(offer.Free, []int{i}); worth > offer.Price+1e-6 {
				t.Fatalf("seed %d: type %d is worth %v, and costs %v", seed, i, worth, offer.Price)
			}
		}
	}
}

func TestBoundHonoursLimitsAndPricesGPUs(t *testing.T) {
	withGPUs := func(r simulator.Resources, n int64) simulator.Resources {
		r.Extended = map[corev1.ResourceName]int64{"nvidia.com/gpu": n}
		return r
	}
	p := Problem{
		Types: []NodeType{{size(4000, 16384, 110), 1, 2}, {size(4000, 16384, 110), 3, Unlimited}, {withGPUs(size(4000, 16384, 110), 2), 23, Unlimited}},
		Classes: []PodClass{
			{Requests: size(1000, 1024, 1), Count: 14, Fits: all(3)},
			{Requests: withGPUs(size(1000, 1024, 1), 1), Count: 2, Fits: all(3)},
		},
	}
	b := p.LowerBound()
	core, gpu := b.Worth(size(1000, 0, 0), all(3)), b.Worth(withGPUs(simulator.Resources{}, 1), []int{2})
	if !near(b.Price, 2*1+3+23) || !near(core, 0.75) || !near(gpu, 10) {
		t.Errorf("the bound is %v with nodes %v, a core is worth %v and a GPU %v", b.Price, b.Nodes, core, gpu)
	}
}

func TestOnePodDoesNotPullTheOthersOntoItsDearType(t *testing.T) {
	p := Problem{
		Types:   []NodeType{{size(4000, 16384, 110), 0.2, 10}, {size(16000, 65536, 110), 0.75, 10}, {size(16000, 65536, 110), 0.225, 10}},
		Classes: []PodClass{{Requests: size(1000, 1024, 1), Count: 1, Fits: all(2)}, {Requests: size(1000, 1024, 1), Count: 15, Fits: all(3)}},
	}
	if mix := p.Cheapest(); !slices.Equal(mix.Counts, []int{1, 0, 1}) {
		t.Errorf("bought %v", mix.Counts)
	}
}

func manyGroups(classes int) (p Problem) {
	r, base := rand.New(rand.NewPCG(1, 2)), families()
	for i := range 200 {
		offer := base[i%len(base)]
		offer.Price *= 1 + r.Float64()/5
		offer.Limit = 100
		p.Types = append(p.Types, offer)
	}
	for range classes {
		cpu := 100 * math.Pow(40, r.Float64())
		request := size(int64(cpu), int64(cpu*0.75*math.Pow(16, r.Float64())), 1)
		p.Classes = append(p.Classes, PodClass{Requests: request, Count: 30000 / classes, Fits: all(200)})
	}
	return p
}

func TestLargeMixesComeCloseToTheBound(t *testing.T) {
	for name, p := range map[string]Problem{"services": services(1), "200 groups": manyGroups(300)} {
		mix := p.Cheapest()
		check(t, p, mix)
		if over := mix.Price/p.LowerBound().Price - 1; mix.Unplaced > 0 || over > 0.03 {
			t.Errorf("%s: %.1f%% over the bound, with %d pods unplaced", name, 100*over, mix.Unplaced)
		}
	}
}

func BenchmarkCheapest(b *testing.B) {
	for _, p := range []Problem{services(8), services(4), services(1), manyGroups(30), manyGroups(3000), manyGroups(30000)} {
		b.Run(fmt.Sprintf("types=%d/classes=%d/each=%d", len(p.Types), len(p.Classes), p.Classes[0].Count), func(b *testing.B) {
			var mix Mix
			for b.Loop() {
				mix = p.Cheapest()
			}
			check(b, p, mix)
			b.ReportMetric(100*(mix.Price/p.LowerBound().Price-1), "%over")
		})
	}
}
