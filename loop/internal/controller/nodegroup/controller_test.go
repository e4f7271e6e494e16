package nodegroup

import (
	"context"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

type uncalledCloud struct {
	provider.Provider
	t *testing.T
}

func (c uncalledCloud) Apply(_ context.Context, _ string, change provider.Change) error {
	c.t.Errorf("called for %+v", change)
	return nil
}

func TestAFreezeAfterTheWriteSkipsTheCall(t *testing.T) {
	c := &Controller{ID: "g", Provider: uncalledCloud{t: t}, Options: Options{Provider: config.Defaults().Provider}}
	op := &ledger.Operation{Change: provider.Change{From: 1, To: 2}, Started: time.Now().Add(-30 * time.Second)}
	c.call(t.Context(), op, retryState{})
}

func TestAPanicInAHandoverLeavesTheOperationToTheSuccessor(t *testing.T) {
	op := &ledger.Operation{Change: provider.Change{From: 1, To: 2}, Started: time.Now()}
	// Without a provider, any read panics.
	c := &Controller{ID: "g", Store: ledger.NewMemoryStore(), calls: calls{uncalled: op.Started}}
	expect.NoError(t, c.Store.UpdateRecord(t.Context(), "g", func(_ *ledger.State, record *ledger.Record) error {
		record.Operation = op
		return nil
	}))
	if recovery.Do(func() error { c.HandOver(t.Context()); return nil }) == nil {
		t.Error("the handover did not read the provider")
	}
	state := c.Store.State()
	expect.Equivalent(t, "operation", state.Records["g"].Operation, op)
}
