// Package kubelet stands in for the kubelet of one node. Whatever a pod's image, it runs one given
// program as a plain process, with the pod's own arguments, environment, files and credentials.
//
// Without a container, three things differ. Mounted files lie in a temporary folder, and mentions of
// their paths are rewritten. The port of --address moves to a free one on loopback. And the service
// account's token comes through --kubeconfig, unless the pod has that flag.
package kubelet

import (
	"context"
	"net"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	nodeName = "stand-in"
	interval = 100 * time.Millisecond
)

type kubelet struct {
	t       *testing.T
	admin   *rest.Config
	client  kubernetes.Interface
	program string

	mu         sync.Mutex
	containers map[types.UID]*container
}

// Start adds a node and runs its pods until the test ends. The test fails if a pod
// cannot be started, ends unasked, or does not end well within its grace period.
func Start(t *testing.T, admin *rest.Config, program string) {
	t.Helper()
	k := &kubelet{t: t, admin: admin, client: kubernetes.NewForConfigOrDie(admin), program: program, containers: map[types.UID]*container{}}
	server := httptest.NewTLSServer(k.routes())
	t.Cleanup(server.Close)
	if _, err := k.client.CoreV1().Nodes().Create(t.Context(), node(server.Listener.Addr().(*net.TCPAddr)), metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}

	// Later clean-ups may still wait for pods to end, so this outlives t.Context.
	ctx, cancel := context.WithCancel(context.Background())
	dir := t.TempDir()
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, func(ctx context.Context) { k.syncAll(ctx, dir) }, interval) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
		for _, c := range k.containers {
			c.process.Kill()
		}
	})
}

func node(address *net.TCPAddr) *corev1.Node {
	size := corev1.ResourceList{"cpu": resource.MustParse("8"), "memory": resource.MustParse("32Gi"), "pods": resource.MustParse("110")}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName, Labels: map[string]string{corev1.LabelHostname: nodeName, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size,
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
		},
	}
}

func (k *kubelet) syncAll(ctx context.Context, dir string) {
	pods, err := k.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + nodeName})
	if err != nil {
		k.fail(ctx, err)
		return
	}
	for _, pod := range pods.Items {
		k.fail(ctx, k.sync(ctx, dir, &pod))
	}
}

func (k *kubelet) fail(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !k.t.Failed() {
		k.t.Errorf("stand-in kubelet: %v", err)
	}
}

func (k *kubelet) container(pod types.UID) *container {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.containers[pod]
}
