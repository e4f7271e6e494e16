package mcm

import (
	"errors"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube"
)

func growth(r provider.GroupState, count int) provider.Change {
	return provider.Change{From: r.Target, To: r.Target + count, Version: r.Version}
}

func removal(r provider.GroupState, ids ...string) provider.Change {
	change := growth(r, -len(ids))
	for _, id := range ids {
		change.Delete = append(change.Delete, provider.InstanceToDelete{ID: id})
	}
	return change
}

func (s *seed) apply(p provider.Provider, change provider.Change) error {
	defer synctest.Wait()
	return p.Apply(s.Context(), "web", change)
}

func (s *seed) web() *machineDeployment {
	s.Helper()
	object, err := s.client(machineDeployments).Get(s.Context(), "web", metav1.GetOptions{})
	expect.NoError(s, err)
	d, err := kube.Decode[machineDeployment](object)
	expect.NoError(s, err)
	return d
}

func (s *seed) refuses(p provider.Provider, change provider.Change, why string) {
	s.Helper()
	before := s.web()
	if err := s.apply(p, change); !errors.Is(err, provider.ErrRefused) || !strings.Contains(err.Error(), why) {
		s.Errorf("got %v, want a refusal with %q", err, why)
	}
	if after := s.web(); after.ResourceVersion != before.ResourceVersion {
		s.Errorf("a refused change left %+v", after)
	}
}

// onWrite passes each of the provider's writes, with its number from 1, to handle.
func (s *seed) onWrite(handle func(number int, send func() (*http.Response, error)) (*http.Response, error)) (writes *int) {
	writes = new(int)
	s.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodGet {
			return next.RoundTrip(r)
		}
		*writes++
		return handle(*writes, func() (*http.Response, error) { return next.RoundTrip(r) })
	}
	return writes
}

func TestARemovalIsOneWriteWhoseTimeNeverGoesBack(t *testing.T) {
	onSeed(t, func(s *seed) {
		writes := s.onWrite(func(_ int, send func() (*http.Response, error)) (*http.Response, error) { return send() })
		p := s.open()
		check := func(replicas, wantWrites int, list, latest string) {
			s.Helper()
			want := map[string]string{deletionsKey: list, scalerTimeKey: latest}
			if d := s.web(); d.Spec.Replicas != replicas || !maps.Equal(d.Annotations, want) || *writes != wantWrites {
				s.Errorf("got %d replicas and %v after %d writes, want %d and %v after %d", d.Spec.Replicas, d.Annotations, *writes, replicas, want, wantWrites)
			}
		}
		time.Sleep(time.Minute)
		expect.NoError(s, s.apply(p, removal(s.read(p), id("b"))))
		check(2, 1, "b~2000-01-01T00:01:00Z,b", "2000-01-01T00:01:00Z")

		s.annotate(machineDeployments, "web", scalerTimeKey, "2000-01-01T02:00:00+01:00")
		expect.NoError(s, s.apply(p, removal(s.read(p), id("a"), id("c"))))
		check(0, 2, "b~2000-01-01T00:01:00Z,b,a~2000-01-01T01:00:01Z,c~2000-01-01T01:00:01Z,a,c", "2000-01-01T01:00:01Z")
	})
}

// Each of these happens after the reading, and is missing from the provider's caches.
func TestShrinkingThatWouldCostAnotherMachineIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		instance  string
		meanwhile func(*seed)
		why       string
	}{
		"the victim failed":       {id("a"), func(s *seed) { s.setStatus(machines, "a", `{currentStatus: {phase: Failed}}`) }, "already leaving"},
		"the victim is listed":    {id("a"), func(s *seed) { s.annotate(machineDeployments, "web", deletionsKey, "a") }, "already leaving"},
		"the victim is gone":      {id("a"), func(s *seed) { expect.NoError(s, s.client(machines).Delete(s.Context(), "a", metav1.DeleteOptions{})) }, "gone"},
		"the victim is preserved": {id("a"), func(s *seed) { s.setStatus(machines, "a", `{currentStatus: {`+preserved+`}}`) }, "preserved"},
		"another goes first":      {id("a"), func(s *seed) { s.annotate(machines, "b", priorityKey, "0") }, "machine b would be removed"},
		"a rollout began":         {id("a"), func(s *seed) { s.setStatus(machineDeployments, "web", `{replicas: 5, updatedReplicas: 1}`) }, "rolled out"},
		"a person resized":        {id("a"), func(s *seed) { s.edit(machineDeployments, "web", `spec: {replicas: 6}`) }, provider.ErrStale.Error()},
		"the victim registered":   {"requested://late", func(s *seed) { s.addNode("late") }, "has registered"},
		"the request was met":     {"", func(s *seed) { s.addMachine("last") }, "would remove one of the 5"},
		"a person resized, twice": {id("a"), func(s *seed) {
			s.edit(machineDeployments, "web", `spec: {replicas: 6}`)
			s.edit(machineDeployments, "web", `spec: {replicas: 5}`)
		}, provider.ErrStale.Error()},
	} {
		for _, happens := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				onSeed(t, func(s *seed) {
					s.edit(machineDeployments, "web", `spec: {replicas: 5}`)
					s.addMachine("late")
					p := s.openAndFreeze()
					change := growth(s.read(p), -1)
					if c.instance != "" {
						change = removal(s.read(p), c.instance)
					}
					if happens {
						c.meanwhile(s)
						s.refuses(p, change, c.why)
					} else if err := s.apply(p, change); err != nil || s.web().Spec.Replicas != 4 {
						s.Errorf("undisturbed, it gave %v and a size of %d", err, s.web().Spec.Replicas)
					}
				})
			})
		}
	}
}

func TestAFailedRemovalLeavesNoMarkForTheNext(t *testing.T) {
	for status, transient := range map[int]bool{http.StatusForbidden: false, http.StatusTooManyRequests: true, http.StatusInternalServerError: false} {
		onSeed(t, func(s *seed) {
			writes := s.onWrite(func(number int, send func() (*http.Response, error)) (*http.Response, error) {
				if number == 1 {
					return &http.Response{StatusCode: status, Body: http.NoBody}, nil
				}
				return send()
			})
			p := s.open()
			if err := s.apply(p, removal(s.read(p), id("a"))); err == nil || errors.Is(err, provider.ErrTransient) != transient {
				s.Errorf("status %d: got %v, want an error with transient = %t", status, err, transient)
			}
			expect.NoError(s, s.apply(p, removal(s.read(p), id("b"))))
			if d := s.web(); d.Spec.Replicas != 2 || !maps.Equal(d.deletions(), map[string]bool{"b": true}) || *writes != 2 {
				s.Errorf("status %d: got %d replicas and %v after %d writes", status, d.Spec.Replicas, d.Annotations, *writes)
			}
		})
	}
}

func TestAMachineNamedTwiceDoesNotCostASecond(t *testing.T) {
	onSeed(t, func(s *seed) {
		p := s.open()
		s.refuses(p, removal(s.read(p), id("a"), id("a")), "2 would be removed")
	})
}

func TestOnlyAChangeOfSpecMakesAWriteStale(t *testing.T) {
	for subresource, want := range map[string]struct {
		size int
		err  error
	}{"status": {5, nil}, "": {7, provider.ErrStale}} {
		onSeed(t, func(s *seed) {
			s.onWrite(func(number int, send func() (*http.Response, error)) (*http.Response, error) {
				if number == 1 {
					s.edit(machineDeployments, "web", `{spec: {replicas: 7}, status: {readyReplicas: 1}}`, strings.Fields(subresource)...)
				}
				return send()
			})
			p := s.open()
			if err := s.apply(p, growth(s.read(p), 2)); !errors.Is(err, want.err) || s.web().Spec.Replicas != want.size {
				s.Errorf("after an edit of %q, got %v and a size of %d; want %+v", subresource, err, s.web().Spec.Replicas, want)
			}
		})
	}
}
