package ledger

import (
	"sync"
	"testing"

	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestAPrivateStoreLosesNoUpdate(t *testing.T) {
	store := NewMemoryStore()
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			if err := store.UpdateRecord(t.Context(), "g", func(_ *State, record *Record) error { record.Target++; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	state := store.State()
	expect.Equal(t, "target", state.Records["g"].Target, 20)

	expect.NoError(t, store.DeleteRecord(t.Context(), state.Records["g"]))
	expect.NoError(t, store.UpdateRecord(t.Context(), "g", func(_ *State, record *Record) error { record.Target++; return nil }))
	state = store.State()
	expect.Equal(t, "target after starting over", state.Records["g"].Target, 1)
}
