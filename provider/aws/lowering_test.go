package aws

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

// takeBack has a group of three instances that lacks a fourth.
func takeBack(t *testing.T, prepare func(*stub, *asg)) (*stub, error) {
	s, g := newStub(3)
	g.desired = 4
	prepare(s, g)
	return s, s.replica(t, anyGroups).Apply(t.Context(), "g", provider.Change{From: 4, To: 3})
}

func TestCapacityIsLoweredOnlyWhenNoLaunchIsUnfinished(t *testing.T) {
	const ninth = "Launching a new EC2 instance: i-9"
	for name, test := range map[string]struct {
		status, description string
		age                 time.Duration
		verdict             string
	}{
		"a new launch":               {"PreInService", ninth, 0, "transient"},
		"an old launch":              {"WaitingForSpotInstanceId", launching, time.Hour, "transient"},
		"a listed launch":            {"MidLifecycleAction", "Launching a new EC2 instance: i-2", 0, "transient"},
		"a launch from a warm pool":  {"InProgress", "Launching a new EC2 instance from warm pool: i-9", time.Hour, "transient"},
		"a success, not yet listed":  {"Successful", ninth, 0, "transient"},
		"a success that is listed":   {"Successful", "Launching a new EC2 instance: i-2", 0, "done"},
		"a success of long ago":      {"Successful", ninth, time.Hour, "done"},
		"a failure":                  {"Failed", launching, 0, "done"},
		"a launch into a warm pool":  {"InProgress", "Launching a new EC2 instance into warm pool: i-9", 0, "done"},
		"an unfinished termination":  {"InProgress", "Terminating EC2 instance: i-8", 0, "done"},
		"an instance that is let go": {"Successful", "Detaching EC2 instance: i-8", 0, "done"},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, err := takeBack(t, func(_ *stub, g *asg) {
				g.record(test.status, test.description, "")
				time.Sleep(test.age)
			})
			expect.Equal(t, "verdict", verdict(err), test.verdict)
			expect.Equal(t, "wrote", s.writes() > 0, test.verdict == "done")
		})
	}
}

func TestCapacityIsNotLoweredWithoutTheActivities(t *testing.T) {
	for name, test := range map[string]struct {
		fault   http.HandlerFunc
		verdict string
	}{
		"throttled": {failWith(400, "Throttling"), "transient"},
		"broken":    {failWith(500, "InternalFailure"), "transient"},
		"hung":      {hang, "transient"},
		"denied":    {failWith(403, "AccessDenied"), "refused"},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, err := takeBack(t, func(s *stub, _ *asg) { s.fail(activities, test.fault) })
			expect.Equal(t, "verdict", verdict(err), test.verdict)
			expect.Equal(t, "writes", s.writes(), 0)
		})
	}
}

func TestALaunchThatBeginsWhileTheGroupIsReadIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := takeBack(t, func(s *stub, g *asg) {
			s.fail(describeGroups, func(w http.ResponseWriter, r *http.Request) {
				s.answer(w, describeGroups, r.Form)
				s.edit(func() { g.record("PreInService", launching, "") })
			})
		})
		expect.Equal(t, "verdict", verdict(err), "transient")
		expect.Equal(t, "writes", s.writes(), 0)
	})
}

func TestUnfinishedActivitiesAreReadToTheirEnd(t *testing.T) {
	for status, want := range map[string]string{"InProgress": "transient", "Failed": "done"} {
		inFakeTime(t, status, func(t *testing.T) {
			s, err := takeBack(t, func(_ *stub, g *asg) {
				for range 300 {
					g.record("Failed", launching, noCapacity)
				}
				g.record(status, launching, "")
				for i := range 150 {
					g.record("MidLifecycleAction", fmt.Sprint("Terminating EC2 instance: i-old-", i), "")
				}
			})
			expect.Equal(t, "verdict", verdict(err), want)
			expect.Equal(t, "pages read", len(s.calls(activities)), 2)
		})
	}
}
