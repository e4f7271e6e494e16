package mcm

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

// onGardener adds the empty group batch, MCM's Deployment, and that of a Cluster Autoscaler which has handed over.
// The provider may read neither the Cluster nor that last Deployment, unless it is named in readable.
func onGardener(t *testing.T, readable string, test func(*seed, provider.Provider)) {
	onSeed(t, func(s *seed) {
		s.addGroup("batch")
		s.create(clusters, "Cluster", namespace, `spec: {shoot: {spec: {}}}`)
		s.create(deployments, "Deployment", autoscalerName, `spec: {replicas: 0}`)
		s.create(deployments, "Deployment", managerName, `spec: {}`)
		s.scaleManager(1)
		s.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			for _, name := range []string{clusters.Resource, autoscalerName} {
				if name != readable && strings.Contains(r.URL.String(), name) {
					return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
				}
			}
			return next.RoundTrip(r)
		}
		p := s.open("0:9:shoot.web", "0:9:shoot.batch")
		s.wantHibernating(p, false, "after the handover")
		test(s, p)
	})
}

func (s *seed) scaleManager(size int) {
	s.edit(deployments, managerName, fmt.Sprintf(`spec: {replicas: %d}`, size))
	s.setStatus(deployments, managerName, fmt.Sprintf(`{availableReplicas: %d}`, size))
}

func (s *seed) force(names ...string) {
	for _, name := range names {
		s.edit(machines, name, `metadata: {labels: {force-deletion: "True"}}`)
	}
}

func (s *seed) deleteMachines(names ...string) {
	for _, name := range names {
		expect.NoError(s, s.client(machines).Delete(s.Context(), name, metav1.DeleteOptions{}))
	}
	synctest.Wait()
}

func (s *seed) wantHibernating(p provider.Provider, want bool, when string) {
	s.Helper()
	groups, err := p.Groups(s.Context())
	expect.NoError(s, err)
	reading := s.read(p)
	if slices.ContainsFunc(groups, func(g provider.Group) bool { return (g.Mode == "paused") != want }) || (reading.ScaleDownBlocked == hibernatingReason) != want {
		s.Fatalf("%s: got %+v and the hold %q, want hibernating = %t", when, groups, reading.ScaleDownBlocked, want)
	}
	if !want {
		return
	}
	// Any other refusal would back the group off, into the time when the shoot is awake.
	if err := s.apply(p, growth(reading, 1)); !errors.Is(err, provider.ErrStale) || s.web().Spec.Replicas != reading.Target {
		s.Errorf("%s: a purchase gave %v and a size of %d", when, err, s.web().Spec.Replicas)
	}
}

func TestNothingIsBoughtBackDuringAHibernation(t *testing.T) {
	for name, readable := range map[string]string{"the Cluster": clusters.Resource, "the autoscaler's Deployment": autoscalerName, "the machine objects alone": ""} {
		t.Run(name, func(t *testing.T) {
			onGardener(t, readable, func(s *seed, p provider.Provider) {
				s.edit(clusters, namespace, `spec: {shoot: {spec: {hibernation: {enabled: true}}}}`)
				s.wantHibernating(p, readable == clusters.Resource, "once it is asked for")
				s.force("a", "b", "c")
				s.edit(machineDeployments, "web", `spec: {replicas: null}`)
				s.wantHibernating(p, true, "while the machines go")
				s.wantHibernating(s.open(), true, "in a new replica")
				s.deleteMachines("a", "b", "c")
				time.Sleep(time.Minute)
				s.wantHibernating(p, true, "until MCM is stopped")
				s.scaleManager(0)
				s.wantHibernating(s.open(), true, "in a replica that saw no machine")

				// With minimums of zero, Gardener leaves the first node to the autoscaler.
				s.edit(clusters, namespace, `spec: {shoot: {spec: {hibernation: {enabled: false}}, status: {hibernated: true}}}`)
				s.scaleManager(1)
				s.wantHibernating(p, false, "on waking")
				expect.NoError(s, s.apply(p, growth(s.read(p), 1)))
			})
		})
	}
}

func TestAStoppedAutoscalerAndEmptiedGroupsAreAHibernationForAWhile(t *testing.T) {
	for name, end := range map[string]func(*seed){
		"the autoscaler starts": func(s *seed) { s.edit(deployments, autoscalerName, `spec: {replicas: 1}`) },
		"a group grows":         func(s *seed) { s.edit(machineDeployments, "batch", `spec: {replicas: 1}`) },
		"MCM is never stopped":  func(*seed) { time.Sleep(removalMemory) },
	} {
		t.Run(name, func(t *testing.T) {
			onGardener(t, autoscalerName, func(s *seed, p provider.Provider) {
				s.edit(machineDeployments, "web", `spec: {replicas: 0}`)
				s.wantHibernating(p, true, "while the machines go")
				s.deleteMachines("a", "b", "c")
				s.wantHibernating(p, true, "when they are gone")
				end(s)
				s.wantHibernating(p, false, "afterwards")
			})
		})
	}
}

func TestAHibernationShowsBeforeItReachesEveryGroup(t *testing.T) {
	onGardener(t, "", func(s *seed, p provider.Provider) {
		s.edit(machineDeployments, "batch", `spec: {replicas: 1}`)
		s.edit(machines, "c", `metadata: {labels: {name: batch}}`)
		s.force("a", "b")
		s.edit(machineDeployments, "web", `spec: {replicas: 0}`)
		s.wantHibernating(p, false, "when a person forces one group's machines out")
		s.force("c")
		s.wantHibernating(p, true, "when all are labelled")
	})
}

func TestOurOwnRemovalOfTheLastMachinesIsNoHibernation(t *testing.T) {
	onGardener(t, autoscalerName, func(s *seed, p provider.Provider) {
		s.force("a", "b", "c") // A hibernation that was cancelled leaves these.
		s.wantHibernating(p, false, "with labels alone")
		expect.NoError(s, s.apply(p, removal(s.read(p), id("a"), id("b"), id("c"))))
		s.wantHibernating(p, false, "while the machines go")
		s.deleteMachines("a", "b", "c")
		s.wantHibernating(p, false, "when they are gone")
		expect.NoError(s, s.apply(p, growth(s.read(p), 1)))
	})
}
