//go:build e2e

package e2e

import (
	"testing"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
)

func TestMain(m *testing.M) {
	harness.Main(m)
}
