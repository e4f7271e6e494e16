package flags

import "github.com/spf13/pflag"

// defineDropIn has the flags about what shardscaler takes over from a Cluster Autoscaler.
func (s *Settings) defineDropIn(set *pflag.FlagSet) {
	d := definer{set}
	d.StringVar(&s.Guard.Lease, "leader-elect-resource-name", s.Guard.Lease, "Stand by while a Cluster Autoscaler holds the Lease of this name. Empty turns that off.")
	d.StringVar(&s.Guard.Namespace, "leader-elect-resource-namespace", s.Guard.Namespace, "Where to look for that Lease, besides --namespace.")
	d.flag(&s.Status.Write, "write-status-configmap", "Keep the status ConfigMap in --namespace.")
	d.StringVar(&s.Status.ConfigMap, "status-config-map-name", s.Status.ConfigMap, "The status ConfigMap's name, under which events about groups are filed too.")
	d.flag(&s.PerGroupMetrics, "emit-per-nodegroup-metrics", "Export Cluster Autoscaler's metrics for each node group.")
	d.flag(&s.Profiling, "profiling", "Serve Go's profiles at /debug/pprof/.")
}
