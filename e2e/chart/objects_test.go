//go:build e2e

package chart

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// objects has a client for each kind that was added.
type objects struct {
	*cluster
	byKind map[string]dynamic.ResourceInterface
}

// definition is of a kind that has any fields, and a size.
const definition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {plural: %[1]s, kind: %[3]s}
  versions:
  - name: %[4]s
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
`

// addObjects creates a file's objects in the cluster's namespace. Each must be of another kind,
// which is defined until the test ends unless it is a core one. One without a name only defines its kind.
func (c *cluster) addObjects(file string) objects {
	c.t.Helper()
	text := read(c.t, file)
	added := objects{c, map[string]dynamic.ResourceInterface{}}
	for _, object := range decode(c.t, text) {
		if kind := object.GroupVersionKind(); kind.Group != "" {
			resource, _ := meta.UnsafeGuessKindToResource(kind)
			crd := decode(c.t, fmt.Appendf(nil, definition, resource.Resource, kind.Group, kind.Kind, kind.Version))[0]
			crds := c.create(crd, "")
			c.t.Cleanup(func() { expect.NoError(c.t, crds.Delete(c.ctx, crd.GetName(), metav1.DeleteOptions{})) })
		}
		if object.GetName() != "" {
			added.byKind[object.GetKind()] = c.create(object, c.Namespace)
		}
	}
	return added
}

func (c *cluster) create(object unstructured.Unstructured, namespace string) dynamic.ResourceInterface {
	c.t.Helper()
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	client := dynamic.NewForConfigOrDie(c.Config).Resource(resource).Namespace(namespace)
	c.until(object.GetKind()+" to be served", func() error {
		_, err := client.Create(c.ctx, &object, metav1.CreateOptions{})
		return err
	})
	return client
}

func (o objects) replicas(kind, name string, want int64) func() error {
	return func() error {
		object, err := o.byKind[kind].Get(o.ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if got, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas"); got != want {
			return fmt.Errorf("%s %s has %d replicas, want %d", kind, name, got, want)
		}
		return nil
	}
}
