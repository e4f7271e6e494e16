package mcm

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube/kubetest"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
)

const namespace = "shoot"

var nodes = corev1.SchemeGroupVersion.WithResource("nodes")

func TestMain(m *testing.M) {
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1] // See docs/design/testing.md.
	kubetest.Register[machineDeployment](machineAPI.WithKind("MachineDeployment"))
	kubetest.Register[machineClass](machineAPI.WithKind("MachineClass"))
	kubetest.Register[machine](machineAPI.WithKind("Machine"))
	kubetest.Register[cluster](clusters.GroupVersion().WithKind("Cluster"))
	os.Exit(m.Run())
}

// seed is a control cluster and its target, with no controllers. It starts with the group web, of machines a, b and c.
type seed struct {
	*testing.T
	control, target *memapi.Server
	// intercept, if set, handles the provider's requests to either cluster.
	intercept func(*http.Request, http.RoundTripper) (*http.Response, error)
}

func onSeed(t *testing.T, test func(*seed)) {
	synctest.Test(t, func(t *testing.T) {
		s := &seed{T: t, control: memapi.New(), target: memapi.New()}
		s.addGroup("web")
		s.edit(machineDeployments, "web", `{spec: {replicas: 3}}`)
		for _, name := range []string{"a", "b", "c"} {
			s.addMachine(name)
			s.addNode(name)
		}
		test(s)
	})
}

func (s *seed) addGroup(name string) {
	s.create(machineClasses, "MachineClass", name, `nodeTemplate: {capacity: {cpu: 4, memory: 16Gi, gpu: 0}, instanceType: large, region: north, zone: north-1}`)
	s.create(machineDeployments, "MachineDeployment", name, fmt.Sprintf(`spec: {template: {metadata: {labels: {name: %[1]s}},
  spec: {class: {name: %[1]s}, nodeTemplate: {metadata: {labels: {worker.gardener.cloud/pool: %[1]s}}}}}}`, name))
}

func (s *seed) addMachine(name string) {
	s.create(machines, "Machine", name, fmt.Sprintf(`{spec: {class: {name: web}, providerID: "cloud:///region/%[1]s"},
  metadata: {labels: {name: web, node: node-%[1]s}, ownerReferences: [{apiVersion: v1, kind: MachineSet, name: web-1, uid: u, controller: true}]}}`, name))
}

func (s *seed) addNode(machine string) {
	s.create(nodes, "Node", "node-"+machine, fmt.Sprintf(`spec: {providerID: %q}`, id(machine)))
}

func id(machine string) string { return "cloud:///zone/" + machine }

func (s *seed) client(resource schema.GroupVersionResource) dynamic.ResourceInterface {
	if resource == nodes {
		return dynamic.NewForConfigOrDie(s.target.Config()).Resource(resource)
	}
	if resource == clusters {
		return dynamic.NewForConfigOrDie(s.control.Config()).Resource(resource)
	}
	return dynamic.NewForConfigOrDie(s.control.Config()).Resource(resource).Namespace(namespace)
}

func (s *seed) create(resource schema.GroupVersionResource, kind, name, body string) {
	s.Helper()
	object := &unstructured.Unstructured{}
	expect.NoError(s, yaml.Unmarshal([]byte(body), &object.Object))
	object.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
	object.SetName(name)
	_, err := s.client(resource).Create(s.Context(), object, metav1.CreateOptions{})
	expect.NoError(s, err)
	synctest.Wait()
}

// edit merges YAML into an object, or into the subresource.
func (s *seed) edit(resource schema.GroupVersionResource, name, body string, subresource ...string) {
	s.Helper()
	patch, err := yaml.YAMLToJSON([]byte(body))
	expect.NoError(s, err)
	_, err = s.client(resource).Patch(s.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}, subresource...)
	expect.NoError(s, err)
	synctest.Wait()
}

func (s *seed) annotate(resource schema.GroupVersionResource, name, key, value string) {
	s.Helper()
	s.edit(resource, name, fmt.Sprintf(`metadata: {annotations: {%q: %q}}`, key, value))
}

func (s *seed) setStatus(resource schema.GroupVersionResource, name, status string) {
	s.Helper()
	s.edit(resource, name, "status: "+status, "status")
}

func (s *seed) config(server *memapi.Server) *rest.Config {
	config, intercept := server.Config(), s.intercept
	if next := config.Transport; intercept != nil {
		config.Transport = kubetest.Transport(func(r *http.Request) (*http.Response, error) { return intercept(r, next) })
	}
	return config
}

// open scales web, unless it is given groups.
func (s *seed) open(groups ...string) provider.Provider {
	s.Helper()
	return s.openUntil(s.Context(), groups...)
}

func (s *seed) openUntil(ctx context.Context, groups ...string) provider.Provider {
	s.Helper()
	if len(groups) == 0 {
		groups = []string{"0:9:shoot.web"}
	}
	p, err := New(ctx, Config{Control: s.config(s.control), Target: s.config(s.target), Nodes: groups})
	expect.NoError(s, err)
	synctest.Wait()
	return p
}

// openAndFreeze returns a provider whose caches will learn nothing more.
func (s *seed) openAndFreeze() provider.Provider {
	s.Helper()
	ctx, freeze := context.WithCancel(s.Context())
	p := s.openUntil(ctx)
	s.read(p)
	freeze()
	synctest.Wait()
	return p
}

func (s *seed) read(p provider.Provider) provider.GroupState {
	s.Helper()
	reading, err := p.Read(s.Context(), "web")
	expect.NoError(s, err)
	return reading
}
