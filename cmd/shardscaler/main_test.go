package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func kubeconfig(t *testing.T, server string) string {
	t.Helper()
	return write(t, `{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "`+server+`"}}],
		"contexts": [{"name": "test", "context": {"cluster": "test"}}]}`)
}

func TestCommandsThatSucceed(t *testing.T) {
	for args, want := range map[string]string{
		"--version":  "shardscaler ",
		"--help":     "--max-nodes-total",
		"validate -": "valid: named shards 1, group rules 0, headroom rules 0, disruption budgets 0",
		"validate ../../docs/examples/config.yaml": "valid: ",
	} {
		var out strings.Builder
		err := runAs(t.Context(), "shardscaler", strings.Fields(args), strings.NewReader("shards:\r\n  blue: {mode: paused}\r\n"), &out)
		if err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %q and %v, want %q", args, out.String(), err, want)
		}
	}
}

func TestNoSavingNamesTheSettingThatNarrowedTheSearch(t *testing.T) {
	for flag, want := range map[string]string{
		"--min-saving=20%":          "Remedy: lower the group's minSaving",
		"--max-drain-parallelism=0": "Remedy: raise --max-drain-parallelism",
		"--max-nodes-total=3":       "Remedy: raise the cluster's limit",
		"--expander=priority":       "Remedy: raise the priority of a cheaper group",
	} {
		var out strings.Builder
		err := runAs(t.Context(), "shardscaler", []string{"cost", "-f", "../../docs/examples/shop.yaml", flag}, nil, &out)
		if err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %q and %v, want %q", flag, out.String(), err, want)
		}
	}
}

func TestFaultsOfTheSetUpAreNamed(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	stopped := httptest.NewServer(nil)
	stopped.Close()
	bare := httptest.NewServer(http.NotFoundHandler())
	defer bare.Close()
	cluster := "--kubeconfig=" + kubeconfig(t, stopped.URL)
	const sim = " --cloud-provider=sim --cloud-config=../../docs/examples/sim.yaml"

	for args, want := range map[string]string{
		"dmeo":                               `unknown command "dmeo"`,
		"validate":                           "usage: shardscaler validate FILE",
		"validate missing.yaml":              "missing.yaml: no such file",
		"validate " + write(t, "shrads: {}"): `"shards"`,
		sim:                                  "give --kubeconfig",
		"--kubeconfig=missing" + sim:         "--kubeconfig: stat missing",
		cluster:                              "--cloud-provider is",
		cluster + " --cloud-provider=sim":    "needs --cloud-config",
		cluster + " --cloud-provider=externalgrpc --cloud-config=missing": "--cloud-config: ",
		cluster + sim + " --expander=cheapest":                            `unknown expander "cheapest"`,
		cluster + sim:                                                     "cannot use the API server at " + stopped.URL,
		"--kubeconfig=" + kubeconfig(t, bare.URL) + sim:                   `namespace "kube-system", for the shared state, does not exist`,
	} {
		err := runAs(t.Context(), "shardscaler", strings.Fields(args), nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
