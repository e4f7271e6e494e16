//go:build e2e

package clusterapi

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/providers/internal/manage"
)

// groupLabel is one that Cluster API copies from a Machine to its Node.
const groupLabel = "node.cluster.x-k8s.io/group"

// group is the one node group of a Cluster. The two share their name with their namespace.
type group struct {
	*manage.Site
	// workload is the cluster that its Nodes join.
	workload *harness.Cluster
	kind     string
	// kubeconfig has no rights but those that the docs ask for.
	kubeconfig string
}

// newGroup makes an empty group.
func newGroup(t *testing.T, management, workload *harness.Cluster, kind string) *group {
	g := &group{Site: manage.In(t, management, harness.NewNamespace(t, management.Client)), workload: workload, kind: kind}
	g.kubeconfig = g.Grant("../../../docs/examples/clusterapi-role.yaml")
	g.addCluster()

	const capacity = `capacity: {cpu: "4", memory: 16Gi}`
	labels := fmt.Sprintf(`{cluster.x-k8s.io/cluster-name: %[1]s, %[2]s: %[1]s}`, g.Namespace, groupLabel)
	infrastructure, rest := "StandInMachineTemplate", "selector: {matchLabels: "+labels+"}"
	if kind == "MachinePool" {
		infrastructure, rest = "StandInMachinePool", ""
		g.addStandIn(infrastructure, `spec: {}, status: {ready: true, infrastructureMachineKind: StandInMachine, `+capacity+`}`)
	} else {
		g.addStandIn(infrastructure, `spec: {template: {spec: {}}}, status: {`+capacity+`}`)
	}
	if kind == "MachineDeployment" {
		rest += "\n  rollout: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}"
	}
	// No admission webhook runs, so this spells out what one would fill in.
	g.Create(fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: %[1]s
metadata:
  name: %[2]s
  labels: {cluster.x-k8s.io/cluster-name: %[2]s}
  annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "9"}
spec:
  clusterName: %[2]s
  replicas: 0
  template:
    metadata: {labels: %[3]s}
    spec:
      clusterName: %[2]s
      bootstrap: {dataSecretName: none}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: %[4]s, name: stand-in}
  %[5]s`, kind, g.Namespace, labels, infrastructure, rest))
	return g
}

// addCluster also writes the status that the Cluster controller would. Only under
// a control plane does the Machine controller drain and delete Nodes.
func (g *group) addCluster() {
	g.Create(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s-kubeconfig}, stringData: {value: %q}}`, g.Namespace, g.ReadFile(g.workload.Kubeconfig)))
	g.addStandIn("StandInControlPlane", `status: {externalManagedControlPlane: true}`)
	g.Create(fmt.Sprintf(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: %s},
  spec: {controlPlaneRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: StandInControlPlane, name: stand-in}}}`, g.Namespace))
	g.patch("Cluster", `{"status": {"initialization": {"infrastructureProvisioned": true, "controlPlaneInitialized": true}, "conditions": [
		{"type": "ControlPlaneInitialized", "status": "True", "reason": "Initialized", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`, "status")
}

func (g *group) addStandIn(kind, fields string) {
	g.Create(fmt.Sprintf(`{apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: %s, metadata: {name: stand-in}, %s}`, kind, fields))
}

func (g *group) id() string { return g.kind + "/" + g.Namespace + "/" + g.Namespace }

func (g *group) filter() string {
	return "clusterapi:namespace=" + g.Namespace + ",clusterName=" + g.Namespace
}

func (g *group) client(kind string) dynamic.ResourceInterface {
	return g.Objects.Resource(schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: "v1beta2", Resource: strings.ToLower(kind) + "s"}).Namespace(g.Namespace)
}

func (g *group) patch(kind, patch string, subresource ...string) {
	g.Helper()
	_, err := g.client(kind).Patch(g.Context(), g.Namespace, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	g.Must(err)
}

func (g *group) resize(size int) { g.patch(g.kind, fmt.Sprintf(`{"spec": {"replicas": %d}}`, size)) }

func (g *group) size() int {
	object, err := g.client(g.kind).Get(g.Context(), g.Namespace, metav1.GetOptions{})
	g.Must(err)
	size, _, err := unstructured.NestedInt64(object.Object, "spec", "replicas")
	g.Must(err)
	return int(size)
}

// machines returns the names of all, which are also their Nodes' names, and of those marked for removal. Both are sorted.
func (g *group) machines() (all, marked []string) {
	list, err := g.client("Machine").List(g.Context(), metav1.ListOptions{})
	g.Must(err)
	for _, machine := range list.Items {
		all = append(all, machine.GetName())
		if _, found := machine.GetAnnotations()["cluster.x-k8s.io/delete-machine"]; found {
			marked = append(marked, machine.GetName())
		}
	}
	return all, marked
}
