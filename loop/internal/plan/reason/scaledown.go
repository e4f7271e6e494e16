package reason

// Why a node stays. Each message is a clause about the node.
var (
	ScaleDownOff = Reason{"scaleDownOff", "scale-down is off for its group",
		"give the group a mode that shrinks, and run with --scale-down-enabled"}
	OnHold = Reason{"groupOnHold", "its group is on hold at the provider, as during a rollout",
		"let the provider finish"}
	Annotated = Reason{"scaleDownDisabled", "it is annotated scale-down-disabled",
		"remove the node's annotation cluster-autoscaler.kubernetes.io/scale-down-disabled"}
	NodeDoNotDisrupt = Reason{"nodeDoNotDisrupt", "it is annotated do-not-disrupt",
		"remove the node's annotation karpenter.sh/do-not-disrupt"}
	NodeUnreadable      = Reason{"unreadable", "it cannot be read, which is a bug in shardscaler", reportBug}
	DuplicateProviderID = Reason{"twinNode", "another Node has the same provider ID",
		"delete the Node that is left over"}
	NotStarted  = Reason{"starting", "it is still starting", "wait until it is Ready and has no start-up taint"}
	UnreadyKept = Reason{"unready", "it is unready, and --scale-down-unready-enabled is off",
		"mend the node, or run with --scale-down-unready-enabled"}
	AtMinimum      = Reason{"groupAtMinimum", "its group is at its minimum size", "lower the group's minimum size"}
	AtClusterFloor = Reason{"clusterAtMinimum", "the cluster is at a minimum of its resources",
		"lower the minimum in --cores-total, --memory-total or --gpu-total"}
	UnevenZones = Reason{"unevenZones", "another zone of its group has more machines, and the provider would replace one of them",
		"free a node in the fullest zone, or stop the provider from rebalancing: on AWS, suspend AZRebalance"}
	Utilized = Reason{"utilized", "its utilization is above the threshold",
		"lower its pods' requests, or raise the group's utilization threshold"}
	NoSaving = Reason{"noSaving", "no replacement that was found for it would save enough",
		"lower the group's minSaving, or add a group whose nodes suit its pods for less"}
	PodBlocks     = Reason{"podBlocks", "a pod must not be evicted", ""}
	NoDestination = Reason{"noDestination", "a pod fits nowhere else", ""}
	RoomNeeded    = Reason{"roomNeeded", "other pods need its room",
		"add room elsewhere; pending pods, or those of nodes that go first, count on this one"}
	DrainFailed = Reason{"drainFailed", "it is backed off, because an earlier attempt to move its pods evicted them, or bought room, in vain",
		"look for its ScaleDownFailed or ScaleDownCancelled event"}
	PodPending = Reason{"podPending", "a pending pod fits nowhere else",
		"give the pending pod room on nodes that stay"}
	PodRestarting = Reason{"podRestarting", "a pod that fits nowhere else has left it, and may need it again",
		"wait for the pod, or see why its controller has not made it"}
	Reserved = Reason{"reserved", "its room is reserved for pods that must start together",
		"wait for those pods, or delete what asks for the room"}
	Headroom   = Reason{"headroom", "headroom needs its room", "lower the headroom rule or the CapacityBuffer"}
	WholeGroup = Reason{"wholeGroup", "its group can only go as a whole",
		"free the group's other nodes too, or turn off zeroOrMaxNodeScaling"}
)

// Why a due node is not replaced, or not yet. Each message is a clause about the node.
var (
	ProviderRollout = Reason{"providerRollout", "its provider is replacing the group's nodes itself", "let the provider finish"}
	GroupNotRolled  = Reason{"groupNotRolled", "its group is only ever at zero or at its maximum, so nothing can be bought first",
		"evacuate the group, or turn off zeroOrMaxNodeScaling"}
	NoRoomToGrow = Reason{"noRoomToGrow", "it needs a new node first, and its group is at its maximum size",
		"raise the group's maximum size"}
	CannotBuyFirst = Reason{"cannotBuyFirst", "it needs a new node first, and its group cannot grow",
		"wait for a back-off to end, or lift what keeps the group from growing"}
	PDBTooTight = Reason{"pdbTooTight", "a PodDisruptionBudget does not let all its pods go now",
		"add healthy replicas, or relax the PodDisruptionBudget"}
	RollStopped = Reason{"rollStopped", "its group's roll is stopped",
		"mend the group's image; the roll resumes when the template changes, or the group gets a good node"}

	NewNodeUnready = Reason{"newNodeUnready", "its group's newest node is unready", "mend or remove that node"}
	FirstNewNode   = Reason{"firstNewNode", "its group's nodes go one at a time until it has made a good one", "wait"}
	DefaultPace    = Reason{"defaultPace", "a tenth of its group is being replaced already", "set a disruption budget that allows more"}
	LaterTurn      = Reason{"laterTurn", "other replacements or pending pods come first",
		"wait, or raise --max-scale-down-parallelism"}
)

// Why a pod keeps its node, or holds up its drain. Each message follows the name of the pod.
var (
	ControllerNotFound = Reason{"controllerNotFound", "has a controller that no longer exists",
		"delete the pod, or restore its controller"}
	MinReplicasReached = Reason{"tooFewReplicas", "has a controller with fewer replicas than --min-replica-count",
		"add replicas, or lower --min-replica-count"}
	WholeGang = Reason{"wholeGang", "is in a gang that must stay whole",
		"wait for the gang to end, or delete its pods together"}
	GangInDomain = Reason{"gangInDomain", "is in a PodGroup that must stay within one topology domain",
		"wait for the group to end, or delete its pods yourself"}
	UnknownPodGroup = Reason{"unknownPodGroup", "is in a PodGroup that is missing, invalid or not modelled",
		"see that the PodGroup exists and can be read, or delete its pods yourself"}
	NotReplicated = Reason{"notReplicated", "has no controller that is known to replace it",
		"run it under a built-in controller, or " + markSafe}
	SystemPod = Reason{"systemPod", "is in kube-system and has no disruption budget",
		"give it a PodDisruptionBudget, or " + markSafe}
	NotSafeToEvict = Reason{"notSafeToEvict", "is annotated safe-to-evict=false",
		"remove the pod's annotation cluster-autoscaler.kubernetes.io/safe-to-evict"}
	PodDoNotDisrupt = Reason{"doNotDisrupt", "is annotated do-not-disrupt",
		"remove the pod's annotation karpenter.sh/do-not-disrupt, or give it a duration such as 2h"}
	LocalStorage = Reason{"localStorage", "has local storage",
		"name its volumes in the annotation cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes, or " + markSafe}
	SeveralPDBs = Reason{"severalBudgets", "is under several disruption budgets, which the Eviction API refuses",
		"narrow the budgets' selectors until one is left"}
	PDBExhausted = Reason{"budgetSpent", "is under a disruption budget that allows no eviction",
		"add healthy replicas, or relax the budget"}
	UnmodelledPod = Reason{"unmodelled", "has a scheduling constraint that is not modelled", "move the pod by hand"}
	PodUnreadable = Reason{"unreadable", "cannot be read, which is a bug in shardscaler", reportBug}
	NoRoom        = Reason{"noRoom", "fits nowhere else", "add room that suits the pod, or relax its constraints"}
	MayStrand     = Reason{"mayStrand", "could be left without a node, as pods move one by one and the scheduler chooses where",
		"add room that suits the pod, or relax its affinity or spread"}
	MovesTogether = Reason{"movesTogether", "can only move together with other pods, which its disruption budget does not allow",
		"relax the budget, or the pod's affinity or spread"}
	FailedToMove = Reason{"failedToMove", "is backed off, because a replacement from its controller did not get the room planned for it",
		"look at the replacement's events for what the scheduler objected to"}
	ReplacementUntried = Reason{"replacementUntried", "replaces an evicted pod, and its scheduler has not placed it",
		""}
	ReplacementRefused = Reason{"replacementRefused", "replaces an evicted pod, and its scheduler refuses the room that it seems to fit",
		""}
)

// Why a replacement ends before all its nodes have gone.
var (
	RoomFailed     = Reason{"roomFailed", "its new nodes did not come", ""}
	RoomTaken      = Reason{"roomTaken", "the room is not enough for the pods that are left", ""}
	NodesStay      = Reason{"nodesStay", "some of its nodes have to stay, and the others would not pay for the new ones", ""}
	Stalled        = Reason{"stalled", "no drain could start for a long time", ""}
	NoLongerWanted = Reason{"noLongerWanted", "its node is no longer due, or its group has moved to another shard", ""}
	DrainEnded     = Reason{"drainEnded", "its drain failed or was cancelled", ""}
	BadNewNode     = Reason{"badNewNode", "its new node is not fit to take the pods", ""}
)

// Why a node that can go does not go yet. Each message is a clause about the node.
var (
	UnneededTime = Reason{"unneededTime", "it must stay unneeded for a while",
		"shorten the group's scaleDownUnneededTime"}
	UnreadyTime = Reason{"unreadyTime", "it is unready, and must stay unneeded for a while",
		"shorten the group's scaleDownUnreadyTime"}
	AfterAdd     = Reason{"delayAfterAdd", "its group has grown lately", "shorten the group's scaleDownDelayAfterAdd"}
	AfterDelete  = Reason{"delayAfterDelete", "a node was deleted lately", "shorten --scale-down-delay-after-delete"}
	AfterFailure = Reason{"delayAfterFailure", "a removal from its group has failed lately",
		"look for a ScaleDownFailed event, or shorten --scale-down-delay-after-failure"}
	Settling     = Reason{"settling", "stored state was lost, and the settle time is not over", "wait"}
	OrderPending = Reason{"orderPending", "its group has an order that is not started",
		"wait for the group's holder to start it"}
	Unresponsive = Reason{"groupUnattended", "its group has no living holder, or its provider does not answer",
		"look at the replicas and the provider"}
	ReservedRoom = Reason{"reservedRoom", "the scheduler could put its pods into reserved room",
		"wait for the reservation's pods, or taint the groups that reservations use"}
	PodsEnding = Reason{"podsEnding", "some of its pods must end by themselves",
		"wait for those that are terminating, or are annotated safe-to-evict=on-completion"}

	Halted = Reason{"halted", "scaling is halted", "mend what halts it"}
	NoSlot = Reason{"noSlot", "every slot for removals is taken",
		"raise --max-drain-parallelism or --max-scale-down-parallelism"}
	// OverBudget gets a message that names the budget. It can also keep a node, and end a replacement.
	OverBudget = Reason{"disruptionBudget", "a disruption budget does not let it go",
		"raise the budget's nodes, or change its reasons or windows"}
	OtherDrains = Reason{"otherDrains", "other drains have the room or the disruption budget that it needs",
		"wait for them to end"}
	OtherZones = Reason{"otherZones", "another zone of its group must lose a machine first",
		"ask about the group's nodes in its fullest zone"}
	RestOfGroup = Reason{"restOfGroup", "the other nodes of its group must be ready to go too",
		"ask about the group's other nodes"}
	TooLarge = Reason{"groupTooLarge", "its group goes as a whole, and has more nodes and pods than can be drained at once",
		"move some of its pods by hand, or turn off zeroOrMaxNodeScaling"}
	LaterWave = Reason{"laterWave", "it is in a later wave of its evacuation",
		"raise --max-scale-down-parallelism for larger waves"}
	RestOfProposal = Reason{"restOfProposal", "the other nodes of its proposal must be ready to go too",
		"ask about the proposal's other nodes"}
	ProposalQueued = Reason{"proposalQueued", "its proposal must pass a last check, and proposals start one at a time",
		"wait for earlier replacements to end, and for pending pods to get their nodes"}
	RoomToCome = Reason{"roomToCome", "room for its pods has yet to come",
		"see that a group which suits its pods can grow"}
)
