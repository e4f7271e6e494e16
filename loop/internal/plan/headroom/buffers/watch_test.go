package buffers

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/loop/internal/plan/headroom"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	groupPath    = "/apis/autoscaling.x-k8s.io/v1beta1"
	listPath     = groupPath + "/capacitybuffers"
	templatePath = "/api/v1/namespaces/ns/podtemplates/t"
	quotasPath   = "/api/v1/namespaces/ns/resourcequotas"
	twoCores     = "{containers: [{resources: {limits: {cpu: 2, memory: 1Gi}}}]}"
	threePods    = "{podTemplateRef: {name: t}, replicas: 3}"
)

// fixture is an API server of canned pages, and what Watch made of it.
type fixture struct {
	sync.Mutex
	pages               map[string]string
	failures            map[string]int
	requests, published int
	rules               []headroom.Rule
	buffers             []Buffer
	problems            []string
	// written has the body of each update.
	written [][]byte
}

func (r *fixture) RoundTrip(request *http.Request) (*http.Response, error) {
	r.Lock()
	defer r.Unlock()
	r.requests++
	w := httptest.NewRecorder()
	if request.Method == http.MethodPut {
		body, err := io.ReadAll(request.Body)
		r.written = append(r.written, body)
		w.Header().Set("Content-Type", "application/json")
		w.Body.Write(body)
		return w.Result(), err
	}
	page, found := r.pages[request.URL.Path]
	if code := r.failures[request.URL.Path]; code != 0 || !found {
		w.WriteHeader(cmp.Or(code, http.StatusNotFound))
		return w.Result(), nil
	}
	text, err := yaml.YAMLToJSON([]byte(page))
	w.Header().Set("Content-Type", "application/json")
	w.Body.Write(text)
	return w.Result(), err
}

func start(t *testing.T) *fixture {
	r := &fixture{failures: map[string]int{}, pages: map[string]string{
		quotasPath:   "{kind: ResourceQuotaList, items: []}",
		templatePath: "{kind: PodTemplate, metadata: {name: t, generation: 7}, template: {spec: " + twoCores + "}}",
		"/apis/apps/v1/namespaces/ns/deployments/d":         "{kind: Deployment, spec: {replicas: 11, template: {spec: " + twoCores + "}}}",
		"/apis/batch/v1/namespaces/ns/jobs/j":               "{kind: Job, spec: {parallelism: 8, template: {spec: " + twoCores + "}}}",
		"/apis/example.com":                                 "{versions: [{version: v2}, {version: v1}]}",
		"/apis/example.com/v1":                              "{resources: [{name: fleets/status, kind: Fleet}, {name: fleets, kind: Fleet}]}",
		"/apis/example.com/v1/namespaces/ns/fleets/f/scale": "{kind: Scale, spec: {replicas: 40}, status: {selector: a=b}}",
		"/api/v1/namespaces/ns/pods":                        "{kind: PodList, items: [{kind: Pod, spec: " + twoCores + "}]}",
	}}
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	go Watch(ctx, r.config(), simulator.NewInterner(), time.Minute, Handlers{
		Rules:  func(rules []headroom.Rule) { r.locked(func() { r.rules, r.published = rules, r.published+1 }) },
		Polled: func(buffers []Buffer) { r.locked(func() { r.buffers = buffers }) },
		Problem: func(o corev1.ObjectReference, err error) {
			r.locked(func() { r.problems = append(r.problems, o.Name+": "+err.Error()) })
		},
	})
	synctest.Wait()
	return r
}

func (r *fixture) config() *rest.Config {
	return &rest.Config{Host: "http://api.invalid", Transport: r, QPS: -1}
}

func (r *fixture) locked(f func()) {
	r.Lock()
	defer r.Unlock()
	f()
}

// after makes a change, and lets three polls see it.
func (r *fixture) after(change func()) {
	r.locked(change)
	time.Sleep(3 * time.Minute)
	synctest.Wait()
}

func (r *fixture) install(specs ...string) {
	items := ""
	for i, spec := range specs {
		items += fmt.Sprintf("{apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityBuffer, metadata: {namespace: ns, name: b%d}, spec: %s},", i, spec)
	}
	r.pages[groupPath] = "{resources: [{name: capacitybuffers, kind: CapacityBuffer}]}"
	r.pages[listPath] = "{kind: CapacityBufferList, items: [" + items + "]}"
}

func (r *fixture) expect(t *testing.T, problems int, counts ...int) {
	t.Helper()
	var got []int
	for _, rule := range r.rules {
		got = append(got, rule.Count)
	}
	if !slices.Equal(got, counts) || len(r.problems) != problems {
		t.Fatalf("got counts %v and problems %q, want %v and %d", got, r.problems, counts, problems)
	}
}

func TestCounts(t *testing.T) {
	const deployment = "scalableRef: {apiGroup: apps, kind: Deployment, name: d}, "
	for spec, want := range map[string]int{
		"podTemplateRef: {name: t}, replicas: 3, provisioningStrategy: " + activeCapacity: 3,
		"podTemplateRef: {name: t}, replicas: 2000000000":                                 100_000,
		"podTemplateRef: {name: t}, limits: {cpu: 11, memory: 9Gi, a.io/gpu: 0}":          5,
		"podTemplateRef: {name: t}, replicas: 9, limits: {memory: 4Gi}":                   4,
		deployment + "percentage: 20":                                                     3,
		deployment + "percentage: 20, replicas: 5":                                        5,
		deployment + "percentage: 200, replicas: 5":                                       22,
		"scalableRef: {apiGroup: batch, kind: Job, name: j}, percentage: 50":              4,
		"scalableRef: {apiGroup: example.com, kind: Fleet, name: f}, percentage: 10":      4,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t)
			r.after(func() { r.install("{" + spec + "}") })
			r.expect(t, 0, want)
			if rule := r.rules[0]; rule.Name != "ns/b0" || rule.Pod.Shape.Requests.MilliCPU != 2000 {
				t.Errorf("%s: %s requests %+v", spec, rule.Name, rule.Pod.Shape.Requests)
			}
		})
	}
}

func TestBadBufferIsReportedOnceAndSkipped(t *testing.T) {
	for spec, want := range map[string]string{
		"replicas: 1":                  "exactly one",
		"replicas: many":               "invalid spec",
		"podTemplateRef: {name: t}":    "give replicas",
		"podTemplateRef: {name: gone}": "podTemplateRef",
		"podTemplateRef: {name: a/b}":  "invalid name",
		"podTemplateRef: {name: t}, provisioningStrategy: standby":     "not supported",
		"podTemplateRef: {name: t}, limits: {cpu: '1e-999999999'}":     "not a usable amount",
		"scalableRef: {apiGroup: apps/v1, kind: Deployment, name: d}":  "without a version",
		"scalableRef: {apiGroup: example.com, kind: Missing, name: d}": "no such kind",
	} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t)
			r.after(func() { r.install("{"+spec+"}", threePods) })
			r.expect(t, 1, 3)
			if got := r.problems[0]; !strings.HasPrefix(got, "b0: ") || !strings.Contains(got, want) {
				t.Errorf("%s: got %q, want %q", spec, got, want)
			}
		})
	}
}

func TestLifeCycle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.after(func() {})
		if r.requests != 4 || r.published != 1 {
			t.Errorf("without the CRD, four polls made %d requests and published %d times", r.requests, r.published)
		}
		r.after(func() { r.failures[listPath] = http.StatusForbidden })
		r.expect(t, 0)
		r.after(func() { r.install(threePods) })
		r.expect(t, 1)
		r.after(func() { clear(r.failures) })
		r.expect(t, 1, 3)
		r.after(func() { r.failures[listPath] = http.StatusServiceUnavailable })
		r.expect(t, 2, 3)
		r.after(func() { r.failures = map[string]int{templatePath: http.StatusInternalServerError} })
		r.expect(t, 3, 3)
		r.after(func() { r.failures[templatePath] = http.StatusForbidden })
		r.expect(t, 4)
		if r.published != 3 {
			t.Errorf("published %d times, want 3", r.published)
		}
	})
}

func TestPodKeepsOnlyItsNodeRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.after(func() {
			r.install(threePods)
			r.pages[templatePath] = `
kind: PodTemplate
template:
  metadata: {labels: {app: a}}
  spec:
    containers: [{resources: {requests: {cpu: 1}}}]
    volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]
    tolerations: [{key: gpu, operator: Exists}]
    topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
    affinity:
      podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: a}}}]}
      nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]}}`
		})
		r.expect(t, 0, 3)
		size := simulator.Resources{MilliCPU: 1000, Pods: 1}
		w := simulator.NewWorld(&simulator.Snapshot{Nodes: []*simulator.NodeInfo{
			{Node: &simulator.Node{Name: "a", Allocatable: size}},
			{Node: &simulator.Node{Name: "b", Allocatable: size, Labels: map[string]string{"gpu": "x"}, Taints: []corev1.Taint{{Key: "gpu", Effect: "NoSchedule"}}}},
		}})
		if node, ok := w.FirstFit(r.rules[0].Pod); !ok || node != 1 || r.rules[0].Pod.Labels.Has("app") {
			t.Errorf("placed on node %d (%v) with labels %v", node, ok, r.rules[0].Pod.Labels)
		}
	})
}

func TestTheHeadroomPodHasThePreemptionPolicyOfItsClass(t *testing.T) {
	const classPath = "/apis/scheduling.k8s.io/v1/priorityclasses/polite"
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		expect := func(when string, problems int, never bool) {
			t.Helper()
			r.expect(t, problems, 3)
			if got := r.rules[0].Pod.Shape.NeverPreempts; got != never {
				t.Errorf("%s: NeverPreempts is %t", when, got)
			}
		}
		r.after(func() {
			r.pages[templatePath] = "{kind: PodTemplate, template: {spec: {priorityClassName: polite, " + twoCores[1:] + "}}"
			r.pages[classPath] = "{kind: PriorityClass, preemptionPolicy: Never}"
			r.install(threePods)
		})
		expect("read", 0, true)
		r.after(func() { r.failures[classPath] = http.StatusServiceUnavailable })
		expect("in an outage", 1, true)
		r.after(func() { r.failures[classPath] = http.StatusForbidden })
		expect("forbidden", 1, false)
	})
}
