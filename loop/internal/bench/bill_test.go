package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/loop/internal/plan/cost"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// pricedCluster is empty, and has compute, general and memory nodes of 2 to 16 cores in each zone, at EC2's price ratios.
func pricedCluster(tb testing.TB, zones int, expander scaleup.Expander) *cluster {
	var groups []group
	prices := map[string]float64{}
	for _, family := range []struct {
		name             string
		gibPerCore       int64
		pricePerTwoCores float64
	}{{"compute", 2, 0.085}, {"general", 4, 0.096}, {"memory", 8, 0.126}} {
		for _, cores := range []int64{2, 4, 8, 16} {
			for zone := range zones {
				pool := fmt.Sprint(family.name, "-", cores)
				g := group{fmt.Sprint(pool, "-", zone), pool, fmt.Sprint("zone-", zone), amount{cores * 1000, cores * family.gibPerCore * 1024}}
				groups = append(groups, g)
				prices[g.id] = family.pricePerTwoCores * float64(cores) / 2
			}
		}
	}
	c := newCluster(tb, groups)
	c.expander = expander
	for id, price := range prices {
		c.shared.Records[id].Description.HourlyPrice = price
	}
	return c
}

// overBound returns the percentage by which the groups' target sizes cost more than the lower bound for some pods.
func (c *cluster) overBound(pods []*simulator.Pod) float64 {
	var problem cost.Problem
	var bill float64
	var everyType []int
	for i, g := range c.groups {
		record, room := c.shared.Records[g.id], usable(g.size)
		free := simulator.Resources{MilliCPU: room.cpu, Memory: room.memory << 20, Pods: int64(podSlots - len(daemonSets))}
		problem.Types = append(problem.Types, cost.NodeType{Free: free, Price: record.Description.HourlyPrice, Limit: cost.Unlimited})
		everyType = append(everyType, i)
		bill += float64(record.Target) * record.Description.HourlyPrice
	}
	for _, pod := range pods {
		problem.Classes = append(problem.Classes, cost.PodClass{Requests: pod.Shape.Requests, Count: 1, Fits: everyType})
	}
	return 100 * (bill/problem.LowerBound().Price - 1)
}

// BenchmarkBill reports the price of what is bought from zero for each workload of BenchmarkPacking, in percent above the
// lower bound, as the mean and the worst of ten seeds. It leaves out topology and the scheduler.
func BenchmarkBill(b *testing.B) {
	for _, m := range mixes {
		for _, expander := range []scaleup.Expander{scaleup.LeastWaste, scaleup.Price} {
			b.Run(fmt.Sprintf("%s/%s", m.name, expander), func(b *testing.B) {
				reportOverSeeds(b, func(seed uint64) float64 {
					c := pricedCluster(b, 1, expander)
					c.buyInSteps(b, m, 1, seed)
					return c.overBound(c.Snapshot().Pending)
				})
			})
		}
	}
}

// burst is a way to draw one of the five services of a burst, which has a few Deployments.
type burst struct {
	name  string
	zones int
	draw  func(r *rand.Rand) (request amount, replicas int, constrain rule)
}

func service(r *rand.Rand) (amount, int, rule) {
	cpu := oneOf[int64](r, 250, 500, 500, 1000, 1500, 2000)
	return amount{cpu, cpu * oneOf[int64](r, 1, 1, 2, 2, 3, 4, 8)}, 4 + r.IntN(14), anywhere
}

var bursts = []burst{
	{"services", 1, service},
	{"large-pods", 1, func(r *rand.Rand) (amount, int, rule) {
		if r.IntN(2) == 0 {
			return service(r)
		}
		cpu := oneOf[int64](r, 3000, 4000, 7000, 12000)
		return amount{cpu, cpu * oneOf[int64](r, 1, 2, 4, 8)}, 1 + r.IntN(4), anywhere
	}},
	{"zone-spread", 3, func(r *rand.Rand) (amount, int, rule) {
		request, replicas, _ := service(r)
		return request, replicas, oneOf[rule](r, spreadOverZones, spreadOverZones, anywhere)
	}},
	{"one-per-node", 3, func(r *rand.Rand) (amount, int, rule) {
		request, replicas, _ := service(r)
		return request, replicas, oneOf[rule](r, onePerNode, spreadOverZones, anywhere)
	}},
}

// BenchmarkBillWhenScheduled is BenchmarkBill for bursts of some hundreds of pods, which simulator.World.Schedule binds when
// each round of nodes is there. It also reports the share of pods that wait for a second round. The old pods are past the
// time in which part of a purchase may wait, so all their nodes are bought at once.
func BenchmarkBillWhenScheduled(b *testing.B) {
	for _, kind := range bursts {
		for _, run := range []struct {
			name     string
			expander scaleup.Expander
			age      time.Duration
		}{{"least-waste", scaleup.LeastWaste, 0}, {"price-old-pods", scaleup.Price, time.Hour}, {"price", scaleup.Price, 0}} {
			b.Run(kind.name+"/"+run.name, func(b *testing.B) {
				var planned, late, runs float64
				reportOverSeeds(b, func(seed uint64) float64 {
					c := pricedCluster(b, kind.zones, run.expander)
					pods := c.submitBurst(kind, seed, now.Add(-run.age))
					c.buy(b)
					planned += c.overBound(pods)
					late += percent(int64(c.schedule()), int64(len(pods)))
					for c.buy(b) > 0 {
						c.schedule()
					}
					if left := c.Snapshot().Pending; len(left) > 0 {
						b.Errorf("seed %d: %d pods stay pending", seed, len(left))
					}
					runs++
					return c.overBound(pods)
				})
				b.ReportMetric(planned/runs, "%first-round")
				b.ReportMetric(late/runs, "%late")
			})
		}
	}
}

// submitBurst adds pending pods in the order of their Deployments, of which about four are created at a time.
func (c *cluster) submitBurst(kind burst, seed uint64, created time.Time) []*simulator.Pod {
	r := rand.New(rand.NewPCG(seed, 0))
	deployment := 0
	for range 5 {
		request, replicas, constrain := kind.draw(r)
		for range 2 + r.IntN(5) {
			pod := apiPod(fmt.Sprint("app-", deployment), request)
			constrain(pod)
			model := c.interner.Pod(pod)
			model.Created = created
			for i := range replicas {
				model.Revision = uint32(100*deployment + r.IntN(400))
				c.addCopy(model, i, "")
			}
			deployment++
		}
	}
	return c.Snapshot().Pending
}

// schedule registers the upcoming nodes, binds pods, and returns how many stay pending.
func (c *cluster) schedule() int {
	for _, g := range c.groups {
		for record := c.shared.Records[g.id]; len(record.Instances) < record.Target; {
			c.register(g, fmt.Sprint(g.id, "-", len(record.Instances)))
		}
	}
	snapshot := c.Snapshot()
	queue := slices.SortedFunc(slices.Values(snapshot.Pending), simulator.QueueOrder)
	left := simulator.NewWorld(snapshot).Schedule(queue, 0, func(pod *simulator.Pod, node int) {
		bound := *pod
		bound.Node, bound.Unschedulable = snapshot.Nodes[node].Name, false
		c.SetPod(&bound)
	})
	return len(left)
}
