package externalgrpc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/externalgrpc/internal/protos"
)

const parallelTemplates = 32

// Groups lists the server's groups by ID, with the pin and mode from each one's template.
func (p *Provider) Groups(ctx context.Context) ([]provider.Group, error) {
	var reply *protos.NodeGroupsResponse
	err := p.refresher.after(ctx, func() (err error) {
		reply, err = p.client.NodeGroups(ctx, &protos.NodeGroupsRequest{})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing the node groups at %s: %w", p.conn.Target(), err)
	}
	groups := listed(reply.GetNodeGroups())
	var readers errgroup.Group
	readers.SetLimit(parallelTemplates)
	for i := range groups {
		readers.Go(func() error {
			groups[i].Err = p.complete(ctx, &groups[i])
			return nil
		})
	}
	return groups, readers.Wait()
}

func listed(wire []*protos.NodeGroup) []provider.Group {
	var groups []provider.Group
	for _, g := range wire {
		if g.GetId() != "" {
			groups = append(groups, provider.Group{ID: g.GetId(), Min: int(g.GetMinSize()), Max: int(g.GetMaxSize())})
		}
	}
	slices.SortStableFunc(groups, func(a, b provider.Group) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(groups, func(a, b provider.Group) bool { return a.ID == b.ID })
}

func (p *Provider) complete(ctx context.Context, group *provider.Group) (err error) {
	defer recovery.Into(&err) // The caller cannot, on this goroutine.
	if group.Min < 0 || group.Min > group.Max {
		return fmt.Errorf("the server gave impossible limits: min %d, max %d", group.Min, group.Max)
	}
	template, err := p.template(ctx, group.ID)
	group.LabelErr = err
	if template != nil {
		group.Pin, group.Mode = template.Labels[provider.ShardLabel], template.Labels[provider.ModeLabel]
	}
	return nil
}
