package reason

import "github.com/shardscaler/shardscaler/simulator"

// Why a pending pod causes no purchase. Each message follows the name of the pod. PodUnreadable is one too.
var (
	Untried = Reason{"untried", "has not been found unschedulable by its scheduler",
		"see that its scheduler runs, and that it has no scheduling gate"}
	OtherScheduler = Reason{"otherScheduler", "has a scheduler that is not among --allowed-scheduler-names",
		"add its scheduler to that flag"}
	ConsumesRequest = Reason{"consumesRequest", "is annotated as consuming a ProvisioningRequest, and only that can buy its room",
		"ask about the request, or make the pod without the annotation"}
	TooYoung = Reason{"tooYoung", "is younger than its scale-up delay",
		"shorten --new-pod-scale-up-delay, or the pod's pod-scale-up-delay annotation"}
)

// Why a group buys no node for a pod. Each message follows the name of the group.
var (
	ScaleUpBlocked = Reason{"closed", "takes no orders:", ""}
	AtMaximum      = Reason{"groupAtMaximum", "is at its max size", "raise the group's maximum size"}
	ClusterLimit   = Reason{"clusterAtMaximum", "would pass the cluster limit on",
		"raise --max-nodes-total, --cores-total, --memory-total or --gpu-total"}
	QuotaLimit   = Reason{"quotaAtMaximum", "would pass the limit on", "raise that CapacityQuota"}
	ScaleUpLimit = Reason{"scaleUpLimit", "would pass the limit on nodes per scale-up",
		"wait for the next order, or raise --max-nodes-per-scaleup"}
	NoTemplate = Reason{"noTemplate", "has no template yet",
		"give the provider what it needs to foresee a node, or add one node by hand"}
	ShapeBackedOff = Reason{"shapeBackedOff", "is backed off, because such pods stayed pending beside a node that it added",
		"compare the group's template with its real nodes"}
	Unmodelled = Reason{"unmodelled", "cannot be judged, because the engine does not model",
		"add nodes for the pod by hand"}
	HeldBack = Reason{"heldBack", "is held back until other pending pods are placed", ""}
)

// OfRefusal returns why a group's next node would not take a pod, or None if it would.
func OfRefusal(refusal simulator.Refusal) Reason {
	code := string(refusal)
	if refusal == simulator.UnknownDevices || refusal == simulator.UnknownNodeResources {
		code = Unmodelled.Code
	}
	return Reason{Code: code, Message: refusalMessages[refusal]}
}

var refusalMessages = map[simulator.Refusal]string{
	simulator.RefusedClosed:        "takes no new pods",
	simulator.RefusedSelector:      "does not match the node selector or affinity",
	simulator.RefusedTaint:         "has an untolerated taint",
	simulator.RefusedResources:     "has too few resources",
	simulator.RefusedPorts:         "has a host port in use",
	simulator.RefusedSpread:        "would break topology spread",
	simulator.RefusedAffinity:      "does not satisfy pod affinity",
	simulator.RefusedAntiAffinity:  "would break pod anti-affinity",
	simulator.RefusedFeature:       "does not declare a feature that the pod needs",
	simulator.RefusedClaim:         "cannot help while a claim is missing, being deleted or another pod's",
	simulator.RefusedUnbound:       "cannot help until a volume claim is bound",
	simulator.RefusedClaimInUse:    "cannot help while a claim is in use",
	simulator.RefusedVolumeZone:    "cannot reach the pod's volume",
	simulator.RefusedStorage:       "has no volume or storage capacity for the pod's claim",
	simulator.RefusedDriver:        "lacks a volume's CSI driver",
	simulator.RefusedDisk:          "has the pod's disk in use",
	simulator.RefusedAttachLimit:   "cannot attach more volumes",
	simulator.RefusedDeviceClass:   "cannot help while a device class is missing",
	simulator.RefusedDeviceNode:    "cannot reach the pod's allocated devices",
	simulator.RefusedDevices:       "has too few suitable devices",
	simulator.UnknownDevices:       "cannot be judged: allocating spec.resourceClaims failed or took too long",
	simulator.UnknownNodeResources: "cannot be judged: its devices have nodeAllocatableResources, which is not modelled",
}
