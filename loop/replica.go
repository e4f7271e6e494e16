// Package loop is one replica: it observes, plans, commits and acts for the
// shards that it holds, and behaves as one autoscaler with its peers.
package loop

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/coordinator"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cacompat/standby"
	"github.com/shardscaler/shardscaler/loop/internal/cacompat/status"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/observe"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/podcodec"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller"
	"github.com/shardscaler/shardscaler/loop/internal/expander"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/loop/internal/report/history"
	"github.com/shardscaler/shardscaler/loop/internal/report/page"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// Leases and events get clients of their own: a storm must not starve renewals, nor its events the work.
const (
	leaseQPS = 300
	// Events are sent one at a time, and the reporter thins them out.
	eventQPS = -1
)

// Replica is one of the equal processes that make up the autoscaler.
type Replica struct {
	options config.Options
	api     *rest.Config
	client  kubernetes.Interface
	// optional is the client for the APIs that a cluster may lack.
	optional *optional.Client
	contact  *contact
	// pricer is nil unless the provider is one.
	pricer provider.Pricer
	// expander is nil unless the gRPC expander is in the chain.
	expander *expander.Asker

	events      record.EventBroadcaster
	eventClient kubernetes.Interface
	report      *report.Reporter
	output      output

	store       *ledger.Store
	history     *history.Writer
	observer    *observe.Observer
	settings    *settings
	views       *views
	ring        *coordinator.Replica
	controllers *controller.Manager
	health      *health
	standby     *standby.Detector

	statusWriter *status.Writer
	checker      checker
	// clusterScaleDown and lowerBound are the latest that were computed for the metrics. Only the coordinator has them.
	clusterScaleDown atomic.Pointer[plan.ScaleDown]
	lowerBound       atomic.Pointer[report.LowerBound]
}

// New checks the options and prepares a replica. It makes no request.
func New(api *rest.Config, cloud provider.Provider, o config.Options) (*Replica, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	expanders, err := scaleup.ParseExpanders(o.ScaleUp.Expanders)
	if err != nil {
		return nil, fmt.Errorf("--expander: %w", err)
	}
	pricer, _ := cloud.(provider.Pricer)
	cloud = recoveringProvider{cloud}
	if o.DryRun {
		api, cloud, o = disarm(api, cloud, o)
	}
	client, err := kubernetes.NewForConfig(api)
	if err != nil {
		return nil, err
	}
	r := &Replica{options: o, api: api, client: client, contact: &contact{Provider: cloud}, pricer: pricer, eventClient: clientAt(api, eventQPS)}
	if r.optional, err = optional.NewClient(api); err != nil {
		return nil, err
	}
	r.events = record.NewBroadcaster(record.WithCorrelatorOptions(report.Correlation))
	r.report = report.New(r.events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "cluster-autoscaler"}), o.Namespace)

	if slices.Contains(expanders, scaleup.GRPC) {
		server, err := expander.NewClient(o.ScaleUp.GRPC, client.CoreV1())
		if err != nil {
			return nil, err
		}
		r.expander = &expander.Asker{Choose: server.Choose, Failed: r.report.ExpanderFailed}
	}

	pods, err := podcodec.NewSource(api)
	if err != nil {
		return nil, err
	}
	interner := simulator.NewInterner()
	r.store = ledger.NewStore(client.CoreV1().ConfigMaps(o.Election.Namespace))
	r.observer = observe.New(client, pods, interner, r.store, observe.NewOptions(o))
	r.observer.WatchOptional(r.optional)
	if o.DryRun {
		// The watch still feeds the store above, so that a live shardscaler's state stays out of this one.
		r.store = ledger.NewMemoryStore()
	}
	r.history = &history.Writer{Store: r.store, Replica: o.Election.Name}
	r.settings = newSettings(o, expanders, interner, r.report)
	r.checker.discoveryFaults = map[string]error{}
	r.health = newHealth(o.Liveness, o.ScanInterval, r.observer.Healthy)
	r.views = newViews(r)
	r.controllers = &controller.Manager{
		Client: client, Provider: r.contact, Store: r.store, Views: r.views, Interner: interner, Report: r.report, History: r.history,
		Options: o, Planner: r.settings.planner,
	}
	r.statusWriter = status.NewWriter(client.CoreV1().ConfigMaps(o.Namespace), o.Status.ConfigMap)
	leaseClient := clientAt(api, leaseQPS)
	r.standby = newStandbyDetector(leaseClient, r.store, o)
	r.ring = coordinator.New(leaseClient, assignmentStore{r.store, r.controllers}, o.Election, r.work())
	r.views.ring = r.ring
	r.output = committer{store: r.store, history: r.history, report: r.report, limits: view.NewLimits(o.Limits), standby: r.standby}
	if o.DryRun {
		r.output = dryRun{report: r.report.DryRun(), store: r.store}
	}
	return r, nil
}

// clientAt cannot fail: the same configuration has already made a client.
func clientAt(api *rest.Config, qps int) kubernetes.Interface {
	api = rest.CopyConfig(api)
	api.QPS, api.Burst, api.RateLimiter = float32(qps), qps, nil
	return kubernetes.NewForConfigOrDie(api)
}

// Run works until ctx ends, then hands its shards over and waits for provider
// calls in flight. It fails only if it cannot watch the cluster at the start.
func (r *Replica) Run(ctx context.Context) error {
	if r.options.Events.Record {
		r.events.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: r.eventClient.CoreV1().Events("")})
	}
	defer r.events.Shutdown()

	// The watches outlive the work, whose last writes wait on them.
	var background sync.WaitGroup
	defer background.Wait()
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	r.followStatus()
	r.settings.follow(watching, r.observer)
	background.Go(func() { r.observer.Run(watching) })
	err := r.observer.Sync(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	r.settings.loadLastValid(ctx, r.store)
	r.standby.Poll(ctx)
	// Changes of the shared state and of ownership outdate the views too.
	r.store.Changed.OnFire(watching, r.views.Changed().Fire)
	r.ring.OwnershipChanged.OnFire(watching, r.views.Changed().Fire)
	r.health.start()
	klog.FromContext(ctx).Info("Watching the cluster", "replica", r.options.Election.Name)

	background.Go(func() { r.resetAfterRestores(watching) })
	background.Go(func() { r.settings.followBuffers(watching, r.api, r.options.ScanInterval, &r.observer.Changed) })
	background.Go(func() { r.history.Run(watching, r.report.Warnings("StateNotWritten")) })
	var loops sync.WaitGroup
	loops.Go(func() { r.standby.Run(ctx, standbyPollInterval) })
	loops.Go(func() { r.standby.While(ctx, r.keepContact) })
	loops.Go(func() { r.output.act(ctx, r.controllers.RunTaints) })
	loops.Go(func() { r.newScaleUp().run(ctx) })
	loops.Go(func() { r.newScaleDown().run(ctx) })
	loops.Go(func() { r.standby.While(ctx, r.runProposer) })
	err = r.ring.Run(ctx)
	loops.Wait()
	r.controllers.Wait()
	return err
}

// Handler serves the status page at /, /metrics, /health-check and /readyz.
func (r *Replica) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /{$}", page.Handler(r.pageContent))
	routes.Handle("/metrics", r.report.Handler(r.gauges))
	routes.Handle("/health-check", probe(r.alive, http.StatusInternalServerError))
	routes.Handle("/readyz", probe(r.ready, http.StatusServiceUnavailable))
	return routes
}

// Status returns who holds what and the shared state, as this replica sees them.
func (r *Replica) Status() (coordinator.Ownership, *ledger.State) {
	return r.ring.Ownership(), r.store.State()
}
