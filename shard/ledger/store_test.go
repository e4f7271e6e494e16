package ledger

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard"
)

// peer is one replica's store. It hears of others' writes only once it follows, or relists.
type peer struct {
	*Store
	configMaps typedcorev1.ConfigMapInterface
	t          *testing.T
	writes     atomic.Int64
	// latency, if set, says how long the nth write is on its way.
	latency func(n int64) time.Duration
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func withPeers(t *testing.T, test func(t *testing.T, a, b *peer)) {
	synctest.Test(t, func(t *testing.T) {
		api := memapi.New()
		defer api.Close()
		join := func() *peer {
			p, config := &peer{t: t}, api.Config()
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return transport(func(r *http.Request) (*http.Response, error) {
					if r.Method != http.MethodGet {
						if n := p.writes.Add(1); p.latency != nil {
							time.Sleep(p.latency(n))
						}
					}
					return next.RoundTrip(r)
				})
			})
			p.configMaps = kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("ns")
			p.Store = NewStore(p.configMaps)
			return p
		}
		test(t, join(), join())
	})
}

func (p *peer) follow() {
	events, err := p.configMaps.Watch(p.t.Context(), metav1.ListOptions{LabelSelector: Label})
	expect.NoError(p.t, err)
	go func() {
		for event := range events.ResultChan() {
			if configMap, ok := event.Object.(*corev1.ConfigMap); ok && event.Type == watch.Deleted {
				p.OnDelete(configMap)
			} else if ok {
				p.OnUpdate(configMap)
			}
		}
	}()
	synctest.Wait()
}

func (p *peer) list() (configMaps []*corev1.ConfigMap, version string) {
	list, err := p.configMaps.List(p.t.Context(), metav1.ListOptions{LabelSelector: Label})
	expect.NoError(p.t, err)
	for i := range list.Items {
		configMaps = append(configMaps, &list.Items[i])
	}
	return configMaps, list.ResourceVersion
}

func (p *peer) stored(name string) *corev1.ConfigMap {
	configMap, err := p.configMaps.Get(p.t.Context(), name, metav1.GetOptions{})
	expect.NoError(p.t, err)
	return configMap
}

func (p *peer) now() *State {
	return p.State()
}

func (p *peer) grow(group string) error {
	return p.UpdateRecord(p.t.Context(), group, func(_ *State, record *Record) error {
		record.Target++
		return nil
	})
}

func TestRacingStoresLoseNoUpdate(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b *peer) {
		a.follow()
		b.follow()
		var racing sync.WaitGroup
		for _, p := range []*peer{a, a, b, b} {
			racing.Go(func() {
				for range 25 {
					if err := p.grow("g"); err != nil {
						t.Error(err)
					}
				}
			})
		}
		racing.Wait()
		synctest.Wait()
		expect.Equal(t, "targets", []int{a.now().Records["g"].Target, b.now().Records["g"].Target}, []int{100, 100})
	})
}

func TestAReplicasWritersOfTheDrainsTakeTurns(t *testing.T) {
	const writers, ms = 40, time.Millisecond
	for name, c := range map[string]struct {
		firstWrite, otherWrites, wantTime time.Duration
		wantWrites                        int64
	}{
		"each write is quick":   {firstWrite: 50 * ms, otherWrites: 50 * ms, wantTime: writers * 50 * ms, wantWrites: writers},
		"one of them hangs":     {firstWrite: 8 * time.Second, otherWrites: 50 * ms, wantTime: 8050 * ms, wantWrites: writers + 1},
		"the last turn is late": {firstWrite: 255 * ms, otherWrites: 255 * ms, wantTime: writers * 255 * ms, wantWrites: writers},
	} {
		t.Run(name, func(t *testing.T) {
			withPeers(t, func(t *testing.T, a, _ *peer) {
				a.follow()
				a.latency = func(n int64) time.Duration {
					if n == 1 {
						return c.firstWrite
					}
					return c.otherWrites
				}
				began := time.Now()
				var writing sync.WaitGroup
				for range writers {
					writing.Go(func() {
						if err := a.UpdateDrains(t.Context(), func(_ *State, drains *Drains) error { drains.Admitted++; return nil }); err != nil {
							t.Error(err)
						}
					})
				}
				writing.Wait()
				expect.Equal(t, "updates", a.now().Drains.Admitted, writers)
				expect.Equal(t, "requests", a.writes.Load(), c.wantWrites)
				expect.Equal(t, "time", time.Since(began), c.wantTime)
			})
		})
	}
}

func TestALaggingStoreWaitsForItsWatch(t *testing.T) {
	for name, sawCreation := range map[string]bool{"to create": false, "to update": true} {
		t.Run(name, func(t *testing.T) {
			withPeers(t, func(t *testing.T, a, b *peer) {
				expect.NoError(t, a.grow("g"))
				if sawCreation {
					b.Replace(b.list())
				}
				expect.NoError(t, a.grow("g"))

				began := time.Now()
				wantError(t, b.grow("g"), "writing shardscaler-group-g-")
				expect.Equal(t, "time to give up", time.Since(began), updateTimeout)
				expect.Equal(t, "attempts", b.writes.Load(), 1)

				time.AfterFunc(time.Second, func() { b.Replace(b.list()) })
				expect.NoError(t, b.grow("g"))
				expect.Equal(t, "target", b.now().Records["g"].Target, 3)
			})
		})
	}
}

func TestNoUpdateIsUnconditional(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b *peer) {
		expect.NoError(t, a.grow("g"))
		unversioned := a.stored(recordName("g"))
		unversioned.ResourceVersion = ""
		expect.NoError(t, a.grow("g"))
		expect.NoError(t, a.grow("g"))

		b.OnUpdate(unversioned)
		wantError(t, b.grow("g"), "already exists")
		b.follow()
		expect.Equal(t, "target", b.now().Records["g"].Target, 3)
	})
}

func TestNothingIsWrittenWithoutAChange(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b *peer) {
		for _, p := range []*peer{a, a, b} {
			p.Replace(p.list())
			expect.NoError(t, p.UpdateRecord(t.Context(), "pool/A", func(_ *State, record *Record) error {
				*record = *format1Record()
				return nil
			}))
			expect.NoError(t, p.UpdateRecord(t.Context(), "pool/A", func(*State, *Record) error { return nil }))
		}
		err := b.UpdateRecord(t.Context(), "pool/A", func(_ *State, record *Record) error {
			record.Instances[0] = "changed"
			return ErrOutdated
		})
		expect.Equal(t, "the change's error", errors.Is(err, ErrOutdated), true)
		expect.Equal(t, "writes", a.writes.Load()+b.writes.Load(), 1)
		expect.Equal(t, "record", b.now().Records["pool/A"], format1Record())
	})
}

func TestAnUnreadableObjectIsReportedAndLeftAlone(t *testing.T) {
	for want, data := range map[string]map[string]string{
		`has format "2"`:          {formatKey: "2", stateKey: `{"group":"g"}`},
		`has format ""`:           nil,
		"is corrupt":              {formatKey: "1", stateKey: `{"group":`},
		`another group, "copied"`: {formatKey: "1", stateKey: `{"group":"copied","applied":9}`},
	} {
		t.Run(want, func(t *testing.T) {
			withPeers(t, func(t *testing.T, a, _ *peer) {
				a.follow()
				expect.NoError(t, a.grow("g"))
				name := recordName("g")
				edited := a.stored(name)
				edited.Data = data
				_, err := a.configMaps.Update(t.Context(), edited, metav1.UpdateOptions{})
				expect.NoError(t, err)
				synctest.Wait()

				wantError(t, a.now().Unreadable[name], want)
				wantError(t, a.grow("g"), want)
				expect.Equal(t, "records", len(a.now().Records), 0)
				expect.Equal(t, "stored data", a.stored(name).Data, data)
				expect.NoError(t, a.grow("other"))

				expect.NoError(t, a.configMaps.Delete(t.Context(), name, metav1.DeleteOptions{}))
				synctest.Wait()
				expect.NoError(t, a.grow("g"))
				expect.Equal(t, "unreadable objects", len(a.now().Unreadable), 0)
			})
		})
	}
}

func TestOwnWritesRunAheadOfTheWatch(t *testing.T) {
	withPeers(t, func(t *testing.T, a, _ *peer) {
		_, emptyAt := a.list()
		expect.NoError(t, a.grow("g"))
		older, olderAt := a.list()
		expect.NoError(t, a.grow("g"))
		state, changed := a.State(), a.Changed.Next()
		expect.Equal(t, "target", state.Records["g"].Target, 2)

		a.Replace(nil, emptyAt)
		a.Replace(older, olderAt)
		a.OnUpdate(older[0])
		a.OnDelete(older[0])
		a.OnUpdate(a.stored(older[0].Name))
		select {
		case <-changed:
			t.Errorf("old news changed the state to %+v", a.now().Records)
		default:
		}
	})
}

func TestARelistDropsWhatWasDeletedMeanwhile(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b *peer) {
		expect.NoError(t, errors.Join(a.grow("kept"), a.grow("deleted")))
		b.Replace(b.list())
		before, late := b.now(), a.stored(recordName("deleted"))
		expect.NoError(t, errors.Join(a.grow("kept"), a.DeleteRecord(t.Context(), a.now().Records["deleted"])))

		b.Replace(b.list())
		b.OnUpdate(late)
		expect.Equal(t, "records", b.now().Records, map[string]*Record{"kept": {Group: "kept", Target: 2}})
		expect.Equal(t, "the earlier state", before.Records, map[string]*Record{"kept": {Group: "kept", Target: 1}, "deleted": {Group: "deleted", Target: 1}})

		b.Replace(b.list())
		expect.Equal(t, "vanished", b.now().DeletedRecords, map[string]*Record{"deleted": {Group: "deleted", Target: 1}})
		expect.NoError(t, b.grow("deleted"))
		expect.Equal(t, "vanished once it is back", b.now().DeletedRecords, map[string]*Record{})
	})
}

func TestARetiredGroupsRecordIsForgotten(t *testing.T) {
	withPeers(t, func(t *testing.T, a, _ *peer) {
		a.follow()
		expect.NoError(t, errors.Join(a.grow("assigned"), a.grow("retired")))
		expect.NoError(t, a.UpdateRecord(t.Context(), "changing", func(_ *State, record *Record) error {
			record.Operation = &Operation{}
			return nil
		}))
		expect.NoError(t, a.UpdateAssignment(t.Context(), func(_ *State, assignment *shard.Assignment) error {
			assignment.Groups = []shard.Group{{ID: "assigned"}}
			return nil
		}))
		for _, record := range a.now().Records {
			expect.NoError(t, a.DeleteRecord(t.Context(), record))
		}
		synctest.Wait()
		expect.Equal(t, "vanished", slices.Sorted(maps.Keys(a.now().DeletedRecords)), []string{"assigned", "changing"})
	})
}

func TestARecordThatChangedIsNotDeleted(t *testing.T) {
	withPeers(t, func(t *testing.T, a, b *peer) {
		expect.NoError(t, a.grow("g"))
		b.Replace(b.list())
		seen := b.now().Records["g"]
		expect.NoError(t, a.grow("g"))
		wantError(t, b.DeleteRecord(t.Context(), seen), ErrOutdated.Error())
		b.Replace(b.list())
		wantError(t, b.DeleteRecord(t.Context(), seen), ErrOutdated.Error())
		a.stored(recordName("g"))
	})
}

func TestTheSizeLimit(t *testing.T) {
	withPeers(t, func(t *testing.T, a, _ *peer) {
		save := func(size int) error {
			return a.UpdateSettings(t.Context(), func(_ *State, settings *Settings) error {
				settings.Config = strings.Repeat("x", size)
				return nil
			})
		}
		expect.NoError(t, save(maxSize-len(`{"config":""}`)))
		wantError(t, save(2<<20), "shardscaler-settings would take 2048 KiB")
		expect.Equal(t, "writes", a.writes.Load(), 1)
	})
}

func TestPeoplesLabelsSurviveAWrite(t *testing.T) {
	withPeers(t, func(t *testing.T, a, _ *peer) {
		a.follow()
		expect.NoError(t, a.grow("g"))
		labelled := a.stored(recordName("g"))
		labelled.Labels["team"] = "platform"
		_, err := a.configMaps.Update(t.Context(), labelled, metav1.UpdateOptions{})
		expect.NoError(t, errors.Join(err, a.grow("g")))
		expect.Equal(t, "labels", a.stored(recordName("g")).Labels, map[string]string{Label: "true", "team": "platform"})
	})
}

func second(n int) time.Time { return time.Date(2026, 1, 1, 0, 0, n, 0, time.UTC) }

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
