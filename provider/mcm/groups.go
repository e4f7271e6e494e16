package mcm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube"
	"github.com/shardscaler/shardscaler/provider/internal/tags"
	"github.com/shardscaler/shardscaler/provider/nodespec"
)

const optionPrefix = "autoscaler.gardener.cloud/"

// Groups lists the groups that were named, but for those with a maximum of zero. A hibernation pauses them all.
func (p *gardener) Groups(ctx context.Context) ([]provider.Group, error) {
	if err := p.cached.await(ctx); err != nil {
		return nil, err
	}
	var groups []provider.Group
	for _, spec := range p.specs {
		if spec.Max > 0 {
			groups = append(groups, p.group(spec))
		}
	}
	if p.hibernating(nil) {
		for i := range groups {
			groups[i].Mode = "paused"
		}
	}
	return groups, nil
}

func (p *gardener) group(spec nodespec.Spec) provider.Group {
	name, inNamespace := strings.CutPrefix(spec.Name, p.namespace+".")
	if !inNamespace {
		return provider.Group{
			ID:  spec.Name,
			Err: fmt.Errorf("--nodes must name it as %s.NAME: all groups share one namespace", p.namespace),
		}
	}
	d, _, err := p.lookUp(name)
	if err != nil {
		return provider.Group{ID: name, Err: err}
	}
	settings := d.settings()
	return provider.Group{
		ID:   name,
		Min:  spec.Min,
		Max:  spec.Max,
		Pin:  settings[provider.ShardLabel],
		Mode: settings[provider.ModeLabel],
	}
}

// Describe makes no request.
func (p *gardener) Describe(ctx context.Context, group string) (provider.Description, error) {
	if err := p.cached.await(ctx); err != nil {
		return provider.Description{}, err
	}
	d, shape, err := p.lookUp(group)
	if err != nil {
		return provider.Description{}, err
	}
	description := provider.Description{GPULabel: gpuLabel}
	description.Options, description.Warning = tags.Options(d.settings(), optionPrefix)
	if shape != nil {
		description.Template = p.template(d, shape)
		// MCM keeps the pool's labels up to date on existing nodes.
		description.VaryingLabels = slices.Sorted(maps.Keys(d.Spec.Template.Spec.Node.Metadata.Labels))
	}
	return description, nil
}

// lookUp fails for a group that cannot be scaled.
func (p *gardener) lookUp(group string) (*machineDeployment, *nodeShape, error) {
	object, found := p.cached.deployments.Get(p.key(group))
	if !found {
		return nil, nil, fmt.Errorf("MachineDeployment %s does not exist", p.key(group))
	}
	d, err := kube.Decode[machineDeployment](object)
	if err != nil {
		return nil, nil, fmt.Errorf("its MachineDeployment: %w", err)
	}
	if d.Spec.Template.Metadata.Labels[groupLabel] != group {
		return nil, nil, fmt.Errorf("its machines cannot be found: spec.template.metadata.labels needs %s=%s", groupLabel, group)
	}
	shape, err := p.shapeOf(d)
	return d, shape, err
}

// settings are the group's labels and annotations, over those for its nodes. The owner
// of a Gardener cluster can only set the latter, through the worker pool.
func (d *machineDeployment) settings() map[string]string {
	merged := map[string]string{}
	pool := d.Spec.Template.Spec.Node.Metadata
	for _, source := range []map[string]string{pool.Annotations, pool.Labels, d.Annotations, d.Labels} {
		for key, value := range source {
			if value != "" {
				merged[key] = value
			}
		}
	}
	return merged
}
