// Package harness gives end-to-end tests a real cluster, and shardscaler replicas as separate processes.
package harness

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

// suite is what all tests of a run share. Main fills it in.
var suite struct {
	dir  string
	pool *pool
}

// Main is the body of TestMain. It runs the tests on the cluster of $E2E_KUBECONFIG, or else on
// control planes started from the binaries in $KUBE_BIN. After a failure it keeps all logs.
func Main(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	existing, binaries := os.Getenv("E2E_KUBECONFIG"), os.Getenv("KUBE_BIN")
	if existing == "" && binaries == "" {
		return errors.New("no cluster to test on: run `make test-e2e`, or set KUBE_BIN or E2E_KUBECONFIG")
	}
	if suite.dir, err = os.MkdirTemp("", "shardscaler-e2e-"); err != nil {
		return err
	}
	suite.pool = newPool(existing, binaries, suite.dir)
	if m.Run() != 0 {
		err = errors.New("tests failed")
	}
	if err = errors.Join(err, suite.pool.stop()); err != nil {
		return fmt.Errorf("%w (logs are in %s)", err, suite.dir)
	}
	return os.RemoveAll(suite.dir)
}
