package view

import "github.com/shardscaler/shardscaler/shard/ledger"

// WithDrains returns a copy with later drains, to count what they use up. Nothing is derived again.
func (v *View) WithDrains(drains *ledger.Drains) *View {
	later := v.shallowCopy()
	later.Shared = new(*v.Shared)
	later.Shared.Drains = drains
	return later
}
