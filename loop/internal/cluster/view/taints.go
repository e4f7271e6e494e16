package view

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/loop/config"
)

// The taints that shardscaler writes. Other controllers know the first two by these names.
const (
	DrainTaint      = "ToBeDeletedByClusterAutoscaler"
	UnneededTaint   = "DeletionCandidateOfClusterAutoscaler"
	EvacuationTaint = "shardscaler.dev/evacuating"
)

// CordonAnnotation says that a node's cordon is ours to lift.
const CordonAnnotation = "shardscaler.dev/cordoned"

// MarkedByAnnotation names, by its state namespace, the shardscaler whose taints a node has.
const MarkedByAnnotation = "shardscaler.dev/marked-by"

// HasTaint says whether one of the taints has the given key.
func HasTaint(taints []corev1.Taint, key string) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Key == key })
}

// HardTaints counts the taints that keep pods off a node.
func HardTaints(taints []corev1.Taint) (count int) {
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			count++
		}
	}
	return count
}

// agentNotReady ends the start-up taints of Cilium, and of CSI drivers such as those for EBS, EFS,
// FSx, S3 and Azure's disks. Each puts its own name before it.
const agentNotReady = "/agent-not-ready"

var (
	wellKnownStartupTaints = []string{
		corev1.TaintNodeNotReady, corev1.TaintNodeNetworkUnavailable,
		"node.cloudprovider.kubernetes.io/uninitialized", "node.cluster.x-k8s.io/uninitialized",
		"node.gardener.cloud/critical-components-not-ready",
		"node.projectcalico.org/network-not-ready", "cni.istio.io/not-ready",
	}
	wellKnownStartupPrefixes = []string{
		"startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/",
		"readiness.k8s.io/", // The Node Readiness Controller's.
	}
)

// startupTaint says whether a taint keeps pods off a node until it is set up. The user's word that one is a status taint comes first.
func startupTaint(key string, health config.Health) bool {
	wellKnown := slices.Contains(wellKnownStartupTaints, key) || hasPrefix(key, wellKnownStartupPrefixes...) ||
		strings.HasSuffix(key, agentNotReady)
	return wellKnown && !slices.Contains(health.StatusTaints, key) ||
		slices.Contains(health.StartupTaints, key) || hasPrefix(key, health.StartupTaintPrefixes...)
}

// TransientTaint says whether a taint tells of one node's present state, which a new node would not share.
func TransientTaint(key string, health config.Health) bool {
	return key == DrainTaint || key == UnneededTaint || key == EvacuationTaint ||
		hasPrefix(key, "node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "status-taint.cluster-autoscaler.kubernetes.io/", awsHandlerPrefix) ||
		slices.Contains(health.StatusTaints, key) || startupTaint(key, health)
}

func hasPrefix(key string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
