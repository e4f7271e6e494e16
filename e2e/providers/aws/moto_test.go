//go:build e2e

// Package aws tests the aws provider against moto, which imitates AWS on loopback.
package aws

import (
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/e2e/internal/process"
)

const region, zone = "eu-west-1", "eu-west-1a"

// All tests share one moto, each with groups of its own.
var moto *url.URL

func TestMain(m *testing.M) {
	stop, err := startMoto()
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
	defer stop()
	harness.Main(m)
}

func startMoto() (stop func(), err error) {
	program, err := exec.LookPath("moto_server")
	if err != nil {
		return nil, errors.New("these tests need moto_server on PATH: `micromamba create -p DIR -c conda-forge moto=5.1.22` puts it in DIR/bin")
	}
	address, errAddress := process.FreeAddress()
	logs, errLogs := os.MkdirTemp("", "shardscaler-moto-")
	if err := errors.Join(errAddress, errLogs); err != nil {
		return nil, err
	}
	moto = &url.URL{Scheme: "http", Host: address}
	server := httptest.NewServer(newFront())
	if err := errors.Join(confineSDK(server.URL), readLeastPolicy()); err != nil {
		return nil, err
	}

	command := exec.Command(program, "--host", moto.Hostname(), "--port", moto.Port())
	command.Env = append(os.Environ(), "MOTO_EC2_LOAD_DEFAULT_AMIS=false") // They take seconds.
	running, err := process.Start(command, filepath.Join(logs, "moto.log"))
	if err != nil {
		return nil, err
	}
	err = poll.Until(poll.Limit, func() error {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			return connection.Close()
		}
		if running.State() != nil {
			return nil
		}
		return err
	})
	if err != nil || running.State() != nil {
		return nil, fmt.Errorf("moto did not start; see its log, %s", running.LogTail())
	}
	return func() {
		server.Close()
		running.Kill()
		_ = os.RemoveAll(logs)
	}, nil
}

// confineSDK keeps this process, and all that it starts, away from any real account and from the metadata service.
func confineSDK(endpoint string) (err error) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": region, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}
