package serve

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/shardscaler/shardscaler/cmd/internal/flags"
	"github.com/shardscaler/shardscaler/provider/sim/memapi"
)

// The simulated cloud stores a group, and makes its Nodes, when it is first read.
func TestADryRunsProviderWritesNothingWhenItIsRead(t *testing.T) {
	for dryRun, want := range map[bool]int{false: 1, true: 0} {
		server := memapi.New()
		defer server.Close()
		s, err := flags.Parse([]string{"--cloud-provider=sim", "--cloud-config=../../../docs/examples/sim.yaml", fmt.Sprint("--dry-run=", dryRun)})
		if err != nil {
			t.Fatal(err)
		}
		cloud, err := openProvider(t.Context(), s, server.Config())
		if err != nil {
			t.Fatal(err)
		}
		_, readErr := cloud.Read(t.Context(), "small")
		stored, err := kubernetes.NewForConfigOrDie(server.Config()).CoreV1().ConfigMaps(s.Election.Namespace).List(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if len(stored.Items) != want {
			t.Errorf("--dry-run=%t: got %d ConfigMaps (%v), want %d", dryRun, len(stored.Items), readErr, want)
		}
	}
}
