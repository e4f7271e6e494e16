package coordinator

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	// stopTime is how long work takes to return once cancelled.
	stopTime = 200 * time.Millisecond
	// promptly allows for stopTime, and for no timer or retry.
	promptly = stopTime + 100*time.Millisecond
	// coordinating is the coordinator's role among a cluster's jobs.
	coordinating = "(coordinator)"
)

func TestMain(m *testing.M) {
	// Keep the handler that logs. The other paces errors from a timestamp on the
	// real clock, and so sleeps for decades on the virtual one.
	utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1]
	m.Run()
}

func defaults(name string) Options {
	return Options{
		Name: name, Namespace: "default", Elect: true, DiscoveryInterval: 10 * time.Second,
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: 2 * time.Second,
	}
}

// cluster runs replicas with real client-go on a virtual clock. Every test
// fails if two processes ever do one job.
type cluster struct {
	t           *testing.T
	api         *memapi.Server
	assignments sharedStore
	rules       live[shard.Rules]
	listing     live[listing]
	provider    gate
	problems    live[[]string]
	all         []*process

	mu     sync.Mutex
	jobs   map[string]*process
	starts int
}

type process struct {
	*Replica
	name   string
	link   link
	health live[error]
	// wedge keeps cancelled work from returning.
	wedge   gate
	stop    context.CancelFunc
	stopped chan struct{}
}

func groups(n int) []provider.Group {
	found := make([]provider.Group, n)
	for i := range found {
		found[i] = provider.Group{ID: fmt.Sprint("team-", i), Max: 10}
	}
	return found
}

// simulate starts with enough groups to fill 16 shards, and no replica.
func simulate(t *testing.T, test func(*testing.T, *cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{t: t, api: memapi.New(), jobs: map[string]*process{}}
		c.rules.set(shard.Rules{Shards: 16})
		c.listing.set(listing{groups: groups(100)})
		defer c.close()
		test(t, c)
	})
}

func (c *cluster) close() {
	for _, p := range c.all {
		p.stop()
		p.wedge.shut.set(false)
	}
	for _, p := range c.all {
		<-p.stopped
	}
	c.api.Close()
}

func (c *cluster) client(wrap func(http.RoundTripper) http.RoundTripper) kubernetes.Interface {
	config := c.api.Config()
	config.QPS = -1
	config.Wrap(wrap)
	return kubernetes.NewForConfigOrDie(config)
}

func (c *cluster) leases() coordinationclient.LeaseInterface {
	return c.client(nil).CoordinationV1().Leases("default")
}

func (c *cluster) leaseNames() []string {
	list, err := c.leases().List(c.t.Context(), metav1.ListOptions{})
	if err != nil {
		c.t.Fatal(err)
	}
	var names []string
	for _, lease := range list.Items {
		names = append(names, lease.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func (c *cluster) start(o Options) *process {
	p := &process{name: o.Name, stopped: make(chan struct{})}
	client := c.client(func(next http.RoundTripper) http.RoundTripper {
		p.link.next = next
		return &p.link
	})
	p.Replica = New(client, storeClient{&c.assignments, &p.link}, o, Work{
		Shard:        func(ctx context.Context, name string) { c.do(ctx, p, name) },
		Coordinate:   func(ctx context.Context) { c.do(ctx, p, coordinating) },
		Rules:        c.rules.now,
		RulesChanged: &c.rules.changed,
		Healthy:      p.health.now,
		Discover: func(ctx context.Context) ([]provider.Group, error) {
			if err := c.provider.pass(ctx); err != nil {
				return nil, err
			}
			return c.listing.now().groups, c.listing.now().err
		},
		Problem: func(group string, err error) {
			if err == nil {
				group += " is mended"
			}
			c.problems.update(func(before []string) ([]string, bool) { return append(before, group), true })
		},
	})
	logger := ktesting.NewLogger(c.t, ktesting.NewConfig(ktesting.Verbosity(0))).WithName(o.Name)
	ctx, stop := context.WithCancel(klog.NewContext(c.t.Context(), logger))
	p.stop = stop
	c.all = append(c.all, p)
	go func() {
		defer close(p.stopped)
		if err := p.Run(ctx); err != nil {
			c.t.Error(err)
		}
	}()
	return p
}

// startSettled starts replicas out of step with each other. The first coordinates.
func (c *cluster) startSettled(n int) []*process {
	c.t.Helper()
	var started []*process
	for i := range n {
		started = append(started, c.start(defaults(fmt.Sprint("scaler-", i))))
		c.settles(promptly, started...)
		time.Sleep(700 * time.Millisecond)
	}
	return started
}

func (c *cluster) do(ctx context.Context, p *process, job string) {
	c.mu.Lock()
	if other := c.jobs[job]; other != nil {
		c.t.Errorf("%s started on %s while %s had it", p.name, job, other.name)
	}
	c.jobs[job] = p
	c.starts++
	c.mu.Unlock()

	<-ctx.Done()
	time.Sleep(stopTime)
	_ = p.wedge.pass(context.WithoutCancel(ctx))
	c.drop(func(j string, doer *process) bool { return j == job && doer == p })
}

func (c *cluster) drop(matches func(job string, doer *process) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.jobs, matches)
}

func (c *cluster) doers() (jobs map[string]*process, starts int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.jobs), c.starts
}

func (c *cluster) busy(p *process) bool {
	jobs, _ := c.doers()
	return slices.Contains(slices.Collect(maps.Values(jobs)), p)
}

func (p *process) cutOff(cut bool) {
	p.link.reads.shut.set(cut)
	p.link.writes.shut.set(cut)
}

func (p *process) crash() {
	p.cutOff(true)
	p.stop()
}

// within waits until fault returns nothing.
func (c *cluster) within(limit time.Duration, fault func() string) {
	c.t.Helper()
	start := time.Now()
	for synctest.Wait(); fault() != ""; synctest.Wait() {
		if time.Since(start) >= limit {
			c.t.Fatalf("after %v: %s", limit, fault())
		}
		time.Sleep(50 * time.Millisecond)
	}
	c.t.Logf("took %v of %v", time.Since(start), limit)
}

// settles waits until the given processes share all jobs evenly, as published,
// and each of them knows it.
func (c *cluster) settles(limit time.Duration, living ...*process) {
	c.t.Helper()
	c.within(limit, func() string { return c.unsettled(living) })
}

func (c *cluster) unsettled(living []*process) string {
	jobs, _ := c.doers()
	published := c.assignments.assignment.now().Replicas
	if len(published) == 0 || len(jobs) != len(published)+1 {
		return fmt.Sprintf("%d jobs run for %d shards and a coordinator", len(jobs), len(published))
	}
	for job, doer := range jobs {
		if !slices.Contains(living, doer) || job != coordinating && published[job] != doer.name {
			return fmt.Sprintf("%s is with %s, and assigned to %q", job, doer.name, published[job])
		}
	}
	want := Ownership{Coordinator: jobs[coordinating].name, Holders: published}
	for _, p := range living {
		want.Members = append(want.Members, p.name)
	}
	slices.Sort(want.Members)
	for _, p := range living {
		want.Held = map[string]bool{}
		for name, replica := range published {
			if replica == p.name {
				want.Held[name] = true
			}
		}
		got := p.Ownership()
		// Which replicas a process has seen leave depends on when it started, but none of them may be living.
		want.Gone = maps.Clone(got.Gone)
		maps.DeleteFunc(want.Gone, func(name string, _ time.Time) bool { return slices.Contains(want.Members, name) })
		if !got.equal(want) {
			return fmt.Sprintf("%s sees %+v, want %+v", p.name, got, want)
		}
		if len(want.Held) < len(published)/len(living) {
			return fmt.Sprintf("%s has only %d shards", p.name, len(want.Held))
		}
	}
	return ""
}

// staysQuiet checks that for a minute no job moves and nothing is published.
func (c *cluster) staysQuiet() {
	c.t.Helper()
	before, startsBefore := c.doers()
	writesBefore := c.assignments.writes.Load()
	time.Sleep(time.Minute)
	after, starts := c.doers()
	if writes := c.assignments.writes.Load() - writesBefore; writes > 0 || starts > startsBefore || !maps.Equal(before, after) {
		c.t.Errorf("%d publications, %d jobs started, %d of %d left", writes, starts-startsBefore, len(after), len(before))
	}
}
