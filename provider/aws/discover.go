package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/nodespec"
)

// maxNameLength is AWS's limit. A longer name would fail the call for every group in its batch.
const maxNameLength = 255

// selection is which groups to scale: those named, and those that pass all the filters.
type selection struct {
	named   []nodespec.Spec
	filters []types.Filter
}

// CheckSelection returns the error that New would for these values of --nodes and --node-group-auto-discovery.
func CheckSelection(nodes, autoDiscovery []string) error {
	_, err := parseSelection(nodes, autoDiscovery)
	return err
}

func parseSelection(nodes, autoDiscovery []string) (s selection, err error) {
	if s.named, err = nodespec.Parse(nodes); err != nil {
		return s, err
	}
	for _, spec := range s.named {
		if len([]rune(spec.Name)) > maxNameLength {
			return s, fmt.Errorf("--nodes: a group's name has at most %d characters, unlike %q", maxNameLength, spec.Name)
		}
	}
	s.filters, err = parseFilters(autoDiscovery)
	if err == nil && len(s.named)+len(s.filters) == 0 {
		err = errors.New("--cloud-provider=aws needs --nodes or --node-group-auto-discovery")
	}
	return s, err
}

// parseFilters merges all the flags into one condition, as Cluster Autoscaler does.
func parseFilters(autoDiscovery []string) (filters []types.Filter, err error) {
	tags := map[string]string{}
	for _, flag := range autoDiscovery {
		if flag == "" {
			continue
		}
		list, wellFormed := strings.CutPrefix(strings.TrimSpace(flag), "asg:tag=")
		for term := range strings.SplitSeq(list, ",") {
			key, value, _ := strings.Cut(term, "=")
			// An empty term may be an unset variable, and without it other clusters' groups would match.
			key = strings.TrimSpace(key)
			if !wellFormed || key == "" {
				return nil, fmt.Errorf("--node-group-auto-discovery=%q: want asg:tag=key,key=value, with no empty key", flag)
			}
			tags[key] = strings.TrimSpace(value)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if tags[key] == "" {
			filters = append(filters, types.Filter{Name: new("tag-key"), Values: []string{key}})
		} else {
			filters = append(filters, types.Filter{Name: new("tag:" + key), Values: []string{tags[key]}})
		}
	}
	return filters, nil
}

// Groups lists the groups that --nodes names and those that have the tags.
func (c *cloud) Groups(ctx context.Context) ([]provider.Group, error) {
	var queries []autoscaling.DescribeAutoScalingGroupsInput
	if len(c.selection.filters) > 0 {
		queries = append(queries, autoscaling.DescribeAutoScalingGroupsInput{Filters: c.selection.filters})
	}
	for specs := range slices.Chunk(c.selection.named, maxNames) {
		var query autoscaling.DescribeAutoScalingGroupsInput
		for _, spec := range specs {
			query.AutoScalingGroupNames = append(query.AutoScalingGroupNames, spec.Name)
		}
		queries = append(queries, query)
	}
	found := map[string]*group{}
	for _, query := range queries {
		query.IncludeInstances = sdk.Bool(false)
		some, err := c.describeGroups(ctx, query)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, some)
	}

	var groups []provider.Group
	for _, spec := range c.selection.named {
		groups = append(groups, listed(spec, found[spec.Name]))
		delete(found, spec.Name)
	}
	for name, g := range found {
		groups = append(groups, listed(nodespec.Spec{Name: name, Min: g.min, Max: g.max}, g))
	}
	slices.SortFunc(groups, func(a, b provider.Group) int { return cmp.Compare(a.ID, b.ID) })
	return groups, nil
}

// listed keeps the wanted bounds within the group's own. AWS would refuse to
// cross those, but only after a node had been drained for nothing.
func listed(spec nodespec.Spec, g *group) provider.Group {
	if err := g.check(); err != nil {
		return provider.Group{ID: spec.Name, Err: err}
	}
	within := func(size int) int { return max(g.min, min(size, g.max)) }
	label := func(key string) string { return strings.TrimSpace(cmp.Or(g.tags[key], g.tags[labelTags+key])) }
	return provider.Group{
		ID:   spec.Name,
		Min:  within(spec.Min),
		Max:  within(spec.Max),
		Pin:  label(provider.ShardLabel),
		Mode: label(provider.ModeLabel),
	}
}

func (c *cloud) describeNamed(ctx context.Context, names []string) (map[string]*group, error) {
	return c.describeGroups(ctx, autoscaling.DescribeAutoScalingGroupsInput{
		AutoScalingGroupNames: slices.Compact(slices.Sorted(slices.Values(names))),
	})
}

func (c *cloud) describeGroups(ctx context.Context, query autoscaling.DescribeAutoScalingGroupsInput) (map[string]*group, error) {
	query.MaxRecords = sdk.Int32(maxNames)
	found := map[string]*group{}
	asked := time.Now()
	for {
		page, err := c.api.describeGroups(ctx, &query)
		if err != nil {
			return nil, stableError(err)
		}
		for _, wire := range page.AutoScalingGroups {
			g := newGroup(wire, asked)
			found[g.name] = g
		}
		query.NextToken = page.NextToken
		if sdk.ToString(query.NextToken) == "" {
			return found, nil
		}
	}
}
