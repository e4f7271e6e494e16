package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/e2e/internal/controlplane"
)

// cluster is an API server that holds a scenario's nodes and running pods. With no scheduler and no controllers,
// nothing changes unless the benchmark or the autoscaler changes it.
type cluster struct {
	scenario
	dir          string
	controlPlane *controlplane.ControlPlane
	client       kubernetes.Interface
	etcd         etcd

	nodes     []string
	workloads []*appsv1.ReplicaSet
	// podNumbers has a slot for each running pod. A replacement pod gets the slot's workload and node, and a new number.
	podNumbers []int
}

func startCluster(ctx context.Context, s scenario, binaries, dir string) (*cluster, error) {
	controlPlane, err := controlplane.StartAPIOnly(binaries, dir)
	if err != nil {
		return nil, err
	}
	c := &cluster{scenario: s, dir: dir, controlPlane: controlPlane}
	if c.etcd, err = connectToEtcd(controlPlane.EtcdAddress()); err != nil {
		return nil, errors.Join(err, controlPlane.Stop())
	}
	if err := c.populate(ctx); err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

func (c *cluster) stop() error { return errors.Join(c.etcd.Close(), c.controlPlane.Stop()) }

func (c *cluster) populate(ctx context.Context) (err error) {
	// With the pods of steady, the API server can take over ten seconds to collect its garbage.
	if c.client, err = c.controlPlane.Client(2 * time.Minute); err != nil {
		return err
	}
	for _, name := range []string{runningNamespace, pendingNamespace, autoscalerNamespace} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if _, err := c.client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	var writes []write
	for _, g := range c.groups() {
		for number := range g.running {
			c.nodes = append(c.nodes, g.nodeName(number))
			writes = append(writes, put(nodeKeys, newNode(g, g.nodeName(number))))
		}
	}
	for slot := range len(c.nodes) * podsPerNode {
		if slot%c.podsPerWorkload == 0 {
			set := newWorkload(runningNamespace, fmt.Sprint("service", len(c.workloads)), c.podsPerWorkload)
			c.workloads = append(c.workloads, set)
			writes = append(writes, put(replicaSetKeys, set))
		}
		c.podNumbers = append(c.podNumbers, slot)
		writes = append(writes, c.putRunningPod(slot))
	}
	return c.etcd.commit(ctx, writes)
}

func (c *cluster) putRunningPod(slot int) write {
	workload := slot / c.podsPerWorkload
	pod := newPod(c.workloads[workload], c.podNumbers[slot], c.nodes[slot%len(c.nodes)])
	if c.realistic {
		makeRealistic(pod, workload)
	}
	return put(podKeys, pod)
}

// reset leaves nothing of the last measurement, and only the probe pod pending. It waits for the API server's cache.
func (c *cluster) reset(ctx context.Context) error {
	writes := []write{
		removeAll(replicaSetKeys, pendingNamespace), removeAll("events", pendingNamespace),
		removeAll("configmaps", autoscalerNamespace), removeAll("leases", autoscalerNamespace),
	}
	// The pods go in small transactions. A huge one would slow every later read of etcd 3.4.
	for _, set := range c.burstWorkloads() {
		for number := range c.burst.podsPerWorkload {
			writes = append(writes, remove(podKeys, set.Namespace, podName(set, number)))
		}
	}
	if err := c.etcd.commit(ctx, writes); err != nil {
		return err
	}
	probe := newProbe()
	pod := newPod(probe, 0, "")
	if err := c.etcd.commit(ctx, []write{put(replicaSetKeys, probe), put(podKeys, pod)}); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		cached, err := c.client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{ResourceVersion: "0"})
		return err == nil && cached.UID == pod.UID, c.controlPlane.Err()
	})
}

// collectGarbage has the API server do so now. Otherwise one program's burst would pay for the garbage of those before it.
func (c *cluster) collectGarbage(ctx context.Context) error {
	_, err := c.client.Discovery().RESTClient().Get().AbsPath("/debug/pprof/heap").Param("gc", "1").DoRaw(ctx)
	return err
}

func (c *cluster) burstWorkloads() (all []*appsv1.ReplicaSet) {
	for workload := range c.burst.workloads {
		set := newWorkload(pendingNamespace, fmt.Sprint("job", workload), c.burst.podsPerWorkload)
		if c.burst.constrain != nil {
			c.burst.constrain(&set.Spec.Template.Spec, workload, set.Spec.Selector)
		}
		all = append(all, set)
	}
	return all
}

// burstWrites are encoded before the clock starts.
func (c *cluster) burstWrites() (writes []write) {
	for _, set := range c.burstWorkloads() {
		writes = append(writes, put(replicaSetKeys, set))
		for number := range c.burst.podsPerWorkload {
			writes = append(writes, put(podKeys, newPod(set, number, "")))
		}
	}
	return writes
}

// replacePods deletes running pods and makes others in their place, in ten steps a second.
func (c *cluster) replacePods(ctx context.Context, length time.Duration) error {
	const steps = 10
	random := rand.New(rand.NewPCG(1, 1))
	ticker := time.NewTicker(time.Second / steps)
	defer ticker.Stop()
	for range steps * length / time.Second {
		<-ticker.C
		var writes []write
		// Slots at equal distances are distinct. A transaction may not write a key twice.
		count, first := c.replacedPerSecond/steps, random.IntN(len(c.podNumbers))
		for i := range count {
			slot := (first + i*len(c.podNumbers)/count) % len(c.podNumbers)
			writes = append(writes, remove(podKeys, runningNamespace, podName(c.workloads[slot/c.podsPerWorkload], c.podNumbers[slot])))
			c.podNumbers[slot] += len(c.podNumbers)
			writes = append(writes, c.putRunningPod(slot))
		}
		if err := c.etcd.commit(ctx, writes); err != nil {
			return err
		}
	}
	return nil
}
