//go:build e2e

package chart

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// home is the namespace of a release that is only rendered.
const home = "scaling"

type manifests []unstructured.Unstructured

func template(values ...string) ([]byte, error) {
	return helm(append([]string{"template", releaseName, chartDir, "--namespace=" + home}, values...)...)
}

func render(t *testing.T, values ...string) manifests {
	t.Helper()
	text, err := template(values...)
	expect.NoError(t, err)
	return decode(t, text)
}

func decode(t *testing.T, text []byte) (all manifests) {
	t.Helper()
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var object unstructured.Unstructured
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return all
		}
		expect.NoError(t, err)
		all = append(all, object)
	}
}

// ofKind refuses a field that T does not have.
func ofKind[T any](t *testing.T, all manifests, kind string) (found []T) {
	t.Helper()
	for _, object := range all {
		if object.GetKind() == kind {
			var typed T
			expect.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &typed, true))
			found = append(found, typed)
		}
	}
	return found
}

func only[T any](t *testing.T, all manifests, kind string) T {
	t.Helper()
	found := ofKind[T](t, all, kind)
	if len(found) != 1 {
		t.Fatalf("the chart has %d objects of kind %s, want 1", len(found), kind)
	}
	return found[0]
}

func (all manifests) pod(t *testing.T) corev1.PodTemplateSpec {
	t.Helper()
	return only[appsv1.StatefulSet](t, all, "StatefulSet").Spec.Template
}

// roles includes the ClusterRoles, which have no namespace.
func (all manifests) roles(t *testing.T) []rbacv1.Role {
	t.Helper()
	return append(ofKind[rbacv1.Role](t, all, "ClusterRole"), ofKind[rbacv1.Role](t, all, "Role")...)
}

func (all manifests) configMap(t *testing.T, name string) map[string]string {
	t.Helper()
	for _, configMap := range ofKind[corev1.ConfigMap](t, all, "ConfigMap") {
		if configMap.Name == name {
			return configMap.Data
		}
	}
	t.Fatalf("the chart has no ConfigMap %s", name)
	return nil
}

// normal returns YAML or JSON text in one spelling.
func normal(t *testing.T, text []byte) string {
	t.Helper()
	var value any
	expect.NoError(t, yaml.Unmarshal(text, &value))
	spelled, err := json.MarshalIndent(value, "", " ")
	expect.NoError(t, err)
	return string(spelled)
}
