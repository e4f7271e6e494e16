package observe

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestOnlyAnUnschedulablePodHurriesTheWatch(t *testing.T) {
	interner, hurries := simulator.NewInterner(), 0
	o := &Observer{cluster: simulator.NewCluster()}
	o.hurryPods = func() { hurries++ }
	pod := &corev1.Pod{}
	o.setPod(interner.Pod(pod))
	expect.Equal(t, "hurries for a new pod", hurries, 0)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	o.setPod(interner.Pod(pod))
	expect.Equal(t, "hurries once it is unschedulable", hurries, 1)
}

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
		planned := o.Arrivals()
		expect.Equal(t, "arrivals", planned, Arrivals{Pods: 3, Last: green, Quietest: blue})
		red := arrive("red")
		o.ForgetArrivals(planned)
		green = arrive("green")
		expect.Equal(t, "those that came later", o.Arrivals(), Arrivals{Pods: 2, Last: green, Quietest: red})
	})
}
