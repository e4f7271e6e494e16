package aws

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

const (
	setCapacity = "SetDesiredCapacity"
	terminate   = "TerminateInstanceInAutoScalingGroup"
)

// verdict is what the autoscaler makes of Apply's result.
func verdict(err error) string {
	switch {
	case err == nil:
		return "done"
	case errors.Is(err, provider.ErrStale):
		return "stale"
	case errors.Is(err, provider.ErrTransient):
		return "transient"
	case errors.Is(err, provider.ErrRefused):
		return "refused"
	}
	return "open"
}

func TestChangesAreCheckedAgainstTheGroupAsItIsNow(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(*asg)
		change    provider.Change
		verdict   string
		desired   int
	}{
		"growth":                  {nil, provider.Change{From: 3, To: 5}, "done", 5},
		"removal":                 {nil, removal(3, id("i-0"), id("i-2")), "done", 1},
		"taking back":             {func(g *asg) { g.desired = 6 }, provider.Change{From: 6, To: 4}, "done", 4},
		"growth that would lower": {func(g *asg) { g.desired = 8 }, provider.Change{From: 3, To: 5}, "stale", 8},
		"taking back a machine":   {func(g *asg) { g.desired = 4 }, provider.Change{From: 4, To: 2}, "stale", 4},
		"a placeholder came true": {nil, removal(3, placeholderPrefix+"1-3-0"), "stale", 3},
		"a terminating victim":    {func(g *asg) { g.instances["i-1"] = "Terminating:Wait" }, removal(3, id("i-0"), id("i-1")), "stale", 3},
		"another group's victim":  {nil, removal(3, id("other-0")), "stale", 3},
		"one victim twice":        {nil, removal(3, id("i-0"), id("i-0")), "stale", 3},
		"a refresh has begun":     {func(g *asg) { g.refresh = "Pending" }, removal(3, id("i-0")), "stale", 3},
		"growth in a refresh":     {func(g *asg) { g.refresh = "InProgress" }, provider.Change{From: 3, To: 4}, "done", 4},
		"too few instances":       {nil, provider.Change{From: 3, To: 1, Delete: removal(3, id("i-0")).Delete}, "refused", 3},
		"below the minimum":       {func(g *asg) { g.min = 2 }, removal(3, id("i-0"), id("i-1")), "refused", 3},
		"above the maximum":       {nil, provider.Change{From: 3, To: 11}, "refused", 3},
		"launches suspended":      {func(g *asg) { g.suspend("Launch") }, provider.Change{From: 3, To: 4}, "refused", 3},
		"terminations suspended":  {func(g *asg) { g.suspend("Terminate") }, removal(3, id("i-0")), "stale", 3},
		"growth all the same":     {func(g *asg) { g.suspend("Terminate") }, provider.Change{From: 3, To: 4}, "done", 4},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, g := newStub(3)
			s.groups["other"] = newASG("other", 1)
			p := s.replica(t, anyGroups)
			read(t, p)
			if test.change.To > test.change.From {
				time.Sleep(maxAgeForGrowth)
			}
			if test.meanwhile != nil {
				test.meanwhile(g)
			}
			expect.Equal(t, "verdict", verdict(p.Apply(t.Context(), "g", test.change)), test.verdict)
			expect.Equal(t, "desired capacity", g.desired, test.desired)
			expect.Equal(t, "wrote", s.writes() > 0, test.verdict == "done")
		})
	}
}

func TestAFreshReadingServesOnePurchase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(0)
		p := s.replica(t, anyGroups)
		read(t, p)
		expect.NoError(t, p.Apply(t.Context(), "g", provider.Change{To: 5}))
		expect.Equal(t, "readings", len(s.calls(describeGroups)), 1)
		expect.Equal(t, "verdict on a late call", verdict(p.Apply(t.Context(), "g", provider.Change{To: 2})), "stale")
		expect.Equal(t, "desired capacity", g.desired, 5)
	})
}

func TestMachinesAndPlaceholdersGoTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(3)
		g.desired = 6
		expect.NoError(t, s.replica(t, anyGroups).Apply(t.Context(), "g", removal(6, id("i-1"), placeholderPrefix+"a", placeholderPrefix+"b")))
		expect.Equal(t, "desired capacity", g.desired, 3)
		expect.Equal(t, "instances", g.instances, map[string]string{"i-0": "InService", "i-1": "Terminating", "i-2": "InService"})
	})
}

// The SDK would retry most of these, up to AWS_MAX_ATTEMPTS.
func TestAWriteIsSentOnce(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	errorPage := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>proxy</html>", status) }
	}
	for name, test := range map[string]struct {
		fault   http.HandlerFunc
		verdict string
	}{
		"a lost reply":     {hangUp, "open"},
		"an internal one":  {failWith(500, "InternalFailure"), "open"},
		"a timeout":        {failWith(400, "RequestTimeout"), "open"},
		"a proxy's 504":    {errorPage(504), "open"},
		"a proxy's 408":    {errorPage(408), "open"},
		"throttling":       {failWith(400, "Throttling"), "transient"},
		"contention":       {failWith(500, "ResourceContention"), "transient"},
		"an activity":      {failWith(400, "ScalingActivityInProgress"), "transient"},
		"an old token":     {failWith(403, "ExpiredToken"), "transient"},
		"a missing permit": {failWith(403, "AccessDenied"), "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newStub(2)
			s.listen(t)
			p, err := New(t.Context(), anyGroups)
			expect.NoError(t, err)
			for action, change := range map[string]provider.Change{setCapacity: {From: 2, To: 3}, terminate: removal(2, id("i-0"), id("i-1"))} {
				s.fail(action, test.fault)
				expect.Equal(t, action, verdict(p.Apply(t.Context(), "g", change)), test.verdict)
				expect.Equal(t, action+" calls", len(s.calls(action)), 1)
			}
		})
	}
}

func TestAWriteThatFindsNoServerMayBeRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStub(0)
		s.fail(setCapacity, failWith(noRoute, ""))
		err := s.replica(t, anyGroups).Apply(t.Context(), "g", provider.Change{To: 1})
		expect.Equal(t, "verdict", verdict(err), "transient")
		mentions(t, err, setCapacity)
	})
}

func TestARemovalThatStopsHalfwayIsNoRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(3)
		s.fail(terminate, func(w http.ResponseWriter, r *http.Request) {
			s.answer(w, terminate, r.Form)
			s.fail(terminate, failWith(500, "InternalFailure"))
		})
		err := s.replica(t, anyGroups).Apply(t.Context(), "g", removal(3, id("i-0"), id("i-1"), id("i-2")))
		expect.Equal(t, "verdict", verdict(err), "open")
		expect.Equal(t, "calls", s.writes(), 2)
		expect.Equal(t, "desired capacity", g.desired, 2)
	})
}

func TestAThrottledTerminationDoesNotStopARemovalHalfway(t *testing.T) {
	for throttled, want := range map[int]string{3: "done", 1000: "open"} {
		inFakeTime(t, want, func(t *testing.T) {
			s, g := newStub(3)
			s.fail(terminate, func(w http.ResponseWriter, r *http.Request) {
				if call := len(s.calls(terminate)); call > 1 && call <= 1+throttled {
					failWith(400, "Throttling")(w, r)
				} else {
					s.answer(w, terminate, r.Form)
				}
			})
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			expect.Equal(t, "verdict", verdict(s.replica(t, anyGroups).Apply(ctx, "g", removal(3, id("i-0"), id("i-1"), id("i-2")))), want)
			expect.Equal(t, "all terminated", g.desired == 0, want == "done")
		})
	}
}

func TestNothingIsWrittenBlind(t *testing.T) {
	for name, test := range map[string]struct {
		fault   http.HandlerFunc
		verdict string
	}{
		"throttled":     {failWith(400, "Throttling"), "transient"},
		"broken":        {failWith(503, "ServiceUnavailable"), "transient"},
		"unreachable":   {failWith(noRoute, ""), "transient"},
		"hung":          {hang, "transient"},
		"an old token":  {failWith(403, "ExpiredToken"), "transient"},
		"denied":        {failWith(403, "AccessDenied"), "refused"},
		"no such group": {func(w http.ResponseWriter, _ *http.Request) { new(stub).answer(w, describeGroups, nil) }, "refused"},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, _ := newStub(1)
			s.fail(describeGroups, test.fault)
			for _, change := range []provider.Change{{From: 1, To: 2}, removal(1, id("i-0"))} {
				expect.Equal(t, "verdict", verdict(s.replica(t, anyGroups).Apply(t.Context(), "g", change)), test.verdict)
			}
			time.Sleep(time.Minute)
			expect.Equal(t, "writes", s.writes(), 0)
		})
	}
}
