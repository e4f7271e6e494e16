// Package observe watches the cluster and the shared state, and keeps them in
// the compact form that views are built from.
package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/podcodec"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

const (
	// A watch whose requests have failed for this long is dead.
	deadAfter = 30 * time.Second
	// The first list fails sooner: a failure then is most likely a missing permission.
	startupTimeout = 5 * time.Second
)

// Observer holds what the watches have delivered.
type Observer struct {
	// Changed fires when anything that a view holds has changed, except for churn. For that, Churned fires.
	//
	// Churn is a pod that goes, or an ordinary one that comes or changes without being unschedulable. A large cluster always has some.
	Changed, Churned wake.Signal
	// Demanded fires when a pod has become unschedulable.
	Demanded wake.Signal
	// Unreadable, if set before Run, is told of each object whose conversion panics.
	Unreadable func(error)

	client kubernetes.Interface
	pods   cache.ListerWatcherWithContext
	// hurryPods is nil offline.
	hurryPods func()
	interner  *simulator.Interner
	options   Options
	watches   []watcher
	// deployments is the one watch that is not among those.
	deployments onDemand

	mu        sync.Mutex
	cluster   *simulator.Cluster
	position  view.Position
	arrivals  arrivalLog
	workloads workloads
	quotas    table[*view.Quota]
	requests  table[*view.Request]
	templates table[*view.PodTemplate]

	priorityClasses table[*schedulingv1.PriorityClass]
	// admittedTemplates are the templates with the priorities of their classes.
	admittedTemplates []*view.PodTemplate
}

// Options are the settings that the watches depend on.
type Options struct {
	StateNamespace  string
	ExpendableBelow int
	// Bypassed are the schedulers whose pods need not have been tried to be unschedulable.
	Bypassed []string
	// APIs are the optional ones to watch.
	APIs []*optional.API
}

type watcher interface {
	run(ctx context.Context, unreadable func(error))
	status(failingFor time.Duration) (synced bool, err error)
	asSource() Source
	load(objects []Object) (others []Object)
}

// New prepares the watches. Those on the shared state feed the store.
func New(client kubernetes.Interface, pods *podcodec.Source, interner *simulator.Interner, store *ledger.Store, options Options) *Observer {
	o := newClusterObserver(client, pods, interner, options)
	o.hurryPods = pods.Hurry
	o.watches = append(o.watches, o.stateWatch(store, options.StateNamespace))
	return o
}

func newClusterObserver(client kubernetes.Interface, pods cache.ListerWatcherWithContext, interner *simulator.Interner, options Options) *Observer {
	o := &Observer{client: client, pods: pods, interner: interner, options: options, cluster: simulator.NewCluster()}
	cluster := []watcher{o.podWatch(), o.nodeWatch(), o.daemonSetWatch(), o.namespaceWatch()}
	o.watches = slices.Concat(cluster, o.workloadWatches(), o.claimWatches())
	return o
}

// Run watches until ctx ends.
func (o *Observer) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, w := range o.watches {
		running.Go(func() { w.run(ctx, o.Unreadable) })
	}
	running.Go(func() { o.watchDeploymentsOnDemand(ctx) })
	running.Wait()
}

// Sync waits until every watch has its first list. It keeps waiting for a server that is only busy.
func (o *Observer) Sync(ctx context.Context) error {
	for {
		all := true
		for _, w := range o.watches {
			synced, err := w.status(startupTimeout)
			if err != nil && !apierrors.IsTooManyRequests(err) {
				return err
			}
			all = all && synced
		}
		if all || !wake.Sleep(ctx, 20*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// Healthy returns an error while a watch is dead.
func (o *Observer) Healthy() error {
	for _, w := range o.watches {
		if _, err := w.status(deadAfter); err != nil {
			return err
		}
	}
	return nil
}

// Fill sets the inputs that come from the cluster.
func (o *Observer) Fill(in *view.Inputs) {
	o.mu.Lock()
	defer o.mu.Unlock()
	in.Cluster, in.Workloads, in.Position = o.cluster.Snapshot(), o.workloads.publish(), o.position
	in.Quotas = o.quotas.sorted(quotasByName)
	in.Requests = o.publishRequests()
}

// edit runs a change under the lock, and wakes the loops if it reports an effect.
func (o *Observer) edit(change func() bool) {
	o.mu.Lock()
	changed := change()
	o.mu.Unlock()
	if changed {
		o.Changed.Fire()
	}
}

// NewOptions picks the watches' settings out of a replica's.
func NewOptions(o config.Options) Options {
	return Options{
		StateNamespace: o.Election.Namespace, ExpendableBelow: o.ExpendableBelow, Bypassed: o.Demand.Bypassed, APIs: optional.Enabled(o),
	}
}

// Sources returns all that a replica watches, but for ConfigMaps and the optional APIs.
func Sources(client kubernetes.Interface) (all []Source) {
	pods := allNamespaces(client.CoreV1().RESTClient(), "pods")
	for _, w := range newClusterObserver(client, pods, simulator.NewInterner(), Options{}).watches {
		all = append(all, w.asSource())
	}
	return all
}

// Load fills the inputs as watches would that had listed these objects. It returns those of other types.
func Load(in *view.Inputs, objects []Object, interner *simulator.Interner, options Options) (others []Object) {
	o := newClusterObserver(kubernetes.New(nil), nil, interner, options)
	o.WatchOptional(nil)
	for _, w := range o.watches {
		objects = w.load(objects)
	}
	objects = o.loadDeployments(objects)
	o.Fill(in)
	return objects
}

func (m *reflectorStore[O, T]) asSource() Source { return Source{m.resource, m.source} }

func (m *reflectorStore[O, T]) load(objects []Object) (others []Object) {
	var values []T
	for _, object := range objects {
		if typed, ours := object.(O); !ours {
			others = append(others, object)
		} else if value, present := m.read(typed); present {
			values = append(values, value)
		}
	}
	m.replace(values, "", "")
	return others
}
