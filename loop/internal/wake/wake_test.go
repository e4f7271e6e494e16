package wake

import (
	"context"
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
