package sim

import (
	"context"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
)

const (
	podWorkers  = 32
	nodeWorkers = 8
	byNode      = "node"
)

// kubelet writes only on condition that what it saw is still current, so any number can run at once.
type kubelet struct {
	client              kubernetes.Interface
	pods, nodes, leases cache.SharedIndexInformer
	// Nodes have a queue of their own, so that a burst of pods cannot delay their heartbeats.
	podQueue, nodeQueue queue
}

type queue = workqueue.TypedRateLimitingInterface[string]

// RunKubelet stands in for the kubelets of all simulated nodes until the context
// ends. It reports their pods as running, ends terminating ones at once, and
// keeps the nodes Ready. It touches no other node or pod.
func RunKubelet(ctx context.Context, client kubernetes.Interface) error {
	k := newKubelet(client)
	if _, err := k.pods.AddEventHandler(onChange(k.podQueue.Add)); err != nil {
		return err
	}
	if _, err := k.nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    k.nodeAdded,
		UpdateFunc: onChange(k.nodeQueue.Add).UpdateFunc,
	}); err != nil {
		return err
	}
	var running sync.WaitGroup
	for _, informer := range []cache.SharedIndexInformer{k.pods, k.nodes, k.leases} {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	for range podWorkers {
		running.Go(func() { work(ctx, k.podQueue, k.syncPod) })
	}
	for range nodeWorkers {
		running.Go(func() { work(ctx, k.nodeQueue, k.syncNode) })
	}
	<-ctx.Done()
	k.podQueue.ShutDown()
	k.nodeQueue.ShutDown()
	running.Wait()
	return nil
}

func newKubelet(client kubernetes.Interface) *kubelet {
	simulated := func(o *metav1.ListOptions) { o.LabelSelector = GroupLabel }
	bound := func(o *metav1.ListOptions) { o.FieldSelector = "spec.nodeName!=" }
	indexers := cache.Indexers{byNode: func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil }}
	newQueue := func() queue {
		return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, 5*time.Second))
	}
	return &kubelet{
		client:    client,
		pods:      coreinformers.NewFilteredPodInformer(client, metav1.NamespaceAll, 0, indexers, bound),
		nodes:     coreinformers.NewFilteredNodeInformer(client, 0, nil, simulated),
		leases:    coordinationinformers.NewLeaseInformer(client, corev1.NamespaceNodeLease, 0, nil),
		podQueue:  newQueue(),
		nodeQueue: newQueue(),
	}
}

func onChange(enqueue func(key string)) cache.ResourceEventHandlerFuncs {
	handle := func(object any) { enqueue(cache.MetaObjectToName(object.(metav1.Object)).String()) }
	return cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }}
}

// nodeAdded looks again at pods that were seen before their node.
func (k *kubelet) nodeAdded(object any) {
	name := object.(*corev1.Node).Name
	k.nodeQueue.Add(name)
	keys, _ := k.pods.GetIndexer().IndexKeys(byNode, name) // It fails only for an unknown index.
	for _, key := range keys {
		k.podQueue.Add(key)
	}
}

func work(ctx context.Context, q queue, handle func(ctx context.Context, key string) error) {
	for {
		key, closed := q.Get()
		if closed || ctx.Err() != nil {
			return
		}
		err := handle(ctx, key)
		// These mean that another writer was first, and its event is on the way.
		lostRace := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
		if err != nil && !lostRace && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "The stand-in kubelet will try again", "object", key)
			q.AddRateLimited(key)
		} else {
			q.Forget(key)
		}
		q.Done(key)
	}
}

// simNode returns nil for a node that is gone or real, whatever its labels say.
func (k *kubelet) simNode(name string) *corev1.Node {
	if node := cached[corev1.Node](k.nodes, name); node != nil && strings.HasPrefix(node.Spec.ProviderID, providerIDPrefix) {
		return node
	}
	return nil
}

func cached[T corev1.Pod | corev1.Node | coordinationv1.Lease](informer cache.SharedIndexInformer, key string) *T {
	object, _, _ := informer.GetStore().GetByKey(key) // An informer's store never fails.
	typed, _ := object.(*T)
	return typed
}
