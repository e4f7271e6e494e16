package contract

import (
	"testing"

	"github.com/shardscaler/shardscaler/provider/sim/memapi"
)

func TestInMemoryAPIKeepsTheContract(t *testing.T) {
	server := memapi.New()
	t.Cleanup(server.Close)
	Run(t, server.Config())
}
