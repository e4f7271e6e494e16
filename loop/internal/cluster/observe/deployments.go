package observe

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/internal/wake"
	"github.com/shardscaler/shardscaler/loop/internal/cluster/view"
)

// onDemand is the state of a watch that runs only while it is needed. A replica is healthy without it.
type onDemand struct {
	needed  atomic.Bool
	changed wake.Signal
	// running is nil while the watch does not run.
	running atomic.Pointer[watcher]
}

// await waits until needed has the given value, and returns false if ctx ends first.
func (d *onDemand) await(ctx context.Context, needed bool) bool {
	return d.changed.Until(ctx, func() bool { return d.needed.Load() == needed })
}

// NeedDeployments starts or stops the watch on Deployments. Only surge needs it, and the permission for it.
func (o *Observer) NeedDeployments(needed bool) {
	if o.deployments.needed.Swap(needed) != needed {
		o.deployments.changed.Fire()
	}
}

// DeploymentsError says why Deployments cannot be watched although they are needed, or is nil.
func (o *Observer) DeploymentsError() error {
	running := o.deployments.running.Load()
	if running == nil {
		return nil
	}
	_, err := (*running).status(startupTimeout)
	return err
}

func (o *Observer) watchDeploymentsOnDemand(ctx context.Context) {
	for o.deployments.await(ctx, true) {
		w := o.deploymentWatch()
		o.deployments.running.Store(&w)
		watching, stop := context.WithCancel(ctx)
		var running sync.WaitGroup
		running.Go(func() { w.run(watching, o.Unreadable) })
		o.deployments.await(ctx, false)
		stop()
		running.Wait()
		o.deployments.running.Store(nil)
		o.edit(func() bool {
			o.workloads.deployments = table[view.Deployment]{stale: true}
			return true
		})
	}
}

// DeploymentSource has all Deployments.
func DeploymentSource(client kubernetes.Interface) Source {
	return allNamespaces(client.AppsV1().RESTClient(), "deployments")
}

func (o *Observer) deploymentWatch() watcher {
	return newWatch(o, DeploymentSource(o.client), tableHandlers(&o.workloads.deployments, newDeployment))
}

// loadDeployments takes objects without any Deployment to mean that those were not listed.
func (o *Observer) loadDeployments(objects []Object) (others []Object) {
	isDeployment := func(object Object) bool {
		_, is := object.(*appsv1.Deployment)
		return is
	}
	if !slices.ContainsFunc(objects, isDeployment) {
		return objects
	}
	return o.deploymentWatch().load(objects)
}

// defaultProgressDeadline is the API server's default, for manifests that it has not seen.
const defaultProgressDeadline = 600

func newDeployment(d *appsv1.Deployment) view.Deployment {
	allowsExtraPod := d.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType
	if rolling := d.Spec.Strategy.RollingUpdate; allowsExtraPod && rolling != nil && rolling.MaxSurge != nil {
		// A percentage is rounded up, so any above zero allows a pod.
		extra, err := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 1, true)
		allowsExtraPod = err == nil && extra > 0
	}
	return view.Deployment{
		NamespacedName:   types.NamespacedName{Namespace: d.Namespace, Name: d.Name},
		AllowsExtraPod:   allowsExtraPod,
		MinReady:         time.Duration(d.Spec.MinReadySeconds) * time.Second,
		ProgressDeadline: time.Duration(ptr.Deref(d.Spec.ProgressDeadlineSeconds, defaultProgressDeadline)) * time.Second,
	}
}

// deploymentsByName returns nil until the Deployments have been listed.
func deploymentsByName(t *table[view.Deployment]) map[types.NamespacedName]view.Deployment {
	if t.rows == nil {
		return nil
	}
	byName := make(map[types.NamespacedName]view.Deployment, len(t.rows))
	for _, deployment := range t.rows {
		byName[deployment.NamespacedName] = deployment
	}
	return byName
}
