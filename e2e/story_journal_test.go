//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// journal has every version of every object, so that a test misses nothing between two looks.
type journal[T metav1.Object] struct {
	mu      sync.Mutex
	entries []entry[T]
}

type entry[T metav1.Object] struct {
	object T
	gone   bool
}

func (s *story) keepJournals(background *sync.WaitGroup) {
	s.t.Helper()
	simulated := func(o *metav1.ListOptions) { o.LabelSelector = sim.GroupLabel }
	for informer, handler := range map[cache.SharedIndexInformer]cache.ResourceEventHandler{
		coreinformers.NewPodInformer(s.Client, s.Namespace, 0, nil):        s.pods.handler(),
		coreinformers.NewFilteredNodeInformer(s.Client, 0, nil, simulated): s.nodes.handler(),
	} {
		_, err := informer.AddEventHandler(handler)
		expect.NoError(s.t, err)
		background.Go(func() { informer.RunWithContext(s.ctx) })
		if !cache.WaitForCacheSync(s.ctx.Done(), informer.HasSynced) {
			s.t.Fatal("a watch did not start")
		}
	}
}

func (j *journal[T]) handler() cache.ResourceEventHandler {
	write := func(object any, gone bool) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		j.entries = append(j.entries, entry[T]{object.(T), gone})
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { write(object, false) },
		UpdateFunc: func(_, object any) { write(object, false) },
		DeleteFunc: func(object any) { write(object, true) },
	}
}

func (j *journal[T]) all() []entry[T] {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.entries
}

func (j *journal[T]) now() []T {
	latest := map[types.UID]T{}
	for _, e := range j.all() {
		if latest[e.object.GetUID()] = e.object; e.gone {
			delete(latest, e.object.GetUID())
		}
	}
	return slices.Collect(maps.Values(latest))
}

func (j *journal[T]) countNow(is func(T) bool) int {
	return len(slices.DeleteFunc(j.now(), func(object T) bool { return !is(object) }))
}

func (j *journal[T]) countEver(was func(entry[T]) bool) int {
	found := sets.New[types.UID]()
	for _, e := range j.all() {
		if was(e) {
			found.Insert(e.object.GetUID())
		}
	}
	return len(found)
}

// first returns a resourceVersion. With one etcd, those of pods and nodes are on one scale.
func (j *journal[T]) first(was func(entry[T]) bool) (int, error) {
	entries := j.all()
	if i := slices.IndexFunc(entries, was); i >= 0 {
		return strconv.Atoi(entries[i].object.GetResourceVersion())
	}
	return 0, fmt.Errorf("not among %d changes", len(entries))
}

// happening counts the pods or nodes to which something has happened, and knows when it first did.
type happening struct {
	measure
	first func(*story) (int, error)
}

func happened[T metav1.Object](name string, in func(*story) *journal[T], was func(entry[T]) bool) happening {
	return happening{
		measure{name: name, rising: true, read: func(s *story) (int, error) { return in(s).countEver(was), nil }},
		func(s *story) (int, error) { return in(s).first(was) },
	}
}

func toPods(what, apps string, was func(entry[*corev1.Pod]) bool) happening {
	return happened("pods of "+apps+" "+what, func(s *story) *journal[*corev1.Pod] { return &s.pods },
		func(e entry[*corev1.Pod]) bool { return inApps(apps, e.object) && was(e) })
}

func toNodes(what, groups string, was func(entry[*corev1.Node]) bool) happening {
	return happened("nodes of "+groups+" "+what, func(s *story) *journal[*corev1.Node] { return &s.nodes },
		func(e entry[*corev1.Node]) bool { return inGroups(groups, e.object) && was(e) })
}

// inOrder is true when each thing has happened, and first did so after the one before it.
func inOrder(things ...happening) fact {
	return func(s *story) error {
		previous := 0
		for i, thing := range things {
			at, err := thing.first(s)
			if err != nil {
				return fmt.Errorf("%s: %w", thing.name, err)
			}
			if at <= previous {
				return fmt.Errorf("%q came before %q: %w", thing.name, things[i-1].name, errForGood)
			}
			previous = at
		}
		return nil
	}
}
