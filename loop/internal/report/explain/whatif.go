package explain

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/snapshot"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/nodespec"
	"github.com/shardscaler/shardscaler/shard"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Changes are how the cluster of a what-if plan differs from its snapshot.
type Changes struct {
	Now     time.Time
	Options func(config.Options) (config.Options, error)
	// Live is nil to keep the snapshot's.
	Live *config.Live
	// Groups are added, or replace those of their IDs.
	Groups []GivenGroup
	Bounds []nodespec.Spec
	// InferGroups takes the groups from the nodes' labels, if none is known or given.
	InferGroups bool
}

// GivenGroup is one that the user describes.
type GivenGroup struct {
	provider.Group
	provider.Description
	// Selectors pick its nodes. Any one of them will do.
	Selectors []labels.Selector
	// nodes names those of an inferred group.
	nodes map[string]bool
}

// WhatIf takes a cluster as it would be, with replicas that are all alive and have long been.
func WhatIf(s *snapshot.Snapshot, changes Changes) (*Explainer, error) {
	found, err := s.Installation()
	if err == nil {
		found.Options, err = changes.Options(found.Options)
	}
	if err != nil {
		return nil, err
	}
	e := &Explainer{Installation: found, now: changes.Now.UTC(), whatIf: true}
	e.readConfiguration(s, changes.Live)
	if ignored := e.Options.IgnoredFlags; len(ignored) > 0 {
		e.notes = append(e.notes, "these flags are ignored: "+strings.Join(ignored, ", "))
	}
	e.State = new(*e.State)
	e.State.Orders = cmp.Or(e.State.Orders, &ledger.Orders{})
	e.State.Drains = cmp.Or(e.State.Drains, &ledger.Drains{})
	if changes.InferGroups && len(changes.Groups)+len(e.assignment().Groups) == 0 {
		changes.Groups = inferGroups(s, e.Options.Health)
		e.notes = append(e.notes, inferredNote)
	}
	if err := cmp.Or(e.addRecords(changes.Groups, snapshot.All[*corev1.Node](s)), e.assign(changes)); err != nil {
		return nil, err
	}
	e.in.Holders = map[string]string{}
	for _, g := range e.assignment().Groups {
		e.in.Holders[g.Shard] = "supposed"
	}
	return e, e.load(s)
}

// assign places the groups anew, since pins may have changed.
func (e *Explainer) assign(changes Changes) error {
	byID := map[string]provider.Group{}
	for _, g := range e.assignment().Groups {
		byID[g.ID] = provider.Group{ID: g.ID, Min: g.Min, Max: g.Max, Pin: g.Pin, Mode: string(g.Mode)}
	}
	for _, g := range changes.Groups {
		byID[g.ID] = g.Group
	}
	if len(byID) == 0 {
		return errors.New("the input has no node groups: describe them with --groups, or take a snapshot where shardscaler runs")
	}
	for _, bounds := range changes.Bounds {
		g, known := byID[bounds.Name]
		if !known {
			return fmt.Errorf("--nodes: %w", noSuchGroup(bounds.Name, slices.Sorted(maps.Keys(byID))))
		}
		g.Min, g.Max = bounds.Min, bounds.Max
		byID[g.ID] = g
	}
	groups, faults := e.in.Live.Rules(e.Options.Shards).AssignShards(slices.Collect(maps.Values(byID)), nil)
	if len(faults) > 0 {
		id := slices.Min(slices.Collect(maps.Keys(faults)))
		return fmt.Errorf("group %s: %w", id, faults[id])
	}
	e.State.Assignment = &shard.Assignment{Groups: groups}
	return nil
}

// addRecords writes the records that holders would. A group that has one keeps its nodes, and a new one takes only free nodes.
func (e *Explainer) addRecords(groups []GivenGroup, nodes []*corev1.Node) error {
	stored := e.State.Records
	e.State.Records = maps.Clone(stored)
	for _, g := range groups {
		record := new(*cmp.Or(stored[g.ID], &ledger.Record{Group: g.ID}))
		record.Description = ledger.Description{
			Template: g.Template, Options: g.Options, HourlyPrice: g.HourlyPrice,
			GPULabel: cmp.Or(record.Description.GPULabel, g.GPULabel),
		}
		e.State.Records[g.ID] = record
	}
	taken := map[string]bool{}
	for _, record := range stored {
		for _, instance := range slices.AppendSeq(slices.Clone(record.Instances), maps.Keys(record.Deleted)) {
			taken[instance] = true
		}
	}
	anyGrouped := false
	for _, node := range nodes {
		var owner *ledger.Record
		for _, g := range groups {
			selects := g.nodes[node.Name] ||
				slices.ContainsFunc(g.Selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(node.Labels)) })
			if !selects || stored[g.ID] != nil || taken[node.Spec.ProviderID] {
				continue
			}
			if owner != nil {
				return fmt.Errorf("--groups: node %s has the labels of both %s and %s: add a label or a zone that tells them apart", node.Name, owner.Group, g.ID)
			}
			owner = e.State.Records[g.ID]
			node.Spec.ProviderID = cmp.Or(node.Spec.ProviderID, "node://"+node.Name)
			at, _ := slices.BinarySearch(owner.Instances, node.Spec.ProviderID)
			owner.Instances = slices.Insert(owner.Instances, at, node.Spec.ProviderID)
			owner.Target++
		}
		anyGrouped = anyGrouped || owner != nil || taken[node.Spec.ProviderID]
	}
	if len(groups) > 0 && len(nodes) > 0 && !anyGrouped {
		e.problems = append(e.problems, fmt.Sprintf("--groups matches none of the nodes, such as %s, so they are in no group and all stay: "+
			"a group has the nodes that have all of its labels and its zone", nodes[0].Name))
	}
	return nil
}
