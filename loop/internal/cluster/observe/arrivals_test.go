package observe

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestArrivalsTellWhenThePodsOfSomePoolStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, interner := &Observer{}, simulator.NewInterner()
		arrive := func(pool string) time.Time {
			time.Sleep(time.Second)
			o.noteArrival(interner.Pod(&corev1.Pod{Spec: corev1.PodSpec{NodeSelector: map[string]string{"pool": pool}}}))
			return time.Now()
		}
		arrive("green")
		blue := arrive("blue")
		green := arrive("green")
		expect.Equal(t, "arrivals", o.Arrivals(), Arrivals{Pods: 3, Last: green, Quietest: blue})
		expect.Equal(t, "the last before the reset", o.ResetArrivals(), green)
		green = arrive("green")
		expect.Equal(t, "arrivals after it", o.Arrivals(), Arrivals{Pods: 1, Last: green, Quietest: green})
	})
}
