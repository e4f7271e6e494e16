//go:build e2e

package e2e

import (
	"testing"

	"github.com/shardscaler/shardscaler/e2e/internal/contract"
	"github.com/shardscaler/shardscaler/e2e/internal/harness"
)

func TestRealAPIKeepsTheContract(t *testing.T) {
	contract.Run(t, harness.New(t).Config)
}
