package demand

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestPending(t *testing.T) {
	type tweak func(*corev1.Pod)
	noon := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	cluster, interner := simulator.NewCluster(), simulator.NewInterner()
	add := func(name string, age time.Duration, unschedulable bool, tweaks ...tweak) {
		whole := &corev1.Pod{}
		for _, tweak := range tweaks {
			tweak(whole)
		}
		pod := interner.Pod(whole)
		pod.Name, pod.Created, pod.Unschedulable = name, noon.Add(-age), unschedulable
		cluster.SetPod(pod)
	}
	delay := func(text string) tweak {
		return func(p *corev1.Pod) {
			p.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/pod-scale-up-delay": text}
		}
	}
	add("old", time.Minute, true)
	add("untried", time.Minute, false)
	add("young", 7*time.Second, true)
	add("lengthened", time.Minute, true, delay("2m"))
	add("not-shortened", 5*time.Second, true, delay("1s"))
	add("misspelt", time.Minute, true, delay("soon"))
	add("foreign", time.Minute, true, func(p *corev1.Pod) { p.Spec.SchedulerName = "other" })

	v := &view.View{Cluster: cluster.Snapshot(), Now: noon}
	pending, next := Pending(v, config.Demand{NewPodDelay: 10 * time.Second, Schedulers: []string{corev1.DefaultSchedulerName}})
	var names []string
	for _, pod := range pending.Pods {
		names = append(names, pod.Name)
	}
	if !slices.Equal(names, []string{"misspelt", "old"}) || !next.Equal(noon.Add(3*time.Second)) {
		t.Errorf("got %v, and the next at %v", names, next)
	}
}

func TestAnUnreadablePodIsNotBlamedOnItsScheduler(t *testing.T) {
	pod := &simulator.Pod{Shape: &simulator.Shape{}, Traits: &simulator.Traits{Unreadable: true}}
	if why, _ := WhyIgnored(pod, config.Demand{Schedulers: []string{"other"}}, time.Time{}); why != reason.PodUnreadable {
		t.Errorf("got the reason that it %s", why)
	}
}
