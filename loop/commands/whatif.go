package commands

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/plan/atrest"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/nodespec"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// whatIfFlags is the flags that plan and cost share.
type whatIfFlags struct {
	target             *target
	input              *input
	output             *output
	added, bounds      []string
	groups, live, time string
	maxSteps           int
	options            func(config.Options) (config.Options, error)
	replicaFlags       ReplicaFlags
}

func newWhatIfFlags(command *cobra.Command, replicaFlags ReplicaFlags) *whatIfFlags {
	p := &whatIfFlags{target: newTarget(command), input: newInput(command), output: newOutput(command, asJSON, asYAML, asWide)}
	flags := command.PersistentFlags()
	flags.StringArrayVar(&p.added, "add", nil, "Suppose that the manifests in `FILE` were applied. May be repeated")
	flags.StringVar(&p.groups, "groups", "", "Take node groups from `FILE`, which has the sim provider's format")
	flags.StringVar(&p.live, "config", "", "Take the live configuration from `FILE`, and if that is a manifest, its priorities and flags too")
	flags.StringArrayVar(&p.bounds, "nodes", nil, "Give a group other sizes, as `MIN:MAX:GROUP`. May be repeated")
	flags.StringVar(&p.time, "at", "", "Plan at this `TIME`, such as 2026-03-02T08:45:00Z (default: the snapshot's, or now)")
	flags.IntVar(&p.maxSteps, "max-steps", atrest.DefaultMaxSteps, "Stop a simulation that is not at rest after `N` passes of the planners")
	p.options, p.replicaFlags = replicaFlags.AddTo(flags), replicaFlags
	return p
}

func (p *whatIfFlags) whatIf(command *cobra.Command, files []string, inferGroups bool) (*explain.Explainer, error) {
	p.input.files = append(p.input.files, files...)
	changes, err := p.changes(command)
	var given givenSettings
	if err == nil && p.live != "" {
		err = p.input.readFile(command, p.live, func(text []byte) error { return given.read(text, p.replicaFlags) })
	}
	if err != nil {
		return nil, err
	}
	s, namespace, err := p.input.take(command, p.target, snapshot.Whole)
	if err == nil {
		err = given.apply(s, &changes)
	}
	if err == nil {
		err = p.input.read(command, s, p.added, snapshot.File{Namespace: namespace, Added: true})
	}
	if err == nil {
		err = s.Admit()
	}
	if err != nil {
		return nil, err
	}
	changes.InferGroups = inferGroups
	changes.Now = cmp.Or(changes.Now, s.Time, time.Now())
	return explain.WhatIf(s, changes)
}

// changes comes first, since a mistake in a flag should not wait for a large cluster to be read.
func (p *whatIfFlags) changes(command *cobra.Command) (c explain.Changes, err error) {
	c.Options = p.options
	if _, err := p.options(config.Defaults()); err != nil {
		return c, err
	}
	if p.maxSteps < 1 {
		return c, fmt.Errorf("--max-steps is %d: give 1 or more", p.maxSteps)
	}
	if p.time != "" {
		if c.Now, err = time.Parse(time.RFC3339, p.time); err != nil {
			return c, fmt.Errorf("--at is %q: give a time with its zone, such as 2026-03-02T08:45:00Z", p.time)
		}
	}
	if c.Bounds, err = nodespec.Parse(p.bounds); err != nil {
		return c, err
	}
	if p.groups != "" {
		if c.Groups, err = readGroups(command.Context(), p.groups); err != nil {
			return c, fmt.Errorf("--groups: %w", err)
		}
	}
	return c, nil
}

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
	wanted := labels.Merge(nil, g.Labels)
	maps.DeleteFunc(wanted, func(key, _ string) bool { return key == provider.ShardLabel || key == provider.ModeLabel })
	if len(wanted) == 0 {
		return all
	}
	if g.Zone != "" {
		wanted[corev1.LabelTopologyZone] = g.Zone
	}
	return append(all, labels.SelectorFromValidatedSet(wanted))
}
