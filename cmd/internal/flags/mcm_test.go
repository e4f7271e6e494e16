package flags

import (
	"slices"
	"strings"
	"testing"
)

// gardenerArguments has every flag that Gardener can give a cluster's autoscaler, and those that its fork adds.
const gardenerArguments = `--address=:8085 --kubeconfig=/var/run/kubeconfig --cloud-provider=mcm --stderrthreshold=info
	--skip-nodes-with-system-pods=false --skip-nodes-with-local-storage=false --expendable-pods-priority-cutoff=-10
	--balance-similar-node-groups=true --ignore-taint=node.gardener.cloud/critical-components-not-ready
	--expander=priority,least-waste --max-graceful-termination-sec=600 --max-node-provision-time=20m0s
	--initial-node-group-backoff-duration=5m0s --max-node-group-backoff-duration=30m0s --node-group-backoff-reset-timeout=3h0m0s
	--scale-down-utilization-threshold=0.500000 --scale-down-unneeded-time=30m0s --scale-down-delay-after-add=1h0m0s
	--scale-down-delay-after-delete=0s --scale-down-delay-after-failure=3m0s --scan-interval=10s
	--ignore-daemonsets-utilization=false --v=0 --max-scale-down-parallelism=10 --max-drain-parallelism=1
	--new-pod-scale-up-delay=0s --max-nodes-total=0 --emit-per-nodegroup-metrics=false --max-binpacking-time=5m0s
	--startup-taint=booting --status-taint=ailing --max-total-unready-percentage=100
	--nodes=0:3:shoot--dev--one.shoot--dev--one-web-z1 --nodes=0:0:shoot--dev--one.shoot--dev--one-web-z2
	--control-apiserver-qps=50 --control-apiserver-burst=60 --target-apiserver-qps=7.5 --target-apiserver-burst=8 --min-resync-period=2h`

func TestGardenersArgumentsAreAccepted(t *testing.T) {
	got := mustParse(t, strings.Fields(gardenerArguments)...)
	if want := (MCM{Control: Rate{50, 60}, Target: Rate{7.5, 8}}); got.MCM != want {
		t.Errorf("got %+v, want %+v", got.MCM, want)
	}
	if want := []string{"node.gardener.cloud/critical-components-not-ready", "booting"}; !slices.Equal(got.Health.StartupTaints, want) || len(got.Nodes) != 2 {
		t.Errorf("got start-up taints %v and groups %v", got.Health.StartupTaints, got.Nodes)
	}
}
