package mcm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube"
)

// checkShrinking returns the names of the Machines to delete, unless MCM would
// answer the lower size by removing a machine that is not among them.
func (p *gardener) checkShrinking(ctx context.Context, d *machineDeployment, change provider.Change) ([]string, error) {
	staying, err := p.fetchStaying(ctx, d)
	if err != nil {
		return nil, err
	}
	if why := p.scaleDownBlock(d, staying); why != "" {
		return nil, errors.New(why)
	}
	if len(change.Delete) == 0 {
		if len(staying) > change.To {
			return nil, fmt.Errorf("a size of %d would remove one of the %d machines", change.To, len(staying))
		}
		return nil, nil
	}

	names := sets.New[string]()
	byID := p.identify(staying)
	for _, instance := range change.Delete {
		m := byID[instance.ID]
		if err := p.checkDeletable(ctx, instance, m); err != nil {
			return nil, err
		}
		names.Insert(m.Name)
	}
	if names.Len() != change.From-change.To {
		return nil, fmt.Errorf("%d machines are named, but %d would be removed", names.Len(), change.From-change.To)
	}
	return sets.List(names), nil
}

// fetchStaying lists, from the server, the machines that the size still counts.
func (p *gardener) fetchStaying(ctx context.Context, d *machineDeployment) ([]*machine, error) {
	type machineList struct {
		Items []*machine `json:"items"`
	}
	list, err := kube.Fetch[machineList](ctx, p.locate(p.control.Get(), machines).Param("labelSelector", groupLabel+"="+d.Name))
	if err != nil {
		return nil, err
	}
	listed := d.deletions()
	return slices.DeleteFunc(list.Items, func(m *machine) bool { return m.group() != d.Name || m.leaving() || listed[m.Name] }), nil
}

// identify finds machines by the ID that they have, and by the one that they had before their Node.
func (p *gardener) identify(members []*machine) map[string]*machine {
	byID := map[string]*machine{}
	for _, m := range members {
		byID[nodelessPrefix+m.Name] = m
		if id := p.providerID(m); id != "" {
			byID[id] = m
		}
	}
	return byID
}

func (p *gardener) checkDeletable(ctx context.Context, instance provider.InstanceToDelete, m *machine) error {
	switch {
	case m == nil:
		return fmt.Errorf("%w: %s is gone or already leaving", provider.ErrStale, instance.ID)
	case m.preserved():
		// MCM picks a surplus among the others first, and then deletes this one besides.
		return fmt.Errorf("machine %s is preserved", m.Name)
	case !strings.HasPrefix(instance.ID, nodelessPrefix) || m.Labels[nodeLabel] == "":
		return nil
	}
	// Nobody has drained this machine, so it must not have gained a Node since the group was read.
	node, err := p.nodes.Get(ctx, m.Labels[nodeLabel], metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err == nil && runsOn(node, m):
		return fmt.Errorf("machine %s has registered as node %s", m.Name, node.Name)
	}
	return err
}
