package view

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shardscaler/shardscaler/simulator"
)

// Deployment is what a surge must know of one.
type Deployment struct {
	types.NamespacedName
	// AllowsExtraPod is false for the strategy Recreate, and for a maxSurge of zero.
	AllowsExtraPod bool
	// MinReady is its minReadySeconds, and ProgressDeadline its progressDeadlineSeconds.
	MinReady, ProgressDeadline time.Duration
}

// DeploymentName returns the Deployment that a pod belongs to, if any. The Deployment controller names a ReplicaSet after
// its Deployment and the hash by which it selects its pods, so a pod that passes can be detached by removing that label.
func DeploymentName(pod *simulator.Pod) (name types.NamespacedName, ok bool) {
	if pod.Traits.Owner.Kind != "ReplicaSet" {
		return name, false
	}
	hashLabel := appsv1.DefaultDeploymentUniqueLabelKey
	if pod.Traits.Surged {
		hashLabel = simulator.SurgedLabel
	}
	prefix, ok := strings.CutSuffix(pod.Traits.Owner.Name, "-"+pod.Labels.Get(hashLabel))
	return types.NamespacedName{Namespace: pod.Namespace(), Name: prefix}, ok
}

// DeploymentOf returns a pod's Deployment, if it has one that is known.
func (w Workloads) DeploymentOf(pod *simulator.Pod) (Deployment, bool) {
	name, ok := DeploymentName(pod)
	if !ok {
		return Deployment{}, false
	}
	deployment, known := w.Deployments[name]
	return deployment, known
}

// NeedsDeployments says whether some group has the option surge.
func (v *View) NeedsDeployments() bool {
	return slices.ContainsFunc(v.Groups, func(g *Group) bool { return g.Options.Surge.Value })
}
