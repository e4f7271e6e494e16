package nodegroup

import (
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

func TestZonesAreCountedWhileTheProviderKeepsThemEven(t *testing.T) {
	s := newScript(t, "a", "b")
	s.cloud = provider.GroupState{Target: 3, KeepsZonesEven: true, Instances: []provider.Instance{
		{ID: "a", Zone: "x", State: provider.Running}, {ID: "b", Zone: "y", State: provider.Running},
		{ID: "c", Zone: "y", State: provider.Creating}, {ID: "d", Zone: "x", State: provider.Deleting},
	}}
	s.want("target 3")
	expect.Equivalent(t, "zones", s.record.Zones, map[string]int{"x": 1, "y": 2})
	s.cloud.KeepsZonesEven = false
	s.want("target 3")
	expect.Equivalent(t, "zones", s.record.Zones, nil)
}

// resuming has an instance whose Node went unready an hour before the group took it back.
func resuming(t *testing.T) *script {
	s := newScript(t, "a")
	s.register("warm", false)
	s.after(time.Hour, "target 1")
	s.cloud.Target = 2
	s.instance("warm", provider.Creating)
	s.want("target 2")
	s.instance("warm", provider.Running)
	return s
}

func TestAResumedInstanceIsAwaitedUntilItsOldNodeIsReady(t *testing.T) {
	s := resuming(t)
	s.after(time.Minute, "target 2")
	expect.Equivalent(t, "resumed", s.record.Upcoming["warm"].Resumed, true)
	s.register("warm", true)
	s.want("target 2")
	expect.Equivalent(t, "awaited", s.record.Upcoming, nil)
}

func TestAResumedInstanceHasOnlyTheStartupTime(t *testing.T) {
	s := resuming(t)
	s.after(s.options.Group.MaxNodeStartupTime.Value, "target 2, timeout, backed off 5m0s")
	expect.Equivalent(t, "awaited", s.record.Upcoming, nil)
}
