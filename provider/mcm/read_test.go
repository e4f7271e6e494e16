package mcm

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

const preserved = `preserveExpiryTime: "2100-01-01T00:00:00Z"`

func failedCreation(code string) string {
	return `{currentStatus: {phase: CrashLoopBackOff}, lastOperation: {type: Create, state: Failed, description: why, errorCode: ` + code + `}}`
}

func TestStatesOfAMachine(t *testing.T) {
	var (
		creating = []provider.Instance{{ID: "requested://m", State: provider.Creating}}
		running  = []provider.Instance{{ID: id("m"), State: provider.Running}}
		deleting = []provider.Instance{{ID: id("m"), State: provider.Deleting}}
		noStock  = []provider.Instance{{ID: "requested://m", State: provider.Creating, Failure: &provider.Failure{OutOfStock: true, Code: "ResourceExhausted", Message: "why"}}}
	)
	status := func(status string) func(*seed) { return func(s *seed) { s.setStatus(machines, "m", status) } }
	listed := func(list string) func(*seed) {
		return func(s *seed) { s.annotate(machineDeployments, "web", deletionsKey, list) }
	}
	for name, c := range map[string]struct {
		hasNode bool
		change  func(*seed)
		want    []provider.Instance
	}{
		"booting":           {false, status(`{currentStatus: {phase: Pending}}`), creating},
		"out of stock":      {false, status(failedCreation("ResourceExhausted")), noStock},
		"a passing error":   {false, status(failedCreation("Unavailable")), creating},
		"registered":        {true, status(`{currentStatus: {phase: Pending}}`), running},
		"back in stock":     {true, status(failedCreation("ResourceExhausted")), running},
		"no provider ID":    {false, func(s *seed) { s.create(nodes, "Node", "node-m", `spec: {}`) }, creating},
		"another's node":    {true, func(s *seed) { s.edit(nodes, "node-m", `metadata: {labels: {`+machineLabel+`: other}}`) }, creating},
		"unhealthy":         {true, status(`{currentStatus: {phase: Unknown}}`), running},
		"failed":            {true, status(`{currentStatus: {phase: Failed}}`), deleting},
		"failed, preserved": {true, status(`{currentStatus: {phase: Failed, ` + preserved + `}}`), running},
		"terminating":       {true, status(`{currentStatus: {phase: Terminating}}`), deleting},
		"listed":            {true, listed("x~2000-01-01T00:00:00Z,m~2000-01-01T00:00:00Z"), deleting},
		"listed, old style": {true, listed("m"), deleting},
		"a longer name":     {true, listed("mm~2000-01-01T00:00:00Z"), running},
		"first in line":     {true, func(s *seed) { s.annotate(machines, "m", priorityKey, "1") }, running},
		"marked": {true, func(s *seed) {
			s.annotate(machines, "m", priorityKey, "1")
			s.annotate(machines, "m", markedKey, "2000-01-01T00:00:00Z")
		}, deleting},
		"deleted": {true, func(s *seed) {
			s.edit(machines, "m", `metadata: {finalizers: [example.com/mcm]}`)
			expect.NoError(s, s.client(machines).Delete(s.Context(), "m", metav1.DeleteOptions{}))
		}, deleting},
		"orphaned":        {true, func(s *seed) { s.edit(machines, "m", `metadata: {ownerReferences: null}`) }, []provider.Instance{}},
		"another group's": {true, func(s *seed) { s.edit(machines, "m", `metadata: {labels: {name: batch}}`) }, []provider.Instance{}},
	} {
		t.Run(name, func(t *testing.T) {
			onSeed(t, func(s *seed) {
				s.addMachine("m")
				if c.hasNode {
					s.addNode("m")
				}
				c.change(s)
				got := slices.DeleteFunc(s.read(s.open()).Instances, func(i provider.Instance) bool { return !strings.HasSuffix(i.ID, "/m") })
				if diff := cmp.Diff(c.want, got); diff != "" {
					s.Errorf("(-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestRolloutsHoldShrinkingButNotGrowth(t *testing.T) {
	const newClass = `spec: {template: {spec: {class: {name: newer}}}}`
	progress := func(reason string, updated int) string {
		return fmt.Sprintf(`{replicas: 3, updatedReplicas: %d, conditions: [{type: Available, reason: Any}, {type: Progressing, reason: %s}]}`, updated, reason)
	}
	for name, c := range map[string]struct {
		specs  []string
		status string
		held   bool
	}{
		"complete":         {nil, progress("NewMachineSetAvailable", 3), false},
		"paused":           {nil, progress("DeploymentPaused", 3), false},
		"updated in place": {[]string{newClass, `spec: {strategy: {type: InPlaceUpdate}}`}, progress("NewMachineSetAvailable", 3), false},
		"not yet noticed":  {[]string{newClass}, progress("NewMachineSetAvailable", 3), true},
		"paused halfway":   {nil, progress("DeploymentPaused", 1), true},
		"nearly complete":  {nil, progress("MachineSetUpdated", 3), true},
	} {
		t.Run(name, func(t *testing.T) {
			onSeed(t, func(s *seed) {
				for _, spec := range c.specs {
					s.edit(machineDeployments, "web", spec)
				}
				s.setStatus(machineDeployments, "web", c.status)
				p := s.open()
				state := s.read(p)
				if (state.ScaleDownBlocked != "") != c.held || (state.Rollout != "") != c.held {
					s.Errorf("got hold %q and rollout %q", state.ScaleDownBlocked, state.Rollout)
				}
				if why := state.Instances[0].Outdated; strings.HasSuffix(why, "has newer") != (c.held && c.specs != nil) {
					s.Errorf("the first machine is outdated for %q", why)
				}
				expect.NoError(s, s.apply(p, growth(s.read(p), 1)))
				if err := s.apply(p, removal(s.read(p), id("a"))); errors.Is(err, provider.ErrRefused) != c.held {
					s.Errorf("a removal gave %v", err)
				}
			})
		})
	}
}

// A refusal alone would come only after the drain, and again after the next.
func TestAMachineAheadOfAnyVictimHoldsTheGroup(t *testing.T) {
	for name, c := range map[string]struct {
		priority, status, listed string
		held                     bool
	}{
		"ahead":       {"0", `{currentStatus: {phase: Running}}`, "", true},
		"behind":      {"2", `{currentStatus: {phase: Running}}`, "", false},
		"preserved":   {"0", `{currentStatus: {` + preserved + `}}`, "", false},
		"terminating": {"0", `{currentStatus: {phase: Terminating}}`, "", false},
		"listed":      {"0", `{currentStatus: {phase: Running}}`, "b", false},
	} {
		t.Run(name, func(t *testing.T) {
			onSeed(t, func(s *seed) {
				s.annotate(machines, "b", priorityKey, c.priority)
				s.setStatus(machines, "b", c.status)
				s.annotate(machineDeployments, "web", deletionsKey, c.listed)
				if hold := s.read(s.open()).ScaleDownBlocked; strings.Contains(hold, "machine b") != c.held {
					s.Errorf("got hold %q", hold)
				}
			})
		})
	}
}

// A person sets that priority, or a Cluster Autoscaler that then failed to lower replicas left it behind.
func TestAPriorityThatTiesWithOursHoldsTheGroupUnlessMCMPrefersOurs(t *testing.T) {
	for image, held := range map[string]bool{
		"":                                     true,
		"machine-controller-manager:v0.61.2":   true,
		"machine-controller-manager@sha256:99": true,
		"machine-controller-manager-provider-aws:v1.0.0":           true,
		"machine-controller-manager:v0.61.3":                       false,
		"mirror:5000/machine-controller-manager:v0.63.1@sha256:99": false,
	} {
		t.Run(image, func(t *testing.T) {
			onSeed(t, func(s *seed) {
				if image != "" {
					s.create(deployments, "Deployment", managerName, fmt.Sprintf(`spec: {template: {spec: {containers: [{name: main, image: %q}]}}}`, image))
					s.scaleManager(1)
				}
				s.annotate(machines, "b", priorityKey, "1")
				p := s.open()
				reading := s.read(p)
				if err := s.apply(p, removal(reading, id("a"))); strings.Contains(reading.ScaleDownBlocked, "machine b") != held || errors.Is(err, provider.ErrRefused) != held {
					s.Errorf("got hold %q, and a removal gave %v", reading.ScaleDownBlocked, err)
				}
			})
		})
	}
}

func TestScalingIsSuspendedWhileNoMachineCanBeMade(t *testing.T) {
	onSeed(t, func(s *seed) {
		p := s.open()
		before := s.read(p)
		suspended := func(why string) {
			s.Helper()
			if _, err := p.Read(s.Context(), "web"); err == nil || !strings.Contains(err.Error(), why) {
				s.Errorf("got %v, want %q", err, why)
			}
		}
		s.create(deployments, "Deployment", "etcd-druid", `spec: {}`)
		s.read(p)
		s.create(deployments, "Deployment", managerName, `spec: {}`)
		suspended("no available replica")
		s.refuses(p, growth(before, 1), provider.ErrTransient.Error()+": shoot/machine-controller-manager has no available replica")
		s.setStatus(deployments, managerName, `{availableReplicas: 1}`)
		s.read(p)

		s.addMachine("m")
		s.setStatus(machines, "m", failedCreation("Unauthenticated"))
		suspended("rejects the credentials")
		s.setStatus(machines, "m", `{lastOperation: {state: Processing}}`)
		s.read(p)
	})
}

func TestTheSizeIsNeverStale(t *testing.T) {
	onSeed(t, func(s *seed) {
		successor, holder := s.openAndFreeze(), s.open()
		expect.NoError(s, s.apply(holder, removal(s.read(holder), id("b"))))
		if diff := cmp.Diff(s.read(holder), s.read(successor)); diff != "" {
			s.Errorf("(-holder +successor):\n%s", diff)
		}
	})
}

func TestAPassOverManyGroupsCostsOneRequestEach(t *testing.T) {
	onSeed(t, func(s *seed) {
		var specs []string
		for i := range 200 {
			s.addGroup(fmt.Sprint("group-", i))
			specs = append(specs, fmt.Sprint("0:9:shoot.group-", i))
		}
		var requests atomic.Int32
		s.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			requests.Add(1)
			return next.RoundTrip(r)
		}
		p := s.open(specs...)
		requests.Store(0)
		groups, err := p.Groups(s.Context())
		expect.NoError(s, err)
		for _, g := range groups {
			_, describeErr := p.Describe(s.Context(), g.ID)
			_, readErr := p.Read(s.Context(), g.ID)
			expect.NoError(s, errors.Join(g.Err, describeErr, readErr))
		}
		if got := requests.Load(); got != 200 {
			s.Errorf("got %d requests, want 200", got)
		}
	})
}

func TestADeletedGroupIsGone(t *testing.T) {
	for _, finalizers := range []string{"[]", "[example.com/mcm]"} {
		onSeed(t, func(s *seed) {
			p := s.open()
			s.edit(machineDeployments, "web", `metadata: {finalizers: `+finalizers+`}`)
			expect.NoError(s, s.client(machineDeployments).Delete(s.Context(), "web", metav1.DeleteOptions{}))
			if _, err := p.Read(s.Context(), "web"); !errors.Is(err, provider.ErrGone) {
				s.Errorf("with finalizers %s: got %v", finalizers, err)
			}
		})
	}
}
