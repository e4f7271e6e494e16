package observe

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reason"
	"github.com/shardscaler/shardscaler/simulator"
)

// panicOnBad breaks the conversion of a resource's objects that are named "bad".
func panicOnBad[O Object, T any](r *rig, resource string) {
	for _, w := range r.watches {
		if m, is := w.(*reflectorStore[O, T]); is && m.resource == resource {
			convert := m.convert
			m.convert = func(object O) T {
				if object.GetName() == "bad" {
					panic("a bug")
				}
				return convert(object)
			}
		}
	}
}

func TestAPanicInAConversionIsContainedToItsObject(t *testing.T) {
	for _, listed := range []bool{true, false} {
		inRig(t, func(t *testing.T, r *rig) {
			panicOnBad[*corev1.Pod, *simulator.Pod](r, "pods")
			panicOnBad[*corev1.Node, *simulator.Node](r, "nodes")
			panicOnBad[*corev1.Namespace, *corev1.Namespace](r, "namespaces")
			panicOnBad[*policyv1.PodDisruptionBudget, row[*view.PDB]](r, "poddisruptionbudgets")
			reports := make(chan error, 10)
			r.Unreadable = func(err error) { reports <- err }
			if !listed {
				expect.NoError(t, r.start())
			}
			ctx, core, create := t.Context(), r.api.CoreV1(), metav1.CreateOptions{}
			status := corev1.NodeStatus{Allocatable: corev1.ResourceList{"cpu": resource.MustParse("896")}}
			for _, name := range []string{"bad", "good"} {
				named := metav1.ObjectMeta{Name: name}
				expect.Must(core.Nodes().Create(ctx, &corev1.Node{ObjectMeta: named, Spec: corev1.NodeSpec{ProviderID: name}, Status: status}, create))
				expect.Must(core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named}, create))
			}
			bad := metav1.ObjectMeta{Name: "bad", Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}}
			expect.Must(core.Pods("bound").Create(ctx, &corev1.Pod{ObjectMeta: bad, Spec: corev1.PodSpec{NodeName: "good"}}, create))
			expect.Must(r.api.PolicyV1().PodDisruptionBudgets("guarded").Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: bad}, create))
			r.addPod("bad", 0)
			r.addPod("good", 0)
			if listed {
				expect.NoError(t, r.start())
			}

			in := r.inputs()
			badNode, goodNode := in.Cluster.Nodes[0], in.Cluster.Nodes[1]
			expect.Equal(t, "the bad node's machine", badNode.ProviderID, "bad")
			expect.Equal(t, "it is kept, and has no room", badNode.Unreadable && badNode.Allocatable.MilliCPU == 0, true)
			expect.Equal(t, "the bad pod keeps its node", new(drainrule.Rules).Classify(goodNode.Pods).Blocker.Reason, reason.PodUnreadable)
			expect.Equal(t, "and fills it", goodNode.Used.MilliCPU >= goodNode.Allocatable.MilliCPU, true)
			expect.Equal(t, "pending pods", r.pending(), []string{"bad", "good"})
			expect.Equal(t, "the bad one is demand", in.Cluster.Pending[0].Unschedulable, false)
			pdb := in.Workloads.PDBs["guarded"][0]
			expect.Equal(t, "the bad budget covers all and allows nothing", pdb.Selector.Matches(labels.Set{"a": "b"}) && pdb.Allowed == 0, true)
			expect.Equal(t, "namespaces", len(in.Cluster.Namespaces), 1)
			expect.Equal(t, "reports", len(reports), 5)
			wantError(t, <-reports, "bad: panic: a bug")
		})
	}
}
