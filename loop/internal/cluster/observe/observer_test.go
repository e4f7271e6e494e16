package observe

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/podcodec"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestMain(m *testing.M) {
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1]
	m.Run()
}

// rig is an observer whose requests the test can refuse.
type rig struct {
	*Observer
	t       *testing.T
	api     kubernetes.Interface // the test's own connection
	server  *memapi.Server
	store   *ledger.Store
	log     klog.Logger
	running sync.WaitGroup

	mu sync.Mutex
	// refusals maps a verb (list, stream or watch) and a resource to an HTTP status.
	refusals map[string]int
	requests map[string]int
	hangUps  []context.CancelFunc
}

func inRig(t *testing.T, test func(t *testing.T, r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		server := memapi.New()
		r := &rig{t: t, server: server, api: kubernetes.NewForConfigOrDie(server.Config()), refusals: map[string]int{}, requests: map[string]int{}}
		r.log = ktesting.NewLogger(ktesting.NopTL{}, ktesting.NewConfig(ktesting.BufferLogs(true), ktesting.Verbosity(0)))
		t.Cleanup(func() { r.running.Wait(); server.Close() })
		config := server.Config()
		config.ContentType = runtime.ContentTypeProtobuf
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return gate{r, next} })
		r.store = ledger.NewStore(nil)
		pods := expect.Must(podcodec.NewSource(config))
		r.Observer = New(kubernetes.NewForConfigOrDie(config), pods, simulator.NewInterner(), r.store, Options{StateNamespace: "state", ExpendableBelow: -10})
		test(t, r)
	})
}

// serverDown, in place of an HTTP status, refuses the connection.
const serverDown = -1

type gate struct {
	*rig
	next http.RoundTripper
}

func (g gate) RoundTrip(request *http.Request) (*http.Response, error) {
	key := "list "
	if query := request.URL.Query(); query.Has("sendInitialEvents") {
		key = "stream "
	} else if query.Has("watch") {
		key = "watch "
	}
	key += path.Base(request.URL.Path)
	ctx, hangUp := context.WithCancel(request.Context())
	g.mu.Lock()
	g.requests[key]++
	g.hangUps = append(g.hangUps, hangUp)
	status := g.refusals[key]
	g.mu.Unlock()
	if status == serverDown {
		return nil, syscall.ECONNREFUSED
	}
	if status != 0 {
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("no"))}, nil
	}
	return g.next.RoundTrip(request.WithContext(ctx))
}

// refuse also ends the open watches. A status of zero ends the refusal.
func (r *rig) refuse(status int, resource string, verbs ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, verb := range verbs {
		r.refusals[verb+" "+resource] = status
	}
	for _, hangUp := range r.hangUps {
		hangUp()
	}
}

func (r *rig) count(request string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests[request]
}

func (r *rig) start() error {
	r.running.Go(func() { r.Run(klog.NewContext(r.t.Context(), r.log)) })
	return r.Sync(r.t.Context())
}

func (r *rig) logLines() int { return len(r.log.GetSink().(ktesting.Underlier).GetBuffer().Data()) }

func (r *rig) inputs() (in view.Inputs) {
	synctest.Wait()
	r.Fill(&in)
	return in
}

func (r *rig) pending() (names []string) {
	for _, pod := range r.inputs().Cluster.Pending {
		names = append(names, pod.Name)
	}
	slices.Sort(names)
	return names
}

func (r *rig) addPod(name string, priority int32) *corev1.Pod {
	requests := corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("1")}}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{Priority: &priority, Containers: []corev1.Container{{Resources: requests}}}}
	return expect.Must(r.api.CoreV1().Pods("default").Create(r.t.Context(), pod, metav1.CreateOptions{}))
}

func (r *rig) setStatus(pod *corev1.Pod, status corev1.PodStatus) {
	pod.Status = status
	expect.Must(r.api.CoreV1().Pods("default").UpdateStatus(r.t.Context(), pod, metav1.UpdateOptions{}))
	synctest.Wait()
}

func (r *rig) deletePod(name string) {
	expect.NoError(r.t, r.api.CoreV1().Pods("default").Delete(r.t.Context(), name, metav1.DeleteOptions{}))
}

func TestListsArriveStreamedOrInPages(t *testing.T) {
	for streamStatus, wantPages := range map[int]int{0: 0, http.StatusUnprocessableEntity: 3} {
		inRig(t, func(t *testing.T, r *rig) {
			r.refuse(streamStatus, "pods", "stream")
			var last *corev1.Pod
			for i := range 1001 {
				last = r.addPod(fmt.Sprint("pod-", 1000-i), 0)
			}
			expect.NoError(t, r.start())
			expect.Equal(t, "pods", len(r.pending()), 1001)
			expect.Equal(t, "pages", r.count("list pods"), wantPages)
			expect.Equal(t, "position", r.inputs().Position.Changed.Pods, last.ResourceVersion)
			r.deletePod("pod-7")
			expect.Equal(t, "pods", len(r.pending()), 1000)
			time.Sleep(time.Hour)
			expect.NoError(t, r.Healthy())
		})
	}
}

func TestWatchesResumeSoonAfterALongOutage(t *testing.T) {
	for _, status := range []int{serverDown, http.StatusServiceUnavailable} {
		inRig(t, func(t *testing.T, r *rig) {
			expect.NoError(t, r.start())
			r.refuse(status, "pods", "list", "stream", "watch")
			time.Sleep(5 * time.Minute)
			r.addPod("added", 0)
			r.refuse(0, "pods", "list", "stream", "watch")
			time.Sleep(6 * time.Second)
			expect.NoError(t, r.Healthy())
			expect.Equal(t, "pods", r.pending(), []string{"added"})
		})
	}
}

func TestARelistMakesUpForADeadWatch(t *testing.T) {
	for _, status := range []int{http.StatusInternalServerError, http.StatusForbidden, http.StatusTooManyRequests} {
		inRig(t, func(t *testing.T, r *rig) {
			r.addPod("kept", 0)
			r.addPod("deleted", 0)
			expect.NoError(t, r.start())
			time.Sleep(time.Minute)
			r.refuse(status, "pods", "list", "stream", "watch")
			time.Sleep(deadAfter - time.Second)
			expect.NoError(t, r.Healthy())
			r.deletePod("deleted")
			r.addPod("added", 0)
			time.Sleep(5 * time.Minute)
			wantError(t, r.Healthy(), "cannot watch pods")
			expect.Equal(t, "pods", r.pending(), []string{"deleted", "kept"})
			if lines := r.logLines(); lines < 1 || lines > 2 {
				t.Errorf("status %d: %d log lines, want one for the watch and at most one for the list", status, lines)
			}

			changed, churned := r.Changed.Next(), r.Churned.Next()
			r.refuse(0, "pods", "list", "stream", "watch")
			time.Sleep(2 * time.Minute)
			expect.NoError(t, r.Healthy())
			expect.Equal(t, "pods", r.pending(), []string{"added", "kept"})
			expect.Equal(t, "woken", wake.Fired(changed) || wake.Fired(churned), true)
		})
	}
}

func TestListsDoNotHideAWatchThatFails(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		expect.NoError(t, r.start())
		r.refuse(http.StatusForbidden, "nodes", "stream", "watch")
		time.Sleep(deadAfter + 5*time.Second)
		for range 100 {
			time.Sleep(3 * time.Second)
			wantError(t, r.Healthy(), "cannot watch nodes")
		}
	})
}

func TestAMissingPermissionGivesOneError(t *testing.T) {
	for _, verbs := range [][]string{{"stream", "list", "watch"}, {"stream", "watch"}} {
		inRig(t, func(t *testing.T, r *rig) {
			r.refuse(http.StatusForbidden, "jobs", verbs...)
			began := time.Now()
			wantError(t, r.start(), "cannot watch jobs")
			expect.Equal(t, "seconds taken", time.Since(began).Round(time.Second), startupTimeout)
			expect.Equal(t, "log lines", r.logLines(), 0)
		})
	}
}

func TestABusyServerIsSatOut(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.refuse(http.StatusTooManyRequests, "pods", "stream")
		time.AfterFunc(time.Minute, func() { r.refuse(0, "pods", "stream") })
		expect.NoError(t, r.start())
	})
}

// A watermark must be one that every other replica's watch will pass without further changes.
func TestBookmarksMoveOnlyWhatWasReached(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		expect.NoError(t, r.start())
		node := expect.Must(r.api.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}, metav1.CreateOptions{}))
		pod := r.addPod("p", 0)
		changed := ledger.Watermarks{Pods: pod.ResourceVersion, Nodes: node.ResourceVersion}
		expect.Equal(t, "position", r.inputs().Position, view.Position{Changed: changed, Reached: changed})

		latest := expect.Must(r.api.CoreV1().Secrets("default").Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}}, metav1.CreateOptions{})).ResourceVersion
		time.Sleep(2 * time.Minute)
		expect.Equal(t, "position", r.inputs().Position, view.Position{Changed: changed, Reached: ledger.Watermarks{Pods: latest, Nodes: latest}})

		r.deletePod("p")
		deleted := r.inputs().Position.Changed
		r.refuse(http.StatusGone, "pods", "watch")
		time.Sleep(time.Minute)
		expect.Equal(t, "lists", r.count("stream pods"), 2)
		expect.Equal(t, "position after a relist", r.inputs().Position.Changed, deleted)
	})
}

func TestOnlyPodsThatMatterAreDemand(t *testing.T) {
	unschedulable := corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}}
	for priority, wantCPU := range map[int32]int64{-11: 0, -10: 1000} {
		inRig(t, func(t *testing.T, r *rig) {
			expect.NoError(t, r.start())
			demanded := r.Demanded.Next()
			pod := r.addPod("p", priority)
			r.setStatus(pod, unschedulable)
			seen := r.inputs().Cluster.Pending[0]
			expect.Equal(t, "requests", seen.Shape.Requests.MilliCPU, wantCPU)
			expect.Equal(t, "unschedulable and woken", []bool{seen.Unschedulable, wake.Fired(demanded)}, []bool{wantCPU > 0, wantCPU > 0})

			pod.ResourceVersion = ""
			r.setStatus(pod, corev1.PodStatus{Phase: corev1.PodFailed})
			expect.Equal(t, "pods", r.pending(), nil)
		})
	}
}

func TestWorkloads(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		expect.NoError(t, r.start())
		named, pdbs := metav1.ObjectMeta{Name: "web"}, r.api.PolicyV1().PodDisruptionBudgets("default")
		set := expect.Must(r.api.AppsV1().ReplicaSets("default").Create(t.Context(), &appsv1.ReplicaSet{ObjectMeta: named}, metav1.CreateOptions{}))
		pdb := expect.Must(pdbs.Create(t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: named}, metav1.CreateOptions{}))
		pdb.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: pdb.Generation, DisruptionsAllowed: 2}
		pdb = expect.Must(pdbs.UpdateStatus(t.Context(), pdb, metav1.UpdateOptions{}))
		before := r.inputs().Workloads

		pdb.Spec.Selector = &metav1.LabelSelector{}
		expect.Must(pdbs.Update(t.Context(), pdb, metav1.UpdateOptions{}))
		expect.NoError(t, r.api.AppsV1().ReplicaSets("default").Delete(t.Context(), "web", metav1.DeleteOptions{}))
		after := r.inputs().Workloads
		expect.Equal(t, "allowed before and after an edit", []int{before.PDBs["default"][0].Allowed, after.PDBs["default"][0].Allowed}, []int{2, 0})
		expect.Equal(t, "replicas", []map[types.UID]int32{before.Replicas, after.Replicas}, []map[types.UID]int32{{set.UID: 1}, {}})
	})
}

func TestConfigMaps(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		followed := make(chan bool, 10)
		r.Follow("state", "followed", func(configMap *corev1.ConfigMap) { followed <- configMap != nil })
		expect.NoError(t, r.start())
		configMaps := r.api.CoreV1().ConfigMaps("state")
		expect.Must(configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "followed"}}, metav1.CreateOptions{}))
		expect.NoError(t, ledger.NewStore(configMaps).UpdateOrders(t.Context(), func(*ledger.State, *ledger.Orders) error { return nil }))
		expect.NoError(t, configMaps.Delete(t.Context(), "followed", metav1.DeleteOptions{}))
		synctest.Wait()
		expect.Equal(t, "versions that exist", []bool{<-followed, <-followed, <-followed}, []bool{false, true, false})
		state := r.store.State()
		expect.Equal(t, "orders", state.Orders, &ledger.Orders{})
	})
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func TestChurnIsToldApartFromOtherChanges(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		expect.NoError(t, r.start())
		check := func(what string, wantChurn bool, change func()) {
			changed, churned := r.Changed.Next(), r.Churned.Next()
			change()
			synctest.Wait()
			expect.Equal(t, what+" is churn", wake.Fired(churned), wantChurn)
			expect.Equal(t, what+" is another change", wake.Fired(changed), !wantChurn)
		}
		var pod *corev1.Pod
		check("a new pod", true, func() { pod = r.addPod("web", 0) })
		check("an unschedulable pod", false, func() {
			refused := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}
			r.setStatus(pod, corev1.PodStatus{Conditions: []corev1.PodCondition{refused}})
		})
		check("a deletion", true, func() { r.deletePod("web") })
		check("a mirror pod", false, func() {
			mirror := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "proxy", Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "x"}}}
			expect.Must(r.api.CoreV1().Pods("default").Create(t.Context(), mirror, metav1.CreateOptions{}))
		})
	})
}

func TestPodsAreRecycledOnceTheyAreHandled(t *testing.T) {
	store := newClusterObserver(kubernetes.New(nil), nil, simulator.NewInterner(), Options{}).podWatch().(*reflectorStore[*corev1.Pod, *simulator.Pod])
	listed := func(pod any) error { _, err := store.Transformer()(pod); return err }
	for name, handle := range map[string]func(any) error{"listed": listed, "updated": store.Update, "deleted": store.Delete} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
		expect.NoError(t, handle(pod))
		expect.Equal(t, "the name that is left in a pod that was "+name, pod.Name, "")
	}
}
