package bench

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
)

// BenchmarkOnePodChanges runs a whole replica, which is the coordinator and holds every shard, on the in-memory API.
//
// pass-ms is the scale-down pass by the replica's own metric: the snapshot, the view, the plan, the commit and the reports.
// cpu-ms compares the process's CPU time in a second in which one pod comes or goes with that in a second in which none does.
// So it adds the watch and every loop that wakes, but also the request and the API's work, which "no-replica" gives alone.
//
// The scan interval is an hour, to keep the work that it paces out of all three. They leave out garbage collection.
func BenchmarkOnePodChanges(b *testing.B) {
	for _, nodes := range sizes[:2] {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			r := newLiveReplica(b, nodes)
			b.Run("no-replica", func(b *testing.B) { r.compareSeconds(b, func() {}) })
			r.start(b)
			b.Run("at-rest", func(b *testing.B) { r.measureChanges(b, 0) })
			for node := range 4 {
				for n := lightLoad; n < podsOnNode; n++ {
					expect.NoError(b, r.pods().Delete(b.Context(), podName(node, n), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
				}
			}
			b.Run("three-unneeded", func(b *testing.B) { r.measureChanges(b, 3) })
		})
	}
}

// liveReplica is a running replica of a full cluster.
type liveReplica struct {
	*loop.Replica
	api    *rest.Config
	client kubernetes.Interface
	cloud  fixedCloud
	nodes  int
	// owner is the ReplicaSet of every pod but the DaemonSets'.
	owner types.UID
	// extraPod says whether the pod that comes and goes is there.
	extraPod bool
}

func newLiveReplica(tb testing.TB, nodes int) *liveReplica {
	server := memapi.New()
	tb.Cleanup(server.Close)
	api := server.Config()
	api.ContentType = runtime.ContentTypeProtobuf
	r := &liveReplica{api: api, client: kubernetes.NewForConfigOrDie(api), nodes: nodes}
	r.cloud = r.populate(tb)
	return r
}

func (r *liveReplica) start(tb testing.TB) {
	o := config.Defaults()
	o.Election.Name, o.Election.Namespace = "shardscaler-0", o.Namespace
	o.ScanInterval, o.Election.DiscoveryInterval = time.Hour, time.Hour
	o.Election.LeaseDuration, o.Election.RenewDeadline, o.Election.RetryPeriod = time.Hour, 40*time.Minute, 20*time.Minute
	r.Replica = expect.Must(loop.New(r.api, r.cloud, o))
	var running sync.WaitGroup
	tb.Cleanup(running.Wait)
	running.Go(func() {
		if err := r.Run(tb.Context()); err != nil {
			tb.Error(err)
		}
	})
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(time.Second) {
		if _, state := r.Status(); len(state.Records) == groupCount {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatal("the replica has not read every group")
		}
	}
}

func (r *liveReplica) populate(tb testing.TB) fixedCloud {
	cloud, groups, ctx := fixedCloud{}, standardGroups(), tb.Context()
	for _, name := range daemonSets {
		expect.Must(r.client.AppsV1().DaemonSets(metav1.NamespaceSystem).Create(ctx, apiDaemonSet(name), metav1.CreateOptions{}))
	}
	app := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "app"}}
	r.owner = expect.Must(r.client.AppsV1().ReplicaSets(metav1.NamespaceDefault).Create(ctx, app, metav1.CreateOptions{})).UID
	for i := range r.nodes {
		g := groups[i%len(groups)]
		node := apiNode(nodeName(i), g.pool, g.zone, g.size)
		expect.Must(r.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}))
		cloud[g.id] = append(cloud[g.id], provider.Instance{ID: node.Spec.ProviderID, State: provider.Running})
		for _, name := range daemonSets {
			pod := r.leanPod(name+"-"+node.Name, node.Name, eachDaemon)
			pod.OwnerReferences[0].Kind, pod.OwnerReferences[0].Name = "DaemonSet", name
			expect.Must(r.client.CoreV1().Pods(metav1.NamespaceSystem).Create(ctx, pod, metav1.CreateOptions{}))
		}
		for n := range podsOnNode {
			expect.Must(r.pods().Create(ctx, r.leanPod(podName(i, n), node.Name, standardPod), metav1.CreateOptions{}))
		}
	}
	return cloud
}

func (r *liveReplica) pods() typedcorev1.PodInterface {
	return r.client.CoreV1().Pods(metav1.NamespaceDefault)
}

func nodeName(i int) string      { return fmt.Sprintf("node-%05d.region-1.internal", i) }
func podName(node, n int) string { return fmt.Sprint("app-", node, "-", n) }

// leanPod has only what a replica keeps, or the in-memory API would need gigabytes.
func (r *liveReplica) leanPod(name, node string, request amount) *corev1.Pod {
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "app", UID: r.owner, Controller: new(true)}
	main := corev1.Container{Name: "main", Image: "app", Resources: corev1.ResourceRequirements{Requests: request.list()}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{owner}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{main}},
	}
}

// changePod adds a small pod to a node, or deletes it again.
func (r *liveReplica) changePod(tb testing.TB) {
	if r.extraPod {
		expect.NoError(tb, r.pods().Delete(tb.Context(), "extra", metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	} else {
		expect.Must(r.pods().Create(tb.Context(), r.leanPod("extra", nodeName(r.nodes/2), amount{10, 10}), metav1.CreateOptions{}))
	}
	r.extraPod = !r.extraPod
}

// compareSeconds reports how much more a second with a change takes than one without, as medians. It calls check after each change.
func (r *liveReplica) compareSeconds(b *testing.B, check func()) {
	const rounds = 11
	debug.FreeOSMemory() // Or the runtime would do that meanwhile.
	var busy, idle []usage
	for b.Loop() {
		for range rounds {
			idle = append(idle, usageInASecond(b, func(testing.TB) {}))
			busy = append(busy, usageInASecond(b, r.changePod))
			check()
		}
	}
	with, without := median(busy), median(idle)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((with.cpu-without.cpu).Seconds()*1000, "cpu-ms")
	b.ReportMetric(float64(with.allocated-without.allocated)/1024, "KiB")
	b.ReportMetric(without.cpu.Seconds()*1000, "idle-cpu-ms")
}

// measureChanges checks that each change causes a pass of scale-down. Scale-up has no reason to wake for a bound pod.
func (r *liveReplica) measureChanges(b *testing.B, wantUnneeded int) {
	time.Sleep(3 * time.Second) // For the timers and their taints.
	var passTimes []float64
	passes, seconds := r.passes()
	r.compareSeconds(b, func() {
		passesBefore, secondsBefore := passes, seconds
		passes, seconds = r.passes()
		if passes == passesBefore {
			b.Fatal("a change caused no pass of scale-down")
		}
		passTimes = append(passTimes, seconds-secondsBefore)
	})
	slices.Sort(passTimes)
	b.ReportMetric(passTimes[len(passTimes)/2]*1000, "pass-ms")

	_, state := r.Status()
	unneeded := 0
	for _, record := range state.Records {
		unneeded += len(record.Timers.Unneeded)
	}
	if unneeded != wantUnneeded || len(state.Orders.Groups) > 0 {
		b.Errorf("%d nodes are unneeded, want %d, and the orders are %v", unneeded, wantUnneeded, state.Orders.Groups)
	}
}

// passes returns how many scale-down has made, and how long they took in all.
func (r *liveReplica) passes() (count, seconds float64) {
	response := httptest.NewRecorder()
	r.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	read := func(series string) float64 {
		line := regexp.MustCompile(`cluster_autoscaler_function_duration_seconds_` + series + `\{function="scaleDown"\} (\S+)`)
		return expect.Must(strconv.ParseFloat(line.FindStringSubmatch(response.Body.String())[1], 64))
	}
	return read("count"), read("sum")
}

type usage struct {
	cpu       time.Duration
	allocated int64
}

// usageInASecond waits out the longest pause of any loop that the action wakes.
func usageInASecond(tb testing.TB, action func(testing.TB)) usage {
	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	start := cpuTime(tb)
	action(tb)
	time.Sleep(time.Second)
	cpu := cpuTime(tb) - start
	goruntime.ReadMemStats(&after)
	return usage{cpu, int64(after.TotalAlloc - before.TotalAlloc)}
}

func median(all []usage) usage {
	return slices.SortedFunc(slices.Values(all), func(a, b usage) int { return cmp.Compare(a.cpu, b.cpu) })[len(all)/2]
}

// fixedCloud has the instances of each group, and never changes them.
type fixedCloud map[string][]provider.Instance

func (c fixedCloud) Groups(context.Context) (groups []provider.Group, _ error) {
	for _, g := range standardGroups() {
		groups = append(groups, provider.Group{ID: g.id, Max: maxGroupSize})
	}
	return groups, nil
}

func (fixedCloud) Describe(context.Context, string) (provider.Description, error) {
	return provider.Description{}, nil
}

func (c fixedCloud) Read(_ context.Context, group string) (provider.GroupState, error) {
	return provider.GroupState{Target: len(c[group]), Instances: c[group]}, nil
}

func (fixedCloud) Apply(context.Context, string, provider.Change) error { return provider.ErrRefused }
