package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/podcodec"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestMain(m *testing.M) {
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1]
	klog.SetLogger(klog.Logger{})
	m.Run()
}

// rig runs the controllers with real watches and no planner, beside one simulated
// group "g" in shard "s". No kubelet runs: an evicted pod stays until it is ended.
type rig struct {
	*Manager
	t        *testing.T
	api      kubernetes.Interface // the test's own connection
	sim      *sim.Provider
	observer *observe.Observer
	events   *record.FakeRecorder
	nodes    []string
	running  sync.WaitGroup

	mu   sync.Mutex
	live *config.Live
	// gate may fail or delay the controllers' requests, and apply their calls.
	gate      func(*http.Request) error
	apply     func(provider.Change) error
	evictions []string
	// answerDelay holds back the answers to the controllers' writes, though not their effect.
	answerDelay time.Duration
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func inRig(t *testing.T, size int, test func(t *testing.T, r *rig), faults ...sim.Faults) {
	synctest.Test(t, func(t *testing.T) {
		server, o := memapi.New(), config.Defaults()
		r := &rig{t: t, live: &config.Live{}, api: kubernetes.NewForConfigOrDie(server.Config()), events: record.NewFakeRecorder(10_000)}
		t.Cleanup(func() { r.running.Wait(); r.Wait(); server.Close() })
		group := sim.GroupConfig{Name: "g", Max: 100, InitialSize: size, CPU: "4", Memory: "16Gi", Faults: append(faults, sim.Faults{})[0]}
		r.sim = sim.New(r.api, "cloud", sim.Config{Groups: []sim.GroupConfig{group}})
		expect.Must(r.sim.Read(t.Context(), "g"))
		for _, node := range expect.Must(r.api.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})).Items {
			r.nodes = append(r.nodes, node.Name)
		}

		o.Rules = config.Rules{} // The pods here have no real controllers.
		o.ExpendableBelow = 0
		o.ScaleDown.MaxDrains = 10
		o.Election.Namespace = "state"
		api := server.Config()
		api.Wrap(r.intercept)
		client := kubernetes.NewForConfigOrDie(api)
		r.Manager = &Manager{
			Client: client, Provider: gatedCloud{r.sim, r}, Store: ledger.NewStore(client.CoreV1().ConfigMaps("state")), Views: r,
			Interner: simulator.NewInterner(), Report: report.New(r.events, "state"),
			Options: o, Planner: func() plan.Planner { return plan.Planner{Options: o} },
		}
		r.observer = observe.New(r.api, expect.Must(podcodec.NewSource(server.Config())), r.Interner, r.Store, observe.Options{StateNamespace: "state"})
		r.running.Go(func() { r.observer.Run(t.Context()) })
		r.Store.Changed.OnFire(t.Context(), r.observer.Changed.Fire)
		expect.NoError(t, r.observer.Sync(t.Context()))
		expect.NoError(t, r.Janitor().EnsureObjects(t.Context()))
		r.assign(shard.Group{ID: "g", Shard: "s", Max: 100})
		expect.Must(r.NodeGroup("g").Reconcile(t.Context()))
		test(t, r)
	})
}

func (r *rig) Changed() *wake.Signal { return &r.observer.Changed }

func (r *rig) Latest() *view.View {
	in := view.Inputs{Shared: r.state(), Live: locked(r, &r.live), Held: map[string]bool{"s": true}}
	r.observer.Fill(&in)
	return view.Build(in, view.Options{Group: r.Options.Group}, time.Now())
}

func (r *rig) Recent() *view.View { return r.Latest() }

func (r *rig) intercept(next http.RoundTripper) http.RoundTripper {
	return transport(func(request *http.Request) (*http.Response, error) {
		if gate := locked(r, &r.gate); gate != nil {
			if err := gate(request); err != nil {
				return nil, err
			}
		}
		if path.Base(request.URL.Path) == "eviction" {
			body, eviction := expect.Must(io.ReadAll(request.Body)), &policyv1.Eviction{}
			_, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, eviction)
			expect.NoError(r.t, err)
			request.Body = io.NopCloser(bytes.NewReader(body))
			r.edit(func() {
				r.evictions = append(r.evictions, fmt.Sprintf("%s %ds", eviction.Name, *eviction.DeleteOptions.GracePeriodSeconds))
			})
		}
		response, err := next.RoundTrip(request)
		if delay := locked(r, &r.answerDelay); err == nil && delay > 0 && request.Method == http.MethodPut && !wake.Sleep(request.Context(), delay) {
			return nil, errors.Join(request.Context().Err(), response.Body.Close())
		}
		return response, err
	})
}

type gatedCloud struct {
	provider.Provider
	rig *rig
}

func (c gatedCloud) Apply(ctx context.Context, group string, change provider.Change) error {
	if apply := locked(c.rig, &c.rig.apply); apply != nil {
		if err := apply(change); err != nil {
			return err
		}
	}
	return c.Provider.Apply(ctx, group, change)
}

func (r *rig) edit(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func locked[T any](r *rig, field *T) (value T) {
	r.edit(func() { value = *field })
	return value
}

// start holds the shard until the test ends.
func (r *rig) start() {
	r.running.Go(func() { r.RunShard(r.t.Context(), "s") })
	r.running.Go(func() { r.RunTaints(r.t.Context()) })
}

func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (r *rig) state() *ledger.State {
	return r.Store.State()
}

func (r *rig) assign(groups ...shard.Group) {
	expect.NoError(r.t, r.Store.UpdateAssignment(r.t.Context(), func(_ *ledger.State, a *shard.Assignment) error {
		a.Groups = groups
		return nil
	}))
}

func (r *rig) order(count int) {
	expect.NoError(r.t, r.Store.UpdateOrders(r.t.Context(), func(state *ledger.State, orders *ledger.Orders) error {
		orders.Add(state.Records["g"], count, time.Now())
		return nil
	}))
}

func (r *rig) editDrains(ctx context.Context, edit func(*ledger.Drains)) error {
	return r.Store.UpdateExistingDrains(ctx, edit)
}

func (r *rig) editRecord(edit func(*ledger.Record)) {
	expect.NoError(r.t, r.Store.UpdateRecord(r.t.Context(), "g", func(_ *ledger.State, record *ledger.Record) error {
		edit(record)
		return nil
	}))
}

// admit begins a drain whose plan has room for the given pods.
func (r *rig) admit(node string, pods ...*corev1.Pod) {
	drain := ledger.Drain{
		Node: node, Instance: r.node(node).Spec.ProviderID, Group: "g", Busy: len(pods) > 0,
		Started: time.Now(), Deadline: time.Now().Add(ledger.DrainDeadline),
	}
	for _, pod := range pods {
		drain.Moves = append(drain.Moves, ledger.Move{Pod: pod.UID})
	}
	expect.NoError(r.t, r.editDrains(r.t.Context(), func(drains *ledger.Drains) { drains.Admit(drain) }))
}

func (r *rig) lose(configMap string) {
	expect.NoError(r.t, r.api.CoreV1().ConfigMaps("state").Delete(r.t.Context(), configMap, metav1.DeleteOptions{}))
	synctest.Wait()
}

func (r *rig) node(name string) *corev1.Node {
	return expect.Must(r.api.CoreV1().Nodes().Get(r.t.Context(), name, metav1.GetOptions{}))
}

func (r *rig) editNode(name string, edit func(*corev1.Node)) {
	node := r.node(name)
	edit(node)
	expect.Must(r.api.CoreV1().Nodes().Update(r.t.Context(), node, metav1.UpdateOptions{}))
}

// pod runs a pod with a grace period of 100 s, under a controller of the given kind.
func (r *rig) pod(name, node, kind string, edits ...func(*corev1.Pod)) *corev1.Pod {
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: kind, Name: "owner", UID: "owner", Controller: new(true)}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{owner}},
		Spec:       corev1.PodSpec{NodeName: node, TerminationGracePeriodSeconds: new(int64(100)), Containers: []corev1.Container{{Name: "c"}}},
	}
	for _, edit := range edits {
		edit(pod)
	}
	pod = expect.Must(r.api.CoreV1().Pods("default").Create(r.t.Context(), pod, metav1.CreateOptions{}))
	pod.Status.Phase = corev1.PodRunning
	return expect.Must(r.api.CoreV1().Pods("default").UpdateStatus(r.t.Context(), pod, metav1.UpdateOptions{}))
}

func (r *rig) end(pods ...string) {
	for _, name := range pods {
		expect.NoError(r.t, r.api.CoreV1().Pods("default").Delete(r.t.Context(), name, *metav1.NewDeleteOptions(0)))
	}
}

// wantEvictions compares the attempts since the last call.
func (r *rig) wantEvictions(want ...string) {
	r.t.Helper()
	r.edit(func() {
		expect.Equivalent(r.t, "evictions", slices.Sorted(slices.Values(r.evictions)), want)
		r.evictions = nil
	})
}

func (r *rig) wantPhases(want ...ledger.Phase) {
	r.t.Helper()
	var phases []ledger.Phase
	for _, drain := range r.state().Drains.Entries {
		phases = append(phases, drain.Phase)
	}
	expect.Equivalent(r.t, "phases", phases, want)
}

func (r *rig) wantStats(want sim.Stats) {
	r.t.Helper()
	expect.Equivalent(r.t, "the cloud", expect.Must(r.sim.Stats(r.t.Context(), "g")), want)
}

func (r *rig) wantEvent(text string) {
	r.t.Helper()
	var seen []string
	for len(r.events.Events) > 0 {
		if seen = append(seen, <-r.events.Events); strings.Contains(seen[len(seen)-1], text) {
			return
		}
	}
	r.t.Errorf("no event says %q: %q", text, seen)
}

// wantTaints compares a node's taints, and the word "cordon".
func (r *rig) wantTaints(name string, want ...string) {
	r.t.Helper()
	var got []string
	for _, taint := range r.node(name).Spec.Taints {
		got = append(got, taint.Key)
	}
	if r.node(name).Spec.Unschedulable {
		got = append(got, "cordon")
	}
	expect.Equivalent(r.t, "taints of "+name, got, want)
}
