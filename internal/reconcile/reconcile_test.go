package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/internal/wake"
)

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	m.Run()
}

// journal notes what happens, and when.
type journal struct {
	began   time.Time
	mu      sync.Mutex
	entries []string
}

func (j *journal) note(what string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, fmt.Sprint(time.Since(j.began), " ", what))
}

func (j *journal) want(t *testing.T, entries ...string) {
	t.Helper()
	synctest.Wait()
	j.mu.Lock()
	defer j.mu.Unlock()
	expect.Equal(t, "journal", slices.Sorted(slices.Values(j.entries)), slices.Sorted(slices.Values(entries)))
	j.entries = nil
}

func TestEventsDuringAReconcileCauseOneMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := &journal{began: time.Now()}
		var changed wake.Signal
		go Loop{Watches: []*wake.Signal{&changed}, Reconcile: func(context.Context) (time.Duration, error) {
			j.note("reconcile")
			time.Sleep(5 * time.Second)
			return Never, nil
		}}.Run(t.Context())
		for range 3 {
			time.Sleep(time.Second)
			changed.Fire()
		}
		time.Sleep(time.Hour)
		j.want(t, "0s reconcile", "5s reconcile")
	})
}

func TestErrorsAndPanicsBackOffUntilASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := &journal{began: time.Now()}
		calls := 0
		go Loop{
			Retry: Retry{MaxBackoff: 3 * time.Second, Report: func(_ context.Context, err error) { j.note(err.Error()) }},
			Reconcile: func(context.Context) (time.Duration, error) {
				calls++
				switch calls {
				case 2:
					panic("bug")
				case 4:
					return 10 * time.Second, nil
				}
				return 0, errors.New("failed")
			},
		}.Run(t.Context())
		time.Sleep(17 * time.Second)
		j.want(t, "0s failed", "1s panic: bug", "3s failed", "16s failed", "17s failed")
	})
}

// keys runs a controller whose reconciles take as many seconds as their key has letters after the first.
type keys struct {
	journal
	changed wake.Signal
	listed  map[string]int
}

func (k *keys) set(listed map[string]int) {
	k.mu.Lock()
	k.listed = listed
	k.mu.Unlock()
	k.changed.Fire()
	synctest.Wait()
}

func (k *keys) run(ctx context.Context) {
	Controller[string, int]{
		Watches: []*wake.Signal{&k.changed},
		List: func() map[string]int {
			k.mu.Lock()
			defer k.mu.Unlock()
			return maps.Clone(k.listed)
		},
		New: func(key string) Reconciler {
			return Reconciler{
				Reconcile: func(context.Context) (time.Duration, error) {
					k.note("reconcile " + key)
					time.Sleep(time.Duration(len(key)-1) * time.Second)
					return Never, nil
				},
				Stop: func(context.Context) {
					k.note("stop " + key)
					panic("a stop may panic too")
				},
			}
		},
	}.Run(ctx)
	k.note("returned")
}

func TestAChangedTriggerEnqueuesOnlyItsKeyAndWaitsForNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := &keys{journal: journal{began: time.Now()}}
		go k.run(t.Context())
		k.set(map[string]int{"a": 0, "b": 0, "hung": 0})
		time.Sleep(time.Second)
		k.set(map[string]int{"a": 1, "b": 0, "hung": 1})
		time.Sleep(time.Minute)
		k.want(t, "0s reconcile a", "0s reconcile b", "0s reconcile hung", "1s reconcile a", "3s reconcile hung")
	})
}

func TestAKeyThatComesBackWaitsForItsStopAndSoDoesRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := &keys{journal: journal{began: time.Now()}}
		ctx, stop := context.WithCancel(t.Context())
		go k.run(ctx)
		k.set(map[string]int{"a": 0, "hung": 0})
		k.set(map[string]int{"a": 0})
		k.set(map[string]int{"a": 0, "hung": 0})
		time.Sleep(4 * time.Second)
		k.want(t, "0s reconcile a", "0s reconcile hung", "3s stop hung", "3s reconcile hung")
		stop()
		time.Sleep(time.Minute)
		k.want(t, "4s stop a", "6s stop hung", "6s returned")
	})
}
