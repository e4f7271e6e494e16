package flags

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/shardscaler/shardscaler/loop/config"
)

// definer makes each flag's default the value that its variable already has.
type definer struct{ *pflag.FlagSet }

func (d definer) flag(v *bool, name, help string)              { d.BoolVar(v, name, *v, help) }
func (d definer) count(v *int, name, help string)              { d.IntVar(v, name, *v, help) }
func (d definer) duration(v *time.Duration, name, help string) { d.DurationVar(v, name, *v, help) }
func (d definer) repeated(v *[]string, name, help string)      { d.StringArrayVar(v, name, *v, help) }
func (d definer) share(v *float64, name, help string)          { d.Var(&share{v, 1}, name, help) }
func (d definer) threshold(v *float64, name, help string)      { d.Var(&threshold{share{v, 1}}, name, help) }

func defineScaleUp(set *pflag.FlagSet, o *config.Options) {
	d, up, backoff := definer{set}, &o.ScaleUp, &o.Provider.Backoff
	d.StringVar(&up.Expanders, "expander", up.Expanders, "How to choose a group: a comma-separated chain of least-waste, priority, most-pods, least-nodes, price, random and grpc.")
	d.StringVar(&up.GRPC.URL, "grpc-expander-url", up.GRPC.URL, "The host:port of the server that the expander grpc asks.")
	d.StringVar(&up.GRPC.Cert, "grpc-expander-cert", up.GRPC.Cert, "The file of PEM certificates that the expander's server is verified with.")
	d.flag(&o.Buffers.KeepRoom, "capacity-buffer-pod-injection-enabled", "Keep room for the CapacityBuffers, where their CRD is installed.")
	d.flag(&o.Buffers.WriteStatus, "capacity-buffer-controller-enabled", "Write the status of the CapacityBuffers.")
	d.flag(&up.Balance.Enabled, "balance-similar-node-groups", "Keep similar groups at like sizes.")
	d.repeated(&up.Balance.IgnoreLabels, "balancing-ignore-label", "A label in which similar groups may differ. Repeatable.")
	d.repeated(&up.Balance.OnlyLabels, "balancing-label", "A label that alone decides whether groups are similar. Repeatable.")
	d.share(&up.Balance.MemoryRatio, "memory-difference-ratio", "How much similar groups' memory may differ.")
	d.share(&up.Balance.AllocatableRatio, "max-allocatable-difference-ratio", "How much similar groups' allocatable resources may differ.")
	d.share(&up.Balance.FreeRatio, "max-free-difference-ratio", "How much similar groups' free resources may differ.")
	d.count(&o.Limits.MaxNodes, "max-nodes-total", "The most nodes that the cluster may have. 0 is no limit.")
	d.Var((*bounds)(&o.Limits.Cores), "cores-total", "The cluster's least and most cores.")
	d.Var((*bounds)(&o.Limits.MemoryGiB), "memory-total", "The cluster's least and most memory, in GiB.")
	d.Var((*gpuBounds)(&o.Limits.GPUs), "gpu-total", "The cluster's least and most GPUs of one type. Repeatable.")
	d.flag(&o.Limits.CapacityQuotas, "capacity-quotas-enabled", "Keep purchases within the CapacityQuotas, and write their status.")
	d.count(&up.MaxNodesAtOnce, "max-nodes-per-scaleup", "The most nodes that one decision orders.")
	d.flag(&up.EnforceMinSize, "enforce-node-group-min-size", "Grow groups that are below their minimum.")
	d.duration(&o.Demand.NewPodDelay, "new-pod-scale-up-delay", "Buy nothing for pods younger than this.")
	d.StringSliceVar(&o.Demand.Schedulers, "allowed-scheduler-names", o.Demand.Schedulers, "Buy only for these schedulers' pods (default: all).")
	d.StringSliceVar(&o.Demand.Bypassed, "bypassed-scheduler-names", o.Demand.Bypassed, "Buy for these schedulers' pods without waiting until they are found unschedulable.")
	requests := &o.Demand.Requests
	d.flag(&requests.Enabled, "enable-provisioning-requests", "Serve ProvisioningRequests.")
	d.duration(&requests.InitialBackoff, "provisioning-request-initial-backoff-time", "How long a request waits after it first found no room.")
	d.duration(&requests.MaxBackoff, "provisioning-request-max-backoff-time", "The longest that a request waits between attempts.")
	d.StringVar(&requests.ProcessorInstance, "check-capacity-processor-instance", requests.ProcessorInstance, "Serve only the capacity checks with this processorInstance, and no other request.")
	d.count(&o.ExpendableBelow, "expendable-pods-priority-cutoff", "Pods below this priority neither add nor hold nodes.")
	d.duration(&o.Group.MaxNodeProvisionTime.Value, "max-node-provision-time", "How long a machine has to register.")
	d.duration(&o.Group.MaxNodeStartupTime.Value, "max-node-startup-time", "How long a registered node has to become usable.")
	d.duration(&backoff.Initial, "initial-node-group-backoff-duration", "How long a group is backed off after its first failed scale-up.")
	d.duration(&backoff.Max, "max-node-group-backoff-duration", "The longest that a group is backed off.")
	d.duration(&backoff.Reset, "node-group-backoff-reset-timeout", "How long after a failure the back-off starts from the shortest again.")
	d.StringVar(&o.PrePullImage, "pre-pull-helper-image", o.PrePullImage, "An image with a static busybox, for the DaemonSets that pre-pull images.")
}

func defineHealth(set *pflag.FlagSet, o *config.Options) {
	d, h := definer{set}, &o.Health
	d.Var(&share{&h.MaxUnreadyPercent, 100}, "max-total-unready-percentage", "Halt when more than this share of the nodes is unready.")
	d.count(&h.OKUnreadyCount, "ok-total-unready-count", "Never halt for this few unready nodes.")
	d.VarPF((*negated)(&h.NeedsReadyNode), "scale-up-from-zero", "", "Scale a cluster in which no node is ready.").NoOptDefVal = "true"
	d.repeated(&h.StartupTaints, "startup-taint", "A taint that marks a node as still starting. Repeatable.")
	d.repeated(&h.StartupTaintPrefixes, "startup-taint-prefix", "The start of such taints' keys. Repeatable.")
	d.repeated(&h.StatusTaints, "status-taint", "A taint that a new node would not have. Repeatable.")
	d.Var((*taintKeys)(&h.InterruptionTaints), "interruption-taint", "A taint that says that a node is about to be lost, besides the well-known ones. Repeatable.")
}

func defineScaleDown(set *pflag.FlagSet, o *config.Options) {
	d, down, g := definer{set}, &o.ScaleDown, &o.Group
	d.flag(&down.Enabled, "scale-down-enabled", "Remove unneeded nodes.")
	d.threshold(&g.ScaleDownUtilizationThreshold.Value, "scale-down-utilization-threshold", "A node may go when at most this share of it is requested.")
	d.threshold(&g.ScaleDownGPUUtilizationThreshold.Value, "scale-down-gpu-utilization-threshold", "The same for the GPUs of a node that has them.")
	d.Var((*consolidation)(&g.Consolidation.Value), "consolidation", "How to lower the bill: remove underutilized nodes, or also replace nodes with cheaper ones.")
	d.share(&g.MinSaving.Value, "min-saving", "The least that a replacement must save, as a share of the price of the nodes that go.")
	d.duration(&g.MaxNodeAge.Value, "max-node-age", "Replace nodes that are this old. 0 is never, and less than 10m counts as 10m.")
	d.flag(&g.ReplaceOutdated.Value, "replace-outdated", "Replace nodes that differ from what their group makes now.")
	d.flag(&g.Surge.Value, "surge", "Start an extra pod first where an eviction would take a Deployment down, or its PodDisruptionBudget allows none.")
	d.flag(&g.IgnoreDaemonSetsUtilization.Value, "ignore-daemonsets-utilization", "Leave DaemonSet pods out of utilization.")
	d.flag(&g.IgnoreMirrorPodsUtilization.Value, "ignore-mirror-pods-utilization", "Leave mirror pods out of utilization.")
	d.duration(&g.ScaleDownUnneededTime.Value, "scale-down-unneeded-time", "How long a node must be unneeded.")
	d.duration(&g.ScaleDownUnreadyTime.Value, "scale-down-unready-time", "How long an unready node must be unneeded.")
	d.flag(&down.UnreadyEnabled, "scale-down-unready-enabled", "Remove unready nodes too.")
	d.duration(&g.ScaleDownDelayAfterAdd.Value, "scale-down-delay-after-add", "How long a group keeps its nodes after it grew.")
	d.duration(&down.DelayAfterFailure, "scale-down-delay-after-failure", "How long a group keeps its nodes after a removal failed.")
	d.duration(&down.DelayAfterDelete, "scale-down-delay-after-delete", "How long no removal starts after a deletion.")
	d.flag(&down.DelayPerGroup, "scale-down-delay-type-local", "Apply the delay after a deletion to its group alone.")
	d.count(&down.MaxRemovals, "max-scale-down-parallelism", "The most nodes on their way out at once, in the whole cluster.")
	d.count(&down.MaxDrains, "max-drain-parallelism", "The most of those that have pods to evict.")
	d.count(&o.Marks.SoftTaints, "max-bulk-soft-taint-count", "The most soft taints that a replica changes in a scan interval. 0 sets none.")
}

func defineDrains(set *pflag.FlagSet, o *config.Options) {
	d, rules, eviction := definer{set}, &o.Rules, &o.Eviction
	d.flag(&rules.SkipSystemPods, "skip-nodes-with-system-pods", "Do not evict young kube-system pods that have no PodDisruptionBudget.")
	d.duration(&rules.SystemPodTimeout, "blocking-system-pod-distruption-timeout", "The age at which such a pod may be evicted.")
	d.flag(&rules.SkipLocalStorage, "skip-nodes-with-local-storage", "Do not evict pods with a hostPath or a disk-backed emptyDir.")
	d.flag(&rules.SkipCustomControllers, "skip-nodes-with-custom-controller-pods", "Do not evict pods of controllers that are not built in.")
	d.count(&rules.MinReplicas, "min-replica-count", "Do not evict pods of a ReplicaSet with fewer replicas.")
	d.flag(&o.Marks.Cordon, "cordon-node-before-terminating", "Cordon a node besides tainting it.")
	d.duration(&eviction.DelayAfterTaint, "node-delete-delay-after-taint", "How long the scheduler gets to notice the taint.")
	d.Var((*graceCap)(&eviction.Bands), "max-graceful-termination-sec", "The most seconds that an evicted pod gets to end.")
	d.Var(new(bands), "drain-priority-config", "Evict in order of priority, with a cap on grace for each band.")
	d.duration(&eviction.RetryFor, "max-pod-eviction-time", "How long a drain goes on while every eviction is refused.")
	d.flag(&eviction.DaemonsFromEmpty, "daemonset-eviction-for-empty-nodes", "Evict DaemonSet pods from empty nodes.")
	d.flag(&eviction.DaemonsFromBusy, "daemonset-eviction-for-occupied-nodes", "Evict DaemonSet pods from drained nodes.")
	d.duration(&eviction.MaxDeletionDelay, "node-deletion-delay-timeout", "The longest wait for a node's delay-deletion annotations.")
}
