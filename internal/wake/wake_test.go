package wake

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFireReachesThoseWhoAskedBeforeIt(t *testing.T) {
	var signal Signal
	signal.Fire()
	first, second := signal.Next(), signal.Next()
	if Fired(first) {
		t.Error("an earlier Fire closed the channel")
	}
	signal.Fire()
	if !Fired(first) || !Fired(second) || Fired(signal.Next()) {
		t.Error("want both earlier channels closed, and the next one open")
	}
}

func TestWaitEndsAtTheFirstOfItsThreeCauses(t *testing.T) {
	for _, c := range []struct{ fire, cancel, most time.Duration }{{1, 2, 3}, {2, 1, 3}, {3, 2, 1}} {
		synctest.Test(t, func(t *testing.T) {
			var signal Signal
			ctx, cancel := context.WithTimeout(t.Context(), c.cancel)
			defer cancel()
			defer time.AfterFunc(c.fire, signal.Fire).Stop()
			began := time.Now()
			if goOn := Wait(ctx, signal.Next(), c.most); goOn != (c.cancel > 1) || time.Since(began) != 1 {
				t.Errorf("%+v: got %t after %s", c, goOn, time.Since(began))
			}
		})
	}
}

func TestAHandlerMissesNoFireWhileItRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signal Signal
		var calls atomic.Int32
		ctx, stop := context.WithCancel(t.Context())
		signal.OnFire(ctx, func() {
			if calls.Add(1) == 1 {
				signal.Fire()
			}
		})
		signal.Fire()
		synctest.Wait()
		stop()
		signal.Fire()
		synctest.Wait()
		if calls.Load() != 2 {
			t.Errorf("got %d calls, want one for each Fire before the stop", calls.Load())
		}
	})
}

func TestUntilWaitsForItsConditionOrTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signal Signal
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		time.AfterFunc(time.Second, signal.Fire)
		time.AfterFunc(2*time.Second, signal.Fire)
		if !signal.Until(ctx, func() bool { return time.Since(began) > time.Second }) || time.Since(began) != 2*time.Second {
			t.Errorf("returned after %s, want true at the second Fire", time.Since(began))
		}
		if signal.Until(ctx, func() bool { return false }) {
			t.Error("a condition that never holds was met")
		}
	})
}

func TestARelayPassesOnOnlyTheFiresThatItIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source Signal
		var relay Relay
		firesAfter := func(action func()) bool {
			relayed := relay.Next()
			action()
			synctest.Wait()
			return Fired(relayed)
		}
		if firesAfter(func() { relay.PassOn(t.Context(), source.Next()) }) || !firesAfter(source.Fire) {
			t.Error("want the relay to fire with its source, and not before")
		}
		missed := source.Next()
		if firesAfter(source.Fire) {
			t.Error("the relay fired without being asked again")
		}
		if !firesAfter(func() { relay.PassOn(t.Context(), missed) }) {
			t.Error("a Fire before the request was lost")
		}
	})
}

func TestTicksAreOnTheClock(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for past, want := range map[time.Duration]time.Duration{0: 10 * time.Second, 3 * time.Second: 7 * time.Second, 19 * time.Second: time.Second} {
		if got := UntilTick(noon.Add(past), 10*time.Second); got != want {
			t.Errorf("%v past noon: got %v, want %v", past, got, want)
		}
	}
}
