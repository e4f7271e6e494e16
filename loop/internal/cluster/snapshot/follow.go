package snapshot

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/shardscaler/shardscaler/internal/wake"
)

// Follow shows the Overview at once and then at each interval, until ctx ends or a request fails.
// Watches keep it current. When one ends, or headroom is first configured, all start again from new lists.
func (c Cluster) Follow(ctx context.Context, interval time.Duration, show func(*Snapshot) error) error {
	for {
		taken, err := c.take(ctx, Overview)
		if err == nil {
			err = taken.follow(ctx, interval, show)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		if !wake.Sleep(ctx, interval) {
			return nil
		}
	}
}

func (taken *capture) follow(ctx context.Context, interval time.Duration, show func(*Snapshot) error) error {
	var relays sync.WaitGroup
	defer relays.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	for _, l := range taken.lists {
		watcher, err := l.WatchWithContext(ctx, metav1.ListOptions{ResourceVersion: l.version})
		if err != nil {
			return fmt.Errorf("cannot watch %s: %w", l.Resource, err)
		}
		defer watcher.Stop()
		relays.Go(func() {
			defer stop()
			for event := range watcher.ResultChan() {
				o, isObject := event.Object.(Object)
				if !isObject {
					return
				}
				mu.Lock()
				if event.Type == watch.Deleted {
					taken.remove(o)
				} else {
					taken.add(o)
				}
				mu.Unlock()
			}
		})
	}
	for {
		mu.Lock()
		if !taken.hasBoundPods && taken.hasHeadroom() {
			mu.Unlock()
			return nil
		}
		err := show(taken.Snapshot)
		mu.Unlock()
		if err != nil || !wake.Sleep(ctx, interval) {
			return err
		}
		taken.Time = time.Now().UTC()
	}
}
