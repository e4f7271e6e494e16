// Package scenario plays a script on the simulator. It does not import the
// scheduler, so verdicts that e2e/oracle saved can be checked without it.
package scenario

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Scenario is a cluster and what happens to it. Pods' names are unique across namespaces.
type Scenario struct {
	Namespaces []*corev1.Namespace `json:"namespaces,omitempty"`
	Nodes      []*corev1.Node      `json:"nodes,omitempty"`
	// A node added from a template gets the CSINode and slices that bear the template's name.
	Templates  []*corev1.Node      `json:"templates,omitempty"`
	DaemonSets []*appsv1.DaemonSet `json:"daemonSets,omitempty"`
	Pods       []*corev1.Pod       `json:"pods,omitempty"`

	StorageClasses []*storagev1.StorageClass       `json:"storageClasses,omitempty"`
	CSIDrivers     []*storagev1.CSIDriver          `json:"csiDrivers,omitempty"`
	CSINodes       []*storagev1.CSINode            `json:"csiNodes,omitempty"`
	Capacities     []*storagev1.CSIStorageCapacity `json:"storageCapacities,omitempty"`
	Attachments    []*storagev1.VolumeAttachment   `json:"volumeAttachments,omitempty"`
	Volumes        []*corev1.PersistentVolume      `json:"volumes,omitempty"`
	VolumeClaims   []*corev1.PersistentVolumeClaim `json:"volumeClaims,omitempty"`

	DeviceClasses []*resourcev1.DeviceClass   `json:"deviceClasses,omitempty"`
	Slices        []*resourcev1.ResourceSlice `json:"resourceSlices,omitempty"`
	DeviceClaims  []*resourcev1.ResourceClaim `json:"resourceClaims,omitempty"`

	Steps []Step `json:"steps"`
}

// Surroundings returns every object but the nodes, templates, DaemonSets and pods.
func (s *Scenario) Surroundings() []runtime.Object {
	list := appendAll(nil, s.Namespaces)
	list = appendAll(list, s.StorageClasses)
	list = appendAll(list, s.CSIDrivers)
	list = appendAll(list, s.CSINodes)
	list = appendAll(list, s.Capacities)
	list = appendAll(list, s.Attachments)
	list = appendAll(list, s.Volumes)
	list = appendAll(list, s.VolumeClaims)
	list = appendAll(list, s.DeviceClasses)
	list = appendAll(list, s.Slices)
	return appendAll(list, s.DeviceClaims)
}

// Objects returns every object.
func (s *Scenario) Objects() []runtime.Object {
	list := appendAll(s.Surroundings(), s.Nodes)
	list = appendAll(list, s.Templates)
	list = appendAll(list, s.DaemonSets)
	return appendAll(list, s.Pods)
}

func appendAll[T runtime.Object](list []runtime.Object, more []T) []runtime.Object {
	for _, object := range more {
		list = append(list, object)
	}
	return list
}

// Step is one line of the script. One that makes no sense where it stands is left out.
type Step struct {
	Do       Action `json:"do"`
	Pod      string `json:"pod,omitempty"`
	Node     string `json:"node,omitempty"`
	Template string `json:"template,omitempty"`
	// Verdicts holds the answer to Ask for each open node.
	Verdicts map[string]Verdict `json:"verdicts,omitempty"`
	// Planned marks a placement that Pack chose.
	Planned bool `json:"-"`
}

// Action is what a Step does.
type Action string

// The plain actions.
const (
	Ask     Action = "ask"
	Place   Action = "place"
	Unplace Action = "unplace"
	// Nominate holds room on a node for a pod that is still pending.
	Nominate Action = "nominate"
	// Add makes a node from Template.
	Add Action = "add"
	// Close taints a node as a drain does, Reopen ends that, and Remove takes away an empty node.
	Close  Action = "close"
	Reopen Action = "reopen"
	Remove Action = "remove"
	// Rollback returns to the latest Mark, and uses it up.
	Mark     Action = "mark"
	Rollback Action = "rollback"
)

// The actions that Play breaks down into plain ones.
const (
	// Schedule asks, and places the pod on the first node from Node on that it fits.
	Schedule Action = "schedule"
	// Pack plans all pending pods, and may add nodes from Template. It then asks before each placement.
	Pack Action = "pack"
)

// Verdict is Fits, Unknown, or the reason for a refusal.
type Verdict string

// The verdicts that are no refusal.
const (
	Fits    Verdict = "fits"
	Unknown Verdict = "unknown"
)

// Contradicts says whether one verdict lets the pod in and the other keeps it out.
func (v Verdict) Contradicts(other Verdict) bool {
	return v != Unknown && other != Unknown && (v == Fits) != (other == Fits)
}
