package clusterapi

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/provider"
	"k8s.io/utils/ptr"
)

// Read costs one request. The size cannot come from a cache: after a handover that
// could predate the last holder's purchase, which would then be made again.
func (p *clusterAPI) Read(ctx context.Context, id string) (provider.GroupState, error) {
	g, err := p.fetchGroup(ctx, id)
	if err != nil {
		return provider.GroupState{}, err
	}
	if g.DeletionTimestamp != nil {
		return provider.GroupState{}, fmt.Errorf("%w: its %s is being deleted", provider.ErrGone, g.Kind)
	}
	m := p.cachedMembers(g)
	return provider.GroupState{
		Target:           *g.Spec.Replicas,
		Instances:        p.instances(g, m),
		Stalled:          p.stalled(g, m),
		Version:          g.version(),
		ScaleDownBlocked: p.scaleDownBlock(g, m),
		Rollout:          rollout(m.sets),
	}, nil
}

func (p *clusterAPI) instances(g *group, m members) (instances []provider.Instance) {
	outdated := outdatedSets(m.sets)
	for _, one := range m.machines {
		instance := provider.Instance{ID: p.instanceID(one), State: provider.Running, Outdated: outdated[one.owner()]}
		switch {
		case one.deleting():
			instance.State = provider.Deleting
		case one.Status.Node.Name == "":
			instance.State, instance.Failure = provider.Creating, one.failure()
		}
		instances = append(instances, instance)
	}
	// A pool's infrastructure need not make Machines. If it does, its list would count twice those that have no ID yet.
	if len(m.machines) == 0 {
		for _, id := range g.Spec.ProviderIDs {
			instances = append(instances, provider.Instance{ID: id, State: provider.Running})
		}
	}
	slices.SortFunc(instances, func(a, b provider.Instance) int { return cmp.Compare(a.ID, b.ID) })
	return instances
}

// instanceID is the provider ID as the machine's Node spells it. A Node's name may pass
// to a later machine, so the end of the ID must agree, or failing that the Node's UID.
func (p *clusterAPI) instanceID(m *machine) string {
	own, ref := m.Spec.ProviderID, m.Status.Node
	if node, found := p.nodes.Get(ref.Name); found && node.Spec.ProviderID != "" {
		if path.Base(own) == path.Base(node.Spec.ProviderID) || own == "" && (ref.UID == "" || ref.UID == string(node.UID)) {
			return node.Spec.ProviderID
		}
	}
	return cmp.Or(own, "pending://"+m.Namespace+"/"+m.Name)
}

// outOfStock knows Cluster API's own reason, which few infrastructure providers set, and
// the words in which they pass on a cloud's refusal. None of those is a contract.
var outOfStock = regexp.MustCompile(`(?i)Insufficient(Resources|InstanceCapacity)|(Vcpu|Instance)LimitExceeded|MaxSpotInstanceCountExceeded|` +
	`RESOURCE_POOL_EXHAUSTED|Allocation(Failed|Request)|SkuNotAvailable|quota[ _]?exceeded|exceeding approved .* quota|No valid host was found`)

// failure says why a machine will get no Node, if that is known. A condition that is merely
// false is how every machine starts, so other faults are left to the provisioning timeout.
func (m *machine) failure() *provider.Failure {
	old := m.Status.Deprecated.V1Beta1
	reason, message := cmp.Or(m.Status.FailureReason, old.FailureReason), cmp.Or(m.Status.FailureMessage, old.FailureMessage)
	if reason != "" || message != "" {
		return &provider.Failure{
			OutOfStock: outOfStock.MatchString(reason + " " + message),
			Code:       cmp.Or(reason, "ProvisioningFailed"),
			Message:    message,
		}
	}
	if c := m.Status.Conditions.get(infrastructureReady); c.Status == metav1.ConditionFalse &&
		outOfStock.MatchString(c.Reason+" "+c.Message) {
		return &provider.Failure{OutOfStock: true, Code: c.Reason, Message: c.Message}
	}
	return nil
}

// stalled counts the replicas that get no machine until somebody else's deletions have ended:
// a MachineSet counts a Machine until it is gone. One that has no Node, or that we have emptied,
// has no pod to wait for, so its replacement is as good as on its way.
func (p *clusterAPI) stalled(g *group, m members) int {
	draining := 0
	inSet := map[string]int{}
	for _, one := range m.machines {
		inSet[one.owner()]++
		if one.deleting() && one.Status.Node.Name != "" && !ourMark(one.Annotations[p.key(markName)]) {
			draining++
		}
	}
	missing := *g.Spec.Replicas - len(m.living())
	// A rollout may surge. By how much shows in its MachineSets, once the controller has sized them.
	if rollingOut(m.sets) {
		if g.Status.ObservedGeneration < g.Generation {
			return 0
		}
		for _, set := range m.sets {
			missing -= max(0, ptr.Deref(set.Spec.Replicas, 0)-inSet[set.id()])
		}
	}
	return max(0, min(draining, missing))
}
