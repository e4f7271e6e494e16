package view

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shardscaler/shardscaler/simulator"
)

// countQuotas makes each limit of a quota one more measure of the view's Total, and of the PerNode of the groups that
// it selects. Whatever keeps to the cluster's limits then keeps to the quotas. It matches each quota with each node.
func (u *update) countQuotas() {
	for _, q := range u.Quotas {
		for _, g := range u.groups {
			if !q.SelectsGroup(g) {
				continue
			}
			for _, limit := range q.Limits {
				g.quotaLimits = append(g.quotaLimits, limit.Limit)
				g.PerNode[limit.Measure] = limit.amountOf(g.Template.Node, g)
				g.summary.total[limit.Measure] += g.PerNode[limit.Measure] * int64(g.unregistered)
			}
		}
		for _, node := range u.nodes {
			u.countInQuota(q, node)
		}
	}
}

// countInQuota takes a new or unready node's missing labels and devices from its template. They often come late,
// and until then the quota would seem to have room for another node.
func (v *View) countInQuota(q *Quota, node *Node) {
	g := node.Group
	incomplete := g != nil && g.Template != nil &&
		(node.State == Starting || node.State == Unready || v.Now.Sub(node.Created) < g.Options.MaxNodeStartupTime.Value)
	if !q.selects(node.Node) && (!incomplete || !q.selectsOnceLabelled(g, node.Node)) {
		return
	}
	for _, limit := range q.Limits {
		amount := limit.amountOf(node.Node, g)
		if amount == 0 && incomplete {
			amount = limit.amountOf(g.Template.Node, g)
		}
		v.orUngrouped(g).summary.total[limit.Measure] += amount
	}
}

// SelectsGroup says whether the group's next node would count towards the quota.
func (q *Quota) SelectsGroup(g *Group) bool {
	return g.Template != nil && (q.selects(g.Template.Node) || q.selectsOnceLabelled(g, g.Template.Node))
}

// selectsOnceLabelled adds the labels that a node lacks of its group's template. A sample may be such a node, so the provider's count too.
func (q *Quota) selectsOnceLabelled(g *Group, node *simulator.Node) bool {
	labelled := &simulator.Node{Labels: overlay(g.Template.Node.Labels, node.Labels)}
	if provided := g.Record.Description.Template; provided != nil {
		labelled.Labels = overlay(provided.Labels, labelled.Labels)
	}
	return q.selects(labelled)
}

func (q *Quota) selects(node *simulator.Node) bool {
	return q.Selector.Matches(labels.Set(node.Labels)) && !isVirtualKubelet(node)
}

// amountOf returns a node's capacity. The group may be nil. As in Cluster Autoscaler, the value of its GPU label also names the GPUs.
func (l QuotaLimit) amountOf(node *simulator.Node, g *Group) int64 {
	switch {
	case l.Resource == resourceNodes:
		return 1
	case g != nil && l.Resource != "" && node.Labels[g.Record.Description.GPULabel] == string(l.Resource):
		return GPUCount(node.Capacity)
	}
	return node.Capacity.Get(l.Resource)
}

// Used returns the capacity of the registered nodes that a quota selects, for each resource that it limits.
func (v *View) Used(q *Quota) corev1.ResourceList {
	amounts := make([]int64, len(q.Limits))
	for i := range v.Nodes {
		if node := v.Nodes[i]; q.selects(node.Node) {
			for k, limit := range q.Limits {
				amounts[k] += limit.amountOf(node.Node, node.Group)
			}
		}
	}
	used := corev1.ResourceList{}
	for k, limit := range q.Limits {
		used[limit.Resource] = limit.Quantity(amounts[k])
	}
	return used
}
