// Package standby keeps a replica from acting while a Cluster Autoscaler is alive.
package standby

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/wake"
)

const readTimeout = 5 * time.Second

// Detector reads Cluster Autoscaler's Leases again and again. A watch would not
// do: one that has silently died looks just like a holder that has.
type Detector struct {
	// Changed fires when the verdict's Reason has changed.
	Changed wake.Signal

	client kubernetes.Interface
	lease  string
	// namespaces are read whatever the search finds.
	namespaces []string
	// lapsed returns the Verdict.Lapsed that the replicas share.
	lapsed func() []string

	search search
	// leases are sorted by namespace.
	leases []leaseState

	mu      sync.Mutex
	verdict Verdict
}

// New returns a detector for a Lease of that name in any namespace. It must be able to read those
// that are given. It does not ask for standby before its first Poll, or if the name is empty.
func New(client kubernetes.Interface, lease string, namespaces []string, lapsed func() []string) *Detector {
	return &Detector{client: client, lease: lease, namespaces: namespaces, lapsed: lapsed, search: search{client: client, name: lease}}
}

// Run polls at the given interval until ctx ends.
func (d *Detector) Run(ctx context.Context, interval time.Duration) {
	for d.lease != "" && wake.Sleep(ctx, wake.UntilTick(time.Now(), interval)) {
		d.Poll(ctx)
	}
}

// Poll reads the Leases once, and renews the verdict. It must not overlap with Run.
func (d *Detector) Poll(ctx context.Context) {
	if d.lease == "" {
		return
	}
	d.search.refresh(ctx)
	d.trackNamespaces(d.search.found)
	for i := range d.leases {
		d.read(ctx, &d.leases[i])
	}
	verdict := decide(d.leases, d.lapsed())
	if verdict.Reason == "" && !d.search.known {
		verdict.Reason = fmt.Sprintf("Cluster Autoscaler may be running, since the search for it fails: %v", d.search.err)
	}
	d.mu.Lock()
	before := d.verdict
	d.verdict = verdict
	d.mu.Unlock()

	switch verdict.Reason {
	case before.Reason:
		return
	case "":
		klog.FromContext(ctx).Info("No longer standing by")
	default:
		klog.FromContext(ctx).Info("Standing by", "reason", verdict.Reason)
	}
	d.Changed.Fire()
}

// trackNamespaces leaves one leaseState for each namespace that is worth reading. A search
// may lag, so only a read of the Lease itself can show that its holder is gone.
func (d *Detector) trackNamespaces(found candidates) {
	before := map[string]leaseState{}
	namespaces := sets.KeySet(found).Insert(d.namespaces...)
	for _, s := range d.leases {
		before[s.lease.Namespace] = s
		if s.holder != "" {
			namespaces.Insert(s.lease.Namespace)
		}
	}
	d.leases = nil
	for _, namespace := range sets.List(namespaces) {
		s := before[namespace]
		s.lease = types.NamespacedName{Namespace: namespace, Name: d.lease}
		s.given, s.evidence = slices.Contains(d.namespaces, namespace), found[namespace]
		d.leases = append(d.leases, s)
	}
}

func (d *Detector) read(ctx context.Context, s *leaseState) {
	request, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	asked := time.Now()
	switch lease, err := d.client.CoordinationV1().Leases(s.lease.Namespace).Get(request, s.lease.Name, metav1.GetOptions{}); {
	case err == nil:
		s.observe(lease.Spec, asked, time.Now())
	case apierrors.IsNotFound(err):
		s.observe(coordinationv1.LeaseSpec{}, asked, time.Now())
	default:
		if s.known && s.err == nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot read Cluster Autoscaler's Lease; the last sight of it stands", "lease", s.lease)
		}
		s.err = err
	}
}

// Verdict returns the last verdict.
func (d *Detector) Verdict() Verdict {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.verdict
}

// Active says whether the replica must stand by.
func (d *Detector) Active() bool { return d.Verdict().Reason != "" }

// While runs work whenever the replica may act, until ctx ends. Work must run until its context ends.
func (d *Detector) While(ctx context.Context, work func(context.Context)) {
	d.Alternate(ctx, work, func(context.Context) {})
}

// Alternate is While with other work for the time on standby. The two never overlap.
func (d *Detector) Alternate(ctx context.Context, acting, standingBy func(context.Context)) {
	for ctx.Err() == nil {
		standby, work := d.Active(), acting
		if standby {
			work = standingBy
		}
		phase, stop := context.WithCancel(ctx)
		var working sync.WaitGroup
		working.Go(func() { work(phase) })
		d.Changed.Until(ctx, func() bool { return d.Active() != standby })
		stop()
		working.Wait()
	}
}
