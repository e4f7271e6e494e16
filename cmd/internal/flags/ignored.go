package flags

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// The help of a flag that is not honoured starts with one of these, and goes on with the reason.
const (
	ignoredHelp = "Accepted and ignored."
	refusedHelp = "Refused unless at its default."
)

func ignored(why string) string { return ignoredHelp + " " + why }
func refused(why string) string { return refusedHelp + " " + why }

func honoured(f *pflag.Flag) bool {
	return !strings.HasPrefix(f.Usage, ignoredHelp) && !strings.HasPrefix(f.Usage, refusedHelp)
}

// atDefault compares values as their type prints them, so 10m is 600s.
func atDefault(f *pflag.Flag) bool { return f.Value.String() == f.DefValue }

// refusals has a message for each refused flag that is given.
func refusals(set *pflag.FlagSet) (all []string) {
	set.Visit(func(f *pflag.Flag) {
		if why, found := strings.CutPrefix(f.Usage, refusedHelp); found && !atDefault(f) {
			all = append(all, fmt.Sprintf("--%s is not supported, and is not safe to ignore.%s", f.Name, why))
		}
	})
	return all
}

// ignoredFlags returns the name of each ignored flag that is given, and a message with the reason.
func ignoredFlags(set *pflag.FlagSet) (names, messages []string) {
	set.Visit(func(f *pflag.Flag) {
		if why, found := strings.CutPrefix(f.Usage, ignoredHelp); found && !atDefault(f) {
			names = append(names, "--"+f.Name)
			messages = append(messages, fmt.Sprintf("--%s has no effect on shardscaler.%s", f.Name, why))
		}
	})
	return names, messages
}

// defineRefused has the flags without which a limit would be crossed, or room that is needed removed.
func defineRefused(set *pflag.FlagSet) {
	set.String("scheduler-config-file", "", refused("Only the default filters are modelled, so a pod could be evicted with nowhere to go."))
}

func defineIgnored(set *pflag.FlagSet) {
	defineLoopTuning(set)
	defineAlwaysOn(set)
	defineWithoutCounterpart(set)
	defineOfOtherClouds(set)
}

func defineLoopTuning(set *pflag.FlagSet) {
	help := ignored("Scale-up plans all pending pods in one pass, and grows all groups at once.")
	set.Bool("parallel-scale-up", false, help)
	set.Bool("salvo-scale-up", false, help)
	set.Duration("salvo-scale-up-budget", time.Minute, help)

	help = ignored("There is one way to pack pods, and it runs to the end.")
	set.String("estimator", "binpacking", help)
	set.Bool("fastpath-binpacking-enabled", false, help)
	set.Duration("max-binpacking-time", 5*time.Minute, help)
	set.Duration("max-nodegroup-binpacking-duration", 10*time.Second, help)
	set.Int("predicate-parallelism", 4, help)
	set.Int("cluster-snapshot-parallelism", 16, help)

	help = ignored("Every pass of scale-down considers every node.")
	set.Int("scale-down-non-empty-candidates-count", 30, help)
	set.Int("scale-down-candidates-pool-min-count", 50, help)
	set.Float64("scale-down-candidates-pool-ratio", 0.1, help)
	set.Duration("scale-down-simulation-timeout", 30*time.Second, help)
	set.Duration("unremovable-node-recheck-timeout", 5*time.Minute, help)
	set.Bool("max-node-skip-eval-time-tracker-enabled", false, help)

	set.Bool("frequent-loops-enabled", true, ignored("Events always wake the loops."))
	set.Duration("max-bulk-soft-taint-time", 3*time.Second, ignored("Taints are written apart from the loops, and delay neither."))
	set.Duration("node-deletion-batcher-interval", 0, ignored("A group's nodes that are empty at the same time go in one call."))
}

func defineAlwaysOn(set *pflag.FlagSet) {
	set.Bool("force-ds", false, ignored("A new node is always counted with the DaemonSets that would run there."))
	set.Bool("scale-from-unschedulable", false, ignored("A new node is never expected to be cordoned."))
	set.Bool("enable-csi-node-aware-scheduling", false, ignored("CSI drivers and attach limits always count."))
	set.Bool("enable-dynamic-resource-allocation", true, ignored("Resource claims always count."))
	set.Bool("dynamic-node-delete-delay-after-taint-enabled", false, ignored("The delay always starts when a watch has brought the taint back."))
	set.Bool("scaleup-simulation-for-skipped-node-groups-enabled", false, ignored("A pod's event always says why the groups that it fits cannot grow."))
	set.Bool("parallel-drain", true, ignored("Only --max-drain-parallelism bounds the drains."))
	set.Bool("capacity-buffer-pod-dry-run-enabled", true, ignored("A CapacityBuffer's pod is never sent through admission."))
}

func defineWithoutCounterpart(set *pflag.FlagSet) {
	help := ignored("No group is taken below its minimum. Lower that to have such machines deleted.")
	set.Bool("force-delete-unregistered-nodes", false, help)
	set.Bool("force-delete-failed-nodes", false, help)

	help = ignored("Nodes are bought for pods that exist, and for headroom.")
	set.Bool("enable-proactive-scaleup", false, help)
	set.Int("pod-injection-limit", 5000, help)

	help = ignored("ProvisioningRequests are always decided in batches, apart from pending pods.")
	set.Bool("check-capacity-batch-processing", false, help)
	set.Duration("check-capacity-provisioning-request-batch-timebox", 10*time.Second, help)
	set.Int("check-capacity-provisioning-request-max-batch-size", 10, help)
	set.Int("provisioning-request-max-backoff-cache-size", 1000, ignored("Every request's back-off is remembered."))

	set.Duration("node-deletion-candidate-ttl", 0, ignored("Timers are kept in the shared state, and never read from taints."))
	set.Duration("node-info-cache-expire-time", 87600*time.Hour, ignored("A group's last node is remembered until its provider's template changes."))
	set.Bool("node-removal-latency-tracking-enabled", false, ignored("That metric is not exported."))
	set.Bool("record-duplicated-events", false, ignored("An event about something that lasts is repeated every five minutes."))
	set.Bool("debugging-snapshot-enabled", false, ignored("There is no /snapshotz."))
	set.String("leader-elect-resource-lock", "leases", ignored("Locks are always Leases."))
	set.String("cluster-name", "", ignored("None of the providers reads it."))
	set.String("feature-gates", "", ignored("The engine goes by the fields that the API server sends."))
}

func defineOfOtherClouds(set *pflag.FlagSet) {
	help := ignored("It is for GCE, for which there is no provider.")
	set.Bool("regional", false, help)
	set.Int("gce-concurrent-refreshes", 1, help)
	set.Duration("gce-mig-instances-min-refresh-wait-time", 5*time.Second, help)
	set.Bool("bulk-mig-instances-listing-enabled", false, help)
	set.Bool("gce-expander-ephemeral-storage-support", true, help)

	help = ignored("Node groups are never created or deleted.")
	set.Bool("node-autoprovisioning-enabled", false, help)
	set.Int("max-autoprovisioned-node-group-count", 15, help)
	set.Bool("async-node-groups", false, help)
}
