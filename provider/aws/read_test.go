package aws

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

const (
	activities = "DescribeScalingActivities"
	refreshes  = "DescribeInstanceRefreshes"
	launching  = "Launching a new EC2 instance.  Status Reason: ..."
	noCapacity = "We currently do not have sufficient m5.xlarge capacity in the Availability Zone you requested (eu-west-1a)."
)

func TestLifecycleStates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(0)
		g.desired, g.instances = 4, map[string]string{
			"a": "Pending:Wait", "b": "InService", "c": "Terminating:Proceed", "d": "Terminated", "e": "SomethingNew",
			"f": "Standby", "g": "Detaching", "h": "Warmed:Pending",
		}
		expect.Equal(t, "reading", read(t, s.replica(t, anyGroups)), provider.GroupState{Target: 4, KeepsZonesEven: true, SharedRateLimit: true, OutdatedUnknown: true, Instances: []provider.Instance{
			{ID: "aws:///eu-west-1a/a", State: provider.Creating, Zone: zone}, {ID: id("b"), State: provider.Running, Zone: zone},
			{ID: id("c"), State: provider.Deleting, Zone: zone}, {ID: id("d"), State: provider.Deleting, Zone: zone}, {ID: id("e"), State: provider.Running, Zone: zone},
		}})
	})
}

// watch reads every second, and returns the instances that the last read has as failed.
func watch(t *testing.T, p provider.Provider, seconds int) (failed []provider.Instance) {
	t.Helper()
	for range seconds {
		time.Sleep(time.Second)
		failed = slices.DeleteFunc(read(t, p).Instances, func(i provider.Instance) bool { return i.Failure == nil })
	}
	return failed
}

func TestAFailedLaunchIsReportedAndTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(1)
		p := s.replica(t, anyGroups)
		expect.NoError(t, p.Apply(t.Context(), "g", provider.Change{From: 1, To: 4}))
		g.instances["i-1"], g.instances["i-old"] = "Pending", "Terminating"
		g.record("Failed", launching, noCapacity)
		failed := watch(t, p, 30)
		expect.Equal(t, "failed instances", len(failed), 2)
		expect.Equal(t, "state", failed[0].State, provider.Creating)
		expect.Equal(t, "failure", *failed[0].Failure, provider.Failure{OutOfStock: true, Code: "InsufficientInstanceCapacity", Message: noCapacity})
		expect.Equal(t, "looks at the activities", len(s.calls(activities)), 1)
		expect.Equal(t, "as a successor sees them", watch(t, s.replica(t, anyGroups), 1), failed)

		expect.NoError(t, p.Apply(t.Context(), "g", removal(4, failed[0].ID, failed[1].ID)))
		expect.Equal(t, "desired capacity", g.desired, 2)
		expect.Equal(t, "terminations", len(s.calls(terminate)), 0)

		expect.NoError(t, p.Apply(t.Context(), "g", provider.Change{From: 2, To: 4}))
		expect.Equal(t, "blamed on the next purchase", len(watch(t, p, 30)), 0)
		g.record("Failed", launching, noCapacity)
		if again := watch(t, p, 6); len(again) != 2 || again[0].ID == failed[0].ID {
			t.Errorf("got %+v, want two instances with new IDs", again)
		}
	})
}

func TestWhatIsNoFailedLaunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(0)
		g.desired = 1
		g.record("Failed", launching, noCapacity)
		time.Sleep(2 * lookBack)
		g.record("Failed", "Terminating EC2 instance: i-5", "It has termination protection.")
		g.record("Failed", "Launching a new EC2 instance into warm pool.", noCapacity)
		p := s.replica(t, anyGroups)
		expect.Equal(t, "failed instances", len(watch(t, p, 10)), 0)
		g.record("Failed", launching, noCapacity)
		time.Sleep(time.Second)
		g.record("PreInService", "Launching a new EC2 instance: i-6", "")
		expect.Equal(t, "failed instances, after another try", len(watch(t, p, 10)), 0)
		s.fail(activities, failWith(400, "Throttling"))
		expect.Equal(t, "failed instances, unable to ask", len(watch(t, p, 10)), 0)
	})
}

func TestAPromptLaunchCostsNoLookAtTheActivities(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(0)
		p := s.replica(t, anyGroups)
		expect.NoError(t, p.Apply(t.Context(), "g", provider.Change{To: 1}))
		watch(t, p, 3)
		g.instances["i-0"] = "Pending"
		watch(t, p, 30)
		expect.Equal(t, "looks", len(s.calls(activities)), 0)
	})
}

func TestOnlyAShortageIsOutOfStock(t *testing.T) {
	for message, want := range map[string]provider.Failure{
		"Could not launch Spot Instances. UnfulfillableCapacity - Unable to fulfill capacity.": {OutOfStock: true, Code: "UnfulfillableCapacity"},
		"You have requested more vCPU capacity than your current vCPU limit of 32 allows.":     {OutOfStock: true, Code: "VcpuLimitExceeded"},
		"The security group 'sg-1' does not exist. Launching EC2 instance failed.":             {Code: "LaunchFailed"},
	} {
		want.Message = message
		expect.Equal(t, "failure", *failureOf(message), want)
	}
}

func TestAnInstanceRefreshHoldsTheGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(2)
		p := s.replica(t, anyGroups)
		watch(t, p, 30)
		expect.Equal(t, "questions about a group at rest", len(s.calls(refreshes)), 1)

		const held = "instance refresh r-1 is under way"
		g.refresh, g.instances["i-0"] = "InProgress", "Terminating"
		expect.Equal(t, "hold", read(t, p).ScaleDownBlocked, held)
		g.instances["i-0"] = "InService"
		s.fail(refreshes, failWith(500, "InternalFailure"))
		time.Sleep(rolloutEvery)
		expect.Equal(t, "hold, unable to ask", read(t, p).ScaleDownBlocked, held)

		s.fail(refreshes, nil)
		for _, step := range [][2]string{{"Baking", held}, {"RollbackInProgress", held}, {"Successful", ""}} {
			g.refresh = step[0]
			time.Sleep(rolloutEvery)
			expect.Equal(t, "hold when "+step[0], read(t, p).ScaleDownBlocked, step[1])
		}
	})
}

func TestAnUpdateByEKSHoldsTheGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(1)
		g.tags["eks:cluster-name"], g.tags["eks:nodegroup-name"] = "prod", "web"
		p := s.replica(t, anyGroups)
		for _, step := range [][2]string{{"UPDATING", "EKS is updating node group web"}, {"ACTIVE", ""}} {
			s.replies["DescribeNodegroup"] = `{"nodegroup": {"status": "` + step[0] + `"}}`
			time.Sleep(rolloutEvery)
			expect.Equal(t, "hold", read(t, p).ScaleDownBlocked, step[1])
		}
	})
}

func TestClusterAutoscalersPolicyIsEnough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(2)
		g.instances["i-1"] = "Pending"
		s.fail(refreshes, failWith(403, "AccessDenied"))
		p := s.replica(t, anyGroups)
		watch(t, p, 30)
		expect.Equal(t, "hold", read(t, p).ScaleDownBlocked, "")
		expect.NoError(t, p.Apply(t.Context(), "g", removal(2, id("i-0"))))
		expect.Equal(t, "denied calls", len(s.calls(refreshes)), 1)
	})
}

func TestSuspendedProcessesShowInTheReading(t *testing.T) {
	for process, want := range map[string]struct{ evens, held bool }{
		"HealthCheck": {evens: true},
		"Launch":      {evens: true},
		"AZRebalance": {},
		"Terminate":   {evens: true, held: true},
	} {
		inFakeTime(t, process, func(t *testing.T) {
			s, g := newStub(2)
			g.zoneOf = map[string]string{"i-1": otherZone}
			g.suspend(process)
			reading := read(t, s.replica(t, anyGroups))
			expect.Equal(t, "keeps its zones even", reading.KeepsZonesEven, want.evens)
			expect.Equal(t, "on hold", reading.ScaleDownBlocked != "", want.held)
			expect.Equal(t, "zone", reading.Instances[1].Zone, otherZone)
		})
	}
}
