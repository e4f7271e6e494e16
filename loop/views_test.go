package loop

import (
	"testing"
	"testing/synctest"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

func TestARecentViewIsSharedUntilItsConfigurationChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := memapi.New()
		defer server.Close()
		options := config.Defaults()
		options.Election.Name, options.Election.Namespace = "replica", options.Namespace
		r := expect.Must(New(server.Config(), nil, options))
		defer r.events.Shutdown()
		first := r.views.Recent()
		expect.Equal(t, "the view is shared", r.views.Recent() == first, true)

		expect.NoError(t, r.settings.adopt(t.Context(), "prices: {large: 2}"))
		expect.Equal(t, "prices after an edit", r.views.Recent().Live.Prices, map[string]float64{"large": 2})

		expect.NoError(t, r.store.UpdateAssignment(t.Context(), func(_ *ledger.State, assignment *shard.Assignment) error {
			assignment.Groups = []shard.Group{{ID: "new"}}
			return nil
		}))
		expect.Equal(t, "groups after an assignment", r.views.Recent().GroupIDs(), []string{"new"})
	})
}
