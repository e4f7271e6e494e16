package bill

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// twoNodes has one node in each of the groups a and b. Each has 4 cores, of which a pod requests one.
func twoNodes(live string) *view.View {
	shared := &ledger.State{Assignment: &shard.Assignment{}, Records: map[string]*ledger.Record{}}
	cluster, interner := simulator.NewCluster(), simulator.NewInterner()
	size := simulator.Resources{MilliCPU: 4000, Pods: 10}
	oneCore := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}}
	for _, name := range []string{"a", "b"} {
		shared.Assignment.Groups = append(shared.Assignment.Groups, shard.Group{ID: name, Shard: "s", Max: 9})
		shared.Records[name] = &ledger.Record{Target: 1, Instances: []string{name}}
		cluster.SetNode(&simulator.Node{Name: name, ProviderID: name, Ready: true, Capacity: size, Allocatable: size})
		cluster.SetPod(interner.Pod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.PodSpec{NodeName: name, Containers: []corev1.Container{{Resources: oneCore}}},
		}))
	}
	in := view.Inputs{Shared: shared, Cluster: cluster.Snapshot(), Live: expect.Must(config.Parse([]byte(live)))}
	return view.Build(in, view.Options{Group: config.Defaults().Group}, time.Unix(0, 0))
}

func TestTheBillAndItsLowerBoundAreInOneUnit(t *testing.T) {
	for name, test := range map[string]struct {
		live            string
		total, unpriced Sum
		bound           float64
	}{
		"no prices": {"", Sum{Nodes: 2, Price: 8, Idle: 6, Relative: true}, Sum{Relative: true}, 2},
		"all prices": {
			"groups: [{match: '*', hourlyPrice: 2}]", Sum{Nodes: 2, Price: 4, Idle: 3}, Sum{Relative: true}, 1,
		},
		"one price": {
			"groups: [{match: a, hourlyPrice: 2}]", Sum{Nodes: 1, Price: 2, Idle: 1.5}, Sum{Nodes: 1, Price: 4, Idle: 3, Relative: true}, 0.5,
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := twoNodes(test.live)
			b := Of(v)
			expect.Equal(t, "the total", b.Sum, test.total)
			expect.Equal(t, "the unpriced nodes", b.Unpriced, test.unpriced)
			if bound := b.LowerBound(v); bound < test.bound-1e-6 || bound > test.bound+1e-6 {
				t.Errorf("the lower bound is %v, want %v", bound, test.bound)
			}
		})
	}
}
