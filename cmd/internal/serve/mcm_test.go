package serve

import (
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/shardscaler/shardscaler/cmd/internal/flags"
)

func TestMCMFindsItsTwoClusters(t *testing.T) {
	// Nothing connects to these: a cluster is told by the path in its address.
	const server = "https://127.0.0.1/"
	kubeconfig := func(cluster string) string {
		if cluster == "" || cluster == "missing" {
			return cluster
		}
		file := filepath.Join(t.TempDir(), "kubeconfig")
		err := clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters: map[string]*clientcmdapi.Cluster{"c": {Server: server + cluster}},
			Contexts: map[string]*clientcmdapi.Context{"c": {Cluster: "c"}}, CurrentContext: "c",
		}, file)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	for name, c := range map[string]struct {
		inPod                               bool
		cloudConfig, controlEnv, targetEnv  string
		wantControl, wantTarget, wantErrors string
	}{
		"as Gardener deploys it":       {inPod: true, targetEnv: "shoot", wantControl: "pod", wantTarget: "shoot"},
		"the pod wins over the env":    {inPod: true, controlEnv: "seed", wantControl: "pod", wantTarget: "main"},
		"the flag wins over the pod":   {inPod: true, cloudConfig: "seed", wantControl: "seed", wantTarget: "main"},
		"outside a pod":                {controlEnv: "seed", targetEnv: "shoot", wantControl: "seed", wantTarget: "shoot"},
		"one cluster":                  {wantControl: "main", wantTarget: "main"},
		"a missing control kubeconfig": {controlEnv: "missing", wantErrors: "CONTROL_KUBECONFIG: "},
		"a missing target kubeconfig":  {targetEnv: "missing", wantErrors: "TARGET_KUBECONFIG: "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CONTROL_KUBECONFIG", kubeconfig(c.controlEnv))
			t.Setenv("TARGET_KUBECONFIG", kubeconfig(c.targetEnv))
			t.Setenv("CONTROL_NAMESPACE", "shoot--dev--one")
			settings := &flags.Settings{CloudConfig: kubeconfig(c.cloudConfig), MCM: flags.MCM{Control: flags.Rate{QPS: 5}, Target: flags.Rate{QPS: 6}}}
			api := &rest.Config{Host: server + "main", QPS: 7}
			got, err := mcmConfig(settings, api, func() (*rest.Config, error) {
				if c.inPod {
					return &rest.Config{Host: server + "pod"}, nil
				}
				return nil, rest.ErrNotInCluster
			})
			switch {
			case err != nil:
				if c.wantErrors == "" || !strings.HasPrefix(err.Error(), c.wantErrors) {
					t.Error(err)
				}
			case got.Control.Host != server+c.wantControl || got.Target.Host != server+c.wantTarget || got.Namespace != "shoot--dev--one":
				t.Errorf("got control %s, target %s and namespace %s", got.Control.Host, got.Target.Host, got.Namespace)
			case got.Control.QPS != 5 || got.Target.QPS != 6 || api.QPS != 7:
				t.Errorf("got rates %v, %v and %v, want 5, 6 and 7", got.Control.QPS, got.Target.QPS, api.QPS)
			}
		})
	}
}
