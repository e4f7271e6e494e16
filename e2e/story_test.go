//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/e2e/internal/apiproxy"
	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/sim"
)

const (
	// quietTime outlasts the 2 s after which a second replica plans for the same pods.
	quietTime = 2500 * time.Millisecond
	// quietPasses outlasts the unneeded time of briskScaleDown.
	quietPasses = 4
)

// story is one test's cluster, simulated cloud and replicas.
type story struct {
	*harness.Cluster
	t *testing.T
	// ctx outlives t.Context, which ends before the clean-ups.
	ctx context.Context
	// patience is how long a fact is waited for.
	patience time.Duration

	groups    []sim.GroupConfig
	cloudFile string
	cloud     *sim.Provider

	flags []string
	// awake has the replicas that are neither ended nor frozen.
	awake  []*harness.Replica
	joined int
	// With a proxy, each replica has a link to it.
	proxy *apiproxy.Proxy
	links map[*harness.Replica]*apiproxy.Link

	pods   journal[*corev1.Pod]
	nodes  journal[*corev1.Node]
	ending sync.Once
}

// newStory makes the groups and their initial nodes. It starts no replica, so that a test can set the scene.
func newStory(t *testing.T, groups ...sim.GroupConfig) *story {
	t.Helper()
	return newStoryOn(t, harness.New(t), groups...)
}

func newStoryOn(t *testing.T, cluster *harness.Cluster, groups ...sim.GroupConfig) *story {
	t.Helper()
	s := &story{Cluster: cluster, t: t, groups: groups, cloudFile: filepath.Join(t.TempDir(), "cloud.json")}
	var err error
	s.patience, err = time.ParseDuration(cmp.Or(os.Getenv("E2E_PATIENCE"), poll.Limit.String()))
	expect.NoError(s.t, err)
	var background sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	s.ctx = ctx
	t.Cleanup(func() {
		cancel()
		background.Wait()
	})
	s.keepJournals(&background)
	// Pods must also run before the first replica, and after the last.
	background.Go(func() {
		if err := sim.RunKubelet(ctx, s.Client); err != nil {
			t.Error(err)
		}
	})
	s.openCloud()
	return s
}

// end runs while the replicas still do. The cloud counts harm when it counts the removal.
func (s *story) end() {
	if !s.t.Failed() {
		s.until(removed("*").equals(deleted("*").measure), harmed.is(0))
	}
}

// until waits for all the facts to be true at once.
func (s *story) until(facts ...fact) {
	s.t.Helper()
	var seen error
	// A count that only rises need not be waited for once it is too high.
	_ = poll.Until(s.patience, func() error {
		if seen = s.check(facts); errors.Is(seen, errForGood) {
			return nil
		}
		return seen
	})
	if seen != nil {
		s.t.Fatalf("waited in vain:\n%v", seen)
	}
}

// settles waits for the facts, and requires them to stay true while the replicas have
// every chance to break them. On a busy machine that takes longer.
func (s *story) settles(facts ...fact) {
	s.t.Helper()
	s.until(facts...)
	began, planned := time.Now(), s.morePasses(quietPasses)
	s.until(func(*story) error {
		if err := s.check(facts); err != nil {
			return fmt.Errorf("it was true only for a while, and %w:\n%w", errForGood, err)
		}
		if time.Since(began) < quietTime {
			return errors.New("too early to tell")
		}
		return planned(s)
	})
}

func (s *story) check(facts []fact) error {
	var untrue []error
	for _, f := range facts {
		untrue = append(untrue, f(s))
	}
	return errors.Join(untrue...)
}
