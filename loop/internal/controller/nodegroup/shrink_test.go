package nodegroup

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// shrinking has just called for the deletion of b.
func shrinking(t *testing.T, version string) *script {
	s := newScript(t, "a", "b", "c")
	s.cloud.Version = version
	s.drain(ledger.Deleting, "b")
	s.want("target 3, call 3>2 b")
	return s
}

func (s *script) wantDeleted(ids ...string) {
	s.t.Helper()
	expect.Equivalent(s.t, "deleted instances", slices.Sorted(maps.Keys(s.record.Deleted)), ids)
}

func TestADeletedInstanceIsRememberedWhileAnybodyCanSeeIt(t *testing.T) {
	s := shrinking(t, "")
	s.answer(nil)
	s.cloud.Target = 2
	s.want("target 2")
	expect.Equivalent(t, "instances", s.record.Instances, []string{"a", "c"})
	s.after(time.Hour, "target 2")
	s.wantDeleted("b")
	s.instance("b", "")
	s.want("target 2")
	s.wantDeleted("b")
	s.cluster.DeleteNode("b")
	s.want("target 2")
	s.wantDeleted()
}

func TestAnInstanceThatOutlivesItsDeletionComesBack(t *testing.T) {
	s := shrinking(t, "")
	s.answer(nil)
	s.cloud.Target, s.drains.Entries = 2, nil
	s.instance("c", "") // The provider picked another.
	s.want("target 2")
	s.after(2*time.Minute, "target 2")
	expect.Equivalent(t, "instances", s.record.Instances, []string{"a", "b"})
}

func TestAPurchaseDoesNotReviveADeletedInstance(t *testing.T) {
	s := shrinking(t, "")
	s.answer(nil)
	s.cloud.Target = 2
	s.want("target 2")
	s.order(1)
	s.after(2*time.Minute, "target 3, call 2>3")
	s.cloud.Target = 3
	s.want("target 3, grown")
	s.wantDeleted("b")
}

func TestALostReplyNeverShrinksTwice(t *testing.T) {
	t.Run("with a precondition", func(t *testing.T) {
		s := shrinking(t, "v1")
		s.answer(errLostReply)
		s.want("target 3, in flight")
		s.cloud.Target, s.cloud.Version = 2, "v2"
		s.want("target 2")
		s.wantDeleted("b")
	})
	t.Run("without", func(t *testing.T) {
		s := shrinking(t, "")
		s.answer(errLostReply)
		s.cloud.Target = 2
		s.want("target 3, in flight")
		s.after(time.Minute, "target 2")
		s.wantDeleted("b")
	})
}

func TestAFailedDeletionKeepsTheNodeOnce(t *testing.T) {
	for err, pause := range map[error]time.Duration{provider.ErrRefused: time.Second, errLostReply: 61 * time.Second} {
		s := shrinking(t, "")
		s.answer(err)
		s.after(pause, "target 3, removalFailed b")
		expect.Equivalent(t, "last failure", s.record.Timers.LastFailedRemoval, s.now)
		s.want("target 3")

		s.deletable = nil
		s.drain(ledger.Deleting, "b")
		s.want("target 3, call 3>2 b")
		expect.Equivalent(t, "cancelled deletions", s.record.CancelledDeletions, nil)
	}
}

func TestAStaleDeletionIsTriedAgain(t *testing.T) {
	s := shrinking(t, "v1")
	s.answer(provider.ErrStale)
	s.cloud.Target, s.cloud.Version = 4, "v2"
	s.want("target 4, call 4>3 b")
}

func TestANodeIsNeverKeptWhileItsDeletionMayLand(t *testing.T) {
	s := shrinking(t, "")
	s.answer(errLostReply)
	s.needed, s.group.Mode = map[string]string{"b": "a pod arrived"}, shard.Paused
	s.want("target 3, in flight")
	s.readError = "timeout"
	s.after(time.Hour, "target 3, in flight")

	s.record, s.readError = nil, ""
	s.want("target 3")
	s.after(time.Minute, "target 3, removalFailed b")
}

func TestOnlyEmptiedNodesOfDeletingDrainsGo(t *testing.T) {
	s := newScript(t, "a", "b", "c", "d")
	s.drain(ledger.Deleting, "a", "b", "c", "unlisted")
	s.drain(ledger.Evicting, "c")
	s.deletable = append(s.deletable, provider.InstanceToDelete{ID: "d", Node: "d"})
	s.needed = map[string]string{"a": "a pod arrived"}
	s.order(1)
	s.want("target 4, removalFailed a, call 4>3 b")
}

func TestRemovalsStopAtTheMinimum(t *testing.T) {
	s := newScript(t, "a", "b", "c")
	s.group.Min = 2
	s.drain(ledger.Deleting, "a", "b")
	s.want("target 3, removalFailed b, call 3>2 a")
}

func TestAModeThatForbidsShrinkingKeepsEmptiedNodes(t *testing.T) {
	for _, mode := range []shard.Mode{shard.Paused, shard.UpOnly} {
		s := newScript(t, "a")
		s.drain(ledger.Deleting, "a")
		s.group.Mode = mode
		s.want("target 1, removalFailed a")
	}
}

func TestADeletionThatCannotStartIsGivenUp(t *testing.T) {
	s := newScript(t, "a")
	s.drain(ledger.Deleting, "a")
	s.readError = "timeout"
	s.after(ledger.DrainDeadline, "target 1")
	s.want("target 1, removalFailed a")
}

func TestAllOrNothing(t *testing.T) {
	halfDrained := func() *script {
		s := newScript(t, "a", "b")
		s.options.Group.ZeroOrMaxNodeScaling.Value = true
		s.drain(ledger.Deleting, "a")
		s.now = s.now.Add(time.Hour)
		s.drain(ledger.Evicting, "b")
		s.want("target 2")
		return s
	}
	s := halfDrained()
	s.drain(ledger.Deleting, "b")
	s.want("target 2, call 2>0 a b")

	s = halfDrained()
	s.drains.Entries = s.drains.Entries[:1]
	s.want("target 2, removalFailed a")
}

func TestAGroupOnHoldGrowsButDoesNotShrink(t *testing.T) {
	s := newScript(t, "a", "b", "c")
	s.cloud.ScaleDownBlocked = "a rollout is under way"
	s.drain(ledger.Deleting, "b")
	s.want("target 3, removalFailed b")
	expect.Equivalent(t, "hold", s.record.ScaleDownBlocked, "a rollout is under way")
	s.order(1)
	s.want("target 4, call 3>4")
}
