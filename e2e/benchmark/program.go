package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/shardscaler/shardscaler/e2e/internal/process"
)

// program is what a row of the results is about.
type program interface {
	fmt.Stringer
	// commands has one for each process.
	commands(*trial) ([]*exec.Cmd, error)
	started(*trial) bool
	answeredBurst(*trial) bool
}

type autoscaler struct {
	binary   string
	flags    []string
	replicas int
}

func (a autoscaler) String() string {
	if a.replicas == 1 {
		return filepath.Base(a.binary)
	}
	return fmt.Sprintf("%s, %d replicas", filepath.Base(a.binary), a.replicas)
}

func (a autoscaler) commands(t *trial) (all []*exec.Cmd, err error) {
	cloudConfig := filepath.Join(t.cluster.dir, "cloud.yaml")
	for replica := range a.replicas {
		address, err := process.FreeAddress()
		if err != nil {
			return nil, err
		}
		command := exec.Command(a.binary, append([]string{
			"--kubeconfig", t.cluster.controlPlane.Kubeconfig, "--namespace", autoscalerNamespace, "--address", address,
			"--cloud-provider", "externalgrpc", "--cloud-config", cloudConfig, "--balance-similar-node-groups",
		}, a.flags...)...)
		command.Env = append(os.Environ(), fmt.Sprint("POD_NAME=replica-", replica))
		all = append(all, command)
	}
	return all, os.WriteFile(cloudConfig, fmt.Appendf(nil, "address: %q\n", t.cloud.address), 0o600)
}

func (autoscaler) started(t *trial) bool {
	probe, _ := t.cloud.bought()
	return probe > 0
}

func (autoscaler) answeredBurst(t *trial) bool {
	_, bought := t.cloud.bought()
	return bought >= t.cluster.burst.nodesNeeded()
}

// informer is this binary again, in runInformer. It says how far it is in its output.
type informer struct{}

func (informer) String() string { return "Informer" }

func (informer) commands(t *trial) ([]*exec.Cmd, error) {
	self, err := os.Executable()
	const probePods = 1
	pending := strconv.Itoa(probePods + t.cluster.burst.pods())
	return []*exec.Cmd{exec.Command(self, informerCommand, t.cluster.controlPlane.Kubeconfig, pending)}, err
}

func (informer) started(t *trial) bool { return strings.Contains(t.processes[0].Log(), informerSynced) }

func (informer) answeredBurst(t *trial) bool {
	return strings.Contains(t.processes[0].Log(), informerSawAll)
}
