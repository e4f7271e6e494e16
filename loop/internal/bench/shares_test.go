package bench

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/simulator"
)

const replicaCount = 4

// tenants keeps each workload to one pool, and spreads it over that pool's zones.
func tenants(replicas int) workload {
	return workload{replicas, func(name string, n int) *corev1.Pod {
		pod := apiPod(name, standardPod)
		pod.Spec.NodeSelector[poolLabel] = poolName(n)
		spreadOverZones(pod)
		return pod
	}}
}

// BenchmarkReplicaPlanning compares the busiest of four replicas with a lone one, on 5,000 nodes in 200 groups and 50 pools.
// Each has its own snapshots, updates its own view and finds all of the components. Before each pass, some pods are replaced
// and their PDBs change. It leaves out commits and their conflicts, the watches (which cost every replica the same), and
// garbage collection.
func BenchmarkReplicaPlanning(b *testing.B) {
	const nodes = 5000
	b.Run("scale-up", func(b *testing.B) {
		c := fullCluster(b, nodes, deployments(spreadOverZones))
		c.submit(tenants(60), nodes*burstPerNode)
		compareReplicas(b, c, func(r replica) (bought int) {
			for _, p := range r.scaleUp().Purchases {
				bought += p.Count
			}
			return bought
		})
	})
	for _, pass := range []scaleDownPass{
		{name: "scale-down"},
		{name: "scale-down-balanced", balanced: true},
		{name: "scale-down-due", due: true},
		{name: "scale-down-fallback", fallback: true},
	} {
		b.Run(pass.name, func(b *testing.B) { pass.compare(b, nodes) })
	}
}

// scaleDownPass is one that repeats while timers run or, if they are due, once they have run out.
type scaleDownPass struct {
	name          string
	balanced, due bool
	// fallback is for the rare pass in which each holder also plans in case the leads do not.
	fallback bool
}

func (pass scaleDownPass) compare(b *testing.B, nodes int) {
	c := newCluster(b, standardGroups())
	c.options.ScaleUp.Balance.Enabled = pass.balanced
	all := c.addNodes(c.groups, nodes)
	for pool := range pools {
		own := slices.DeleteFunc(slices.Clone(all), func(n *corev1.Node) bool { return n.Labels[poolLabel] != poolName(pool) })
		inPool := func(pod *corev1.Pod) { pod.Spec.NodeSelector[poolLabel] = poolName(pool) }
		c.loadLightly(poolName(pool), own, inPool)
	}
	unneededFor := time.Minute
	if pass.due {
		unneededFor = time.Hour
	}
	c.startTimers(unneededFor)
	compareReplicas(b, c, func(r replica) int {
		if pass.fallback {
			r.fallbackAt = now
		}
		d := r.scaleDown()
		if pass.due != (len(d.Admit) > 0) {
			b.Errorf("%d drains were admitted after %v", len(d.Admit), unneededFor)
		}
		for _, group := range d.Fallback {
			delete(d.Unneeded, group) // Its lead counts it.
		}
		return countUnneeded(d)
	})
}

// compareReplicas wants the nodes that the four decide on to add up to the lone one's.
// It takes each replica's best time, which is the least disturbed by other processes.
func compareReplicas(b *testing.B, c *cluster, decide func(replica) (nodes int)) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	replicas := append(c.replicas(replicaCount), c.alone())
	times, nodes := slices.Repeat([]time.Duration{time.Hour}, len(replicas)), make([]int, len(replicas))
	watched := make([]*simulator.Cluster, len(replicas))
	for i, r := range replicas {
		watched[i] = r.inputs.Cluster.Edit() // Snapshots of one Cluster would share their indexes.
		replicas[i].inputs.Cluster = watched[i].Snapshot()
	}
	for b.Loop() {
		for round := range 20 {
			for i := range replicas {
				r := replicas[i].afterChurn(watched[i], round)
				replicas[i] = r
				runtime.GC()
				start := cpuTime(b)
				nodes[i] = decide(r)
				times[i] = min(times[i], cpuTime(b)-start)
			}
		}
	}
	if alone := nodes[replicaCount]; alone == 0 || sum(nodes[:replicaCount]) != alone {
		b.Errorf("four replicas decided on %v nodes, and a lone one on %d", nodes[:replicaCount], alone)
	}
	busiest, alone := slices.Max(times[:replicaCount]), times[replicaCount]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(alone.Seconds()*1000, "alone-cpu-ms")
	b.ReportMetric(busiest.Seconds()*1000, "busiest-cpu-ms")
	b.ReportMetric(percent(busiest, alone), "%time")
	b.ReportMetric(percent(slices.Max(nodes[:replicaCount]), nodes[replicaCount]), "%nodes")
}

// churnPerPass is what half a second brings if 100 pods are replaced each second.
const churnPerPass = 50

// afterChurn returns the replica as its next pass finds it. Some pods have been replaced on their nodes, and their PDBs read again.
func (r replica) afterChurn(watched *simulator.Cluster, round int) replica {
	r.last = r.view()
	random := rand.New(rand.NewPCG(uint64(round), 0))
	nodes, pdbs := r.inputs.Cluster.Nodes, maps.Clone(r.inputs.Workloads.PDBs)
	for _, i := range random.Perm(len(nodes))[:churnPerPass] {
		pods := slices.DeleteFunc(slices.Clone(nodes[i].Pods), (*simulator.Pod).PerNode)
		pod := *pods[random.IntN(len(pods))]
		watched.DeletePod(pod.Namespace(), pod.Name)
		pod.Name, pod.UID = pod.Name+"x", pod.UID+"x"
		watched.SetPod(&pod)
		pdbs[pod.Namespace()] = slices.Clone(pdbs[pod.Namespace()])
		for k, pdb := range pdbs[pod.Namespace()] {
			if pdb.Name == pod.Traits.Owner.Name {
				reread := *pdb
				reread.Selector = pdb.Selector.DeepCopySelector()
				pdbs[pod.Namespace()][k] = &reread
			}
		}
	}
	r.inputs.Cluster, r.inputs.Workloads.PDBs = watched.Snapshot(), pdbs
	return r
}

func percent[N ~int | ~int64](part, whole N) float64 { return 100 * float64(part) / float64(whole) }

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}
