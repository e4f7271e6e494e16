// Package provider is the API for writing a provider: the interface between shardscaler and a
// cloud or machine controller. Implement Provider, check it with package providertest, and pass
// it to loop.New.
//
// The other packages below this one are the built-in providers and their helpers. They are no API.
package provider

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
)

// Provider reads and resizes node groups. Its methods are called concurrently,
// and one that hangs for a group must not hold up calls for another.
type Provider interface {
	// Groups lists the node groups. Only the coordinator calls it, so no other
	// method may depend on an earlier call to it.
	Groups(ctx context.Context) ([]Group, error)
	// Describe returns what rarely changes about a group.
	Describe(ctx context.Context, group string) (Description, error)
	// Read returns a group's size and instances as they are now. The instances may
	// lag by a sixth of the settle time, and so may a size that has no Version.
	Read(ctx context.Context, group string) (GroupState, error)
	// Apply makes one attempt at a change, and repeats no call that may have had an effect.
	// An error that does not wrap ErrRefused means that the change may still take effect.
	Apply(ctx context.Context, group string, change Change) error
}

// Labels that a group may carry, wherever its provider keeps labels.
const (
	ShardLabel = "shardscaler.dev/shard"
	ModeLabel  = "shardscaler.dev/mode"
)

// Group is a node group as discovery finds it.
type Group struct {
	ID       string
	Min, Max int
	// Pin and Mode are the values of ShardLabel and ModeLabel, if any.
	Pin, Mode string
	// Err is set when the group exists but could not be read whole. Only its ID
	// is then to be trusted.
	Err error
	// LabelErr is set when only Pin and Mode could not be read.
	LabelErr error
}

// Description is what a group's new nodes look like and how it wants to be scaled.
type Description struct {
	// Template is nil when the provider has no node template.
	Template *corev1.Node
	// VaryingLabels are the Template's labels that an up-to-date node may have with another value, such as
	// the instance type of a group that launches several. Another value of any other label makes a node outdated.
	VaryingLabels []string
	// DeclaredResources are those that the operator says a new node has. They are
	// added to a live node that serves as the template, where it lacks them.
	DeclaredResources corev1.ResourceList
	// Devices are the slices that such a node publishes. Their node's name is filled in.
	Devices []resourcev1.ResourceSliceSpec
	// AttachLimits says how many volumes a CSI driver can attach to such a node.
	AttachLimits map[string]int
	Options      Options
	// GPULabel is the node label whose value names the type of GPU, if any.
	GPULabel string
	// HourlyPrice is the cost of one node, or zero when the provider has no prices or is a Pricer.
	HourlyPrice float64
	// Warning names settings that were malformed and so left out. It is reported, and stops nothing.
	Warning      error
	ReadFailures ReadFailures
}

// ReadFailures names the parts of a Description that could not be read this time. Their last values stay in force.
type ReadFailures struct {
	Options, GPULabel, HourlyPrice bool
}

// GroupState is a group's state at one moment.
type GroupState struct {
	// Target is the size that the group is meant to have. It can exceed the
	// number of instances, and does not count those that are Deleting.
	Target    int
	Instances []Instance
	// Stalled is how much of Target gets no instance until the Deleting instances are gone,
	// if it was somebody else who deleted them. Their drains may wait for pods that need a node.
	Stalled int
	// Version is empty unless Apply can take it as a precondition.
	Version string
	// ScaleDownBlocked says why the group must not shrink for now, such as "a rollout is under way". It may still grow.
	ScaleDownBlocked string
	// Rollout is set while the provider replaces the group's instances itself, and says so in words,
	// such as "its MachineDeployment is being rolled out". Outdated nodes are then left to the provider.
	Rollout string
	// OutdatedUnknown says that the provider cannot tell for now which instances are outdated. Its last word stays in force.
	OutdatedUnknown bool
	// KeepsZonesEven says that the provider replaces instances, without a drain, when one of
	// the group's zones has two more than another. Each instance then names its Zone.
	KeepsZonesEven bool
	// SharedRateLimit says that all replicas' reads draw on one rate limit, and that those made together
	// cost one call. A replica then reads its groups together, and less often the more replicas there are.
	SharedRateLimit bool
}

// Instance is one machine, with or without a Node.
type Instance struct {
	// ID equals the Node's spec.providerID.
	ID    string
	State InstanceState
	// Zone equals the Node's zone label. Only a Reading that KeepsZonesEven needs it.
	Zone string
	// Failure is set when the instance could not be created.
	Failure *Failure
	// Outdated says how the instance differs from what the group would launch now, such as "it has image 1, and
	// the group launches image 2". It is empty if that is not known. Instances that differ alike have the same text.
	Outdated string
}

// InstanceState is where an instance is in its life.
type InstanceState string

// The states of an instance.
const (
	Creating InstanceState = "creating"
	Running  InstanceState = "running"
	Deleting InstanceState = "deleting"
)

// Failure says why an instance could not be created.
type Failure struct {
	OutOfStock    bool
	Code, Message string
}

// Change takes a group's target from one size to another. One that shrinks the
// group and names no instances only takes back requests that have no instance yet.
type Change struct {
	From int `json:"from"`
	To   int `json:"to"`
	// Delete, when given, are the From - To instances to delete.
	Delete []InstanceToDelete `json:"victims,omitempty"`
	// Version is that of the Reading which the change was decided on.
	Version string `json:"version,omitempty"`
}

// InstanceToDelete is an instance to delete.
type InstanceToDelete struct {
	ID string `json:"id"`
	// Node is empty when the instance never registered.
	Node string `json:"node,omitempty"`
	// Failed says that the provider reported a Failure for the instance.
	Failed bool `json:"failed,omitempty"`
	// Labels and Annotations are the Node's. They are passed along, never stored.
	Labels      map[string]string `json:"-"`
	Annotations map[string]string `json:"-"`
}

// ErrGone is wrapped by the error of Read for a group that is being deleted or no longer exists.
var ErrGone = errors.New("the group is gone")

// ErrRefused marks a change that certainly had no effect and never will.
var ErrRefused = errors.New("refused")

// ErrPartial marks a call that failed, and may have made any part of its change first. It is not a refusal.
var ErrPartial = errors.New("failed, perhaps after a part of the change")

// These refusals have a cause that the autoscaler acts on. All wrap ErrRefused.
var (
	// ErrStale means that the group changed after the Reading; reading again mends it.
	ErrStale error = refusal("the group changed meanwhile")
	// ErrOutOfStock means that capacity or quota has run out.
	ErrOutOfStock error = refusal("out of stock")
	// ErrTransient means that waiting may remove the cause, such as a rate limit or a server
	// that is restarting. The caller reads the group and tries again.
	ErrTransient error = refusal("refused for now")
)

type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return ErrRefused }

type routineKey struct{}

// AllowCached marks a Read on which no change waits, by a caller that has read the group before.
// Where fresh answers are costly, the provider may then give older ones.
func AllowCached(ctx context.Context) context.Context {
	return context.WithValue(ctx, routineKey{}, true)
}

// CachedAllowed says whether ctx comes from Routine.
func CachedAllowed(ctx context.Context) bool { return ctx.Value(routineKey{}) != nil }
