package clusterapi

import (
	"errors"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

func TestReplicasThatWaitForADeletion(t *testing.T) {
	type stall struct {
		change func(*cluster)
		want   int
	}
	resized := func(replicas int) func(*cluster) {
		return func(c *cluster) { c.edit(deploymentKind, "web", fmt.Sprintf(`spec: {replicas: %d}`, replicas)) }
	}
	rollout := func(newReplicas int) func(*cluster) {
		return func(c *cluster) {
			c.edit(setKind, "web-1", `spec: {replicas: 2}`)
			c.addSet("web-2", 2, newReplicas)
			c.setStatus(deploymentKind, "web", `{observedGeneration: 100}`)
		}
	}
	eachCase(t, map[string]stall{
		"somebody deletes a Machine": {func(*cluster) {}, 1},
		"and one more is bought":     {resized(4), 1},
		"the group has shrunk":       {resized(2), 0},
		"it is our own deletion":     {func(c *cluster) { c.annotate(machineKind, "a", markKey, newMark()) }, 0},
		"it has no Node":             {func(c *cluster) { c.setStatus(machineKind, "a", `{nodeRef: null}`) }, 0},
		"a rollout that surges":      {rollout(1), 0},
		"a rollout that cannot":      {rollout(0), 1},
	}, func(c *cluster, s stall) {
		c.startDeleting("a")
		s.change(c)
		if got := c.read(c.open(), web).Stalled; got != s.want {
			c.Errorf("got %d, want %d", got, s.want)
		}
	})
}

func TestAGroupThatIsBeingDeletedIsGone(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.edit(deploymentKind, "web", `metadata: {finalizers: [test/deployment]}`)
		expect.NoError(c, c.client(deploymentKind).Delete(c.Context(), "web", metav1.DeleteOptions{}))
		if _, err := c.open().Read(c.Context(), web); !errors.Is(err, provider.ErrGone) {
			c.Errorf("got %v", err)
		}
	})
}
