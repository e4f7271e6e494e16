package loop_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestMain(m *testing.M) {
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1]
	klog.SetLogger(klog.Logger{})
	m.Run()
}

const namespace = "kube-system"

var errCutOff = errors.New("the replica is cut off")

// cluster is whole replicas on a simulated cloud, in fake time. Its groups are
// pinned to shards of their own names. No scheduler or controller runs.
type cluster struct {
	t        *testing.T
	server   *memapi.Server
	api      kubernetes.Interface
	cloud    *sim.Provider
	options  config.Options
	replicas []*replica
	running  sync.WaitGroup
	// unfenced makes the cloud take changes as differences, with no precondition.
	unfenced bool
	// wrap, if set, comes between new replicas and the cloud.
	wrap func(provider.Provider) provider.Provider
	// pricer, if set, makes the cloud of new replicas one.
	pricer provider.Pricer
	// intercept, if set, may answer a replica's request in place of the API.
	intercept func(*http.Request) *http.Response

	mu sync.Mutex
	// onApply stands between a replica and the cloud, whose part is done by calling apply.
	onApply func(r *replica, apply func() error) error
	// writes has the replicas' requests other than reads.
	writes []string
}

func group(name string, size int) sim.GroupConfig {
	return sim.GroupConfig{
		Name: name, Max: 20, InitialSize: size, CPU: "4", Memory: "16Gi",
		BootTime: metav1.Duration{Duration: 20 * time.Second}, Labels: map[string]string{provider.ShardLabel: name},
	}
}

func inCluster(t *testing.T, groups []sim.GroupConfig, test func(t *testing.T, c *cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{t: t, server: memapi.New(), options: config.Defaults()}
		c.api = kubernetes.NewForConfigOrDie(c.server.Config())
		c.cloud = sim.New(c.api, "cloud", sim.Config{Groups: groups})
		c.options.Election.Namespace, c.options.Rules.SkipCustomControllers = namespace, false
		t.Cleanup(func() {
			c.running.Wait()
			c.server.Close()
			time.Sleep(time.Hour) // An event that is being retried outlives its replica.
		})
		test(t, c)
	})
}

// withEachProvider runs a test on a cloud that has preconditions, and on one that has not.
func withEachProvider(t *testing.T, groups []sim.GroupConfig, test func(t *testing.T, c *cluster)) {
	for name, unfenced := range map[string]bool{"fenced": false, "unfenced": true} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, groups, func(t *testing.T, c *cluster) {
				c.unfenced = unfenced
				test(t, c)
			})
		})
	}
}

// replica is a process, and its connections to the API and the cloud.
type replica struct {
	*loop.Replica
	provider.Provider
	cluster *cluster
	name    string

	stop context.CancelFunc
	done chan struct{}
	// connected ends when the replica is cut off.
	connected  context.Context
	disconnect context.CancelFunc
	crashed    atomic.Bool
}

// start adds replicas, and lets them settle.
func (c *cluster) start(count int) {
	for range count {
		r := &replica{Provider: c.cloud, cluster: c, name: fmt.Sprint("replica-", len(c.replicas)), done: make(chan struct{})}
		if c.wrap != nil {
			r.Provider = c.wrap(c.cloud)
		}
		api, options := c.server.Config(), c.options
		api.Wrap(func(next http.RoundTripper) http.RoundTripper { return connection{r, next} })
		options.Election.Name = r.name
		var cloud provider.Provider = r
		if c.pricer != nil {
			cloud = struct {
				provider.Provider
				provider.Pricer
			}{r, c.pricer}
		}
		r.Replica = expect.Must(loop.New(api, cloud, options))
		r.connected, r.disconnect = context.WithCancel(context.Background())
		ctx, stop := context.WithCancel(c.t.Context())
		r.stop, c.replicas = stop, append(c.replicas, r)
		c.running.Go(func() {
			defer close(r.done)
			if err := r.Run(ctx); err != nil {
				c.t.Error(err)
			}
		})
	}
	pass(5 * time.Second)
}

// crash ends the replica with no last word to the API or the cloud.
func (r *replica) crash() {
	r.crashed.Store(true)
	r.disconnect()
	r.stop()
}

type connection struct {
	replica *replica
	next    http.RoundTripper
}

func (c connection) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.replica.connected.Err() != nil {
		return nil, errCutOff
	}
	if intercept := c.replica.cluster.intercept; intercept != nil {
		if response := intercept(request); response != nil {
			return response, nil
		}
	}
	if request.Method != http.MethodGet {
		cluster := c.replica.cluster
		cluster.edit(func() { cluster.writes = append(cluster.writes, request.Method+" "+request.URL.Path) })
		return c.next.RoundTrip(request)
	}
	ctx, hangUp := context.WithCancel(request.Context())
	context.AfterFunc(c.replica.connected, hangUp)
	return c.next.RoundTrip(request.WithContext(ctx))
}

func (r *replica) Read(ctx context.Context, group string) (provider.GroupState, error) {
	reading, err := r.Provider.Read(ctx, group)
	if r.cluster.unfenced {
		reading.Version = ""
	}
	return reading, err
}

func (r *replica) Apply(ctx context.Context, group string, change provider.Change) error {
	if r.crashed.Load() {
		return errCutOff
	}
	c, ctx := r.cluster, context.WithoutCancel(ctx)
	apply := func() error {
		if size := c.stats(group).Size; c.unfenced {
			change.From, change.To = size, size+change.To-change.From
		}
		return c.cloud.Apply(ctx, group, change)
	}
	var hook func(*replica, func() error) error
	if c.edit(func() { hook, c.onApply = c.onApply, nil }); hook != nil {
		return hook(r, apply)
	}
	return apply()
}

func (r *replica) get(path string) (int, string) {
	response := httptest.NewRecorder()
	r.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response.Code, response.Body.String()
}

func (c *cluster) edit(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// nextApply intercepts one call.
func (c *cluster) nextApply(hook func(r *replica, apply func() error) error) {
	c.edit(func() { c.onApply = hook })
}

// takeWrites returns the writes since the last call whose paths do, or do not, have the text.
func (c *cluster) takeWrites(text string, having bool) (writes []string) {
	c.edit(func() { writes, c.writes = c.writes, nil })
	return slices.DeleteFunc(writes, func(write string) bool { return strings.Contains(write, text) != having })
}

func (c *cluster) holder(shard string) *replica {
	c.t.Helper()
	for _, r := range c.replicas {
		if ownership, _ := r.Status(); ownership.Held[shard] && !r.crashed.Load() {
			return r
		}
	}
	c.t.Fatalf("nobody holds shard %s", shard)
	return nil
}

// state is the shared state as stored.
func (c *cluster) state() *ledger.State {
	store := ledger.NewStore(nil)
	for _, configMap := range c.stateObjects() {
		store.OnUpdate(&configMap)
	}
	return store.State()
}

func (c *cluster) stateObjects() []corev1.ConfigMap {
	return expect.Must(c.api.CoreV1().ConfigMaps(namespace).List(c.t.Context(), metav1.ListOptions{LabelSelector: ledger.Label})).Items
}

// lose deletes the objects of the shared state whose names start so.
func (c *cluster) lose(prefix string) {
	lost := slices.DeleteFunc(c.stateObjects(), func(o corev1.ConfigMap) bool { return !strings.HasPrefix(o.Name, prefix) })
	for _, configMap := range lost {
		expect.NoError(c.t, c.api.CoreV1().ConfigMaps(namespace).Delete(c.t.Context(), configMap.Name, metav1.DeleteOptions{}))
	}
	expect.Equal(c.t, "something was deleted", len(lost) > 0, true)
}

func (c *cluster) stats(group string) sim.Stats {
	return expect.Must(c.cloud.Stats(context.Background(), group))
}

func (c *cluster) nodes() []corev1.Node {
	return expect.Must(c.api.CoreV1().Nodes().List(c.t.Context(), metav1.ListOptions{})).Items
}

func (c *cluster) pods() []corev1.Pod {
	return expect.Must(c.api.CoreV1().Pods("default").List(c.t.Context(), metav1.ListOptions{})).Items
}

// addPod makes a pod that runs on the node, or with no node one that the scheduler could not place.
func (c *cluster) addPod(cpu, node string, selector map[string]string) {
	requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}}
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)}
	pods := c.api.CoreV1().Pods("default")
	pod := expect.Must(pods.Create(c.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "web-", OwnerReferences: []metav1.OwnerReference{owner}},
		Spec:       corev1.PodSpec{NodeName: node, NodeSelector: selector, Containers: []corev1.Container{{Name: "c", Resources: requests}}},
	}, metav1.CreateOptions{}))
	if pod.Status.Phase = corev1.PodRunning; node == "" {
		unschedulable := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{unschedulable}}
	}
	expect.Must(pods.UpdateStatus(c.t.Context(), pod, metav1.UpdateOptions{}))
}

// demand makes pods that need a node each, in the given group if there is one.
func (c *cluster) demand(count int, group ...string) {
	selector := map[string]string{}
	for _, name := range group {
		selector[provider.ShardLabel] = name
	}
	for range count {
		c.addPod("3", "", selector)
	}
}

func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}
