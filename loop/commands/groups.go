package commands

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shardscaler/shardscaler/loop/internal/explain"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// readGroups lets the sim provider describe the groups, which it does without a cluster.
func readGroups(ctx context.Context, path string) ([]explain.GivenGroup, error) {
	file, err := sim.LoadConfig(path)
	if err != nil {
		return nil, err
	}
	cloud := sim.New(nil, "", file)
	listed, err := cloud.Groups(ctx)
	groups := make([]explain.GivenGroup, len(listed))
	for i := 0; i < len(listed) && err == nil; i++ {
		groups[i].Group, groups[i].Selectors = listed[i], selectors(file.Groups[i])
		groups[i].Description, err = cloud.Describe(ctx, listed[i].ID)
	}
	return groups, err
}

// selectors lets a group without labels have no real node, instead of all.
func selectors(g sim.GroupConfig) []labels.Selector {
	all := []labels.Selector{labels.SelectorFromValidatedSet(labels.Set{sim.GroupLabel: g.Name})}
	marks := labels.Merge(nil, g.Labels)
	maps.DeleteFunc(marks, func(key, _ string) bool { return key == provider.ShardLabel || key == provider.ModeLabel })
	if len(marks) == 0 {
		return all
	}
	if g.Zone != "" {
		marks[corev1.LabelTopologyZone] = g.Zone
	}
	return append(all, labels.SelectorFromValidatedSet(marks))
}

func parseBounds(values []string) (all []provider.Group, err error) {
	for _, value := range values {
		parts := append(strings.SplitN(value, ":", 3), "", "")
		least, errLeast := strconv.Atoi(parts[0])
		most, errMost := strconv.Atoi(parts[1])
		if errLeast != nil || errMost != nil || parts[2] == "" {
			return nil, fmt.Errorf("--nodes is %q: give MIN:MAX:GROUP, such as 0:20:general", value)
		}
		all = append(all, provider.Group{ID: parts[2], Min: least, Max: most})
	}
	return all, nil
}
