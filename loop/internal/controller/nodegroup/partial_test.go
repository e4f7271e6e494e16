package nodegroup

import (
	"fmt"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func (s *script) failPartWay() {
	s.answer(fmt.Errorf("%w: quota", provider.ErrPartial))
	s.reply.ended = s.now
}

func TestAPurchaseThatFailedPartWayKeepsItsNodesUpcomingUntilTheyShow(t *testing.T) {
	s := growing(t, "")
	s.failPartWay()
	s.want("target 3, in flight")
	s.cloud.Target = 2
	s.after(9*time.Second, "target 3, in flight")
	s.want("target 2, cloudProviderError, backed off 5m0s")
	expect.Equivalent(t, "the cause", s.record.Backoff.Message, "failed, perhaps after a part of the change: quota")
}

func TestADeletionThatFailedPartWayKeepsOnlyTheInstancesThatStay(t *testing.T) {
	s := newScript(t, "a", "b", "c")
	s.drain(ledger.Deleting, "a", "b")
	s.want("target 3, call 3>1 a b")
	s.failPartWay()
	s.after(30*time.Second, "target 3, in flight")
	s.cloud.Target = 2
	s.instance("a", provider.Deleting)
	s.after(31*time.Second, "target 2, removalFailed b")
	s.wantDeleted("a")
}
