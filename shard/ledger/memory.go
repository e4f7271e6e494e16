package ledger

import (
	"context"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NewMemoryStore returns a store that shares nothing: its state is in this process alone, and needs no watch.
func NewMemoryStore() *Store {
	p := &memoryConfigMaps{versions: map[string]string{}}
	p.store = NewStore(p)
	return p.store
}

// memoryConfigMaps plays the API server's part in a conditional update, and the watch's.
type memoryConfigMaps struct {
	store *Store

	mu       sync.Mutex
	writes   int
	versions map[string]string
}

// List has only the Drains, which are all that a Store asks for.
func (p *memoryConfigMaps) List(context.Context, metav1.ListOptions) (*corev1.ConfigMapList, error) {
	list := &corev1.ConfigMapList{}
	if _, drains := p.store.latest(drainsName); drains.configMap != nil {
		list.Items = append(list.Items, *drains.configMap)
	}
	return list, nil
}

func (p *memoryConfigMaps) Create(_ context.Context, next *corev1.ConfigMap, _ metav1.CreateOptions) (*corev1.ConfigMap, error) {
	return next, p.conditionalWrite(next, p.put)
}

func (p *memoryConfigMaps) Update(_ context.Context, next *corev1.ConfigMap, _ metav1.UpdateOptions) (*corev1.ConfigMap, error) {
	return next, p.conditionalWrite(next, p.put)
}

func (p *memoryConfigMaps) Delete(_ context.Context, name string, options metav1.DeleteOptions) error {
	meta := metav1.ObjectMeta{Name: name, ResourceVersion: *options.Preconditions.ResourceVersion}
	return p.conditionalWrite(&corev1.ConfigMap{ObjectMeta: meta}, p.remove)
}

func (p *memoryConfigMaps) conditionalWrite(object *corev1.ConfigMap, apply func(*corev1.ConfigMap)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if object.ResourceVersion != p.versions[object.Name] {
		return apierrors.NewConflict(corev1.Resource("configmaps"), object.Name, ErrOutdated)
	}
	p.writes++
	object.ResourceVersion = strconv.Itoa(p.writes)
	apply(object)
	return nil
}

func (p *memoryConfigMaps) put(object *corev1.ConfigMap) {
	p.versions[object.Name] = object.ResourceVersion
	p.store.OnUpdate(object)
}

func (p *memoryConfigMaps) remove(object *corev1.ConfigMap) {
	delete(p.versions, object.Name)
	p.store.OnDelete(object)
}
