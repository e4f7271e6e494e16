package disrupt

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/simulator"
)

// workload is some Deployments of one size of pod.
type workload struct {
	name, cpu, memory string
	copies            int
	// replicas has each Deployment's size in each part of the day.
	replicas [3]int
}

// day is a peak, a night with a quarter of the pods, and then memory-heavy work in place of processor-heavy work.
var day = []workload{
	{"api", "500m", "1Gi", 8, [3]int{16, 4, 10}},
	{"web", "250m", "768Mi", 6, [3]int{12, 3, 3}},
	{"render", "1500m", "2Gi", 4, [3]int{16, 4, 0}},
	{"search", "1", "5Gi", 3, [3]int{8, 2, 2}},
	{"cache", "500m", "6Gi", 4, [3]int{0, 0, 10}},
}

// offerEC2 makes twelve groups with EC2's on-demand prices, and about the room that EKS and some DaemonSets leave.
func (f *fleet) offerEC2() {
	for family, kind := range map[string]struct {
		price  float64
		memory []string
	}{
		"c": {0.085, []string{"2800Mi", "6400Mi", "14200Mi", "28100Mi"}},
		"m": {0.096, []string{"6700Mi", "14300Mi", "30100Mi", "59800Mi"}},
		"r": {0.126, []string{"14600Mi", "30200Mi", "61800Mi", "123200Mi"}},
	} {
		for i, cpu := range []string{"1730m", "3720m", "7710m", "15690m"} {
			f.offer(fmt.Sprint(family, 2<<i), cpu, kind.memory[i], kind.price*float64(int(1)<<i))
		}
	}
}

// scale brings every Deployment to its size in one part of the day.
func (f *fleet) scale(workloads []workload, part int) {
	for _, w := range workloads {
		for i := range w.copies {
			name := fmt.Sprint(w.name, i)
			pods := slices.DeleteFunc(f.allPods(), func(pod *simulator.Pod) bool { return pod.Traits.Owner.Name != name })
			f.random.Shuffle(len(pods), func(a, b int) { pods[a], pods[b] = pods[b], pods[a] })
			for _, pod := range pods[min(w.replicas[part], len(pods)):] {
				f.delete(pod)
			}
			for position := range w.replicas[part] - min(w.replicas[part], len(pods)) {
				f.editPod(f.pod("", 0, ofWorkload(name, w.cpu, w.memory)), func(pod *simulator.Pod) {
					pod.Created, pod.Revision = f.now, uint32(1+position*100+f.random.IntN(300))
				})
			}
		}
	}
}

func (f *fleet) allPods() []*simulator.Pod {
	snapshot := f.objects.Snapshot()
	pods := slices.Clone(snapshot.Pending)
	for _, node := range snapshot.Nodes {
		pods = append(pods, node.Pods...)
	}
	return pods
}

// excess is the percentage by which the bill exceeds its lower bound.
func (f *fleet) excess(workloads []workload, part int) float64 {
	var problem cost.Problem
	var all []int
	for i, g := range f.view("").Groups {
		problem.Types = append(problem.Types, cost.NodeType{Free: g.Template.Node.Allocatable, Price: g.Price.Hourly(), Limit: cost.Unlimited})
		all = append(all, i)
	}
	for _, w := range workloads {
		cpu, memory := resource.MustParse(w.cpu), resource.MustParse(w.memory)
		requests := simulator.Resources{MilliCPU: cpu.MilliValue(), Memory: memory.Value()}
		problem.Classes = append(problem.Classes, cost.PodClass{Requests: requests, Count: w.copies * w.replicas[part], Fits: all})
	}
	return (f.bill()/problem.LowerBound().Price - 1) * 100
}

// The limits here are wide, since a small bill moves in steps of 4%. With `consolidation: remove`, the night costs over 40% more than its bound.
func TestADayEndsEachPartNearItsLowerBound(t *testing.T) {
	for seed := range uint64(2) {
		f := newFleet(t)
		f.random = rand.New(rand.NewPCG(seed, 0))
		f.flags.ScaleDownDelayAfterAdd.Value = 0
		f.offerEC2()
		for part := range 3 {
			f.scale(day, part)
			f.rest()
			if excess := f.excess(day, part); excess > 16 {
				t.Errorf("seed %d, part %d: the bill is %.1f%% over its bound, with %v", seed, part, excess, f.sizes())
			}
		}
		expect(t, "stranded pods", f.stranded, 0)
	}
}
