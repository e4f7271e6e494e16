//go:build e2e

package aws

import (
	"path"
	"strconv"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/aws"
	"github.com/shardscaler/shardscaler/provider/providertest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	const name = "conformance"
	createGroup(t, name, nil)
	faulty := newFront()
	providertest.Run(t, providertest.Cloud{
		Open:   func() provider.Provider { return faulty.open(t, aws.Options{Nodes: []string{"0:10:" + name}}) },
		Group:  name,
		NodeOf: path.Base,
		Resize: func(size int) {
			expect.NoError(t, ask("autoscaling", "SetDesiredCapacity", map[string]string{"AutoScalingGroupName": name, "DesiredCapacity": strconv.Itoa(size)}, nil))
		},
		LoseNextReply: func() { faulty.set(&faulty.loseNextReply) },
		RunOutOfStock: func() { faulty.set(&faulty.outOfStock) },
		Quiet:         100 * time.Millisecond,
	})

	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	if unused := leastPolicy.Difference(faulty.used); unused.Len() > 0 && !t.Failed() {
		t.Errorf("the least policy could do without %v", unused.UnsortedList())
	}
}
