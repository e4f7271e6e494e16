package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/e2e/internal/process"
	"github.com/shardscaler/shardscaler/internal/expect"
)

var buildBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(suite.dir, "shardscaler")
	if output, err := exec.Command("go", "build", "-o", path, "github.com/shardscaler/shardscaler/cmd/shardscaler").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building shardscaler: %w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the path of the shardscaler binary, which is built once per run.
func Binary(t *testing.T) string {
	t.Helper()
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Replica is one shardscaler process.
type Replica struct {
	// Name is its $POD_NAME.
	Name string
	// Address is the loopback host:port of its /metrics and /health-check.
	Address string

	t            *testing.T
	process      *process.Process
	exitExpected bool
}

// StartReplica runs shardscaler with --kubeconfig, --namespace and --address, followed by flags.
// It does not wait for it to be ready. A name may be used again, as by a restarted pod.
// The test fails if the replica ends unasked, and a failed test prints its log.
func (c *Cluster) StartReplica(name string, flags ...string) *Replica {
	c.t.Helper()
	binary := c.Binary
	if binary == "" {
		binary = Binary(c.t)
	}
	address, err := process.FreeAddress()
	expect.NoError(c.t, err)
	args := append([]string{"--kubeconfig=" + c.Kubeconfig, "--namespace=" + c.Namespace, "--address=" + address}, flags...)
	command := exec.Command(binary, args...)
	command.Env = append(os.Environ(), "POD_NAME="+name)
	c.starts++
	started, err := process.Start(command, filepath.Join(suite.dir, fmt.Sprintf("%s-%d-%s.log", c.Namespace, c.starts, name)))
	expect.NoError(c.t, err)
	r := &Replica{Name: name, Address: address, t: c.t, process: started}
	c.t.Cleanup(r.cleanUp)
	return r
}

// Signal sends SIGTERM, SIGKILL, SIGSTOP, SIGCONT or any other signal, without waiting for its effect.
func (r *Replica) Signal(signal syscall.Signal) {
	r.t.Helper()
	if err := r.process.Signal(signal); err != nil {
		r.t.Fatalf("signalling replica %s: %v", r.Name, err)
	}
	r.exitExpected = r.exitExpected || signal != syscall.SIGSTOP && signal != syscall.SIGCONT
}

// Wait waits for the replica to end, and returns its exit code: -1 if a signal killed it.
func (r *Replica) Wait() int {
	r.t.Helper()
	r.exitExpected = true
	poll.Eventually(r.t, "replica "+r.Name+" to end", func() error {
		if r.process.State() == nil {
			return errors.New("still running")
		}
		return nil
	})
	return r.process.State().ExitCode()
}

// Log returns all that the replica has printed.
func (r *Replica) Log() string {
	return r.process.Log()
}

func (r *Replica) cleanUp() {
	if state := r.process.State(); state != nil && !r.exitExpected {
		r.t.Errorf("replica %s ended by itself: %v", r.Name, state)
	}
	r.process.Kill()
	if r.t.Failed() {
		r.t.Logf("log of replica %s, from %s", r.Name, r.process.LogTail())
	}
}
