package serve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/cmd/internal/flags"
)

func TestClusterAPIFindsItsManagementCluster(t *testing.T) {
	file := filepath.Join(t.TempDir(), "management")
	kubeconfig := `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://file.invalid"}}]}`
	if err := os.WriteFile(file, []byte("---\n"+kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CAPI_GROUP", "cluster.k8s.io")
	t.Setenv("CAPI_VERSION", "v1alpha1\n")
	t.Setenv("CAPI_SCALE_ZERO_DEFAULT_ARCH", "arm64")
	const authoritative = "--clusterapi-cloud-config-authoritative"
	for _, c := range []struct {
		args []string
		want string
	}{
		{nil, "https://workload.invalid"},
		{[]string{authoritative}, "https://pod.invalid"},
		{[]string{"--cloud-config=" + file}, "https://file.invalid"},
		{[]string{"--cloud-config=" + file, authoritative}, "https://file.invalid"},
	} {
		s, err := flags.Parse(append(c.args, "--node-group-auto-discovery=clusterapi:a=b,c=d"))
		if err != nil {
			t.Fatal(err)
		}
		workload := &rest.Config{Host: "https://workload.invalid", QPS: 7}
		got, err := clusterAPIConfig(s, workload, func() (*rest.Config, error) { return &rest.Config{Host: "https://pod.invalid"}, nil })
		if err != nil || got.Management.Host != c.want || got.Management.QPS != 7 || got.Workload != workload {
			t.Fatalf("%v: got %+v and %v, want the management cluster at %s", c.args, got, err, c.want)
		}
		if settings := strings.Join(append(got.AutoDiscovery, got.APIGroup, got.APIVersion, got.Architecture), " "); settings != "clusterapi:a=b,c=d cluster.k8s.io v1alpha1 arm64" {
			t.Errorf("%v: got %s", c.args, settings)
		}
	}
}

func TestClusterAPINamesTheFlagAtFault(t *testing.T) {
	for _, flag := range []string{"--clusterapi-cloud-config-authoritative", "--cloud-config=" + filepath.Join(t.TempDir(), "absent")} {
		s, err := flags.Parse([]string{flag})
		if err != nil {
			t.Fatal(err)
		}
		_, err = clusterAPIConfig(s, &rest.Config{}, func() (*rest.Config, error) { return nil, rest.ErrNotInCluster })
		if name, _, _ := strings.Cut(flag, "="); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
