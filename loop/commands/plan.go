package commands

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/loop/internal/report/explain"
	"github.com/shardscaler/shardscaler/loop/internal/report/printout"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/nodespec"
	"github.com/shardscaler/shardscaler/provider/sim"
)

const planHelp = `Run the planners on a cluster, on a snapshot, or on the output of kubectl get -o yaml or -o json
together with --groups. Nothing is changed.

Any flag of a replica may be given too, and overrides what the replicas run with.`

const planExamples = `  shardscaler plan --add deployment.yaml
  shardscaler plan -f snapshot.json --scale-down-utilization-threshold=0.7
  kubectl get -A -o json nodes,pods,daemonsets,replicasets,pdb | shardscaler plan -f - --groups groups.yaml`

// planFlags is the flags of plan.
type planFlags struct {
	target             *target
	input              *input
	added, bounds      []string
	groups, live, time string
	options            func(config.Options) (config.Options, error)
}

func newPlan(replicaFlags func(*pflag.FlagSet) func(config.Options) (config.Options, error)) *cobra.Command {
	command := &cobra.Command{
		Use:   "plan [FILE...]",
		Short: "Show what would be bought and removed, and why",
		Long:  planHelp, Example: planExamples,
	}
	p := &planFlags{target: newTarget(command), input: newInput(command)}
	o := newOutput(command, asJSON, asYAML, asWide)
	flags := command.PersistentFlags()
	flags.StringArrayVar(&p.added, "add", nil, "Suppose that the manifests in `FILE` were applied. May be repeated")
	flags.StringVar(&p.groups, "groups", "", "Take node groups from `FILE`, which has the sim provider's format")
	flags.StringVar(&p.live, "config", "", "Take the live configuration from `FILE`")
	flags.StringArrayVar(&p.bounds, "nodes", nil, "Give a group other sizes, as `MIN:MAX:GROUP`. May be repeated")
	flags.StringVar(&p.time, "at", "", "Plan at this `TIME`, such as 2026-03-02T08:45:00Z (default: the snapshot's, or now)")
	p.options = replicaFlags(flags)
	command.RunE = func(command *cobra.Command, files []string) error {
		p.input.files = append(p.input.files, files...)
		e, err := p.whatIf(command)
		if err != nil {
			return err
		}
		return show(command.OutOrStdout(), o, e.Plan(), printout.Plan)
	}
	return command
}

func (p *planFlags) whatIf(command *cobra.Command) (*explain.Explainer, error) {
	changes, err := p.changes(command)
	if err != nil {
		return nil, err
	}
	s, namespace, err := p.input.take(command, p.target, snapshot.Whole)
	if err == nil {
		err = p.input.read(command, s, p.added, snapshot.File{Namespace: namespace, Added: true})
	}
	if err == nil {
		err = s.Admit()
	}
	if err != nil {
		return nil, err
	}
	changes.Now = cmp.Or(changes.Now, s.Time, time.Now())
	return explain.WhatIf(s, changes)
}

// changes comes first, since a mistake in a flag should not wait for a large cluster to be read.
func (p *planFlags) changes(command *cobra.Command) (c explain.Changes, err error) {
	c.Options = p.options
	if _, err := p.options(config.Defaults()); err != nil {
		return c, err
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
	if p.live != "" {
		c.Live, err = p.input.readLive(command, p.live)
	}
	return c, err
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
