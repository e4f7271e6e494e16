package aws

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/tags"
)

// Prefixes of tags.
const (
	templateTags = "k8s.io/cluster-autoscaler/node-template/"
	labelTags    = templateTags + "label/"
	taintTags    = templateTags + "taint/"
	resourceTags = templateTags + "resources/"
	optionTags   = templateTags + "autoscaling-options/"
)

const (
	gpuLabel     = "k8s.amazonaws.com/accelerator"
	gpuResource  = "nvidia.com/gpu"
	ebsZoneLabel = "topology.ebs.csi.aws.com/zone"
	defaultPods  = 110
	// maxAgeForDescribe is how old a read may be and still serve Describe, which so costs no call.
	maxAgeForDescribe = 2 * time.Minute
)

// Describe builds a group's template from its instance type and tags. A lookup that
// fails is only a warning: the options still apply, and a live node can be the template.
func (c *cloud) Describe(ctx context.Context, name string) (provider.Description, error) {
	g, err := c.recent(ctx, name, maxAgeForDescribe)
	if err != nil {
		return provider.Description{}, err
	}
	options, badOptions := tags.Options(g.tags, optionTags)
	declared := corev1.ResourceList{}
	badResources := addResourceTags(declared, g.tags)
	d := provider.Description{DeclaredResources: declared, Options: options, GPULabel: gpuLabel}
	leftOut := c.addTemplate(ctx, g, &d)
	if err := ctx.Err(); err != nil {
		return d, err
	}
	d.Warning = errors.Join(badOptions, badResources, unknownTemplateTags(g.tags), leftOut, c.findOutdated(ctx, g))
	return d, nil
}

// addTemplate gives the description a template, if it can, and returns what it had to leave out.
// It also declares the resources that are tagged in EKS.
func (c *cloud) addTemplate(ctx context.Context, g *group, d *provider.Description) (leftOut error) {
	var managed *ekstypes.Nodegroup
	if key, isManaged := nodegroupOf(g); isManaged {
		var err error
		managed, err = c.nodegroups.get(ctx, key)
		switch {
		case err == nil:
			leftOut = addResourceTags(d.DeclaredResources, managed.Tags)
		case refusedByEKS(err):
			leftOut = fmt.Errorf("its template lacks the labels and taints from EKS: %w", err)
		default:
			// EKS may yet answer. Until then the stored template is better than one without its taints.
			return fmt.Errorf("no template for its new nodes: %w", err)
		}
	}
	m, err := c.machines.get(ctx, g.launches[0])
	if err != nil {
		return errors.Join(leftOut, fmt.Errorf("no template for its new nodes: %w", err))
	}
	node := bareNode(g, m, c.region)
	// findOutdated judges instance types, since it knows all that the group may launch.
	d.VaryingLabels = []string{corev1.LabelInstanceTypeStable}
	maps.Insert(node.Labels, withPrefix(g.tags, labelTags))
	leftOut = errors.Join(leftOut, applyTaintTags(node, g.tags))
	if managed != nil {
		applyNodegroup(node, managed)
		// EKS keeps these up to date on existing nodes.
		d.VaryingLabels = append(d.VaryingLabels, slices.Sorted(maps.Keys(managed.Labels))...)
	}
	maps.Copy(node.Status.Capacity, d.DeclaredResources)
	node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	d.Template = node
	return leftOut
}

func bareNode(g *group, m machine, region string) *corev1.Node {
	labels := map[string]string{
		corev1.LabelOSStable: "linux", corev1.LabelArchStable: m.arch,
		corev1.LabelInstanceTypeStable: m.instanceType, corev1.LabelTopologyRegion: region,
	}
	if len(g.zones) > 0 {
		labels[corev1.LabelTopologyZone], labels[ebsZoneLabel] = g.zones[0], g.zones[0]
	}
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(m.cpus, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(m.memoryMiB<<20, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(defaultPods, resource.DecimalSI),
	}
	if m.gpus > 0 {
		capacity[gpuResource] = *resource.NewQuantity(m.gpus, resource.DecimalSI)
	}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: g.name, Labels: labels}, Status: corev1.NodeStatus{Capacity: capacity}}
}

// unknownTemplateTags reports those such as node-template/labels/..., which nothing reads.
func unknownTemplateTags(all map[string]string) (ignored error) {
	read := []string{labelTags, taintTags, resourceTags, optionTags}
	for rest := range withPrefix(all, templateTags) {
		key := templateTags + rest
		if !slices.ContainsFunc(read, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			ignored = errors.Join(ignored, fmt.Errorf("%s is not read: want label/, taint/, resources/ or autoscaling-options/ after node-template/", key))
		}
	}
	return ignored
}

func applyTaintTags(node *corev1.Node, all map[string]string) (ignored error) {
	for key, text := range withPrefix(all, taintTags) {
		value, effect, _ := strings.Cut(text, ":")
		taint := corev1.Taint{Key: key, Value: strings.TrimSpace(value), Effect: corev1.TaintEffect(strings.TrimSpace(effect))}
		switch taint.Effect {
		case corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule:
			setTaint(node, taint)
		default:
			ignored = errors.Join(ignored, fmt.Errorf("%s%s is %q: want value:Effect, such as true:NoSchedule", taintTags, key, text))
		}
	}
	return ignored
}

func setTaint(node *corev1.Node, taint corev1.Taint) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(old corev1.Taint) bool { return old.MatchTaint(&taint) })
	node.Spec.Taints = append(node.Spec.Taints, taint)
}

func addResourceTags(resources corev1.ResourceList, all map[string]string) (ignored error) {
	for name, text := range withPrefix(all, resourceTags) {
		if amount, err := tags.Quantity(text); err == nil {
			resources[corev1.ResourceName(name)] = amount
		} else {
			ignored = errors.Join(ignored, fmt.Errorf("%s%s is %q: %w", resourceTags, name, text, err))
		}
	}
	return ignored
}

// withPrefix yields, in order, the rest of each key that has the prefix, and its value.
func withPrefix(tags map[string]string, prefix string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, key := range slices.Sorted(maps.Keys(tags)) {
			if rest, found := strings.CutPrefix(key, prefix); found && rest != "" && !yield(rest, strings.TrimSpace(tags[key])) {
				return
			}
		}
	}
}
