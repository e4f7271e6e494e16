package ledger

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/shardscaler/shardscaler/provider"
)

// Record is what a group's holder knows about the group, written down for the
// other replicas and for its successor.
type Record struct {
	Group       string      `json:"group"`
	Description Description `json:"profile,omitzero"`

	// Target is the provider's size, or the larger end of the Operation in flight.
	Target int `json:"target"`
	// Applied is how much of the group's Order has been started or cancelled.
	Applied   int64      `json:"applied"`
	Operation *Operation `json:"operation,omitempty"`
	// Epoch moves with Target and Operation. A decision that began under an
	// earlier epoch rests on an outdated group state.
	Epoch int64 `json:"epoch"`
	// RecentSizes holds the sizes that a provider which lags may still report.
	RecentSizes SizeRange `json:"former,omitzero"`

	// Instances holds the sorted provider IDs of the group's instances, without the Deleted.
	Instances []string `json:"instances,omitempty"`
	// Zones counts the Instances in each zone, if the provider keeps the zones even.
	Zones map[string]int `json:"zones,omitempty"`
	// Outdated holds the Instances that the provider calls outdated.
	Outdated []OutdatedInstances `json:"outdated,omitempty"`
	// Deleted holds instances that Target no longer counts while their Nodes may still be seen.
	Deleted map[string]time.Time `json:"deleted,omitempty"`
	// CancelledDeletions holds, by instance, the start of a drain that will not end in its deletion after all.
	CancelledDeletions map[string]time.Time `json:"spared,omitempty"`
	// Upcoming holds the instances that are not usable nodes yet.
	Upcoming map[string]Wait `json:"awaited,omitempty"`
	// Unfulfilled is the wait for the part of Target that has no instance yet.
	Unfulfilled Wait `json:"shortfall,omitzero"`
	// InheritedWaits holds the waits for instances that went before they were usable. The instances after them continue them.
	InheritedWaits []Wait `json:"vacancies,omitempty"`
	// Stalled is how much of Target gets no instance until somebody else's deletions have ended.
	Stalled int `json:"stalled,omitempty"`

	// Unbuilt means that a zeroOrMaxNodeScaling group has been seen empty, and has not been whole since.
	Unbuilt bool `json:"unbuilt,omitempty"`
	// HalfBuilt is when such a group got some instances and failed to get the others.
	HalfBuilt time.Time `json:"halfBuilt,omitzero"`
	// Rebuild is the back-off that followed its last removal for that reason.
	Rebuild Backoff `json:"rebuild,omitzero"`

	Backoff Backoff `json:"backoff,omitzero"`
	// ShapeBackoffs backs off, by fingerprint, the pod shapes that stayed pending beside the group's new nodes.
	ShapeBackoffs map[string]ShapeBackoff `json:"shunned,omitempty"`
	Timers        Timers                  `json:"timers,omitzero"`
	// ReadError is the provider's error, while the group cannot be read.
	ReadError string `json:"trouble,omitempty"`
	// UnreadInStandby means that ReadError is ours: Cluster Autoscaler may have resized the group since it was last read.
	UnreadInStandby bool `json:"unreadInStandby,omitempty"`
	// Gone means that the ReadError is that the group is deleted, or being deleted.
	Gone bool `json:"gone,omitempty"`
	// ScaleDownBlocked is the provider's reason why the group must not shrink for now.
	ScaleDownBlocked string `json:"hold,omitempty"`
	// Rollout is set while the provider replaces the group's instances itself.
	Rollout string `json:"rollout,omitempty"`
	// QuietUntil forbids changes after the record had to be recreated.
	QuietUntil time.Time `json:"quietUntil,omitzero"`
}

// Description is what rarely changes about a group.
type Description struct {
	// Template, with Devices and AttachLimits, is the provider's word on a new node, or else a copy of a sample.
	Template     *corev1.Node                   `json:"template,omitempty"`
	Devices      []resourcev1.ResourceSliceSpec `json:"devices,omitempty"`
	AttachLimits map[string]int                 `json:"attachLimits,omitempty"`
	Options      provider.Options               `json:"options,omitzero"`
	GPULabel     string                         `json:"gpuLabel,omitempty"`
	HourlyPrice  float64                        `json:"hourlyPrice,omitempty"`
	// DeclaredResources are on every new node, even if the group's live nodes lack them.
	DeclaredResources corev1.ResourceList `json:"declaredResources,omitempty"`
	// ExpectedLabels are those of the provider's own template that an up-to-date node has with no other value.
	ExpectedLabels map[string]string `json:"expectedLabels,omitempty"`
	// Warning names the group's settings that the provider had to leave out.
	Warning string `json:"warning,omitempty"`

	// Sample is the last good sample among the nodes that were made since TemplateChanged.
	Sample          *Sample   `json:"sample,omitempty"`
	TemplateChanged time.Time `json:"templateChanged,omitzero"`
}

// OutdatedInstances are instances that are outdated for the same reason.
type OutdatedInstances struct {
	Reason string `json:"reason"`
	// Instances holds sorted provider IDs.
	Instances []string `json:"instances"`
}

// Operation is the one change that may be in flight at a group's provider.
type Operation struct {
	provider.Change
	Started time.Time `json:"started"`
	// Repeated is stored before a second call, so that the replica which made the first does not end the operation on its refusal.
	Repeated bool `json:"repeated,omitempty"`
}

// SizeRange is a range of a group's sizes, which matters until some time.
type SizeRange struct {
	Min   int       `json:"least"`
	Max   int       `json:"most"`
	Until time.Time `json:"until"`
}

// Wait is the time spent waiting for an instance.
type Wait struct {
	Since time.Time `json:"since"`
	// GivenUp means that the wait is given up, and the request is to be taken back.
	GivenUp bool `json:"lost,omitempty"`
	// Failed means that it was given up on the provider's word, and not for lack of time.
	Failed bool `json:"failed,omitempty"`
	// Inherited means that the instance was there before the record, and so may be of any age.
	Inherited bool `json:"inherited,omitempty"`
	// Resumed means that the instance has a Node from an earlier run, whose start-up time counts from Since.
	Resumed bool `json:"resumed,omitempty"`
}

// Timers are the clocks that scale-down goes by.
type Timers struct {
	LastAdd           time.Time `json:"lastAdd,omitzero"`
	LastDelete        time.Time `json:"lastDelete,omitzero"`
	LastFailedRemoval time.Time `json:"lastFailedRemoval,omitzero"`
	// LastFailedCleanup is when a lost request last could not be taken back.
	LastFailedCleanup time.Time `json:"lastFailedCleanup,omitzero"`
	// Unneeded says, by node name, since when the cluster could have done without it.
	Unneeded map[string]time.Time `json:"unneeded,omitempty"`
}

// Unstarted returns how many of the nodes ever bought are still to be requested.
func (r *Record) Unstarted(bought int64) int {
	return int(max(0, bought-r.Applied))
}

// CancelUnstarted drops the orders that have not reached the provider.
func (r *Record) CancelUnstarted(bought int64) {
	r.Applied = max(r.Applied, bought)
}

// Missing returns how many instances the provider should be making, and has not listed yet.
func (r *Record) Missing() int { return max(0, r.Target-len(r.Instances)-r.Stalled) }

// GivenUp returns how much of Target no pod should wait for.
func (r *Record) GivenUp() int {
	if r.Gone {
		return r.Target
	}
	lost := r.Stalled
	for _, wait := range r.Upcoming {
		if wait.GivenUp {
			lost++
		}
	}
	if r.Unfulfilled.GivenUp {
		lost += r.Missing()
	}
	return lost
}

// Lists says whether the instance is among the Instances.
func (r *Record) Lists(instance string) bool {
	_, listed := slices.BinarySearch(r.Instances, instance)
	return listed
}

// Removes says whether the instance is deleted, or its deletion is in flight.
func (r *Record) Removes(instance string) bool {
	if _, deleted := r.Deleted[instance]; deleted {
		return true
	}
	return r.Operation != nil && slices.ContainsFunc(r.Operation.Delete, func(v provider.InstanceToDelete) bool { return v.ID == instance })
}

// SetReadResult records how a read from the provider ended. The message is empty after one that succeeded.
func (r *Record) SetReadResult(message string, gone bool) {
	r.ReadError, r.Gone, r.UnreadInStandby = message, gone, false
}

// MarkUnreadInStandby keeps the planners off the group until it is read again.
func (r *Record) MarkUnreadInStandby() {
	r.ReadError, r.UnreadInStandby = standbyReadError, true
}

// ProviderError is the record's ReadError if that came from the provider.
func (r *Record) ProviderError() string {
	if r.UnreadInStandby {
		return ""
	}
	return r.ReadError
}
