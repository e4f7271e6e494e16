//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/shardscaler/shardscaler/e2e/internal/apiproxy"
	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/internal/expect"
)

// Sets of flags. Without briskScaleDown, no test lasts long enough to lose an unneeded node.
const (
	usualFlags     = "--cloud-provider=sim --scan-interval=500ms --node-delete-delay-after-taint=500ms -v=2"
	briskScaleDown = "--scale-down-unneeded-time=1s --scale-down-delay-after-add=0s"
	shortLeases    = "--leader-elect-lease-duration=8s --leader-elect-renew-deadline=6s --leader-elect-retry-period=1s"
	// No test waits for one of these to expire.
	endlessLeases = "--leader-elect-lease-duration=30m --leader-elect-renew-deadline=20m"
)

// start runs replicas, and waits until they have shared out the groups.
func (s *story) start(replicas int, flags ...string) {
	s.t.Helper()
	s.flags = append(strings.Fields(usualFlags+" "+strings.Join(flags, " ")), "--cloud-config="+s.cloudFile)
	for range replicas {
		s.join()
	}
	s.until(sharedOut)
}

// join runs one more replica, with the flags of the last start.
func (s *story) join() {
	s.t.Helper()
	s.run(fmt.Sprintf("shardscaler-%d", s.joined))
	s.joined++
}

func (s *story) run(name string) {
	s.t.Helper()
	if s.proxy == nil {
		s.awake = append(s.awake, s.StartReplica(name, s.flags...))
	} else {
		link := s.proxy.Link()
		r := s.StartReplica(name, append(slices.Clone(s.flags), "--kubeconfig="+link.Kubeconfig)...)
		s.awake, s.links[r] = append(s.awake, r), link
	}
	s.t.Cleanup(func() { s.ending.Do(s.end) })
}

// useProxy has the replicas that start from now on reach the API server through one.
func (s *story) useProxy() {
	s.proxy, s.links = apiproxy.New(s.t, s.Config), map[*harness.Replica]*apiproxy.Link{}
}

// restartAll ends every replica at once, and starts others of the same names.
func (s *story) restartAll(signal syscall.Signal) {
	s.t.Helper()
	ended := slices.Clone(s.awake)
	for _, r := range ended {
		s.silence(r, signal)
	}
	for _, r := range ended {
		r.Wait()
		s.run(r.Name)
	}
}

func (s *story) kill(r *harness.Replica)   { s.silence(r, syscall.SIGKILL) }
func (s *story) freeze(r *harness.Replica) { s.silence(r, syscall.SIGSTOP) }

func (s *story) thaw(r *harness.Replica) {
	r.Signal(syscall.SIGCONT)
	s.awake = append(s.awake, r)
}

// stop ends replicas politely.
func (s *story) stop(replicas ...*harness.Replica) {
	s.t.Helper()
	replicas = slices.Clone(replicas)
	for _, r := range replicas {
		s.silence(r, syscall.SIGTERM)
	}
	for _, r := range replicas {
		if code := r.Wait(); code != 0 {
			s.t.Fatalf("%s ended with code %d after SIGTERM", r.Name, code)
		}
	}
}

func (s *story) silence(r *harness.Replica, signal syscall.Signal) {
	r.Signal(signal)
	s.awake = slices.DeleteFunc(s.awake, func(other *harness.Replica) bool { return other == r })
}

func (s *story) coordinator() *harness.Replica {
	s.t.Helper()
	return s.theOne(coordinating)
}

func (s *story) holderOf(group string) *harness.Replica {
	s.t.Helper()
	return s.theOne(holding(group))
}

func (s *story) theOne(role func(scrape) bool) (found *harness.Replica) {
	s.t.Helper()
	s.until(func(*story) error {
		all, err := s.scrapeAll()
		if err == nil {
			found, err = all.only(role)
		}
		return err
	})
	return found
}

func coordinating(m scrape) bool { return m.sum("shardscaler_coordinator") == 1 }

func holding(group string) func(scrape) bool {
	return func(m scrape) bool { return m.has("shardscaler_group_wanted_nodes", ofGroup(group)) }
}

func holdingShard(shard string) func(scrape) bool {
	return func(m scrape) bool { return m.has("shardscaler_shard_groups", `shard="`+shard+`"`) }
}

// sharedOut is true when the replicas know of each other and no others, one coordinates,
// each group has one holder, and groups with a shard of their own are as far apart as can be.
func sharedOut(s *story) error {
	all, err := s.scrapeAll()
	if err != nil {
		return err
	}
	for r, m := range all {
		if members := m.sum("shardscaler_members"); members != len(all) {
			return fmt.Errorf("%s sees %d members, want %d", r.Name, members, len(all))
		}
	}
	if _, err := all.only(coordinating); err != nil {
		return fmt.Errorf("coordinator: %w", err)
	}
	ownShards, theirHolders := 0, sets.New[*harness.Replica]()
	for _, g := range s.groups {
		holder, err := all.only(holding(g.Name))
		if err != nil {
			return fmt.Errorf("holder of %s: %w", g.Name, err)
		}
		if holdingShard(g.Name)(all[holder]) {
			ownShards++
			theirHolders.Insert(holder)
		}
	}
	if len(theirHolders) < min(ownShards, len(all)) {
		return fmt.Errorf("%d named shards are with only %d of %d replicas", ownShards, len(theirHolders), len(all))
	}
	return nil
}

func heldBy(replica, group string) fact {
	return func(s *story) error {
		if holder := s.holderOf(group).Name; holder != replica {
			return fmt.Errorf("%s is held by %s, want %s", group, holder, replica)
		}
		return nil
	}
}

// configure writes a valid live configuration, and waits until every replica has it.
func (s *story) configure(lines ...string) {
	s.t.Helper()
	var applied []fact
	for _, r := range s.awake {
		edits := func(*story) (int, error) { return strings.Count(r.Log(), "Applied the live configuration"), nil }
		before, _ := edits(s)
		applied = append(applied, measure{name: "edits applied by " + r.Name, read: edits}.atLeast(before+1))
	}
	s.writeConfig(lines...)
	s.until(applied...)
}

// pause stops all scaling until resume. Every group needs a shard of its own.
func (s *story) pause() {
	s.t.Helper()
	lines := []string{"shards:"}
	for _, g := range s.groups {
		lines = append(lines, "  "+g.Name+": {mode: paused}")
	}
	s.configure(lines...)
}

func (s *story) resume() {
	s.t.Helper()
	s.configure("shards: {}")
}

func (s *story) writeConfig(lines ...string) {
	s.t.Helper()
	s.writeConfigMap("shardscaler-config", "config.yaml", strings.Join(lines, "\n"))
}

func (s *story) prioritize(priorities string) {
	s.t.Helper()
	s.writeConfigMap("cluster-autoscaler-priority-expander", "priorities", priorities)
}

func (s *story) writeConfigMap(name, key, text string) {
	s.t.Helper()
	configMap := applyv1.ConfigMap(name, s.Namespace).WithData(map[string]string{key: text})
	_, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Apply(s.ctx, configMap, metav1.ApplyOptions{FieldManager: "e2e"})
	expect.NoError(s.t, err)
}
