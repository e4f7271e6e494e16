package poll

import (
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestOutcomesAndMessages(t *testing.T) {
	eventually := func(t testing.TB, check func() error) { Eventually(t, "peace", check) }
	consistently := func(t testing.TB, check func() error) { Consistently(t, 5*time.Second, "peace", check) }
	for _, test := range []struct {
		name     string
		poll     func(testing.TB, func() error)
		from, to time.Duration // when the condition holds
		want     string
	}{
		{"comes at the last moment", eventually, Limit, time.Hour, ""},
		{"comes too late", eventually, Limit + time.Second, time.Hour, "waited 2m0s for peace; last seen: noise at 2m0s"},
		{"holds", consistently, 0, 6 * time.Second, ""},
		{"breaks at the last moment", consistently, 0, 5 * time.Second, "wanted peace for 5s; seen after 5s: noise at 5s"},
		{"begins late", consistently, time.Second, time.Hour, "wanted peace for 5s; seen after 0s: noise at 0s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, began := &recorder{TB: t}, time.Now()
			go test.poll(r, func() error {
				if elapsed := time.Since(began); elapsed < test.from || elapsed >= test.to {
					return fmt.Errorf("noise at %v", elapsed)
				}
				return nil
			})
			time.Sleep(2 * Limit)
			synctest.Wait()
			if r.failure != test.want {
				t.Errorf("%s: got failure %q, want %q", test.name, r.failure, test.want)
			}
		})
	}
}
