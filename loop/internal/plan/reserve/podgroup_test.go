package reserve

import (
	"fmt"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// unschedulable returns pods of four cores that a scheduler has refused.
func (f *fixture) unschedulable(count int, priority int32) demand.PodSet {
	set := f.pods(count, 4, 1)
	set.Pod.Unschedulable, set.Pod.Shape = true, new(*set.Pod.Shape)
	set.Pod.Shape.Priority = priority
	return set
}

func (f *fixture) podGroup(name string, members int, priority int32) *demand.Gang {
	g := f.gang(name, f.unschedulable(members, priority))
	g.Source, g.Members = ledger.PodGroup, []*simulator.Pod{g.Pods[0].Pod}
	return g
}

func TestThePauseAfterAnUnusedBookingDoubles(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 9)
	f.podGroup("job", 1, 0)
	f.wantBought("a+1")
	f.deliver("a")
	for _, minutes := range []time.Duration{30, 60, 120, 240, 480, 480} {
		f.wantBought("")
		f.now = f.now.Add(BookingTime)
		// A drain that came first would hide that the room was there, and the gang would buy again at once.
		expect.Equal(t, "room that is kept until the next pass", len(Apply(f.view(), f.input.Gangs).Reserved), 1)
		d := f.wantBought("")
		f.wantRefusal(d, "job", "did not use the room")
		expect.Equal(t, "the pause", d.Outcomes["job"].RetryAt.Sub(f.now), minutes*time.Minute)
		expect.Equal(t, "room that is kept", len(Apply(f.view(), f.input.Gangs).Reserved), 0)
		f.now = f.now.Add(minutes * time.Minute)
	}
}

func TestABookingThatEndsWhileItAwaitsANodeIsNotUnused(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 9)
	f.podGroup("job", 1, 0)
	f.wantBought("a+1")
	f.deliver("a")
	f.wantBought("")
	intruder := f.pods(1, 1, 1).Pod
	intruder.Node = "a-000"
	f.cluster.SetPod(intruder)
	f.wantBought("a+1")
	f.now = f.now.Add(BookingTime)
	if outcome := f.wantBought("").Outcomes["job"]; outcome.Reservation == nil || outcome.Reservation.Phase != ledger.Provisioning {
		t.Errorf("the gang has %+v, want it to wait for its node", outcome)
	}
}

func TestAGangThatKeepsGrowingKeepsItsRoom(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 100)
	g := f.podGroup("job", 2, 0)
	f.wantBought("a+2")
	for range 2 * maxOrders {
		g.Pods[0].Count++
		g.Optional++
		f.wantBought("a+1")
	}
}

func TestAFreedLimitGoesToTheMoreImportantGang(t *testing.T) {
	for _, waited := range []time.Duration{time.Second, time.Minute} {
		t.Run(fmt.Sprint("refused ", waited, " ago"), func(t *testing.T) {
			f := newFixture(t)
			f.group("a", 4, 9)
			f.input.ScaleUp.Limits = view.Limits{{Measure: view.NodeCount, Max: 1}}
			f.podGroup("important", 3, 10)
			retryAt := f.wantBought("").Next

			f.now = f.now.Add(waited)
			f.input.ScaleUp.Limits[0].Max = 4
			f.podGroup("other", 2, 0)
			if f.now.Before(retryAt) {
				f.wantBought("")
				f.now = retryAt
			}
			f.wantRefusal(f.wantBought("a+3"), "other", "cluster limit")
		})
	}
}

func TestAGangWaitsForAMoreImportantPodThatFitsOnlyReservedRoom(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 9)
	f.input.ScaleUp.Limits = view.Limits{{Measure: view.NodeCount, Max: 4}}
	f.podGroup("first", 2, 0)
	f.wantBought("a+2")
	f.podGroup("second", 2, 0)
	f.input.Ahead = []*simulator.Pod{f.unschedulable(1, 10).Pod}
	f.wantBought("")
	f.input.Ahead = nil
	f.wantBought("a+2")
}

func TestUpcomingNodesOfADomainThatAGangHasLeftAreNotItsRoom(t *testing.T) {
	f := newFixture(t)
	f.group("a1", 4, 2)
	f.group("a2", 4, 1)
	f.group("b1", 6, 2)
	f.group("b2", 6, 1)
	f.podGroup("job", 3, 0).TopologyKey = "zone"
	f.wantBought("a1+2 a2+1")
	f.fail("a2")
	f.wantBought("b1+2 b2+1")
	f.fail("b2")
	f.wantRefusal(f.wantBought(""), "job", "no one zone has room for all")
}

func TestAPodThatComesAfterTheBookingIsConsumedIsPendingForTheOtherPlanners(t *testing.T) {
	f := newFixture(t)
	f.group("a", 4, 9)
	g := f.gang("request", f.pods(1, 4, 1))
	f.wantBought("a+1")
	f.deliver("a")
	f.wantBought("")
	member := f.unschedulable(1, 0).Pod
	f.cluster.SetPod(member)
	g.Members = []*simulator.Pod{member}
	expect.Equal(t, "pending while it is booked", len(Apply(f.view(), f.input.Gangs).Cluster.Pending), 0)

	g.Pods = nil
	f.wantBought("")
	expect.Equal(t, "pending after that", len(Apply(f.view(), f.input.Gangs).Cluster.Pending), 1)
}
