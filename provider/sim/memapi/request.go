package memapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

type request struct {
	method      string
	resource    resource
	key         types.NamespacedName
	subresource string
	options     metav1.ListOptions
	dryRun      bool
	contentType string
	body        []byte
}

// The groups are: API group, version, namespace, resource, name and subresource.
var resourcePath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/([^/]+))?$`)

var (
	errNoSuchPath = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
	errDryRun     = apierrors.NewBadRequest("the in-memory API has a dry run only for evictions")
)

func (s *Server) parseRequest(raw *http.Request, body []byte) (request, error) {
	r, err := s.parsePath(raw.URL.Path)
	if err != nil {
		return request{}, err
	}
	r.method, r.contentType, r.body = raw.Method, raw.Header.Get("Content-Type"), body
	query := raw.URL.Query()
	r.dryRun = query.Has("dryRun")
	if r.dryRun && r.subresource != "eviction" {
		return request{}, errDryRun
	}
	if err := metav1.Convert_url_Values_To_v1_ListOptions(&query, &r.options, nil); err != nil {
		return request{}, apierrors.NewBadRequest(err.Error())
	}
	return r, nil
}

func (s *Server) parsePath(path string) (request, error) {
	match := resourcePath.FindStringSubmatch(path)
	if match == nil {
		return request{}, errNoSuchPath
	}
	group, version, namespace, plural, name, subresource := match[1], match[2], match[3], match[4], match[5], match[6]
	if plural == "status" { // A namespace's own status looks like a resource inside it.
		namespace, plural, name, subresource = "", "namespaces", namespace, "status"
	}
	found, known := s.resources()[schema.GroupVersionResource{Group: group, Version: version, Resource: plural}]
	if !known || !found.hasSubresource(subresource) {
		return request{}, errNoSuchPath
	}
	return request{resource: found, key: types.NamespacedName{Namespace: namespace, Name: name}, subresource: subresource}, nil
}

func (r request) route() string {
	if r.key.Name == "" {
		return r.method + " collection"
	}
	return r.method + " " + cmp.Or(r.subresource, "object")
}

// decodeObject reads an object that must agree with the request's path.
func (r request) decodeObject(data []byte) (object, error) {
	o := r.resource.newObject()
	if err := decode(data, o); err != nil {
		return nil, err
	}
	if r.key.Namespace == "" || o.GetNamespace() == "" {
		o.SetNamespace(r.key.Namespace)
	}
	if o.GetNamespace() != r.key.Namespace || r.key.Name != "" && o.GetName() != r.key.Name {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the object is %s, but the path names %s", keyOf(o), r.key))
	}
	return o, nil
}

// decode reads JSON or protobuf.
func decode(data []byte, into runtime.Object) error {
	if custom, is := into.(*customObject); is {
		return json.Unmarshal(data, custom)
	}
	decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, into)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if decoded != into {
		return apierrors.NewBadRequest(fmt.Sprintf("got a %s, want a %s", kind.Kind, reflect.TypeOf(into).Elem().Name()))
	}
	into.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return nil
}

func (r request) conflict(format string, args ...any) error {
	return apierrors.NewConflict(r.resource.GroupResource(), r.key.Name, fmt.Errorf(format, args...))
}
