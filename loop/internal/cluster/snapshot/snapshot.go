// Package snapshot is the API objects that the planners need, at one moment: it
// takes them from a cluster, and writes and reads them as files.
package snapshot

import (
	"cmp"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
)

// Object is an API object. It is typed, unless its API is optional.
type Object = observe.Object

// Snapshot has one version of each object. The zero value is empty.
type Snapshot struct {
	// Time is zero if the objects did not come from a snapshot, and so may lack whole kinds.
	Time    time.Time
	Objects []Object
	Buffers []Buffer
	// Notes tell of what was left out or assumed.
	Notes []string

	positions map[identity]int
	// manifests are the objects that no API server has seen, until Admit does its part.
	manifests map[Object]bool
	// unknownKinds has the kind of each object that was read and is of no built-in type.
	unknownKinds []string
}

// Buffer is a CapacityBuffer with its references resolved.
type Buffer struct {
	Name  string      `json:"name"`
	Count int         `json:"count"`
	Pod   *corev1.Pod `json:"pod"`
}

type identity struct {
	kind reflect.Type
	// api tells unstructured objects apart.
	api             *optional.API
	namespace, name string
}

func identityOf(o Object) identity {
	return identity{reflect.TypeOf(o), apiOf(o), o.GetNamespace(), o.GetName()}
}

// put replaces an earlier version. An object without a UID gets that one's, or else a new one.
func (s *Snapshot) put(o Object) {
	if s.positions == nil {
		s.positions, s.manifests = map[identity]int{}, map[Object]bool{}
	}
	if i, known := s.positions[identityOf(o)]; known {
		o.SetUID(cmp.Or(o.GetUID(), s.Objects[i].GetUID()))
		s.Objects[i] = o
		return
	}
	if o.GetUID() == "" {
		o.SetUID(types.UID(kindOf(o) + "/" + o.GetNamespace() + "/" + o.GetName()))
	}
	s.positions[identityOf(o)] = len(s.Objects)
	s.Objects = append(s.Objects, o)
}

func (s *Snapshot) has(o Object) bool {
	_, known := s.positions[identityOf(o)]
	return known
}

func (s *Snapshot) remove(o Object) {
	if i, known := s.positions[identityOf(o)]; known {
		last := s.Objects[len(s.Objects)-1]
		s.Objects[i] = last
		s.positions[identityOf(last)] = i
		s.Objects = s.Objects[:len(s.Objects)-1]
		delete(s.positions, identityOf(o))
	}
}

func (s *Snapshot) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// All returns the objects of one type.
func All[T Object](s *Snapshot) (all []T) {
	for _, o := range s.Objects {
		if typed, is := o.(T); is {
			all = append(all, typed)
		}
	}
	return all
}

func kindOf(o runtime.Object) string {
	if api := apiOf(o); api != nil {
		return api.Kind
	}
	return reflect.TypeOf(o).Elem().Name()
}

// apiOf returns nil for a typed object.
func apiOf(o runtime.Object) *optional.API {
	return optional.Find(o.GetObjectKind().GroupVersionKind())
}
