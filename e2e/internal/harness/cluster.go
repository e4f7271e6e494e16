package harness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/shardscaler/shardscaler/e2e/internal/controlplane"
	"github.com/shardscaler/shardscaler/internal/expect"
)

// Cluster is one test's turn on one of the pool's clusters.
type Cluster struct {
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface
	// Namespace is the test's own, for its workloads and its replicas' state.
	Namespace string
	// Binary, if set, is what StartReplica runs in place of a build of this checkout.
	Binary string

	t            *testing.T
	place        *place
	earlierNodes sets.Set[string]
	starts       int
}

// New gives a test a cluster to itself, since an autoscaler sees all pods and nodes, and makes the test parallel.
// When the test ends, its replicas, its namespace and the nodes that it added are removed.
func New(t *testing.T) *Cluster {
	t.Helper()
	t.Parallel()
	return NewInTurn(t)
}

// NewInTurn is New without the call of t.Parallel.
func NewInTurn(t *testing.T) *Cluster {
	t.Helper()
	return newCluster(t, controlplane.Features{})
}

// NewWith is New for a test that needs some features. It is skipped on an existing cluster.
func NewWith(t *testing.T, features controlplane.Features) *Cluster {
	t.Helper()
	if suite.pool.binaries == "" {
		t.Skip("it needs a control plane with " + features.Gates)
	}
	t.Parallel()
	return newCluster(t, features)
}

func newCluster(t *testing.T, features controlplane.Features) *Cluster {
	t.Helper()
	place, err := suite.pool.take(features)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { suite.pool.give(place) })
	c := &Cluster{Kubeconfig: place.kubeconfig, t: t, place: place, earlierNodes: sets.New[string]()}
	c.connect()
	nodes, err := c.Client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	expect.NoError(c.t, err)
	for _, node := range nodes.Items {
		c.earlierNodes.Insert(node.Name)
	}
	c.Namespace = NewNamespace(t, c.Client)
	t.Cleanup(c.cleanUp)
	return c
}

func (c *Cluster) connect() {
	c.t.Helper()
	var err error
	c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	expect.NoError(c.t, err)
	c.Config.QPS = -1
	c.Client, err = kubernetes.NewForConfig(c.Config)
	expect.NoError(c.t, err)
}

// NewNamespace creates a namespace that accepts pods at once. The caller deletes it.
func NewNamespace(t *testing.T, client kubernetes.Interface) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "e2e-"}}
	namespace, err := client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	// Pods are refused until this account exists, and its controller may be slower than the test.
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	_, err = client.CoreV1().ServiceAccounts(namespace.Name).Create(t.Context(), account, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		t.Fatal(err)
	}
	return namespace.Name
}
