package nodegroup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// script plays reconciles of group "g" with no I/O. The test edits the world between
// reconciles; instances and their nodes share a name.
type script struct {
	t                *testing.T
	options          config.Options
	group            shard.Group
	cluster          *simulator.Cluster
	cloud            provider.GroupState
	orders           ledger.Orders
	drains           ledger.Drains
	record, vanished *ledger.Record
	// observed has what the script does not derive. Its readError makes the provider unreadable.
	observed
	// readFor is how long a read takes.
	readFor time.Duration
}

// newScript begins with the given instances running, and the record written.
func newScript(t *testing.T, instances ...string) *script {
	s := &script{t: t, options: config.Defaults(), group: shard.Group{ID: "g", Shard: "s", Max: 10}, cluster: simulator.NewCluster()}
	s.now, s.cloud.Target = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), len(instances)
	for _, id := range instances {
		s.instance(id, provider.Running)
		s.register(id, true)
	}
	s.want(fmt.Sprint("target ", len(instances)))
	return s
}

// want plays a reconcile a second after the last, and compares its summary.
func (s *script) want(summary string) { s.t.Helper(); s.after(time.Second, summary) }

func (s *script) after(pause time.Duration, summary string) {
	s.t.Helper()
	s.now = s.now.Add(pause)
	state := &ledger.State{Assignment: &shard.Assignment{Groups: []shard.Group{s.group}}, Orders: &s.orders, Drains: &s.drains}
	state.DeletedRecords = map[string]*ledger.Record{"g": s.vanished}
	next := &ledger.Record{Group: "g"}
	if s.record != nil {
		state.Records = map[string]*ledger.Record{"g": s.record}
		expect.NoError(s.t, json.Unmarshal(expect.Must(json.Marshal(s.record)), next))
	}
	f := s.observed
	inputs := view.Inputs{Shared: state, Cluster: s.cluster.Snapshot(), Live: &config.Live{}}
	f.view = view.Build(inputs, view.Options{Group: s.options.Group, Health: s.options.Health}, s.now)
	f.group, f.readAt = f.view.Group("g"), s.now.Add(-s.readFor)
	if f.readError == "" {
		f.groupState = &s.cloud
	}
	played := updateRecord(f, state, next, s.options.Provider)
	if s.record = next; summarize(played) != summary {
		s.t.Fatalf("got  %s\nwant %s", summarize(played), summary)
	}
}

func summarize(t *recordUpdate) string {
	parts := []string{fmt.Sprint("target ", t.record.Target)}
	for _, notice := range t.notices {
		parts = append(parts, strings.TrimSpace(string(notice.Kind)+" "+notice.Node))
	}
	if op := t.call; op != nil {
		call := fmt.Sprintf("call %d>%d", op.From, op.To)
		for _, instance := range op.Delete {
			call += " " + instance.ID
		}
		parts = append(parts, call)
	} else if t.record.Operation != nil {
		parts = append(parts, "in flight")
	}
	if t.record.Backoff.Active(t.now) {
		parts = append(parts, "backed off "+t.record.Backoff.Length.Duration.String())
	}
	return strings.Join(parts, ", ")
}

func (s *script) order(count int) { s.orders.Add(s.record, count, s.now) }

func (s *script) unstarted() int { return s.record.Unstarted(s.orders.Groups["g"].Ordered) }

func (s *script) answer(err error) { s.reply = reply{started: s.record.Operation.Started, err: err} }

// instance sets an instance's state, or with "" takes it off the provider's list.
func (s *script) instance(id string, state provider.InstanceState, failure ...*provider.Failure) {
	s.cloud.Instances = slices.DeleteFunc(s.cloud.Instances, func(i provider.Instance) bool { return i.ID == id })
	if state != "" {
		s.cloud.Instances = append(s.cloud.Instances, provider.Instance{ID: id, State: state, Failure: cmp.Or(failure...)})
	}
}

func (s *script) register(id string, ready bool, taints ...corev1.Taint) {
	s.cluster.SetNode(&simulator.Node{Name: id, ProviderID: id, Created: s.now, Ready: ready, Taints: taints})
}

// drain adds entries in the given phase. Deleting nodes are found empty.
func (s *script) drain(phase ledger.Phase, ids ...string) {
	for _, id := range ids {
		s.drains.Entries = slices.DeleteFunc(s.drains.Entries, func(d ledger.Drain) bool { return d.Node == id })
		s.drains.Admit(ledger.Drain{Node: id, Instance: id, Group: "g", Started: s.now})
		entry := &s.drains.Entries[len(s.drains.Entries)-1]
		entry.Phase, entry.Deadline = phase, s.now.Add(ledger.DrainDeadline)
		if phase == ledger.Deleting {
			s.deletable = append(s.deletable, provider.InstanceToDelete{ID: id, Node: id})
		}
	}
}
