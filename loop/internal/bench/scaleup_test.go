package bench

import (
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/simulator"
)

// burstPerNode makes a burst a fifth of the running pods: 30,000 on 5,000 nodes.
const burstPerNode = 6

// BenchmarkScaleUp is one replica's pass over a full cluster and a burst that fits
// any group. The running pods have the pending ones' constraints, except in "mixed".
// It leaves out converting pods, headroom, limits and the commit.
func BenchmarkScaleUp(b *testing.B) {
	burst := func(name string, w workload, check func(testing.TB, scaleup.Decision)) {
		b.Run(name, func(b *testing.B) {
			atEachSize(b, func(b *testing.B, nodes int) {
				c := fullCluster(b, nodes, w)
				c.submit(w, nodes*burstPerNode)
				check(b, timeScaleUp(b, c))
			})
		})
	}
	b.Run("one-deployment/nodes=5000", func(b *testing.B) {
		w := deployments(spreadOverZones)
		c := fullCluster(b, 5000, w)
		c.submit(w, w.replicas)
		checkSpread(b, timeScaleUp(b, c))
	})
	burst("plain", deployments(anywhere), func(testing.TB, scaleup.Decision) {})
	burst("spread", deployments(spreadOverZones), checkSpread)
	burst("anti-affinity", deployments(onePerNode), checkApart)
	b.Run("classes", func(b *testing.B) {
		atEachSize(b, func(b *testing.B, nodes int) {
			c := fullCluster(b, nodes, workload{28, distinct})
			const mostInOnePlan = 50000
			c.submit(workload{max(3, nodes*burstPerNode/mostInOnePlan), distinct}, nodes*burstPerNode)
			timeScaleUp(b, c)
		})
	})
	b.Run("stateful", func(b *testing.B) { atEachSize(b, statefulBurst) })
	b.Run("mixed", func(b *testing.B) {
		atEachSize(b, func(b *testing.B, nodes int) { mixedBurst(b, nodes, scaleup.LeastWaste) })
	})
	b.Run("mixed-by-price/nodes=5000", func(b *testing.B) { mixedBurst(b, 5000, scaleup.Price) })
	b.Run("spread-by-price/nodes=5000", func(b *testing.B) {
		w := deployments(spreadOverZones)
		c := fullCluster(b, 5000, w)
		c.expander = scaleup.Price
		c.submit(w, 5000*burstPerNode)
		checkSpread(b, timeScaleUp(b, c))
	})
}

// mixedBurst has workloads of every shape, of which a third are spread, and a choice of ten node sizes.
func mixedBurst(b *testing.B, nodes int, expander scaleup.Expander) {
	groups, cores := standardGroups(), []int64{8, 12, 16, 20, 24, 32, 40, 48, 64, 96}
	const sized = 10 * zones
	for i := range sized {
		groups[groupCount-sized+i].size = machine(cores[i/zones])
	}
	c, r := newCluster(b, groups), rand.New(rand.NewPCG(1, 0))
	c.expander = expander
	c.run("app-", deployments(anywhere), c.addNodes(groups[:groupCount-sized], nodes), podsOnNode)
	c.submit(workload{30, func(name string, n int) *corev1.Pod {
		request, _ := rightSized(r)
		pod := apiPod(name, amount{max(request.cpu, 200), request.memory})
		if n%3 == 0 {
			spreadOverZones(pod)
		}
		return pod
	}}, nodes*burstPerNode)
	d, pending := measure(b, c.alone().scaleUp), c.Snapshot().Pending
	bound := fewestCores(pending, cores)
	b.ReportMetric(float64(checkServed(b, len(pending), d)), "bought")
	b.ReportMetric(percent(coresIn(d)-bound, bound), "%excess")
}

// distinct gives each workload requests of its own, as a vertical autoscaler does. The
// burst on 5,000 nodes is then 10,000 classes. CPU stays what fills a node.
func distinct(name string, n int) *corev1.Pod {
	return apiPod(name, amount{standardPod.cpu - int64(n/4000%28), standardPod.memory - int64(n%4000)})
}

func timeScaleUp(b *testing.B, c *cluster) scaleup.Decision {
	d := measure(b, c.alone().scaleUp)
	checkBought(b, len(c.Snapshot().Pending), podsOnNode, d)
	return d
}

// checkBought allows for topology to strand part of a node in each zone, and one node in 500.
func checkBought(b *testing.B, pending, onEach int, d scaleup.Decision) {
	bought, least := checkServed(b, pending, d), (pending+onEach-1)/onEach
	if most := least + zones + least/500; bought < least || bought > most {
		b.Errorf("bought %d nodes, want %d to %d", bought, least, most)
	}
	b.ReportMetric(float64(bought), "bought")
}

// checkServed wants every pod on a new node, once, and returns how many nodes those are.
func checkServed(tb testing.TB, pending int, d scaleup.Decision) (bought int) {
	for _, u := range d.Unserved {
		tb.Fatalf("%d pods are unserved: %s", len(u.Pods), u.Reason)
	}
	served := map[*simulator.Pod]bool{}
	for _, p := range d.Purchases {
		bought += p.Count
		room := simulator.Resources{}.Plus(p.Group.Template.Node.Allocatable, p.Count)
		for _, pod := range p.Pods {
			if served[pod] {
				tb.Fatalf("%s is served twice", pod.Name)
			}
			served[pod], room = true, room.Plus(pod.Shape.Requests, -1)
		}
		if min(room.MilliCPU, room.Memory, room.Pods) < 0 {
			tb.Errorf("%s's new nodes are overfull: %+v", p.Group.ID, room)
		}
	}
	if len(served) != pending {
		tb.Errorf("%d of %d pods are served", len(served), pending)
	}
	return bought
}

func checkSpread(tb testing.TB, d scaleup.Decision) {
	counts := map[string]map[string]int{}
	for _, p := range d.Purchases {
		for _, pod := range p.Pods {
			app := pod.Traits.Owner.Name
			if counts[app] == nil {
				counts[app] = map[string]int{}
			}
			counts[app][p.Group.Template.Node.Labels[zoneKey]]++
		}
	}
	for app, byZone := range counts {
		for _, here := range byZone {
			for _, there := range byZone {
				if len(byZone) != zones || here > there+1 {
					tb.Fatalf("%s is spread as %v", app, byZone)
				}
			}
		}
	}
}

func checkApart(tb testing.TB, d scaleup.Decision) {
	for _, p := range d.Purchases {
		counts := map[string]int{}
		for _, pod := range p.Pods {
			app := pod.Traits.Owner.Name
			if counts[app]++; counts[app] > p.Count {
				tb.Fatalf("%s has more pods of %s than its %d new nodes", p.Group.ID, app, p.Count)
			}
		}
	}
}
