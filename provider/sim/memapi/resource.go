package memapi

import (
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// object is a stored API object. Once stored it is never changed, only replaced.
type object interface {
	runtime.Object
	metav1.Object
}

// resource is a type that the server stores.
type resource struct {
	schema.GroupVersionResource
	kind             schema.GroupKind
	itemType, listOf reflect.Type
}

var (
	podsResource = corev1.SchemeGroupVersion.WithResource("pods")
	pdbResource  = policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
)

// builtIn holds every kind of client-go's scheme that can be listed.
var builtIn = sync.OnceValue(func() map[schema.GroupVersionResource]resource {
	known := scheme.Scheme.AllKnownTypes()
	found := map[schema.GroupVersionResource]resource{}
	for kind, itemType := range known {
		listOf, listable := known[kind.GroupVersion().WithKind(kind.Kind+"List")]
		if listable && reflect.PointerTo(itemType).Implements(reflect.TypeFor[object]()) {
			plural, _ := meta.UnsafeGuessKindToResource(kind)
			found[plural] = resource{plural, kind.GroupKind(), itemType, listOf}
		}
	}
	return found
})

func (r resource) newObject() object {
	o := reflect.New(r.itemType).Interface().(object)
	if custom, is := o.(*customObject); is {
		custom.SetGroupVersionKind(r.kind.WithVersion(r.Version))
	}
	return o
}

func (r resource) newList() runtime.Object {
	list := reflect.New(r.listOf).Interface().(runtime.Object)
	if custom, is := list.(*customList); is {
		custom.SetGroupVersionKind(r.GroupVersion().WithKind(r.kind.Kind + "List"))
	}
	return list
}

func (r resource) hasSubresource(name string) bool {
	switch name {
	case "status":
		_, found := r.itemType.FieldByName("Status")
		return found
	case "binding", "eviction":
		return r.GroupVersionResource == podsResource
	}
	return name == ""
}

// section returns an object's Spec or Status, or the zero Value if its type has none.
func section(o object, name string) reflect.Value {
	return reflect.ValueOf(o).Elem().FieldByName(name)
}

func copySection(to, from object, name string) {
	if target := section(to, name); target.IsValid() {
		target.Set(section(from, name))
	}
}

func clone[T object](o T) T {
	return o.DeepCopyObject().(T)
}
