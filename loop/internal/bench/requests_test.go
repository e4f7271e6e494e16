package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/optional"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/plan"
	"github.com/shardscaler/shardscaler/loop/internal/plan/provreq"
	"github.com/shardscaler/shardscaler/loop/internal/plan/reserve"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

// BenchmarkRequest is the coordinator's decision on one ProvisioningRequest for 1,000 new nodes, on a full cluster of 5,000.
// It leaves out the commit and the status.
func BenchmarkRequest(b *testing.B) {
	for _, each := range []struct {
		name        string
		pod         amount
		podsPerNode int
		constrain   rule
		expander    scaleup.Expander
	}{
		{"whole-nodes", wholeNodePod, 1, anywhere, scaleup.LeastWaste},
		{"spread", wholeNodePod, 1, spreadOverZones, scaleup.LeastWaste},
		{"by-price", wholeNodePod, 1, anywhere, scaleup.Price},
		{"20000-pods", amount{1550, 4096}, 20, anywhere, scaleup.LeastWaste},
	} {
		b.Run(each.name, func(b *testing.B) {
			c := fullCluster(b, 5000, deployments(anywhere))
			c.expander = each.expander
			r := c.withRequests(1, 1000*each.podsPerNode, sized(each.pod, each.constrain).model("job", 0))
			d := measure(b, func() reserve.Decision { return r.planner().Reserve(r.view(), nil, 1) })
			expect.Equal(b, "bought", nodesIn(d.Purchases), 1000)
		})
	}
}

// BenchmarkScaleUpBesideRequests is one replica's pass for 100 pending pods on 5,000 nodes, while 1,000 requests wait for room
// that cannot be bought, or for a node each that is on its way. The coordinator's attempts run in another loop, and are left out.
func BenchmarkScaleUpBesideRequests(b *testing.B) {
	for _, each := range []struct {
		name               string
		requests, reserved int
		pod                amount
	}{
		{"none", 0, 0, wholeNodePod},
		{"refused=1000", 1000, 0, amount{1_000_000, 4096}},
		{"provisioning=1000", 1000, 1000, wholeNodePod},
	} {
		b.Run(each.name, func(b *testing.B) {
			c := fullCluster(b, 5000, deployments(anywhere))
			pod := apiPod("job", each.pod)
			pod.Spec.NodeSelector = map[string]string{poolLabel: poolName(0)}
			r := c.withRequests(each.requests, 1, pod)
			v := r.view()
			decided := r.planner().Reserve(v, nil, each.reserved)
			expect.NoError(b, decided.Commit(v, nil, c.shared, c.shared.Orders))
			expect.Equal(b, "reservations", len(c.shared.Orders.Reservations), each.reserved)

			c.submit(deployments(anywhere), 100)
			r.inputs.Cluster = c.Snapshot()
			up := measure(b, func() plan.ScaleUp { return r.planner().ScaleUp(r.view(), plan.Memory{}, true) })
			checkBought(b, 100, podsOnNode, up.Decision)
		})
	}
}

var wholeNodePod = amount{31_000, 4096}

func (r replica) planner() plan.Planner {
	return plan.Planner{Options: r.options, Expanders: []scaleup.Expander{r.expander}}
}

// withRequests returns a replica that sees atomic requests, each with a template of its own, as Kueue makes them.
func (c *cluster) withRequests(requests, podsEach int, model *corev1.Pod) replica {
	c.options.Demand.Requests.Enabled = true
	r := c.alone()
	seen := &r.inputs.Requests
	for i := range requests {
		name := fmt.Sprint("job-", i)
		object := &optional.Object{}
		object.SetNamespace(model.Namespace)
		object.SetName(name)
		seen.All = append(seen.All, &view.Request{
			Object: object, Name: name, UID: types.UID(name), Created: now, Class: provreq.AtomicScaleUp,
			PodSets: []view.RequestedPods{{Template: name, Count: podsEach}},
		})
		seen.Templates = append(seen.Templates, &view.PodTemplate{Name: name, Pod: c.interner.Pod(model)})
	}
	slices.SortFunc(seen.Templates, func(a, b *view.PodTemplate) int { return strings.Compare(a.Name, b.Name) })
	return r
}

func nodesIn(purchases []scaleup.Purchase) (nodes int) {
	for _, p := range purchases {
		nodes += p.Count
	}
	return nodes
}
