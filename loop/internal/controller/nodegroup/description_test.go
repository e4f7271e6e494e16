package nodegroup

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

type describedCloud struct {
	provider.Provider
	description provider.Description
}

func (c describedCloud) Describe(context.Context, string) (provider.Description, error) {
	return c.description, nil
}

func TestADescriptionHasTheBetaLabelsAndTheDeclaredResources(t *testing.T) {
	declared := corev1.ResourceList{"example.com/fuse": resource.MustParse("20")}
	cloud := describedCloud{nil, provider.Description{DeclaredResources: declared, Template: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{
		"kubernetes.io/os": "linux", "kubernetes.io/arch": "arm64", "node.kubernetes.io/instance-type": "large",
		"topology.kubernetes.io/region": "west", "topology.kubernetes.io/zone": "west-1",
	}}}}}
	description := (&Controller{ID: "g", Provider: cloud}).describe(t.Context(), nil)
	for label, want := range map[string]string{
		"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "arm64", "beta.kubernetes.io/instance-type": "large",
		"failure-domain.beta.kubernetes.io/region": "west", "failure-domain.beta.kubernetes.io/zone": "west-1",
	} {
		expect.Equivalent(t, label, description.Template.Labels[label], want)
	}
	expect.Equivalent(t, "declared resources", description.DeclaredResources, declared)
}
