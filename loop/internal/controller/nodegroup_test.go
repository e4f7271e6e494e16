package controller

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestAStaleDeletionDoesNotHammerTheProvider(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		var calls atomic.Int64
		r.apply = func(provider.Change) error {
			if calls.Add(1) > 100 {
				return nil
			}
			return provider.ErrStale
		}
		r.admit(r.nodes[0])
		r.start()
		pass(15 * time.Second)
		if got := calls.Load(); got < 5 || got > 15 {
			t.Errorf("%d calls in ten seconds, want about one a second", got)
		}
	})
}

func TestAPurchaseIsConfirmedAtOnceUnlessManyOthersHaveYetToStart(t *testing.T) {
	for others, want := range map[int]time.Duration{0: 0, 3: 0, 20: time.Second} {
		inRig(t, 1, func(t *testing.T, r *rig) {
			groups := []shard.Group{{ID: "g", Shard: "s", Max: 100}}
			for i := range others {
				groups = append(groups, shard.Group{ID: fmt.Sprint("other-", i), Shard: "t", Max: 100})
			}
			r.assign(groups...)
			for _, g := range groups {
				expect.NoError(t, r.Store.UpdateRecord(t.Context(), g.ID, func(*ledger.State, *ledger.Record) error { return nil }))
				expect.NoError(t, r.Store.UpdateOrders(t.Context(), func(state *ledger.State, orders *ledger.Orders) error {
					orders.Add(state.Records[g.ID], 1, time.Now())
					return nil
				}))
			}
			expect.Equivalent(t, "pause", expect.Must(r.NodeGroup("g").Reconcile(t.Context())), want)
			expect.Equivalent(t, "target", expect.Must(r.sim.Read(t.Context(), "g")).Target, 2)
		})
	}
}

// interruptedCloud lets something happen between a read and its use.
type interruptedCloud struct {
	provider.Provider
	afterRead func()
}

func (c interruptedCloud) Read(ctx context.Context, group string) (provider.GroupState, error) {
	defer c.afterRead()
	return c.Provider.Read(ctx, group)
}

func TestObservationsFromBeforeAFreezeOrAnotherEpochAreDropped(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){
		"freeze": func(*rig) { pass(time.Minute) },
		"epoch":  func(r *rig) { r.editRecord(func(record *ledger.Record) { record.Epoch++ }) },
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 1, func(t *testing.T, r *rig) {
				r.order(1)
				r.Provider = interruptedCloud{r.Provider, func() { meanwhile(r) }}
				_, err := r.NodeGroup("g").Reconcile(t.Context())
				expect.Equivalent(t, "error", err.Error(), ledger.ErrOutdated.Error())
				expect.Equivalent(t, "unstarted", r.state().Unstarted("g"), 1)
			})
		})
	}
}

func TestAStopDuringTheLastLiveReadBeginsNoDeletion(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		r.admit(r.nodes[0])
		expect.NoError(t, r.editDrains(t.Context(), func(drains *ledger.Drains) { drains.Entries[0].Phase = ledger.Deleting }))
		r.order(1)
		ctx, stop := context.WithCancel(t.Context())
		r.gate = func(*http.Request) error { stop(); return nil }
		r.RunShard(ctx, "s")
		r.Wait()
		r.wantStats(sim.Stats{Size: 1})
	})
}

func TestALostRecordIsBackAtOnceWithItsDescription(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		r.start()
		pass(time.Second)
		before := r.state().Records["g"]
		expect.NoError(t, r.Store.DeleteRecord(t.Context(), before))
		pass(time.Millisecond)
		expect.Equivalent(t, "profile", r.state().Records["g"].Description, before.Description)
	})
}

func TestAFailedInstanceIsDeletedAtOnce(t *testing.T) {
	inRig(t, 1, func(_ *testing.T, r *rig) {
		r.order(2)
		r.start()
		pass(3 * time.Second)
		r.wantStats(sim.Stats{Size: 1, Bought: 2})
		r.wantEvent("ScaleUpFailed")
	}, sim.Faults{Stockout: true})
}

func TestAnUnregisteredInstanceStaysIfAnyNodeMayBeItsOwn(t *testing.T) {
	for name, c := range map[string]struct {
		nodeAge   time.Duration
		inherited bool
		wantSize  int
	}{
		"a Node from long before the instance":     {nodeAge: time.Hour, wantSize: 1},
		"a Node from just before we saw it":        {nodeAge: time.Second, wantSize: 2},
		"an old Node, and an instance of some age": {nodeAge: time.Hour, inherited: true, wantSize: 2},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, 1, func(t *testing.T, r *rig) {
				expect.Must(r.api.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "no-provider-id"}}, metav1.CreateOptions{}))
				pass(c.nodeAge)
				expect.NoError(t, r.sim.Apply(t.Context(), "g", provider.Change{From: 1, To: 2}))
				if c.inherited {
					expect.NoError(t, r.Store.DeleteRecord(t.Context(), r.state().Records["g"]))
					pass(0)
				}
				r.start()
				pass(16 * time.Minute)
				r.wantStats(sim.Stats{Size: c.wantSize, Bought: 1})
			}, sim.Faults{NeverRegister: true})
		})
	}
}

// patchyCloud gives the description that it is told to, and counts the reads that had to be fresh.
type patchyCloud struct {
	provider.Provider
	description provider.Description
	fresh       atomic.Int64
}

func (c *patchyCloud) Describe(context.Context, string) (provider.Description, error) {
	return c.description, nil
}

func (c *patchyCloud) Read(ctx context.Context, group string) (provider.GroupState, error) {
	if !provider.CachedAllowed(ctx) {
		c.fresh.Add(1)
	}
	return c.Provider.Read(ctx, group)
}

func TestUnreadPartsOfADescriptionKeepTheirLastValues(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		last := ledger.Description{Options: provider.Options{ZeroOrMaxNodeScaling: new(true)}, GPULabel: "gpu", HourlyPrice: 2}
		r.editRecord(func(record *ledger.Record) { record.Description = last })
		r.Provider = &patchyCloud{Provider: r.Provider, description: provider.Description{
			ReadFailures: provider.ReadFailures{Options: true, GPULabel: true, HourlyPrice: true},
		}}
		r.start()
		pass(time.Second)
		got := r.state().Records["g"].Description
		expect.Equivalent(t, "a live node stands in for the template", got.Template != nil, true)
		expect.Equivalent(t, "the rest", ledger.Description{Options: got.Options, GPULabel: got.GPULabel, HourlyPrice: got.HourlyPrice}, last)
	})
}

func TestOnlyAFirstReadAndThoseAroundAChangeMustBeFresh(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		cloud := &patchyCloud{Provider: r.Provider}
		r.Provider = cloud
		r.start()
		pass(time.Minute)
		expect.Equivalent(t, "fresh readings when idle", cloud.fresh.Load(), 1)
		r.order(1)
		pass(time.Minute)
		expect.Equivalent(t, "and after a purchase", cloud.fresh.Load(), 3)
	})
}

// goneCloud has lost its groups.
type goneCloud struct{ provider.Provider }

func (goneCloud) Read(context.Context, string) (provider.GroupState, error) {
	return provider.GroupState{}, provider.ErrGone
}

func TestAGroupThatIsBeingDeletedHasNothingUpcoming(t *testing.T) {
	inRig(t, 1, func(t *testing.T, r *rig) {
		r.editRecord(func(record *ledger.Record) { record.Target = 3 })
		expect.Equivalent(t, "upcoming before", r.Recent().Group("g").Upcoming, 2)
		r.Provider = goneCloud{r.Provider}
		r.start()
		pass(5 * time.Second)
		expect.Equivalent(t, "upcoming", r.Recent().Group("g").Upcoming, 0)
	})
}
