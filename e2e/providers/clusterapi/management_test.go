//go:build e2e

package clusterapi

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/util/cert"

	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/e2e/internal/process"
	"github.com/shardscaler/shardscaler/e2e/providers/internal/manage"
)

// startClusterAPI makes the cluster a management cluster: Cluster API's own CRDs, its
// controllers and its conversion webhook, and the CRDs of the stand-in for an infrastructure.
func startClusterAPI(s *manage.Site) {
	address, err := process.FreeAddress()
	s.Must(err)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	s.Must(err)
	certificates := s.TempDir()
	s.Must(os.WriteFile(filepath.Join(certificates, "tls.crt"), certificate, 0o600))
	s.Must(os.WriteFile(filepath.Join(certificates, "tls.key"), key, 0o600))
	conversion := fmt.Sprintf("\nspec:\n  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s}}}\n",
		"https://"+address+"/convert", base64.StdEncoding.EncodeToString(certificate))

	source := s.Source("sigs.k8s.io/cluster-api")
	upstream := func(resource string) string {
		return s.ReadFile(source, "core", "config", "crd", "bases", "cluster.x-k8s.io_"+resource+".yaml")
	}
	crds := []string{upstream("clusters"), upstream("machinedrainrules")}
	for _, resource := range []string{"machinedeployments", "machinesets", "machinepools", "machines"} {
		crds = append(crds, strings.Replace(upstream(resource), "\nspec:\n", conversion, 1))
	}
	for _, kind := range []string{"StandInMachine", "StandInMachineTemplate", "StandInMachinePool", "StandInControlPlane"} {
		crds = append(crds, fmt.Sprintf(standInCRD, kind, strings.ToLower(kind)+"s"))
	}
	s.Install(crds...)
	s.StartControllers("--management="+s.Cluster.Kubeconfig, "--webhook-address="+address, "--webhook-cert-dir="+certificates)
	// A failed conversion would restart the API server's watches.
	poll.Eventually(s, "the webhook to listen", func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// standInCRD has no status subresource, so one write can set all of an object.
const standInCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.infrastructure.cluster.x-k8s.io, labels: {cluster.x-k8s.io/v1beta2: v1}}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`
