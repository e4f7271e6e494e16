package observe

import (
	"context"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// everyRequest is the verbosity at which client-go logs each request.
const everyRequest = 6

// Object is a typed API object.
type Object interface {
	runtime.Object
	metav1.Object
}

// reflectorStore follows one resource with a reflector. Unlike an informer it keeps no
// objects, converts lists page by page, and hands a relist over in one piece.
type reflectorStore[O Object, T any] struct {
	watchHealth
	source  cache.ListerWatcherWithContext
	convert func(O) T
	set     func(object O, value T)
	remove  func(object O)
	// replace gets the version of the newest object, and that of the list.
	replace func(values []T, newest, listed string)
	// standIn makes a safe value for an object whose conversion panics. Without it, such an object counts as absent.
	standIn func(O) T
	// recycle, if set, gets each object once it has been handled.
	recycle func(O)
	// listing is called before each list is requested. It and bookmark may be nil.
	listing  func()
	bookmark func(version string)
	// unreadable is told of each panic. It is nil offline.
	unreadable func(error)

	resume resumePoint
}

func (m *reflectorStore[O, T]) run(ctx context.Context, unreadable func(error)) {
	m.logger = klog.FromContext(ctx)
	m.unreadable = unreadable
	source := &cache.ListWatch{ListWithContextFunc: m.list, WatchFuncWithContext: m.watch}
	// The reflector would log every retry. watchHealth logs a failure once.
	silent := klog.Logger{}
	example := reflect.New(reflect.TypeFor[O]().Elem()).Interface()
	// client-go's back-off grows to a minute. No pod would get a node for that long after an outage.
	backoff := &wait.Backoff{Duration: 750 * time.Millisecond, Factor: 2, Steps: 2, Jitter: 1}
	reflector := cache.NewReflectorWithOptions(source, example, m, cache.ReflectorOptions{Name: m.resource, Logger: &silent, Backoff: backoff})
	if !m.logger.V(everyRequest).Enabled() {
		ctx = klog.NewContext(ctx, silent)
	}
	reflector.RunWithContext(ctx)
}

func (m *reflectorStore[O, T]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents == nil {
		return m.resumeWatch(ctx, options)
	}
	m.beginList()
	options.ResourceVersion = "" // The latest. The reflector's own may be from before a restore of etcd.
	watcher, err := m.source.WatchWithContext(ctx, options)
	switch {
	case ctx.Err() != nil:
	case err == nil:
		m.noteWatch(nil)
		m.noteList(nil)
	case apierrors.IsTooManyRequests(err) || utilnet.IsConnectionRefused(err):
		// These the reflector retries. After any other error it asks for pages instead.
		m.noteList(err)
	}
	return watcher, err
}

func (m *reflectorStore[O, T]) beginList() {
	if m.listing != nil {
		m.listing()
	}
}

// list ignores the reflector's options: a list from the server's cache comes in one huge page.
func (m *reflectorStore[O, T]) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	m.beginList()
	list := &metainternalversion.List{}
	source := Source{m.resource, &cache.ListWatch{ListWithContextFunc: m.listPage}}
	version, err := source.Each(ctx, func(object Object) { list.Items = append(list.Items, m.toListItem(object.(O))) })
	if err != nil {
		return nil, err
	}
	list.ResourceVersion = version
	m.resume.justListed = true
	return list, nil
}

func (m *reflectorStore[O, T]) listPage(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	page, err := m.source.ListWithContext(ctx, options)
	if ctx.Err() == nil {
		m.noteList(err)
	}
	return page, err
}

// listItem stands for an object while a list is being gathered.
type listItem[T any] struct {
	namespace, name, version string
	value                    T
	present                  bool
}

func (s *listItem[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (s *listItem[T]) DeepCopyObject() runtime.Object   { return s }
func (s *listItem[T]) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: s.namespace, Name: s.name}
}

func (m *reflectorStore[O, T]) toListItem(object O) *listItem[T] {
	defer m.done(object)
	value, present := m.read(object)
	return &listItem[T]{object.GetNamespace(), object.GetName(), object.GetResourceVersion(), value, present}
}

func (m *reflectorStore[O, T]) done(object O) {
	if m.recycle != nil {
		m.recycle(object)
	}
}

// The methods below are the ones that the reflector calls.

func (m *reflectorStore[O, T]) Transformer() cache.TransformFunc {
	return func(object any) (any, error) {
		if full, ok := object.(O); ok {
			return m.toListItem(full), nil
		}
		return object, nil
	}
}

func (m *reflectorStore[O, T]) Add(object any) error { return m.Update(object) }

func (m *reflectorStore[O, T]) Update(object any) error {
	defer m.done(object.(O))
	m.resume.sawEvent(object.(O).GetResourceVersion())
	if value, present := m.read(object.(O)); present {
		m.set(object.(O), value)
	} else {
		m.remove(object.(O))
	}
	return nil
}

func (m *reflectorStore[O, T]) Delete(object any) error {
	defer m.done(object.(O))
	m.resume.sawEvent(object.(O).GetResourceVersion())
	m.remove(object.(O))
	return nil
}

func (m *reflectorStore[O, T]) Replace(objects []any, listed string) error {
	values := make([]T, 0, len(objects))
	var newest string
	for _, object := range objects {
		item := object.(*listItem[T])
		newest = ledger.Later(newest, item.version)
		if item.present {
			values = append(values, item.value)
		}
	}
	m.resume.sawAll(listed)
	m.replace(values, newest, listed)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listed = true
	return nil
}

func (m *reflectorStore[O, T]) Bookmark(version string) error {
	m.resume.sawAll(version)
	if m.bookmark != nil {
		m.bookmark(version)
	}
	return nil
}

func (m *reflectorStore[O, T]) Resync() error { return nil }
