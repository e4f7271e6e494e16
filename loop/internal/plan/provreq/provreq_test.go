package provreq

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/demand"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestAProcessorInstanceServesOnlyItsOwnChecks(t *testing.T) {
	for _, each := range []struct {
		flag, class, parameter string
		want                   bool
	}{
		{"", AtomicScaleUp, "", true}, {"", AtomicScaleUp, "x", true}, {"x", AtomicScaleUp, "x", false},
		{"", CheckCapacity, "", true}, {"", CheckCapacity, "x", false},
		{"x", CheckCapacity, "x", true}, {"x", CheckCapacity, "y", false}, {"x", CheckCapacity, "", false},
		{"x", "x" + CheckCapacity, "", true}, {"", "other", "", false},
	} {
		r := &view.Request{Class: each.class, Parameters: map[string]string{"processorInstance": each.parameter}}
		if got := Served(r, config.Requests{ProcessorInstance: each.flag}); got != each.want {
			t.Errorf("%+v: got %t", each, got)
		}
	}
}

func TestARequestFailsAfterAWeekAndIsDeletedAfterAnother(t *testing.T) {
	created := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	r := &view.Request{Object: &optional.Object{}, Class: AtomicScaleUp, Created: created, PodSets: []view.RequestedPods{{Template: "t", Count: 1}}}
	at := func(age time.Duration) *view.View {
		requests := view.Requests{All: []*view.Request{r}, Templates: []*view.PodTemplate{{Name: "t"}}}
		return &view.View{Now: created.Add(age), Cluster: &simulator.Snapshot{}, Requests: requests}
	}
	expect.Equal(t, "gangs just before", len(Gangs(at(lifetime-time.Second), config.Requests{})), 1)
	expect.Equal(t, "gangs then", len(Gangs(at(lifetime), config.Requests{})), 0)
	failure := Updates(at(lifetime), config.Requests{}, nil)[0]
	expect.Equal(t, "the condition", failure.Condition.Type+" "+failure.Condition.Reason, "Failed Expired")

	r.Conditions = failure.Conditions
	expect.Equal(t, "updates in the second week", len(Updates(at(2*lifetime), config.Requests{}, nil)), 0)
	expect.Equal(t, "deleted after it", Updates(at(2*lifetime+time.Second), config.Requests{}, nil)[0].Delete, true)
}

func TestABoundPodCountsForTheSetThatItIsMostLike(t *testing.T) {
	interner := simulator.NewInterner()
	pod := func(cpu, gpus string) *simulator.Pod {
		requests := corev1.ResourceList{"cpu": resource.MustParse(cpu), "nvidia.com/gpu": resource.MustParse(gpus)}
		return interner.Pod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/consume-provisioning-request": "job"}},
			Spec:       corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}},
		})
	}
	expect.Equal(t, "the older annotation", pod("1", "0").Traits.Consumes, "job")
	sets := []demand.PodSet{{Pod: pod("1", "0"), Count: 5}, {Pod: pod("4", "0"), Count: 5}, {Pod: pod("4", "1"), Count: 5}}
	withSidecars := []*simulator.Pod{pod("4100m", "0"), pod("4100m", "1"), pod("4100m", "1")}
	left, _ := subtract(sets, withSidecars)
	expect.Equal(t, "left", []int{left[0].Count, left[1].Count, left[2].Count}, []int{5, 4, 3})
}
