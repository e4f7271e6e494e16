package aws

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
)

const describeGroups = "DescribeAutoScalingGroups"

// poll reads each of that many groups for a minute, and returns the number of calls for them.
func poll(t *testing.T, groups int, every, stagger time.Duration) int {
	s, _ := newStub(0)
	for i := range groups {
		s.groups[fmt.Sprint("g", i)] = newASG(fmt.Sprint("i", i), 1)
	}
	var workers sync.WaitGroup
	p, end := s.replica(t, anyGroups), time.Now().Add(time.Minute)
	for i := range groups {
		workers.Go(func() {
			for time.Sleep(time.Duration(i) * stagger); time.Now().Before(end); time.Sleep(every) {
				if reading, err := p.Read(t.Context(), fmt.Sprint("g", i)); err != nil || reading.Instances[0].ID != id(fmt.Sprint("i", i, "-0")) {
					t.Errorf("group %d: got %+v and %v", i, reading, err)
				}
			}
		})
	}
	workers.Wait()
	if asked := len(s.calls(refreshes)); asked > groupCallBurst+60*groupCallsPerSecond {
		t.Errorf("%d questions about rollouts in a minute", asked)
	}
	return len(s.calls(describeGroups))
}

func TestReadsThatFallTogetherShareACallForEachHundred(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expect.Equal(t, "calls in two rounds", poll(t, 250, 30*time.Second, 0), 6)
	})
}

func TestGroupsOutOfStepCostACallASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if calls := poll(t, 12, time.Second, 137*time.Millisecond); calls > batchBurst+61 {
			t.Errorf("%d calls in a minute", calls)
		}
	})
}

func TestAReadNeitherJoinsNorWaitsForACallThatHasLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(1)
		p := s.replica(t, anyGroups)
		s.fail(describeGroups, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := p.Read(impatient, "g")
		mentions(t, err, "deadline")

		s.fail(describeGroups, nil)
		s.edit(func() { g.desired = 2 })
		began := time.Now()
		expect.Equal(t, "target", read(t, p).Target, 2)
		expect.Equal(t, "wait", time.Since(began), batchDelay)
		time.Sleep(batchTimeout)
	})
}

func TestAThrottledReadIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStub(1)
		s.fail(describeGroups, func(w http.ResponseWriter, r *http.Request) {
			failWith(400, "Throttling")(w, r)
			s.fail(describeGroups, nil)
		})
		expect.Equal(t, "target", read(t, s.replica(t, anyGroups)).Target, 1)
		expect.Equal(t, "calls", len(s.calls(describeGroups)), 2)
	})
}
