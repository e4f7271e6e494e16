package memapi

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// customObject is an object of any custom resource. Unlike the built-in ones, it is stored with its kind.
type customObject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              map[string]any `json:"spec,omitempty"`
	Status            map[string]any `json:"status,omitempty"`
}

func (o *customObject) DeepCopyObject() runtime.Object {
	return &customObject{o.TypeMeta, *o.DeepCopy(), runtime.DeepCopyJSON(o.Spec), runtime.DeepCopyJSON(o.Status)}
}

type customList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []customObject `json:"items"`
}

func (l *customList) DeepCopyObject() runtime.Object {
	copied := &customList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		copied.Items = append(copied.Items, *clone(&l.Items[i]))
	}
	return copied
}

// Install serves a custom resource from now on, with a status subresource and without a schema.
func (s *Server) Install(kind schema.GroupVersionKind, plural string) {
	s.store.mutex.Lock()
	defer s.store.mutex.Unlock()
	name := kind.GroupVersion().WithResource(plural)
	s.served = maps.Clone(s.served)
	s.served[name] = resource{name, kind.GroupKind(), reflect.TypeFor[customObject](), reflect.TypeFor[customList]()}
}

// resources returns a map that is never changed.
func (s *Server) resources() map[schema.GroupVersionResource]resource {
	s.store.mutex.Lock()
	defer s.store.mutex.Unlock()
	return s.served
}

// The groups are: API group and version.
var discoveryPath = regexp.MustCompile(`^/apis/([^/]+)(?:/([^/]+))?$`)

// discover returns the page of an API group, or with a version the page of its resources.
func (s *Server) discover(group, version string) (*http.Response, error) {
	var page struct {
		Versions  []metav1.GroupVersionForDiscovery `json:"versions,omitempty"`
		Resources []metav1.APIResource              `json:"resources,omitempty"`
	}
	for _, r := range s.resources() {
		served := metav1.GroupVersionForDiscovery{GroupVersion: r.GroupVersion().String(), Version: r.Version}
		switch {
		case r.Group != group:
		case r.Version == version:
			page.Resources = append(page.Resources, metav1.APIResource{Name: r.Resource, Kind: r.kind.Kind})
		case version == "" && !slices.Contains(page.Versions, served):
			page.Versions = append(page.Versions, served)
		}
	}
	if len(page.Versions)+len(page.Resources) == 0 {
		return nil, errNoSuchPath
	}
	slices.SortFunc(page.Versions, func(a, b metav1.GroupVersionForDiscovery) int { return strings.Compare(a.Version, b.Version) })
	slices.SortFunc(page.Resources, func(a, b metav1.APIResource) int { return strings.Compare(a.Name, b.Name) })
	text, err := json.Marshal(page)
	return bytesResponse(http.StatusOK, runtime.ContentTypeJSON, text), err
}
