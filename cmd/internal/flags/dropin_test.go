package flags

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/loop/config"
)

const theirFlags = "testdata/cluster-autoscaler.args"

func readArgs(t *testing.T, path string) (args []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			args = append(args, strings.Fields(line)...)
		}
	}
	return args
}

// parse undoes what the arguments do to klog when the test ends.
func parse(t *testing.T, args ...string) (*Settings, error) {
	t.Cleanup(klog.CaptureState().Restore)
	return Parse(args)
}

func mustParse(t *testing.T, args ...string) *Settings {
	t.Helper()
	s, err := parse(t, args...)
	if err != nil {
		t.Fatalf("%.200s: %v", strings.Join(args, " "), err)
	}
	return s
}

func TestClusterAutoscalersDefaultsAreOurs(t *testing.T) {
	theirs, ours := readArgs(t, theirFlags), mustParse(t)
	ours.API.QPS, ours.API.Burst = 5, 10
	ours.Buffers = config.Buffers{}
	for _, args := range [][]string{theirs, slices.Concat(theirs, theirs)} {
		got := mustParse(t, args...)
		if len(got.Logging.Warnings) > 0 || len(got.Nodes)+len(got.AutoDiscovery) > 0 || got.API != ours.API || got.Address != ours.Address {
			t.Errorf("got %+v", got)
		}
		if diff := cmp.Diff(ours.Options, got.Options, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("(-ours +theirs):\n%s", diff)
		}
	}
}

func TestADefaultMayBeSpeltInAnyWay(t *testing.T) {
	got := mustParse(t, strings.Fields(`--enable-provisioning-requests=False --capacity-quotas-enabled=0 --scheduler-config-file=
		--max-binpacking-time=300s --scale-down-candidates-pool-ratio=0.10 --predicate-parallelism=+4 --frequent_loops_enabled
		--node-deletion-batcher-interval=0 --stderrthreshold=INFO`)...)
	if len(got.Logging.Warnings) > 0 {
		t.Errorf("got warnings %q", got.Logging.Warnings)
	}
}

func TestAGraceAtItsDefaultYieldsToPriorities(t *testing.T) {
	want := []config.Band{{Priority: 5, MaxGrace: 20 * time.Second}}
	for _, args := range []string{
		"--drain-priority-config=5:20 --max-graceful-termination-sec=600", "--max-graceful-termination-sec=0600 --drain-priority-config=5:20",
	} {
		if got := mustParse(t, strings.Fields(args)...).Eviction.Bands; !slices.Equal(got, want) {
			t.Errorf("%s: got %v", args, got)
		}
	}
}

func TestEachIgnoredFlagGetsOneWarning(t *testing.T) {
	got := mustParse(t, "--force-ds", "--scale-down-non-empty-candidates-count=-1", "--force-ds=true", "--max-nodes-total=5").Logging.Warnings
	want := []string{
		"--force-ds has no effect on shardscaler. A new node is always counted with the DaemonSets that would run there.",
		"--scale-down-non-empty-candidates-count has no effect on shardscaler. Every pass of scale-down considers every node.",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestUnsafeAndWrongFlagsAreRefusedByName(t *testing.T) {
	for _, arg := range []string{
		"--scheduler-config-file=profiles.yaml",
		"--logging-format=xml", "--log-flush-frequency=0s", "--max-binpacking-time=soon",
		"--status-config-map-name=Status", "--leader-elect-resource-name=a/b", "--leader-elect-resource-namespace=a.b",
	} {
		name, _, _ := strings.Cut(arg, "=")
		if _, err := Parse([]string{arg}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want an error that names it", arg, err)
		}
	}
}

func TestDropInFlagsReachTheirSettings(t *testing.T) {
	got := mustParse(t, strings.Fields(`--leader-elect-resource-name=ca --leader-elect-resource-namespace=old --profiling
		--write-status-configmap=false --status-config-map-name=mine --scale-up-from-zero=false --bypassed-scheduler-names=a,b
		--emit-per-nodegroup-metrics`)...)
	want := mustParse(t).Options
	want.Guard, want.Status = config.Guard{Lease: "ca", Namespace: "old"}, config.Status{ConfigMap: "mine"}
	want.Health.NeedsReadyNode, want.Demand.Bypassed, want.PerGroupMetrics = true, []string{"a", "b"}, true
	if diff := cmp.Diff(want, got.Options); diff != "" || !got.Profiling {
		t.Errorf("profiling %t (-want +got):\n%s", got.Profiling, diff)
	}
}

func TestTheGRPCExpandersFlagsNeedItInTheChain(t *testing.T) {
	server := []string{"--grpc-expander-url=expander:7000", "--grpc-expander-cert=ca.crt"}
	if got := mustParse(t, server...).Logging.Warnings; len(got) != 2 || !strings.Contains(got[0], "--grpc-expander-url has no effect without grpc in --expander") {
		t.Errorf("got warnings %q", got)
	}
	got := mustParse(t, append(server, "--expander=priority,grpc")...)
	if len(got.Logging.Warnings) > 0 || got.ScaleUp.GRPC != (config.GRPCExpander{URL: "expander:7000", Cert: "ca.crt"}) {
		t.Errorf("got %+v, and warnings %q", got.ScaleUp.GRPC, got.Logging.Warnings)
	}
}

func TestRealDeploymentsStart(t *testing.T) {
	for name, wantIgnored := range map[string][]string{
		"gardener": nil, "eks-discovery": nil, "eks-static": nil,
		"helm": {"--leader-elect-resource-lock"}, "openshift": {"--record-duplicated-events"},
	} {
		var ignored []string
		for _, warning := range mustParse(t, readArgs(t, filepath.Join("testdata", "deployments", name+".args"))...).Logging.Warnings {
			ignored = append(ignored, strings.Fields(warning)[0])
		}
		if !slices.Equal(ignored, wantIgnored) {
			t.Errorf("%s: %q are ignored, want %q", name, ignored, wantIgnored)
		}
	}
}

func TestTheLogsThresholdIsClusterAutoscalers(t *testing.T) {
	for args, want := range map[string]int{"": 2, "--legacy-stderr-threshold-behavior=false": 2, "--stderrthreshold=warning": 1} {
		t.Run(args, func(t *testing.T) {
			stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
			if err != nil {
				t.Fatal(err)
			}
			defer stderr.Close()
			defer func(usual *os.File) { os.Stderr = usual }(os.Stderr)
			os.Stderr = stderr
			mustParse(t, strings.Fields(args)...)
			klog.Info("routine")
			klog.Warning("trouble")
			if logs, _ := os.ReadFile(stderr.Name()); bytes.Count(logs, []byte("\n")) != want {
				t.Errorf("got %q, want %d lines", logs, want)
			}
		})
	}
}

func TestJSONLogsHaveKubernetesKeys(t *testing.T) {
	var logs bytes.Buffer
	mustParse(t, "--logging-format=json", "-v=2", "--regional").Logging.Start(&logs)
	log := klog.FromContext(t.Context())
	log.V(2).Info("detail", "pod", "web")
	log.V(3).Info("too much detail")
	log.Error(errors.New("broken"), "fault")

	type line struct {
		Msg, Pod, Err string
		V             *int
		TS            float64
	}
	var got []line
	for text := range bytes.Lines(logs.Bytes()) {
		var l line
		if err := json.Unmarshal(text, &l); err != nil || time.Since(time.UnixMilli(int64(l.TS))).Abs() > time.Hour {
			t.Errorf("%s: %v, or a wrong time", text, err)
		}
		l.TS, l.Msg = 0, strings.Fields(l.Msg)[0]
		got = append(got, l)
	}
	want := []line{{Msg: "--regional", V: new(0)}, {Msg: "detail", Pod: "web", V: new(2)}, {Msg: "fault", Err: "broken"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
