package clusterapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube/kubetest"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
)

const (
	namespace = "fleet"
	web       = "MachineDeployment/fleet/web"

	templateKind kind = "TestMachineTemplate"
	nodeKind     kind = "Node"
)

var (
	coreAPI  = schema.GroupVersion{Group: defaultAPIGroup, Version: "v1beta2"}
	olderAPI = schema.GroupVersion{Group: "cluster.k8s.io", Version: "v1alpha1"}
	infraAPI = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1"}
)

// discovery is what the in-memory API lacks. The older API has no MachinePools.
var discovery = map[string]string{
	"/apis/" + coreAPI.Group:     `{"preferredVersion": {"version": "v1beta2"}}`,
	"/apis/" + coreAPI.String():  `{"resources": [{"name": "machinedeployments"}, {"name": "machinesets"}, {"name": "machinepools"}]}`,
	"/apis/" + olderAPI.String(): `{"resources": [{"name": "machinedeployments"}, {"name": "machinesets"}]}`,
	"/apis/" + infraAPI.Group:    `{"preferredVersion": {"version": "v2"}, "versions": [{"version": "v2"}, {"version": "v1"}]}`,
}

func register[Tag any](api schema.GroupVersion) {
	kubetest.Register[[0]Tag](api.WithKind(string(deploymentKind)))
	kubetest.Register[[1]Tag](api.WithKind(string(setKind)))
	kubetest.Register[[2]Tag](api.WithKind(string(machineKind)))
}

func TestMain(m *testing.M) {
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1] // See docs/design/testing.md.
	register[int](coreAPI)
	register[bool](olderAPI)
	kubetest.Register[int](coreAPI.WithKind(string(poolKind)))
	kubetest.Register[bool](infraAPI.WithKind(string(templateKind)))
	os.Exit(m.Run())
}

// cluster is a management cluster and its workload cluster, with no controllers. It starts
// with the MachineDeployment web, whose MachineSet web-1 has the machines a, b and c.
type cluster struct {
	*testing.T
	api                  schema.GroupVersion
	management, workload *memapi.Server
	// interceptor is read by the provider's own goroutines too.
	interceptor atomic.Pointer[interceptor]
}

func onCluster(t *testing.T, test func(*cluster)) { onAPI(t, coreAPI, test) }

func onAPI(t *testing.T, api schema.GroupVersion, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{T: t, api: api, management: memapi.New(), workload: memapi.New()}
		c.addGroup(deploymentKind, "web", 3)
		c.addSet("web-1", 1, 3)
		for _, name := range []string{"a", "b", "c"} {
			c.addMachine(name, setKind, "web-1")
			c.boot(name)
		}
		test(c)
	})
}

// eachCase runs a subtest, on a cluster of its own, for each entry of a table.
func eachCase[Case any](t *testing.T, cases map[string]Case, test func(*cluster, Case)) {
	for name, one := range cases {
		t.Run(name, func(t *testing.T) { onCluster(t, func(c *cluster) { test(c, one) }) })
	}
}

func (c *cluster) addGroup(k kind, name string, replicas int) {
	c.create(k, name, fmt.Sprintf(`{metadata: {annotations: {%s/%s: "9"}}, spec: {clusterName: shop, replicas: %d}}`, c.api.Group, maxSizeName, replicas))
}

// addSet gives the set its deployment's annotations, as the controller does.
func (c *cluster) addSet(name string, revision, replicas int) {
	c.addGroup(setKind, name, replicas)
	c.edit(setKind, name, fmt.Sprintf(`metadata: {annotations: {%s: "%d"}, ownerReferences: [%s]}`, revisionKey, revision, ownedBy(deploymentKind, "web")))
}

func ownedBy(k kind, name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: %s, name: %s, uid: u}`, k, name)
}

func (c *cluster) addMachine(name string, k kind, owner string) {
	c.create(machineKind, name, fmt.Sprintf(`metadata: {finalizers: [test/machine], labels: {%s/%s: %s}, ownerReferences: [%s]}`, c.api.Group, poolLabel, owner, ownedBy(k, owner)))
}

func (c *cluster) boot(name string) {
	spec := fmt.Sprintf(`spec: {providerID: %q}`, id(name))
	c.create(nodeKind, "node-"+name, spec)
	c.edit(machineKind, name, spec)
	c.setStatus(machineKind, name, fmt.Sprintf(`{nodeRef: {name: node-%s}, conditions: [{type: NodeHealthy, status: "True"}]}`, name))
}

func id(machine string) string { return "cloud:///zone/" + machine }

func (c *cluster) apiOf(k kind) schema.GroupVersion {
	switch k {
	case nodeKind:
		return corev1.SchemeGroupVersion
	case templateKind:
		return infraAPI
	default:
		return c.api
	}
}

func (c *cluster) client(k kind) dynamic.ResourceInterface {
	resource := c.apiOf(k).WithResource(k.resource())
	if k == nodeKind {
		return dynamic.NewForConfigOrDie(c.workload.Config()).Resource(resource)
	}
	return dynamic.NewForConfigOrDie(c.management.Config()).Resource(resource).Namespace(namespace)
}

func (c *cluster) create(k kind, name, body string) {
	c.Helper()
	object := &unstructured.Unstructured{}
	expect.NoError(c, yaml.Unmarshal([]byte(body), &object.Object))
	object.SetGroupVersionKind(c.apiOf(k).WithKind(string(k)))
	object.SetName(name)
	_, err := c.client(k).Create(c.Context(), object, metav1.CreateOptions{})
	expect.NoError(c, err)
}

// edit merges YAML into an object, or into the subresource.
func (c *cluster) edit(k kind, name, body string, subresource ...string) {
	c.Helper()
	patch, err := yaml.YAMLToJSON([]byte(body))
	expect.NoError(c, err)
	_, err = c.client(k).Patch(c.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}, subresource...)
	expect.NoError(c, err)
}

func (c *cluster) annotate(k kind, name, key, value string) {
	c.Helper()
	c.edit(k, name, fmt.Sprintf(`metadata: {annotations: {%q: %q}}`, key, value))
}

func (c *cluster) setStatus(k kind, name, status string) {
	c.Helper()
	c.edit(k, name, "status: "+status, "status")
}

func (c *cluster) startDeleting(machine string) {
	c.Helper()
	expect.NoError(c, c.client(machineKind).Delete(c.Context(), machine, metav1.DeleteOptions{}))
}

func answer(code int, body string) (*http.Response, error) {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func resizes(request *http.Request) bool { return strings.HasSuffix(request.URL.Path, "/scale") }

// config sends a patch of the scale to the object itself, whose fields have the same paths.
func (c *cluster) config() Config {
	management := c.management.Config()
	server := management.Transport
	send := func(request *http.Request) (*http.Response, error) {
		if body, found := discovery[request.URL.Path]; found {
			return answer(http.StatusOK, body)
		}
		request = request.Clone(request.Context())
		request.URL.Path = strings.TrimSuffix(request.URL.Path, "/scale")
		return server.RoundTrip(request)
	}
	management.Transport = kubetest.Transport(func(request *http.Request) (*http.Response, error) {
		if handle := c.interceptor.Load(); handle != nil && *handle != nil && !request.URL.Query().Has("watch") {
			return (*handle)(request, send)
		}
		return send(request)
	})
	return Config{Management: management, Workload: c.workload.Config()}
}

func (c *cluster) open() provider.Provider { return c.openWith(c.Context(), c.config()) }

func (c *cluster) openWith(ctx context.Context, config Config) provider.Provider {
	c.Helper()
	p, err := New(ctx, config)
	expect.NoError(c, err)
	synctest.Wait()
	return p
}

func (c *cluster) read(p provider.Provider, id string) provider.GroupState {
	c.Helper()
	synctest.Wait()
	reading, err := p.Read(c.Context(), id)
	expect.NoError(c, err)
	return reading
}

type interceptor func(request *http.Request, send kubetest.Transport) (*http.Response, error)

// intercept lets a function handle the provider's requests to the management cluster, but for its watches. Nil ends that.
func (c *cluster) intercept(handle interceptor) { c.interceptor.Store(&handle) }
