// Package guard keeps a replica from acting while a Cluster Autoscaler is alive.
package guard

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/internal/wake"
)

const readTimeout = 5 * time.Second

// Guard reads Cluster Autoscaler's Leases again and again. A watch would not
// do: one that has silently died looks just like a holder that has.
type Guard struct {
	client coordinationclient.LeasesGetter
	// lapsed returns the Verdict.Lapsed that the replicas share.
	lapsed    func() []string
	sightings []sighting

	changed wake.Signal
	mu      sync.Mutex
	verdict Verdict
}

// New returns a guard, which objects to nothing before its first Look, or if it has no Leases.
func New(client coordinationclient.LeasesGetter, leases []types.NamespacedName, lapsed func() []string) *Guard {
	g := &Guard{client: client, lapsed: lapsed}
	for _, lease := range leases {
		g.sightings = append(g.sightings, sighting{lease: lease})
	}
	return g
}

// Run looks at the given interval until ctx ends.
func (g *Guard) Run(ctx context.Context, interval time.Duration) {
	for len(g.sightings) > 0 && wake.Sleep(ctx, interval) {
		g.Look(ctx)
	}
}

// Look reads the Leases once, and renews the verdict. It must not overlap with Run.
func (g *Guard) Look(ctx context.Context) {
	for i := range g.sightings {
		g.read(ctx, &g.sightings[i])
	}
	verdict := judge(g.sightings, g.lapsed())
	g.mu.Lock()
	before := g.verdict
	g.verdict = verdict
	g.mu.Unlock()

	switch verdict.Reason {
	case before.Reason:
		return
	case "":
		klog.FromContext(ctx).Info("No longer standing by")
	default:
		klog.FromContext(ctx).Info("Standing by", "reason", verdict.Reason)
	}
	g.changed.Fire()
}

func (g *Guard) read(ctx context.Context, s *sighting) {
	request, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	asked := time.Now()
	switch lease, err := g.client.Leases(s.lease.Namespace).Get(request, s.lease.Name, metav1.GetOptions{}); {
	case err == nil:
		s.saw(lease.Spec, asked, time.Now())
	case apierrors.IsNotFound(err):
		s.saw(coordinationv1.LeaseSpec{}, asked, time.Now())
	default:
		if s.known && s.err == nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot read Cluster Autoscaler's Lease; the last sight of it stands", "lease", s.lease)
		}
		s.err = err
	}
}

// Verdict returns the last verdict, and a channel that closes when its Reason changes.
func (g *Guard) Verdict() (Verdict, <-chan struct{}) {
	changed := g.changed.Next()
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.verdict, changed
}

// Objects says whether the replica must stand by.
func (g *Guard) Objects() bool {
	verdict, _ := g.Verdict()
	return verdict.Reason != ""
}

// Await waits until the replica may act. It reports false if ctx ends first.
func (g *Guard) Await(ctx context.Context) bool { return g.awaitObjection(ctx, false) }

// While runs work whenever the replica may act, until ctx ends. Work must run until its context ends.
func (g *Guard) While(ctx context.Context, work func(context.Context)) {
	for g.Await(ctx) {
		acting, stop := context.WithCancel(ctx)
		var working sync.WaitGroup
		working.Go(func() { work(acting) })
		g.awaitObjection(ctx, true)
		stop()
		working.Wait()
	}
}

func (g *Guard) awaitObjection(ctx context.Context, wanted bool) bool {
	for ctx.Err() == nil {
		verdict, changed := g.Verdict()
		if (verdict.Reason != "") == wanted {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}
