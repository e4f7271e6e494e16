// Package harness gives end-to-end tests a real cluster, and shardscaler replicas as separate processes.
package harness

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/shardscaler/shardscaler/e2e/internal/controlplane"
)

// suite is what all tests of a run share. Main fills it in.
var suite struct {
	dir          string
	kubeconfig   string
	controlPlane *controlplane.ControlPlane // nil on an existing cluster
	inUse        sync.Mutex
}

var errTestsFailed = errors.New("tests failed")

// Main is the body of TestMain. It runs the tests on the cluster of $E2E_KUBECONFIG, or else on
// a control plane started from the binaries in $KUBE_BIN. After a failure it keeps all logs.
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
	if existing != "" {
		err = runOn(m, existing)
	} else {
		err = runOnNewControlPlane(m, binaries)
	}
	if err != nil {
		return fmt.Errorf("%w (logs are in %s)", err, suite.dir)
	}
	return os.RemoveAll(suite.dir)
}

func runOnNewControlPlane(m *testing.M, binaries string) (err error) {
	if suite.controlPlane, err = controlplane.Start(binaries, suite.dir); err != nil {
		return err
	}
	err = runOn(m, suite.controlPlane.Kubeconfig)
	return errors.Join(err, suite.controlPlane.Err(), suite.controlPlane.Stop())
}

func runOn(m *testing.M, kubeconfig string) error {
	suite.kubeconfig = kubeconfig
	if m.Run() != 0 {
		return errTestsFailed
	}
	return nil
}
