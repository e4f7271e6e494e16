package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/tags"
)

const gpuLabel = "cluster-api/accelerator"

// Describe reads the infrastructure template from the server, and the group from the cache.
func (p *clusterAPI) Describe(ctx context.Context, id string) (provider.Description, error) {
	g, err := p.cachedGroup(ctx, id)
	if err != nil {
		return provider.Description{}, err
	}
	infra, unread := p.fetchInfrastructure(ctx, g)
	// Only a group that starts from zero needs that template, so many roles do not allow reading it.
	if unread != nil && !apierrors.IsForbidden(unread) && !apierrors.IsNotFound(unread) {
		return provider.Description{}, fmt.Errorf("reading its infrastructure template: %w", unread)
	}
	t := &template{group: g, infrastructure: infra}
	d := provider.Description{
		Template:      t.node(p.architecture),
		VaryingLabels: slices.Sorted(maps.Keys(t.syncedLabels())),
		GPULabel:      gpuLabel,
		Devices:       t.devices(),
		AttachLimits:  t.attachLimits(),
	}
	t.rejectUnread()
	if least, _, _ := p.bounds(g); d.Template == nil && least == 0 {
		t.faults = append(t.faults, errors.New("a new node's CPU and memory are unknown, so it can grow from zero only once it has had a node: set "+
			capacityPrefix+"cpu and "+capacityPrefix+"memory"), unread)
	}
	d.Options, err = tags.Options(g.Annotations, p.key(optionPrefix))
	d.Warning = errors.Join(append(t.faults, err)...)
	return d, nil
}
