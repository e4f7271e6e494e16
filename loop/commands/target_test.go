package commands

import (
	"os"
	"testing"

	"github.com/spf13/cobra"
)

func TestAnEmptyKubeconfigNamesNoCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	const want = "no cluster is configured: give --kubeconfig, or set KUBECONFIG"
	if _, err := newTarget(&cobra.Command{}).connect(); err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}
