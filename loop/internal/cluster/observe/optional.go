package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/simulator"
)

// WatchOptional adds the watches on the enabled optional APIs, and must be called before Run.
func (o *Observer) WatchOptional(client *optional.Client) {
	watchOptional(o, client, optional.CapacityQuotas, &o.quotas, view.NewQuota)
	o.workloads.podGroups = map[simulator.PodGroupKind]*podGroupTable{}
	o.watchPodGroups(client, optional.NativePodGroups, simulator.NativePodGroup, view.NewNativePodGroup)
	o.watchPodGroups(client, optional.CoschedulingPodGroups, simulator.CoschedulingPodGroup, view.NewCoschedulingPodGroup)
	o.watchPodGroups(client, optional.VolcanoPodGroups, simulator.VolcanoPodGroup, view.NewVolcanoPodGroup)
	watchOptional(o, client, optional.ProvisioningRequests, &o.requests, view.NewRequest)
	watchOptional(o, client, optional.PodTemplates, &o.templates, func(template *optional.Object) *view.PodTemplate {
		return view.NewPodTemplate(template, o.interner)
	})
	watchOptional(o, client, optional.PriorityClasses, &o.priorityClasses, view.NewPriorityClass)
}

// publishRequests gives the templates their priorities anew only if one of them or a class has changed.
func (o *Observer) publishRequests() view.Requests {
	if o.templates.stale || o.priorityClasses.stale {
		o.admittedTemplates = view.WithPriorities(o.templates.sorted(templatesByName), o.priorityClasses.sorted(classesByName), o.interner)
	}
	return view.Requests{All: o.requests.sorted(requestsByName), Templates: o.admittedTemplates}
}

func watchOptional[T comparable](o *Observer, client *optional.Client, api *optional.API, t *table[T], convert func(*optional.Object) T) {
	if slices.Contains(o.options.APIs, api) {
		o.watches = append(o.watches, optionalWatch{newWatch(o, OptionalSource(client, api), tableHandlers(t, convert)), api})
	}
}

// OptionalSource has the objects of an optional API, which are none while it is not served.
func OptionalSource(client *optional.Client, api *optional.API) Source {
	return optionalSource(client, api, &wake.Signal{})
}

// optionalSource keeps asking for an API that a flag wants. Most clusters lack the others for good, so those wait for a hint.
func optionalSource(client *optional.Client, api *optional.API, hint *wake.Signal) Source {
	every := askAgainAfter
	if api.Flag != "" {
		every = askAtMostEvery
	}
	return Source{api.String(), optionalAPI{askEvery: every, hint: hint, source: &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, api, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, api, options)
		},
	}}}
}

// optionalWatch keeps what it last saw while it fails.
type optionalWatch struct {
	watcher
	api *optional.API
}

// status lets the replica work without a permission, which the client reports. Nor does an API that no flag asks for ever stop it.
func (w optionalWatch) status(failingFor time.Duration) (synced bool, err error) {
	if _, err := w.watcher.status(0); apierrors.IsForbidden(err) {
		return true, nil
	}
	synced, err = w.watcher.status(failingFor)
	if err != nil && w.api.Flag == "" {
		return true, nil
	}
	return synced, err
}

func (w optionalWatch) load(objects []Object) (others []Object) {
	var own []Object
	for _, object := range objects {
		if optional.Find(object.GetObjectKind().GroupVersionKind()) == w.api {
			own = append(own, object)
		} else {
			others = append(others, object)
		}
	}
	return append(others, w.watcher.load(own)...)
}

func requestsByName(a, b *view.Request) int { return cmp.Compare(a.Name, b.Name) }

func templatesByName(a, b *view.PodTemplate) int { return cmp.Compare(a.Name, b.Name) }

func classesByName(a, b *schedulingv1.PriorityClass) int { return cmp.Compare(a.Name, b.Name) }

func quotasByName(a, b *view.Quota) int { return cmp.Compare(a.Name, b.Name) }
