package simulator

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"
)

var interner Interner

func parse[T any](t testing.TB, text string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), object); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return object
}

// apiNode returns a node of 4 cores, 8 GiB, 1 GPU and 4 pod slots.
func apiNode(name, zone string) *corev1.Node {
	node := &corev1.Node{}
	node.Name, node.Labels = name, map[string]string{corev1.LabelHostname: name}
	if zone != "" {
		node.Labels["zone"] = zone
	}
	node.Status.Allocatable = corev1.ResourceList{
		"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("4"), "x/gpu": resource.MustParse("1"),
	}
	return node
}

func requesting(list string) string { return "resources: {requests: {" + list + "}}" }

// podOn describes a pod of an app; the node may be empty.
func podOn(node, app, spec string) string {
	return fmt.Sprintf("metadata: {namespace: default, labels: {app: %s}}, spec: {nodeName: %q, %s}", app, node, spec)
}

func nodeTerms(terms string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
}

func podTerms(kind, terms string) string {
	return "affinity: {" + kind + ": {requiredDuringSchedulingIgnoredDuringExecution: [" + terms + "]}}"
}

func term(app, topologyKey, more string) string {
	return fmt.Sprintf("{labelSelector: {matchLabels: {app: %s}}, topologyKey: %s, %s}", app, topologyKey, more)
}

func spreading(app, more string) string {
	return "topologySpreadConstraints: [" + term(app, "zone", "maxSkew: 1, whenUnsatisfiable: DoNotSchedule, "+more) + "]"
}
