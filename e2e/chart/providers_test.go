//go:build e2e

package chart

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/shardscaler/shardscaler/e2e/internal/kubelet"
	"github.com/shardscaler/shardscaler/internal/expect"
)

const oneReplica = "--set=replicaCount=1"

// The releases run side by side in one cluster, where a CapacityBuffer asks each for a node.
func TestEachProviderRunsOnItsOwnPermissions(t *testing.T) {
	c := newCluster(t)
	objects := c.addObjects("testdata/machines.yaml")
	aws, capi, grpc, seed, shoot := c.newRelease(), c.newRelease(), c.newRelease(), c.newRelease(), c.newRelease()

	capi.apply(valuesOf("clusterapi"), oneReplica, "--set=clusterapi.namespace="+c.Namespace)

	// The seed's replica has one account for the machines, and the shoot's for all else.
	shoot.apply("--set=provider=none")
	seed.addSecret("shoot", map[string][]byte{"kubeconfig": shoot.kubeconfig()})
	seed.apply(valuesOf("mcm"), oneReplica, "--set=mcm.namespace="+c.Namespace,
		"--set=workloadCluster.kubeconfigSecret=shoot,workloadCluster.namespace="+shoot.namespace,
		extraEnv(t, corev1.EnvVar{Name: "CONTROL_KUBECONFIG", Value: kubelet.Kubeconfig})) // A real pod ignores this.

	aws.apply(valuesOf("aws"), oneReplica, extraEnv(t, awsOnLoopback(t)...))

	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	expect.NoError(t, err)
	grpc.addSecret("provider-tls", map[string][]byte{"tls.crt": certificate, "tls.key": key, "ca.crt": certificate})
	grpc.apply(valuesOf("externalgrpc"), oneReplica, "--set=externalgrpc.address="+emptyServer(t).Listener.Addr().String())

	capi.awaitReplicas(1)
	seed.awaitReplicas(1)
	c.until("two purchases", objects.replicas("MachineSet", "web", 1), objects.replicas("MachineDeployment", "workers-z1", 1))
	// These two have no back end, so they never get ready, and need no permission for one.
	c.until("two discoveries", c.event(aws.namespace, "DiscoveryFailed"), c.event(grpc.namespace, "DiscoveryFailed"))
	for _, r := range []*release{aws, capi, grpc, seed} {
		r.stop()
	}
}

func emptyServer(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return server
}

// awsOnLoopback keeps the SDK, which also needs a region, from looking for AWS or for credentials.
func awsOnLoopback(t *testing.T) []corev1.EnvVar {
	return []corev1.EnvVar{
		{Name: "AWS_ENDPOINT_URL", Value: emptyServer(t).URL},
		{Name: "AWS_EC2_METADATA_DISABLED", Value: "true"},
		{Name: "AWS_ACCESS_KEY_ID", Value: "test"},
		{Name: "AWS_SECRET_ACCESS_KEY", Value: "test"},
	}
}

func extraEnv(t *testing.T, variables ...corev1.EnvVar) string {
	t.Helper()
	text, err := json.Marshal(variables)
	expect.NoError(t, err)
	return "--set-json=extraEnv=" + string(text)
}

// kubeconfig returns one for the release's service account.
func (r *release) kubeconfig() []byte {
	r.t.Helper()
	token, err := r.Client.CoreV1().ServiceAccounts(r.namespace).CreateToken(r.ctx, releaseName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	expect.NoError(r.t, err)
	kubeconfig, err := kubelet.KubeconfigFor(r.fromPods, token.Status.Token)
	expect.NoError(r.t, err)
	return kubeconfig
}
