package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube/kubetest"
)

const markKey = defaultAPIGroup + "/" + markName

func resizing(r provider.GroupState, to int) provider.Change {
	return provider.Change{From: r.Target, To: to, Version: r.Version}
}

func removing(r provider.GroupState, machines ...string) provider.Change {
	change := resizing(r, r.Target-len(machines))
	for _, name := range machines {
		change.Delete = append(change.Delete, provider.InstanceToDelete{ID: id(name), Node: "node-" + name})
	}
	return change
}

// expect compares web's size and its marked machines, written as in "2 [b]".
func (c *cluster) expect(want string) {
	c.Helper()
	g, err := c.client(deploymentKind).Get(c.Context(), "web", metav1.GetOptions{})
	expect.NoError(c, err)
	machines, err := c.client(machineKind).List(c.Context(), metav1.ListOptions{})
	expect.NoError(c, err)
	var marked []string
	for _, m := range machines.Items {
		if _, found := m.GetAnnotations()[c.api.Group+"/"+markName]; found {
			marked = append(marked, m.GetName())
		}
	}
	if got := fmt.Sprint(g.Object["spec"].(map[string]any)["replicas"], " ", marked); got != want {
		c.Errorf("got size and marks %s, want %s", got, want)
	}
}

// before runs a step once, ahead of the provider's first request of some kind.
func (c *cluster) before(matches func(*http.Request) bool, step func()) {
	c.intercept(func(request *http.Request, send kubetest.Transport) (*http.Response, error) {
		if matches(request) {
			c.intercept(nil)
			step()
		}
		return send(request)
	})
}

func marks(request *http.Request) bool { return request.Method == http.MethodPut }

func (c *cluster) loseResizes() {
	c.intercept(func(request *http.Request, send kubetest.Transport) (*http.Response, error) {
		if resizes(request) {
			return nil, errors.New("the connection broke")
		}
		return send(request)
	})
}

func TestGrowAndRemove(t *testing.T) {
	onCluster(t, func(c *cluster) {
		p := c.open()
		expect.NoError(c, p.Apply(c.Context(), web, resizing(c.read(p, web), 5)))
		c.expect("5 []")
		expect.NoError(c, p.Apply(c.Context(), web, resizing(c.read(p, web), 3)))
		c.expect("3 []")
		expect.NoError(c, p.Apply(c.Context(), web, removing(c.read(p, web), "a", "b", "c")))
		c.expect("0 [a b c]")
	})
}

func TestAnotherAPIGroupRenamesTheAnnotations(t *testing.T) {
	onAPI(t, olderAPI, func(c *cluster) {
		config := c.config()
		config.APIGroup, config.APIVersion = olderAPI.Group, olderAPI.Version
		c.annotate(deploymentKind, "web", "cluster.k8s.io/autoscaling-options-scaledownunneededtime", "5m")
		p := c.openWith(c.Context(), config)
		if d, err := p.Describe(c.Context(), web); err != nil || d.Options.ScaleDownUnneededTime == nil {
			c.Errorf("got %+v and %v", d, err)
		}
		expect.NoError(c, p.Apply(c.Context(), web, removing(c.read(p, web), "b")))
		c.expect("2 [b]")
	})
}

func TestACrashAfterMarkingCostsNoSecondMachine(t *testing.T) {
	type next struct {
		change func(*cluster, provider.Provider) provider.Change
		want   string
	}
	eachCase(t, map[string]next{
		"the same machine": {func(c *cluster, p provider.Provider) provider.Change { return removing(c.read(p, web), "a") }, "2 [a]"},
		"another machine":  {func(c *cluster, p provider.Provider) provider.Change { return removing(c.read(p, web), "c") }, "2 [c]"},
		"taking back": {func(c *cluster, p provider.Provider) provider.Change {
			c.edit(deploymentKind, "web", `spec: {replicas: 4}`)
			return resizing(c.read(p, web), 3)
		}, "3 []"},
	}, func(c *cluster, n next) {
		crashed := c.open()
		late := removing(c.read(crashed, web), "a")
		c.loseResizes()
		if err := crashed.Apply(c.Context(), web, late); err == nil || errors.Is(err, provider.ErrRefused) {
			c.Fatalf("got %v, want an open outcome", err)
		}
		c.expect("3 [a]")

		c.intercept(nil)
		successor := c.open()
		expect.NoError(c, successor.Apply(c.Context(), web, n.change(c, successor)))
		if err := crashed.Apply(c.Context(), web, late); !errors.Is(err, provider.ErrStale) {
			c.Errorf("got %v for a repeat", err)
		}
		c.expect(n.want)
	})
}

func TestASlowCallerCannotClearItsSuccessorsMark(t *testing.T) {
	listsMachines := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/machines") }
	eachCase(t, map[string]func(*http.Request) bool{"before its list": listsMachines, "before its write": marks}, func(c *cluster, stalls func(*http.Request) bool) {
		c.annotate(machineKind, "a", markKey, newMark())
		c.edit(deploymentKind, "web", `spec: {replicas: 4}`)
		slow, successor := c.open(), c.open()
		c.before(stalls, func() {
			c.edit(deploymentKind, "web", `spec: {replicas: 3}`)
			expect.NoError(c, successor.Apply(c.Context(), web, removing(c.read(successor, web), "a")))
		})
		if err := slow.Apply(c.Context(), web, resizing(c.read(slow, web), 3)); !errors.Is(err, provider.ErrStale) {
			c.Errorf("got %v", err)
		}
		c.expect("2 [a]")
	})
}

func TestRacesWithOtherWriters(t *testing.T) {
	type race struct {
		when func(*http.Request) bool
		step func(*cluster)
		err  error
		want string
	}
	eachCase(t, map[string]race{
		"a machine's status":     {marks, func(c *cluster) { c.setStatus(machineKind, "b", `{phase: Running}`) }, nil, "2 [b]"},
		"the group's status":     {resizes, func(c *cluster) { c.setStatus(deploymentKind, "web", `{replicas: 3}`) }, nil, "2 [b]"},
		"a person resizes":       {resizes, func(c *cluster) { c.edit(deploymentKind, "web", `spec: {replicas: 7}`) }, provider.ErrStale, "7 []"},
		"a person marks":         {marks, func(c *cluster) { c.annotate(machineKind, "a", markKey, "yes") }, provider.ErrStale, "3 [a]"},
		"a machine is deleted":   {marks, func(c *cluster) { c.startDeleting("a") }, provider.ErrStale, "3 []"},
		"a person shrinks":       {resizes, func(c *cluster) { c.edit(deploymentKind, "web", `spec: {replicas: 2}`) }, provider.ErrStale, "2 [b]"},
		"a rollout is asked for": {resizes, func(c *cluster) { c.edit(deploymentKind, "web", `spec: {template: {spec: {version: v2}}}`) }, provider.ErrStale, "3 []"},
		"a rollout falls due":    {marks, func(c *cluster) { c.addSet("web-2", 2, 0) }, provider.ErrStale, "3 []"},
	}, func(c *cluster, r race) {
		p := c.open()
		c.before(r.when, func() { r.step(c) })
		if err := p.Apply(c.Context(), web, removing(c.read(p, web), "b")); !errors.Is(err, r.err) {
			c.Errorf("got %v, want %v", err, r.err)
		}
		c.expect(r.want)
	})
}

// The caches are frozen, so each refusal must rest on what the server says.
func TestChangesThatWouldGoWrongAreRefused(t *testing.T) {
	type refusal struct {
		prepare func(*cluster)
		change  func(provider.GroupState) provider.Change
		want    string
	}
	nothing := func(*cluster) {}
	remove := func(names ...string) func(provider.GroupState) provider.Change {
		return func(r provider.GroupState) provider.Change { return removing(r, names...) }
	}
	resize := func(to int) func(provider.GroupState) provider.Change {
		return func(r provider.GroupState) provider.Change { return resizing(r, to) }
	}
	nodeless := func(instance provider.InstanceToDelete) func(provider.GroupState) provider.Change {
		return func(r provider.GroupState) provider.Change {
			return provider.Change{From: r.Target, To: r.Target - 1, Version: r.Version, Delete: []provider.InstanceToDelete{instance}}
		}
	}
	eachCase(t, map[string]refusal{
		"above the maximum":     {nothing, resize(10), "bounds are now 0 to 9"},
		"below the minimum":     {func(c *cluster) { c.annotate(deploymentKind, "web", minKey, "3") }, remove("b"), "bounds are now 3 to 9"},
		"paused":                {func(c *cluster) { c.annotate(deploymentKind, "web", pausedKey, "") }, resize(4), "paused"},
		"taking back a machine": {nothing, resize(2), "more would go"},
		"a surplus machine":     {func(c *cluster) { c.addMachine("d", setKind, "web-1") }, remove("b"), "more would go"},
		"a missing machine":     {func(c *cluster) { c.edit(machineKind, "c", `metadata: {ownerReferences: null}`) }, remove("b"), "a drained one would stay"},
		"a rollout":             {func(c *cluster) { c.addSet("web-2", 2, 1) }, remove("b"), "rolled out"},
		"an edit not yet seen": {func(c *cluster) {
			c.setStatus(deploymentKind, "web", `{observedGeneration: 1}`)
			c.edit(deploymentKind, "web", `spec: {template: {spec: {version: v2}}}`)
		}, remove("b"), "has not seen its last edit"},
		"a stranger":             {nothing, remove("z"), "not among its machines"},
		"one named twice":        {nothing, remove("b", "b"), "not among its machines"},
		"one that has since won": {nothing, nodeless(provider.InstanceToDelete{ID: id("b"), Failed: true}), "has a Node after all"},
		"another Cluster's":      {nothing, nodeless(provider.InstanceToDelete{ID: id("b")}), "another Cluster"},
	}, func(c *cluster, r refusal) {
		ctx, freeze := context.WithCancel(c.Context())
		p := c.openWith(ctx, c.config())
		freeze()
		c.read(p, web)
		r.prepare(c)
		if err := p.Apply(c.Context(), web, r.change(c.read(p, web))); !errors.Is(err, provider.ErrRefused) || !strings.Contains(err.Error(), r.want) {
			c.Errorf("got %v, want a refusal with %q", err, r.want)
		}
		c.expect("3 []")
	})
}

func TestMachinesWithoutANodeCanGo(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.edit(deploymentKind, "web", `spec: {replicas: 5}`)
		c.addMachine("d", setKind, "web-1")
		c.setStatus(machineKind, "c", `{conditions: [{type: NodeHealthy, status: "False", reason: NodeDeleted}]}`)
		p := c.open()
		change := resizing(c.read(p, web), 3)
		change.Delete = []provider.InstanceToDelete{{ID: id("c")}, {ID: "pending://fleet/d"}}
		expect.NoError(c, p.Apply(c.Context(), web, change))
		c.expect("3 [c d]")
	})
}

func TestTheSizeWaitsForTheWatchToShowTheMark(t *testing.T) {
	onCluster(t, func(c *cluster) {
		ctx, freeze := context.WithCancel(c.Context())
		p := c.openWith(ctx, c.config())
		freeze()
		if err := p.Apply(c.Context(), web, removing(c.read(p, web), "b")); !errors.Is(err, provider.ErrStale) {
			c.Errorf("got %v", err)
		}
		c.expect("3 []")
	})
}

// The write that clears a's mark loses to another that does the same, so the next look finds nothing left to write.
func TestMarksGetTheirHeadStartAfterAConflict(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.annotate(machineKind, "a", markKey, newMark())
		p, began := c.open(), time.Now()
		c.intercept(func(request *http.Request, send kubetest.Transport) (*http.Response, error) {
			if marks(request) && strings.HasSuffix(request.URL.Path, "/a") {
				c.edit(machineKind, "a", `metadata: {annotations: null}`)
			} else if lead := time.Since(began); resizes(request) && lead < markDelay {
				c.Errorf("the size followed the mark after %s", lead)
			}
			return send(request)
		})
		expect.NoError(c, p.Apply(c.Context(), web, removing(c.read(p, web), "b")))
		c.expect("2 [b]")
	})
}

func TestARemovalReturnsOnceTheControllerHasActed(t *testing.T) {
	onCluster(t, func(c *cluster) {
		p := c.open()
		c.before(resizes, func() { time.AfterFunc(time.Second, func() { c.startDeleting("b") }) })
		expect.NoError(c, p.Apply(c.Context(), web, removing(c.read(p, web), "b")))
		if got := c.read(p, web).Instances[1]; got.State != provider.Deleting {
			c.Errorf("got %+v", got)
		}
	})
}
