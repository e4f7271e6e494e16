package atrest

import (
	"maps"

	"github.com/shardscaler/shardscaler/shard/ledger"
)

func (r *run) editState(edit func(*ledger.State)) {
	r.in.Shared = new(*r.in.Shared)
	edit(r.in.Shared)
}

// editDrains keeps the result as it would be read back, since a later decision is applied only to an exact copy of what it saw.
func (r *run) editDrains(edit func(*ledger.Drains)) {
	drains := r.in.Shared.Drains.Clone()
	edit(drains)
	r.editState(func(state *ledger.State) { state.Drains = drains.Clone() })
}

// editRecord passes a shallow copy, so edit must replace the lists and maps that it changes.
// A group that has never been read gets no record, and so stays blocked.
func (r *run) editRecord(group string, edit func(*ledger.Record)) {
	if r.in.Shared.Records[group] == nil {
		return
	}
	r.editState(func(state *ledger.State) {
		state.Records = maps.Clone(state.Records)
		state.Records[group] = new(*state.Records[group])
		edit(state.Records[group])
	})
}

func (r *run) editOrders(edit func(*ledger.Orders)) {
	r.editState(func(state *ledger.State) {
		state.Orders = new(*state.Orders)
		state.Orders.Groups = maps.Clone(state.Orders.Groups)
		edit(state.Orders)
	})
}
