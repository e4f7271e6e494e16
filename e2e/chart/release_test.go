//go:build e2e

package chart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/internal/kubelet"
	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/internal/expect"
)

const releaseName = "shardscaler"

var replicaPods = metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=shardscaler"}

// cluster is a cluster that can run the chart's pods. Its own namespace is for workloads.
type cluster struct {
	*harness.Cluster
	t *testing.T
	// ctx outlives t.Context, which ends before the clean-ups.
	ctx context.Context
	// fromPods is how a pod reaches the API server.
	fromPods *rest.Config
}

// newCluster has the only difference between the local control plane and kind, which has a kubelet and our image.
func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{Cluster: harness.New(t), t: t, ctx: context.Background()}
	c.fromPods = rest.CopyConfig(c.Config)
	if os.Getenv("E2E_KUBECONFIG") == "" {
		kubelet.Start(t, c.Config, harness.Binary(t))
	} else {
		c.fromPods.Host = "https://kubernetes.default.svc"
	}
	return c
}

// until waits for all the checks to pass at once, but not once a replica has failed the test.
func (c *cluster) until(what string, checks ...func() error) {
	c.t.Helper()
	poll.Eventually(c.t, what, func() (err error) {
		if c.t.Failed() {
			c.t.Fatalf("gave up waiting for %s", what)
		}
		for _, check := range checks {
			err = errors.Join(err, check())
		}
		return err
	})
}

// release is the chart in a namespace of its own, which enforces the strictest pod security level.
type release struct {
	*cluster
	namespace string
	logs      *logs
}

func (c *cluster) newRelease() *release {
	c.t.Helper()
	r := &release{cluster: c, namespace: harness.NewNamespace(c.t, c.Client)}
	namespaces := c.Client.CoreV1().Namespaces()
	restricted := []byte(`{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)
	_, err := namespaces.Patch(c.ctx, r.namespace, types.MergePatchType, restricted, metav1.PatchOptions{})
	expect.NoError(c.t, err)
	c.t.Cleanup(func() {
		r.helm("uninstall", "--ignore-not-found")
		expect.NoError(c.t, namespaces.Delete(c.ctx, r.namespace, metav1.DeleteOptions{}))
		expect.NoError(c.t, c.Client.CoreV1().Pods(r.namespace).DeleteCollection(c.ctx, *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
	})
	r.logs = followLogs(c.t, c.Client.CoreV1().Pods(r.namespace))
	return r
}

func (r *release) helm(command string, args ...string) {
	r.t.Helper()
	_, err := helm(append([]string{command, releaseName, "--kubeconfig=" + r.Kubeconfig, "--namespace=" + r.namespace}, args...)...)
	expect.NoError(r.t, err)
}

// apply installs or upgrades, with every request logged. Values of earlier calls do not carry over.
func (r *release) apply(values ...string) {
	r.t.Helper()
	r.helm("upgrade", append([]string{chartDir, "--install", "--reset-values", "--set=extraArgs.v=6"}, values...)...)
}

// scale does what kubectl scale does.
func (r *release) scale(replicas int32) {
	r.t.Helper()
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: releaseName}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	_, err := r.Client.AppsV1().StatefulSets(r.namespace).UpdateScale(r.ctx, releaseName, scale, metav1.UpdateOptions{})
	expect.NoError(r.t, err)
}

// uninstall does not wait for the replicas to stop before it takes their permissions.
func (r *release) uninstall() {
	r.t.Helper()
	r.logs.dismiss()
	r.helm("uninstall")
	r.until("the pods to go", r.logs.ended, func() error {
		pods, err := r.Client.CoreV1().Pods(r.namespace).List(r.ctx, replicaPods)
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("pod %s", pods.Items[0].Name)
		}
		return err
	})
}

// stop ends the replicas while they still have their permissions, so that all they log counts.
func (r *release) stop() {
	r.t.Helper()
	r.scale(0)
	r.awaitReplicas(0)
	r.until("the logs to end", r.logs.ended)
}

// awaitReplicas waits until there are just so many, all up to date, ready, followed and in the ring.
func (r *release) awaitReplicas(want int) (pods []types.UID) {
	r.t.Helper()
	r.until(fmt.Sprintf("%d replicas", want), func() (err error) {
		pods, err = r.rolledOut(want)
		return err
	})
	return pods
}

func (r *release) rolledOut(want int) (uids []types.UID, err error) {
	set, err := r.Client.AppsV1().StatefulSets(r.namespace).Get(r.ctx, releaseName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	s := set.Status
	if s.ObservedGeneration != set.Generation || int(s.Replicas) != want || int(s.UpdatedReplicas) != want || int(s.ReadyReplicas) != want {
		return nil, fmt.Errorf("the StatefulSet has %v", &s)
	}
	pods, err := r.Client.CoreV1().Pods(r.namespace).List(r.ctx, replicaPods)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		if !strings.Contains(r.logs.of(pod.UID), "Joined the ring") {
			return nil, fmt.Errorf("%s has not joined the ring", pod.Name)
		}
		uids = append(uids, pod.UID)
	}
	return uids, nil
}

// holders returns, sorted, the replica that holds each of the Leases whose names start so.
func (r *release) holders(prefix string) ([]string, error) {
	leases, err := r.Client.CoordinationV1().Leases(r.namespace).List(r.ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var holders []string
	for _, lease := range leases.Items {
		if identity := lease.Spec.HolderIdentity; strings.HasPrefix(lease.Name, prefix) && identity != nil && *identity != "" {
			replica, _, _ := strings.Cut(*identity, "_")
			holders = append(holders, replica)
		}
	}
	slices.Sort(holders)
	return holders, nil
}

func (r *release) addSecret(name string, data map[string][]byte) {
	r.t.Helper()
	_, err := r.Client.CoreV1().Secrets(r.namespace).Create(r.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}, metav1.CreateOptions{})
	expect.NoError(r.t, err)
}
