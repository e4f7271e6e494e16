package view

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestOwners(t *testing.T) {
	traits := &simulator.Traits{Owner: simulator.Owner{UID: "web"}}
	pod := func(node string, age time.Duration) *simulator.Pod {
		return &simulator.Pod{Node: node, Created: now.Add(-age), Traits: traits}
	}
	ending := pod("n0", 0)
	ending.DeletionTime = now
	v := &View{Cluster: &simulator.Snapshot{
		Pending: []*simulator.Pod{pod("", time.Minute), pod("", time.Hour), {Traits: &simulator.Traits{}}},
		Nodes:   []*simulator.NodeInfo{{Pods: []*simulator.Pod{ending, pod("n0", time.Second)}}},
	}}
	expect.Equivalent(t, "pods without a controller", v.Owner(""), OwnerPods{})
	expect.Equivalent(t, "brood", v.Owner("web"), OwnerPods{Count: 3, Ready: 1, Newest: now.Add(-time.Second), NewestPending: now.Add(-time.Minute), Example: ending})
}
