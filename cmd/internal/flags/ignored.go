package flags

import (
	"time"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

const ignoredHelp = "Accepted and ignored."

// defineIgnored accepts flags that only tuned Cluster Autoscaler's one loop, or named its one Lease.
func defineIgnored(set *pflag.FlagSet) {
	for _, name := range []string{"parallel-scale-up", "salvo-scale-up", "fastpath-binpacking-enabled"} {
		set.Bool(name, false, ignoredHelp)
	}
	set.Bool("frequent-loops-enabled", true, ignoredHelp)
	set.String("estimator", "binpacking", ignoredHelp)
	set.Int("predicate-parallelism", 4, ignoredHelp)
	set.Int("cluster-snapshot-parallelism", 16, ignoredHelp)
	set.Duration("salvo-scale-up-budget", time.Minute, ignoredHelp)
	set.Duration("max-binpacking-time", 5*time.Minute, ignoredHelp)
	set.Duration("max-nodegroup-binpacking-duration", 10*time.Second, ignoredHelp)

	set.Int("scale-down-non-empty-candidates-count", 30, ignoredHelp)
	set.Int("scale-down-candidates-pool-min-count", 50, ignoredHelp)
	set.Float64("scale-down-candidates-pool-ratio", 0.1, ignoredHelp)
	set.Duration("scale-down-simulation-timeout", 30*time.Second, ignoredHelp)
	set.Duration("unremovable-node-recheck-timeout", 5*time.Minute, ignoredHelp)
	set.Duration("max-bulk-soft-taint-time", 3*time.Second, ignoredHelp)
	set.Duration("node-deletion-batcher-interval", 0, ignoredHelp)

	set.String("leader-elect-resource-lock", "leases", ignoredHelp)
	set.String("leader-elect-resource-name", "cluster-autoscaler", ignoredHelp)
	set.String("leader-elect-resource-namespace", "", ignoredHelp)
}

func warnIgnored(set *pflag.FlagSet) {
	set.Visit(func(f *pflag.Flag) {
		if f.Usage == ignoredHelp && f.Value.String() != f.DefValue {
			klog.Warningf("--%s has no effect on shardscaler", f.Name)
		}
	})
}
