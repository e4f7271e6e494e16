package loop

import (
	"context"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/provider"
)

// recoveringProvider makes a call that panics into one that failed. A change then has an unknown
// outcome, as it should: its caller must not conclude that it was never sent.
type recoveringProvider struct{ cloud provider.Provider }

func (r recoveringProvider) Groups(ctx context.Context) ([]provider.Group, error) {
	return recovery.Get(func() ([]provider.Group, error) { return r.cloud.Groups(ctx) })
}

func (r recoveringProvider) Describe(ctx context.Context, group string) (provider.Description, error) {
	return recovery.Get(func() (provider.Description, error) { return r.cloud.Describe(ctx, group) })
}

func (r recoveringProvider) Read(ctx context.Context, group string) (provider.GroupState, error) {
	return recovery.Get(func() (provider.GroupState, error) { return r.cloud.Read(ctx, group) })
}

func (r recoveringProvider) Apply(ctx context.Context, group string, change provider.Change) error {
	return recovery.Do(func() error { return r.cloud.Apply(ctx, group, change) })
}
