//go:build e2e

package aws

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/providers/internal/roundtrip"
	"github.com/shardscaler/shardscaler/internal/expect"
)

func TestRoundTrip(t *testing.T) {
	c := harness.New(t)
	const enabled, ours = "k8s.io/cluster-autoscaler/enabled", "k8s.io/cluster-autoscaler/round-trip"
	createGroup(t, "web", map[string]string{enabled: "true", ours: "owned"})
	createGroup(t, "batch", map[string]string{enabled: "true", ours: "owned"})
	// This one would fit the pods better, but is another cluster's.
	createGroup(t, "foreign", map[string]string{
		enabled: "true", "k8s.io/cluster-autoscaler/node-template/label/pool": "web", "k8s.io/cluster-autoscaler/node-template/resources/cpu": "3",
	})
	var kubelets sync.WaitGroup
	t.Cleanup(kubelets.Wait)
	kubelets.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			if err := syncNodes(ctx, c, "web"); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
		}, 300*time.Millisecond)
	})

	roundtrip.StartReplicas(c, "--cloud-provider=aws", "--node-group-auto-discovery=asg:tag="+enabled+","+ours, "--aws-use-static-instance-list=true")
	roundtrip.Play(t, c, roundtrip.Group{Selector: map[string]string{"pool": "web"}, Size: func() int {
		g, err := describe("web")
		expect.NoError(t, err)
		return g.DesiredCapacity
	}})
	for _, name := range []string{"batch", "foreign"} {
		if g, err := describe(name); err != nil || g.DesiredCapacity != 0 {
			t.Errorf("group %s is %+v (error: %v), want it left empty", name, g, err)
		}
	}
}

// syncNodes does the work of the kubelets and the cloud controller manager: one Node for each instance.
func syncNodes(ctx context.Context, c *harness.Cluster, name string) error {
	g, err := describe(name)
	if err != nil {
		return err
	}
	nodes := c.Client.CoreV1().Nodes()
	present, err := nodes.List(ctx, metav1.ListOptions{LabelSelector: "pool=" + name})
	if err != nil {
		return err
	}
	for _, node := range present.Items {
		if i := slices.Index(g.Instances, node.Name); i >= 0 {
			g.Instances = slices.Delete(g.Instances, i, i+1)
		} else if err := nodes.Delete(ctx, node.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	has := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("58")}
	for _, instance := range g.Instances {
		ready := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
		if _, err := nodes.Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: instance, Labels: map[string]string{"pool": name}},
			Spec:       corev1.NodeSpec{ProviderID: fmt.Sprintf("aws:///%s/%s", zone, instance)},
			Status:     corev1.NodeStatus{Capacity: has, Allocatable: has, Conditions: []corev1.NodeCondition{ready}},
		}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// One client in an interface value would link some 700 operations of EC2 into the binary.
func TestOnlyOurOperationsAreLinked(t *testing.T) {
	t.Parallel()
	binary, err := os.ReadFile(harness.Binary(t))
	expect.NoError(t, err)
	for method, want := range map[string]bool{
		"ec2.(*Client).DescribeImages": true, "ec2.(*Client).RunInstances": false,
		"autoscaling.(*Client).DeleteAutoScalingGroup": false, "eks.(*Client).DeleteCluster": false,
		"pricing.(*Client).GetProducts": true, "pricing.(*Client).ListPriceLists": false,
	} {
		if linked := bytes.Contains(binary, []byte(method)); linked != want {
			t.Errorf("%s is linked: %t, want %t", method, linked, want)
		}
	}
}
