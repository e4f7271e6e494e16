package nodegroup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
	"github.com/shardscaler/shardscaler/loop/internal/controller/internal/access"
	"github.com/shardscaler/shardscaler/loop/internal/plan/drainrule"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
	"github.com/shardscaler/shardscaler/simulator"
)

// checkEmptied makes one more live read of the emptied nodes, since their deletion may have waited for the slot.
func (c *Controller) checkEmptied(ctx context.Context, obs *observed, record *ledger.Record, drains []ledger.Drain) error {
	drains = slices.DeleteFunc(drains, func(d ledger.Drain) bool {
		// Our own deletion is about to be finished, and perhaps tried again.
		return record.DeletionCancelled(d) || record.Removes(d.Instance) && !c.reply.retriable()
	})
	unfinished := func(d ledger.Drain) bool { return d.Phase.Cancellable() }
	if len(drains) == 0 || obs.group.AllOrNothing && slices.ContainsFunc(obs.view.Drains().InGroup(c.ID), unfinished) {
		return nil
	}
	// This list is the slower one, so the pods are listed after it.
	duplicates, err := c.findDuplicates(ctx, drains)
	if err != nil {
		return err
	}
	liveNodes := make([]access.LiveNode, len(drains))
	var reads errgroup.Group
	reads.SetLimit(access.ParallelCalls)
	for i, drain := range drains {
		reads.Go(func() (err error) {
			liveNodes[i], err = recovery.Get(func() (access.LiveNode, error) { return c.Nodes.Read(ctx, drain) })
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	for i, live := range liveNodes {
		switch drain := drains[i]; {
		case live.Occupied():
			set(&obs.needed, drain.Instance, "a pod arrived after the node was emptied")
		case live.DuplicateProviderID || duplicates[drain.Instance]:
			set(&obs.needed, drain.Instance, access.ErrDuplicateProviderID.Error())
		case live.Node == nil:
			obs.deletable = append(obs.deletable, provider.InstanceToDelete{ID: drain.Instance, Node: drain.Node})
		case drainrule.Disabled(simulator.NewNode(live.Node)):
			set(&obs.needed, drain.Instance, access.ErrDisabled.Error())
		case len(live.Ending) == 0 && view.HasTaint(live.Node.Spec.Taints, view.DrainTaint):
			obs.deletable = append(obs.deletable, provider.InstanceToDelete{
				ID: drain.Instance, Node: drain.Node, Labels: live.Node.Labels, Annotations: live.Node.Annotations,
			})
		}
	}
	return nil
}

// findDuplicates returns the drained instances that a live read shows under another Node's name.
func (c *Controller) findDuplicates(ctx context.Context, drains []ledger.Drain) (map[string]bool, error) {
	drained, duplicates := map[string]string{}, map[string]bool{}
	for _, drain := range drains {
		drained[drain.Instance] = drain.Node
	}
	err := c.eachNode(ctx, func(node *corev1.Node) {
		if name, found := drained[node.Spec.ProviderID]; found && name != node.Name {
			duplicates[node.Spec.ProviderID] = true
		}
	})
	return duplicates, err
}

// eachNode lists all nodes directly, since the API cannot select them by provider ID.
func (c *Controller) eachNode(ctx context.Context, visit func(*corev1.Node)) error {
	nodes := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.Client.CoreV1().Nodes().List(ctx, options)
	})
	err := nodes.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		visit(object.(*corev1.Node))
		return nil
	})
	if err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	return nil
}

// checkGivenUp finds the instances that can be deleted without a drain: those that
// failed while being created, and those for which a live read shows no Node.
func (c *Controller) checkGivenUp(ctx context.Context, obs *observed, record *ledger.Record) error {
	// If no Node matches any instance, IDs may be spelt differently, and every instance looks unregistered.
	idsMatch := len(obs.view.Nodes) == 0 || slices.ContainsFunc(obs.view.Nodes, func(n *view.Node) bool { return n.Group != nil })
	candidates := unregistered{waits: map[string]ledger.Wait{}, bootTime: obs.group.Options.MaxNodeProvisionTime.Value}
	obs.nodeless = map[string]bool{}
	for _, instance := range obs.groupState.Instances {
		switch creating := instance.State == provider.Creating; {
		case creating && instance.Failure != nil:
			obs.nodeless[instance.ID] = true
		case record.Upcoming[instance.ID].GivenUp && (creating || idsMatch):
			candidates.waits[instance.ID] = record.Upcoming[instance.ID]
		}
	}
	goesWhole := obs.group.AllOrNothing && len(obs.deletable) > 0
	if len(candidates.waits) == 0 || !goesWhole && !mayCleanUp(record, obs.group, time.Now()) {
		return nil
	}
	for _, node := range obs.view.Nodes {
		candidates.dropMatching(node.ProviderID, node.Created)
	}
	if len(candidates.waits) == 0 {
		return nil
	}
	err := c.eachNode(ctx, func(node *corev1.Node) { candidates.dropMatching(node.Spec.ProviderID, node.CreationTimestamp.Time) })
	if err != nil {
		return err
	}
	for id := range candidates.waits {
		obs.nodeless[id] = true
	}
	return nil
}

// unregistered holds the instances that seem never to have registered.
type unregistered struct {
	waits map[string]ledger.Wait
	// bootTime is how long before we first saw an instance it may have registered.
	bootTime time.Duration
}

// dropMatching drops the instances that a Node may belong to. One without a provider ID
// may be any instance's, unless it is older than the instance.
func (s unregistered) dropMatching(providerID string, created time.Time) {
	if providerID != "" {
		delete(s.waits, providerID)
		return
	}
	maps.DeleteFunc(s.waits, func(_ string, wait ledger.Wait) bool {
		return wait.Inherited || created.After(wait.Since.Add(-s.bootTime))
	})
}
