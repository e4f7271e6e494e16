package reason

const relaxPDB = ", or relax its disruption budget"

// Why a pod that needs a surge keeps its node, or holds up its drain. Each message follows the name of the pod.
var (
	DeploymentUnread = Reason{"deploymentUnread", "may need a surge, and Deployments have not been read",
		"let shardscaler list and watch Deployments: with the chart, set rbac.surge"}
	SurgeNotAllowed = Reason{"surgeNotAllowed", "needs a surge, and its Deployment allows no extra pod",
		"give the Deployment the strategy RollingUpdate with a maxSurge above 0" + relaxPDB}
	SurgeExclusiveClaim = Reason{"surgeExclusiveClaim", "needs a surge, and has a volume or device that two pods on different nodes cannot share",
		"give it a ReadWriteMany volume" + relaxPDB}
	SurgeToleratesDrain = Reason{"surgeToleratesDrain", "needs a surge, and tolerates the drain, so that the extra pod could land on the same node",
		"narrow its tolerations" + relaxPDB}
	SurgeNoRoom = Reason{"surgeNoRoom", "needs a surge, and its affinity or spread leaves the extra pod no node while it runs",
		"add room where a second copy may run" + relaxPDB}
	SurgeFailed = Reason{"surgeFailed", "is backed off, because a surge of its Deployment failed",
		"look for a ScaleDownFailed event, and at the events of the pod's ReplicaSet"}
	SurgeLeftOver = Reason{"surgeLeftOver", "is still detached from its ReplicaSet by an earlier surge",
		"wait for the coordinator to undo that, or look for a SurgeNotUndone event"}

	SurgeElsewhere  = Reason{"surgeElsewhere", "waits for the surge of another pod of its ReplicaSet", ""}
	SurgeRefused    = Reason{"surgeRefused", "could not be detached from its ReplicaSet for a surge", ""}
	ExtraPodMissing = Reason{"extraPodMissing", "is surged, and its ReplicaSet has made no extra pod, perhaps because of a ResourceQuota", ""}
	ExtraPodUnready = Reason{"extraPodUnready", "is surged, and the extra pod did not get Ready in time", ""}
)
