package mcm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube"
)

// nodelessPrefix begins the ID of a machine that has no Node, and ends in its name.
const nodelessPrefix = "requested://"

const rolloutReason = "its MachineDeployment is being rolled out"

var (
	errNoReplica    = errors.New("no available replica")
	breaksTiesSince = version.MustParseGeneric("0.61.3")
)

// Read costs one request. The size cannot come from a cache: after a handover that
// could predate the last holder's purchase, which would then be made again.
func (p *gardener) Read(ctx context.Context, group string) (provider.GroupState, error) {
	d, err := p.fetchDeployment(ctx, group)
	switch {
	case apierrors.IsNotFound(err):
		return provider.GroupState{}, fmt.Errorf("%w: %w", provider.ErrGone, err)
	case err != nil:
		return provider.GroupState{}, err
	case d.DeletionTimestamp != nil:
		return provider.GroupState{}, fmt.Errorf("%w: its MachineDeployment is being deleted", provider.ErrGone)
	}
	members := p.cached.machines.WithKey(group)
	listed := d.deletions()
	state := provider.GroupState{Target: d.Spec.Replicas, Version: d.version(), ScaleDownBlocked: p.scaleDownBlock(d, members)}
	if rollingOut(d, members) {
		state.Rollout = rolloutReason
	}
	for _, m := range members {
		instance := provider.Instance{ID: nodelessPrefix + m.Name, State: provider.Creating}
		if id := p.providerID(m); id != "" {
			instance = provider.Instance{ID: id, State: provider.Running}
		}
		if d.supersedes(m) {
			instance.Outdated = fmt.Sprintf("it has MachineClass %s, and its MachineDeployment has %s",
				m.Spec.Class.Name, d.Spec.Template.Spec.Class.Name)
		}
		code, why := m.creationError(), m.Status.LastOperation.Description
		switch {
		case m.leaving() || listed[m.Name]:
			instance.State = provider.Deleting
		case code == "Unauthenticated":
			// Taking the machine back would fail too, and leave it terminating for ever.
			return provider.GroupState{}, fmt.Errorf("the cloud rejects the credentials for machine %s: %s", m.Name, why)
		case code == "ResourceExhausted" && instance.State == provider.Creating:
			// MCM soon retries other errors, so those are left to the provisioning timeout.
			instance.Failure = &provider.Failure{OutOfStock: true, Code: code, Message: why}
		}
		state.Instances = append(state.Instances, instance)
	}
	slices.SortFunc(state.Instances, func(a, b provider.Instance) int { return cmp.Compare(a.ID, b.ID) })
	return state, nil
}

// fetchDeployment also fails unless the caches are filled and MCM is running, or is stopped for a hibernation.
func (p *gardener) fetchDeployment(ctx context.Context, group string) (*machineDeployment, error) {
	if err := p.cached.await(ctx); err != nil {
		return nil, err
	}
	if manager, found := p.cached.managers.Get(p.key(managerName)); found {
		available, _, _ := unstructured.NestedInt64(manager.Object, "status", "availableReplicas")
		if available == 0 && !p.hibernating(nil) {
			return nil, fmt.Errorf("%s has %w", p.key(managerName), errNoReplica)
		}
	}
	return kube.Fetch[machineDeployment](ctx, p.locate(p.control.Get(), machineDeployments).Name(group))
}

// providerID is that of the machine's Node, if it has one. A Machine's own is
// written by its driver, and on the large clouds is spelt differently.
func (p *gardener) providerID(m *machine) string {
	if node, found := p.cached.nodes.Get(m.Labels[nodeLabel]); found && runsOn(node, m) {
		return node.Spec.ProviderID
	}
	return ""
}

// runsOn is false of a Node that only reuses the name of the machine's.
func runsOn(node *corev1.Node, m *machine) bool {
	return cmp.Or(node.Labels[machineLabel], m.Name) == m.Name
}

// scaleDownBlock says why the group must not shrink, if so. Mostly, MCM would answer a lower size by removing a machine that was not named.
func (p *gardener) scaleDownBlock(d *machineDeployment, members []*machine) string {
	if p.hibernating(d) {
		return hibernatingReason
	}
	if rollingOut(d, members) {
		return rolloutReason
	}
	var ahead []string
	listed := d.deletions()
	harmless := p.harmlessPriority()
	for _, m := range members {
		if m.priority() < harmless && !m.preserved() && !m.leaving() && !listed[m.Name] {
			ahead = append(ahead, m.Name)
		}
	}
	if len(ahead) > 0 {
		return fmt.Sprintf("machine %s would be removed besides the chosen one: delete it, or raise its %s to %d or more",
			slices.Min(ahead), priorityKey, harmless)
	}
	return ""
}

// harmlessPriority is the lowest at which a machine is sure to go after the listed ones. MCM breaks a tie with
// them by phase and age, and only from breaksTiesSince in their favour. Its version is that of its image's tag.
func (p *gardener) harmlessPriority() int {
	if object, found := p.cached.managers.Get(p.key(managerName)); found {
		manager, _ := kube.Decode[deployment](object) // The server has validated it.
		for _, container := range manager.Spec.Template.Spec.Containers {
			_, tag, _ := strings.Cut(container.Image, managerName+":")
			if running, err := version.ParseGeneric(tag); err == nil && running.AtLeast(breaksTiesSince) {
				return deletionPriority
			}
		}
	}
	return deletionPriority + 1
}

// rollingOut is true while the group may have two MachineSets. MCM takes a decrease from both.
func rollingOut(d *machineDeployment, members []*machine) bool {
	// The status lags the spec, and is silent on a paused rollout but for its counts.
	rolling := d.Status.Replicas > d.Status.UpdatedReplicas ||
		slices.ContainsFunc(members, func(m *machine) bool { return !m.leaving() && d.supersedes(m) })
	for _, c := range d.Status.Conditions {
		rolling = rolling || c.Type == "Progressing" && c.Reason != "NewMachineSetAvailable" && c.Reason != "DeploymentPaused"
	}
	return rolling
}

// supersedes says whether the machine is of an earlier class. An update in place leaves each machine its first class.
func (d *machineDeployment) supersedes(m *machine) bool {
	return d.Spec.Strategy.Type != "InPlaceUpdate" && m.Spec.Class != d.Spec.Template.Spec.Class
}
