//go:build e2e

package aws

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/aws"
	"github.com/shardscaler/shardscaler/provider/providertest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	const name = "conformance"
	createGroup(t, name, nil)
	faulty := newFront()
	server := httptest.NewServer(faulty)
	defer server.Close()
	cloudConfig := filepath.Join(t.TempDir(), "cloud.conf")
	var overrides []byte
	for service := range versions {
		overrides = fmt.Appendf(overrides, "[ServiceOverride %[1]q]\nService = %[1]s\nRegion = %[2]s\nURL = %[3]s\n", service, region, server.URL)
	}
	must(t, os.WriteFile(cloudConfig, overrides, 0o600))

	providertest.Run(t, providertest.Cloud{
		Open: func() provider.Provider {
			cloud, err := aws.New(t.Context(), aws.Options{Nodes: []string{"0:10:" + name}, CloudConfig: cloudConfig})
			must(t, err)
			return cloud
		},
		Group:  name,
		NodeOf: path.Base,
		Resize: func(size int) {
			must(t, ask("autoscaling", "SetDesiredCapacity", map[string]string{"AutoScalingGroupName": name, "DesiredCapacity": strconv.Itoa(size)}, nil))
		},
		LoseNextReply: func() { faulty.set(&faulty.loseNextReply) },
		RunOutOfStock: func() { faulty.set(&faulty.outOfStock) },
		Quiet:         100 * time.Millisecond,
	})

	server.Close()
	if unused := leastPolicy.Difference(faulty.used); unused.Len() > 0 && !t.Failed() {
		t.Errorf("the least policy could do without %v", unused.UnsortedList())
	}
}
