//go:build e2e

// Package mcm tests the mcm provider on machine-controller-manager's (MCM's) own CRDs and controllers.
package mcm

import (
	"os"
	"testing"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/providers/internal/manage"
)

func TestMain(m *testing.M) { harness.Main(m) }

// garden is a namespace of a control cluster, the seed, with MCM running for a target cluster, the shoot.
type garden struct {
	*manage.Site
	shoot *harness.Cluster
	// kubeconfig reaches the seed with no rights but those that the docs ask for.
	kubeconfig string
}

func newGarden(t *testing.T) *garden {
	if os.Getenv("E2E_KUBECONFIG") != "" {
		t.Fatal("this test needs two clusters: unset E2E_KUBECONFIG")
	}
	seed := harness.NewInTurn(t)
	g := &garden{Site: manage.In(t, seed, seed.Namespace), shoot: harness.NewInTurn(t)}

	var crds []string
	source := g.Source("github.com/gardener/machine-controller-manager")
	for _, resource := range []string{"machineclasses", "machinedeployments", "machinesets", "machines"} {
		crds = append(crds, g.ReadFile(source, "kubernetes", "crds", machineAPI.Group+"_"+resource+".yaml"))
	}
	g.Install(crds...)
	g.kubeconfig = g.Grant("../../../docs/examples/gardener-role.yaml")
	g.Create(`{apiVersion: v1, kind: Secret, metadata: {name: cloud}, stringData: {userData: <<BOOTSTRAP_TOKEN>>}}`)
	g.StartControllers("-v=2", "--control-kubeconfig="+seed.Kubeconfig, "--target-kubeconfig="+g.shoot.Kubeconfig, "--namespace="+g.Namespace)
	return g
}
