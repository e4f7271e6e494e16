package loop

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

// publishOptions lets the commands plan as the replicas do.
func (r *Replica) publishOptions(ctx context.Context) error {
	options := r.options
	options.Election.Name = "" // Or each new coordinator would write.
	text, err := json.Marshal(options)
	if state := r.store.State(); err != nil || state.Setup != nil && bytes.Equal(state.Setup.Options, text) {
		return err
	}
	return r.store.UpdateSetup(ctx, func(_ *ledger.State, setup *ledger.Setup) error {
		setup.Options = text
		return nil
	})
}
