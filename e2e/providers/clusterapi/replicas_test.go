//go:build e2e

package clusterapi

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/e2e/internal/harness"
	"github.com/shardscaler/shardscaler/e2e/internal/poll"
	"github.com/shardscaler/shardscaler/e2e/providers/internal/manage"
	"github.com/shardscaler/shardscaler/e2e/providers/internal/roundtrip"
)

func (g *group) flags(management string, more ...string) []string {
	return append([]string{"--cloud-provider=clusterapi", "--cloud-config=" + management, "--node-group-auto-discovery=" + g.filter()}, more...)
}

func (g *group) makesTheRoundTrip() {
	roundtrip.StartReplicas(g.workload, g.flags(g.kubeconfig)...)
	roundtrip.Play(g.T, g.workload, roundtrip.Group{Selector: map[string]string{groupLabel: g.Namespace}, Size: g.size})
}

// survivesACrash kills a replica that has marked one machine and is about to lower replicas. That machine is then
// needed again, and another is emptied. Were both marked, the controller would remove the first, by its name.
func (g *group) survivesACrash() {
	g.resize(2)
	var nodes []string
	poll.Eventually(g, "two nodes", func() error {
		nodes, _ = g.machines()
		return g.hasExactly(2, nodes...)
	})
	first, second := nodes[0], nodes[1]
	g.occupy(second)

	management, resizing := g.swallowResizes()
	crashing := g.startLoneReplica(management)
	poll.Eventually(g, "the replica to send a new size", func() error {
		if !resizing.Load() {
			return errors.New("none sent")
		}
		return nil
	})
	crashing.Signal(syscall.SIGKILL)
	crashing.Wait()
	if _, marked := g.machines(); !slices.Equal(marked, []string{first}) || g.size() != 2 {
		g.Fatalf("the crash left size %d and marks on %v, want 2 and %s", g.size(), marked, first)
	}

	g.occupy(first)
	g.vacate(second)
	g.startLoneReplica(g.kubeconfig, "--settle-time=10s")
	onlyTheFirst := func() error { return g.hasExactly(1, first) }
	poll.Eventually(g, "only the emptied machine to go", onlyTheFirst)
	poll.Consistently(g, quietTime, "the needed machine to stay", onlyTheFirst)

	g.vacate(first)
}

func (g *group) startLoneReplica(management string, more ...string) *harness.Replica {
	return g.workload.StartReplica("lone", g.flags(management, append(more, "--leader-elect=false", "--scan-interval=1s",
		"--scale-down-unneeded-time=1s", "--scale-down-delay-after-add=0s", "--scale-down-delay-after-failure=0s", "--node-delete-delay-after-taint=0s")...)...)
}

// swallowResizes returns the kubeconfig of a proxy that passes on all requests but those, and says when it has had one.
func (g *group) swallowResizes() (kubeconfig string, swallowed *atomic.Bool) {
	config, swallowed := g.management(), new(atomic.Bool)
	server, err := url.Parse(config.Host)
	g.Must(err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.Transport, err = rest.TransportFor(config)
	g.Must(err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, "/scale") {
			swallowed.Store(true)
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		forward.ServeHTTP(w, request.WithContext(g.Context())) // A watch must not outlast the test.
	}))
	g.Cleanup(proxy.Close)
	kubeconfig = filepath.Join(g.TempDir(), "kubeconfig")
	content := fmt.Appendf(nil, "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", proxy.URL)
	g.Must(os.WriteFile(kubeconfig, content, 0o600))
	return kubeconfig, swallowed
}

// occupy puts a pod on a node, whatever its taints. The pod has no controller, so it may not be moved.
func (g *group) occupy(node string) {
	manage.In(g.T, g.workload, g.workload.Namespace).Create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %[1]s},
  spec: {nodeName: %[1]s, terminationGracePeriodSeconds: 0, containers: [{name: main, image: none}]}}`, node))
}

// vacate fails if the pod has not survived.
func (g *group) vacate(node string) {
	g.Must(g.workload.Client.CoreV1().Pods(g.workload.Namespace).Delete(g.Context(), node, metav1.DeleteOptions{}))
}

func (g *group) hasExactly(size int, names ...string) error {
	list, err := g.workload.Client.CoreV1().Nodes().List(g.Context(), metav1.ListOptions{LabelSelector: groupLabel + "=" + g.Namespace})
	if err != nil {
		return err
	}
	var nodes []string
	for _, node := range list.Items {
		nodes = append(nodes, node.Name)
	}
	if machines, _ := g.machines(); g.size() != size || len(names) != size || !slices.Equal(machines, names) || !slices.Equal(nodes, names) {
		return fmt.Errorf("size %d, machines %v and nodes %v", g.size(), machines, nodes)
	}
	return nil
}
