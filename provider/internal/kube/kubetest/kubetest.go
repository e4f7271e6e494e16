// Package kubetest lets the in-memory API store custom resources.
package kubetest

import (
	"encoding/json"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// Register adds a kind with no schema. Call it before the first request, and with
// another Tag each time: a scheme needs one Go type for each kind.
func Register[Tag any](kind schema.GroupVersionKind) {
	scheme.Scheme.AddKnownTypeWithName(kind, &custom[Tag]{})
	scheme.Scheme.AddKnownTypeWithName(kind.GroupVersion().WithKind(kind.Kind+"List"), &customList[Tag]{})
	metav1.AddToGroupVersion(scheme.Scheme, kind.GroupVersion())
}

type custom[Tag any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              map[string]any `json:"spec,omitempty"`
	Status            map[string]any `json:"status,omitempty"`
	// A MachineClass has this in place of a spec.
	NodeTemplate map[string]any `json:"nodeTemplate,omitempty"`
}

type customList[Tag any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []custom[Tag] `json:"items"`
}

func (c *custom[Tag]) DeepCopyObject() runtime.Object     { return clone(c) }
func (c *customList[Tag]) DeepCopyObject() runtime.Object { return clone(c) }

func clone[T any](original *T) *T {
	data, err := json.Marshal(original)
	utilruntime.Must(err)
	copied := new(T)
	utilruntime.Must(json.Unmarshal(data, copied))
	return copied
}

// Transport is a function that serves as an http.RoundTripper.
type Transport func(*http.Request) (*http.Response, error)

// RoundTrip calls the function.
func (f Transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
