package drain

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/report"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

func TestAnEvictionCannotHitAReplacementOrOutliveItsDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := memapi.New()
		t.Cleanup(server.Close)
		client := kubernetes.NewForConfigOrDie(server.Config())
		pods := client.CoreV1().Pods("default")
		create := func() *simulator.Pod {
			pod, err := pods.Create(t.Context(), &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: "web-0"},
				Spec:       corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "c"}}},
			}, metav1.CreateOptions{})
			if err != nil {
				t.Fatal(err)
			}
			return simulator.NewInterner().Pod(pod)
		}
		old := create()
		if err := pods.Delete(t.Context(), "web-0", *metav1.NewDeleteOptions(0)); err != nil {
			t.Fatal(err)
		}
		current := create()
		c := Controller{
			Drain: ledger.Drain{Deadline: time.Now().Add(ledger.DrainDeadline)}, Client: client,
			Report: report.New(&record.FakeRecorder{}, "state"), Options: Options{Eviction: config.Defaults().Eviction},
		}

		if c.evictPod(t.Context(), old) == nil {
			t.Error("evicting the old pod succeeded")
		}
		time.Sleep(time.Hour)
		if c.evictPod(t.Context(), current) == nil {
			t.Error("evicting after a freeze succeeded")
		}
		if pod, err := pods.Get(t.Context(), "web-0", metav1.GetOptions{}); err != nil || pod.DeletionTimestamp != nil {
			t.Errorf("the replacement was hit: %v, %v", pod, err)
		}
	})
}

func TestExpendablePodsAreEvictedAfterThoseThatNeverPreempt(t *testing.T) {
	type pods = []*simulator.Pod
	plain := &simulator.Pod{Shape: &simulator.Shape{}}
	polite := &simulator.Pod{Shape: &simulator.Shape{NeverPreempts: true}}
	expendable := &simulator.Pod{Shape: &simulator.Shape{Priority: -15}}
	for name, test := range map[string]struct {
		moved, awaited, want pods
	}{
		"beside a pod that preempts": {moved: pods{plain}, want: pods{plain, expendable}},
		"beside one that does not":   {moved: pods{plain, polite}, want: pods{plain, polite}},
		"while that one is ending":   {awaited: pods{polite}},
		"once it has gone":           {want: pods{expendable}},
	} {
		set := drainrule.DrainSet{Moved: test.moved, Ending: test.awaited, Dropped: pods{expendable}}
		if got := podsInTurn(set, []config.Band{{}}); !slices.Equal(got, test.want) {
			t.Errorf("%s: %d pods are due, want %d", name, len(got), len(test.want))
		}
	}
}
