// Package controlplane runs a real etcd, API server, scheduler and controller manager on loopback.
package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/e2e/internal/process"
)

// No node lifecycle controller runs, since test nodes need not send heartbeats.
var controllers = []string{
	"daemonset", "deployment", "disruption", "garbagecollector", "job", "namespace", "persistentvolume-binder",
	"podgc", "replicaset", "replicationcontroller", "serviceaccount", "statefulset",
}

// ControlPlane is a running cluster with no nodes.
type ControlPlane struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	binaries, dir string
	features      Features
	apiOnly       bool
	processes     []*process.Process

	etcd, apiServer         *process.Process
	etcdArgs, apiServerArgs []string
	etcdURL                 string
}

// Features turns on what Kubernetes has off by default. The zero value is none.
type Features struct {
	// Gates is for the --feature-gates of every program, and APIs for the API server's --runtime-config.
	Gates, APIs string
}

// Start runs the programs found in binaries, with their data and logs in dir, and waits until all work.
func Start(binaries, dir string, features Features) (*ControlPlane, error) {
	return start(&ControlPlane{binaries: binaries, dir: dir, features: features})
}

// StartAPIOnly is Start without the scheduler and the controller manager.
func StartAPIOnly(binaries, dir string) (*ControlPlane, error) {
	return start(&ControlPlane{binaries: binaries, dir: dir, apiOnly: true})
}

func start(c *ControlPlane) (*ControlPlane, error) {
	c.Kubeconfig = filepath.Join(c.dir, "kubeconfig")
	if err := c.startAll(); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *ControlPlane) startAll() error {
	if err := c.configureEtcd(); err != nil {
		return err
	}
	if err := c.configureAPIServer(); err != nil {
		return err
	}
	if err := c.startEtcd(); err != nil {
		return err
	}
	return c.startKubernetes()
}

func (c *ControlPlane) startKubernetes() error {
	if err := c.StartAPIServer(); err != nil || c.apiOnly {
		return err
	}
	common := []string{"--kubeconfig=" + c.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500"}
	common = append(common, "--feature-gates="+c.features.Gates)
	if err := c.run("kube-scheduler", common...); err != nil {
		return err
	}
	if err := c.run("kube-controller-manager", append(common, "--controllers="+strings.Join(controllers, ","))...); err != nil {
		return err
	}
	return c.awaitSchedulerAndControllers()
}

func (c *ControlPlane) configureEtcd() error {
	clients, clientsErr := process.FreeAddress()
	peers, peersErr := process.FreeAddress()
	c.etcdURL = "http://" + clients
	c.etcdArgs = []string{
		"--data-dir=" + c.etcdData(), "--unsafe-no-fsync",
		// For each read, etcd 3.4 copies a buffer that is as large as its largest batch of writes has ever been.
		"--backend-batch-limit=400",
		"--listen-client-urls=" + c.etcdURL, "--advertise-client-urls=" + c.etcdURL, "--listen-peer-urls=http://" + peers,
	}
	return errors.Join(clientsErr, peersErr)
}

func (c *ControlPlane) startEtcd() error {
	if err := c.run("etcd", c.etcdArgs...); err != nil {
		return err
	}
	c.etcd = c.processes[len(c.processes)-1]
	return nil
}

// EtcdAddress is the host:port on which etcd serves gRPC and HTTP, without TLS.
func (c *ControlPlane) EtcdAddress() string { return strings.TrimPrefix(c.etcdURL, "http://") }

// Processes returns the programs that run.
func (c *ControlPlane) Processes() []*process.Process { return c.processes }

func (c *ControlPlane) etcdData() string {
	return filepath.Join(c.dir, "etcd")
}

func (c *ControlPlane) configureAPIServer() error {
	address, err := process.FreeAddress()
	if err != nil {
		return err
	}
	files, err := writeCredentials(c.dir, c.Kubeconfig, address)
	if err != nil {
		return err
	}
	host, port, _ := strings.Cut(address, ":")
	c.apiServerArgs = []string{
		"--etcd-servers=" + c.etcdURL,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--tls-cert-file=" + files.certificate, "--tls-private-key-file=" + files.key,
		"--token-auth-file=" + files.tokens, "--authorization-mode=RBAC",
		"--service-account-issuer=https://" + address,
		"--service-account-key-file=" + files.key, "--service-account-signing-key-file=" + files.key,
		// The "kubernetes" Service may not point at loopback.
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.96.0.0/24",
		// This plugin taints every new node, and only the node lifecycle controller lifts the taint.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--feature-gates=" + c.features.Gates, "--runtime-config=" + c.features.APIs,
	}
	return nil
}

// StartAPIServer undoes StopAPIServer, and waits until the server is ready.
func (c *ControlPlane) StartAPIServer() error {
	if err := c.run("kube-apiserver", c.apiServerArgs...); err != nil {
		return err
	}
	c.apiServer = c.processes[len(c.processes)-1]
	return c.await("the API server", c.apiServerIsReady)
}

// StopAPIServer kills the API server alone.
func (c *ControlPlane) StopAPIServer() {
	c.apiServer.Kill()
	c.processes = slices.DeleteFunc(c.processes, func(p *process.Process) bool { return p == c.apiServer })
}

func (c *ControlPlane) run(program string, args ...string) error {
	path, err := filepath.Abs(filepath.Join(c.binaries, program))
	if err != nil {
		return err
	}
	p, err := process.Start(exec.Command(path, args...), filepath.Join(c.dir, program+".log"))
	if err != nil {
		return fmt.Errorf("starting %s: %w", program, err)
	}
	c.processes = append(c.processes, p)
	return nil
}

// await repeats check until it passes, but gives up at once if a program has ended.
func (c *ControlPlane) await(what string, check func() error) error {
	err := poll.Until(poll.Limit, func() error {
		if c.Err() != nil {
			return nil
		}
		return check()
	})
	if err != nil {
		return fmt.Errorf("waited %v for %s; last seen: %w", poll.Limit, what, err)
	}
	return c.Err()
}

// Err returns an error, with the log, if one of the programs has ended.
func (c *ControlPlane) Err() error {
	for _, p := range c.processes {
		if state := p.State(); state != nil {
			return fmt.Errorf("a part of the control plane ended (%v); %s", state, p.LogTail())
		}
	}
	return nil
}

// Stop kills the programs and deletes etcd's data. The logs stay.
func (c *ControlPlane) Stop() error {
	for _, p := range slices.Backward(c.processes) {
		p.Kill()
	}
	c.processes = nil
	return os.RemoveAll(c.etcdData())
}
