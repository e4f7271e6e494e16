package scaleup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/simulator"
)

// Balance says which groups are alike, and whether growth is shared among them.
type Balance config.Balance

const ownLabelPrefix = "shardscaler.dev/"

// incidentalLabels say where a node is or which group made it, not what it can do.
var incidentalLabels = []string{
	corev1.LabelHostname, corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
	"beta.kubernetes.io/fluentd-ds-ready", "kops.k8s.io/instancegroup",
	// AWS
	"alpha.eksctl.io/instance-id", "alpha.eksctl.io/nodegroup-name", "eks.amazonaws.com/nodegroup",
	"k8s.amazonaws.com/eniConfig", "lifecycle", "topology.k8s.aws/zone-id",
	// Gardener
	"node.gardener.cloud/machine-name", "worker.gardener.cloud/kubernetes-version", "alibabacloud.com/ecs-instance-id",
	// The zone labels of storage drivers, which Cluster API and Gardener nodes carry on each cloud.
	"topology.ebs.csi.aws.com/zone", "topology.gke.io/zone", "topology.disk.csi.azure.com/zone",
	"topology.diskplugin.csi.alibabacloud", "topology.diskplugin.csi.alibabacloud.com/zone",
	"topology.cinder.csi.openstack.org/zone", "topology.manila.csi.openstack.org/zone",
}

// comparedLabels is equal for groups whose labels are alike.
func (b Balance) comparedLabels(g *view.Group) string {
	labels := g.Template.Node.Labels
	names := b.OnlyLabels
	if len(names) == 0 {
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(labels)), b.ignores)
	}
	var text strings.Builder
	for _, name := range names {
		value, ok := labels[name]
		if !ok {
			return "only " + g.ID
		}
		text.WriteString(name + "=" + value + ",")
	}
	return text.String()
}

// ignores includes the beta labels, which repeat stable ones, and which a template may have while a live node does not.
func (b Balance) ignores(label string) bool {
	_, beta := provider.BetaLabels[label]
	return beta || strings.HasPrefix(label, ownLabelPrefix) || slices.Contains(incidentalLabels, label) || slices.Contains(b.IgnoreLabels, label)
}

func (b Balance) similarSize(x, y *view.Group) bool {
	if x.AllOrNothing || y.AllOrNothing {
		return x == y
	}
	if len(b.OnlyLabels) > 0 {
		return true
	}
	one, other := x.Template.Node, y.Template.Node
	butForMemory := other.Capacity
	butForMemory.Memory = one.Capacity.Memory
	return one.Capacity.Equal(butForMemory) && within(b.MemoryRatio, one.Capacity.Memory, other.Capacity.Memory) &&
		allWithin(b.AllocatableRatio, one.Allocatable, other.Allocatable) &&
		allWithin(b.FreeRatio, one.Allocatable.Plus(x.Template.Static, -1), other.Allocatable.Plus(y.Template.Static, -1))
}

func allWithin(ratio float64, a, b simulator.Resources) bool {
	for name, amount := range a.Extended {
		if !within(ratio, amount, b.Extended[name]) {
			return false
		}
	}
	return len(a.Extended) == len(b.Extended) && within(ratio, a.MilliCPU, b.MilliCPU) && within(ratio, a.Memory, b.Memory) &&
		within(ratio, a.Storage, b.Storage) && within(ratio, a.Pods, b.Pods)
}

func within(ratio float64, a, b int64) bool {
	return a == b || float64(max(a, b)-min(a, b)) <= ratio*float64(max(a, b))
}

// maxUnlike bounds the groups, and the labels for each, that a purchase names.
const maxUnlike = 3

// Unlike is a group that would share a purchase, were it not for some labels.
type Unlike struct {
	Group  string   `json:"group"`
	Labels []string `json:"labels"`
}

// DescribeUnlike says in one line which labels keep groups from being balanced against the given one.
func DescribeUnlike(group string, unlike []Unlike) string {
	var parts []string
	for _, u := range unlike {
		parts = append(parts, u.Group+" differs in "+strings.Join(u.Labels, ", "))
	}
	return fmt.Sprintf("%s is not balanced with groups of its size that fit the same pods, because of labels: %s", group, strings.Join(parts, "; "))
}

// unlikeGroups returns the first groups that fit the purchase's pods and are of its group's size, but have other labels.
func (p *planner) unlikeGroups(g *plannedGroup, purchase Purchase) (found []Unlike) {
	b := p.options.Balance
	if !b.Enabled || len(purchase.Pods) == 0 {
		return nil
	}
	for _, i := range p.templates.fits(purchase.Pods[0]) {
		other := p.groups[i]
		if other.labels == g.labels || !other.Mode.Grows() || !b.similarSize(g.Group, other.Group) {
			continue
		}
		labels := b.differingLabels(g.Group, other.Group)
		found = append(found, Unlike{Group: other.ID, Labels: labels[:min(len(labels), maxUnlike)]})
		if len(found) == maxUnlike {
			break
		}
	}
	return found
}

// differingLabels returns the sorted names of the compared labels that the groups do not share.
func (b Balance) differingLabels(one, other *view.Group) []string {
	x, y := one.Template.Node.Labels, other.Template.Node.Labels
	names := slices.Clone(b.OnlyLabels)
	if len(names) == 0 {
		names = slices.DeleteFunc(slices.AppendSeq(slices.Collect(maps.Keys(x)), maps.Keys(y)), b.ignores)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !labelDiffers(x, y, name) })
}

func labelDiffers(x, y map[string]string, name string) bool {
	one, inX := x[name]
	other, inY := y[name]
	return !inX || !inY || one != other
}
