package mcm

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

func (s *seed) editPool(group, nodeTemplate string) {
	s.Helper()
	s.edit(machineDeployments, group, "spec: {template: {spec: {nodeTemplate: "+nodeTemplate+"}}}")
}

func (s *seed) describe(p provider.Provider) provider.Description {
	s.Helper()
	description, err := p.Describe(s.Context(), "web")
	expect.NoError(s, err)
	return description
}

func TestMalformedGroupsAreReportedAndSpoilNoOther(t *testing.T) {
	onSeed(t, func(s *seed) {
		for _, name := range []string{"with.dots", "classless", "unlabelled", "coreless", "garbled", "typo"} {
			s.addGroup(name)
		}
		s.edit(machineDeployments, "classless", `spec: {template: {spec: {class: {name: gone}}}}`)
		s.edit(machineDeployments, "unlabelled", `spec: {template: {metadata: {labels: {name: web}}}}`)
		s.edit(machineClasses, "coreless", `nodeTemplate: {capacity: {cpu: null}}`)
		s.edit(machineClasses, "garbled", `nodeTemplate: {capacity: {memory: lots}}`)
		s.editPool("typo", `{spec: {taints: none}}`)
		want := [][3]string{
			{"0:1:bare", "bare", "as shoot.NAME"},
			{"1:5:shoot.web", "web", "1 to 5"},
			{"0:2:shoot.with.dots", "with.dots", "0 to 2"},
			{"0:1:other.web", "other.web", "share one namespace"},
			{"0:1:shoot.absent", "absent", "shoot/absent does not exist"},
			{"0:1:shoot.classless", "classless", `MachineClass "gone" does not exist`},
			{"0:1:shoot.unlabelled", "unlabelled", "needs name=unlabelled"},
			{"0:1:shoot.coreless", "coreless", "needs cpu and memory"},
			{"0:1:shoot.garbled", "garbled", "quantities must match"},
			{"0:1:shoot.typo", "typo", "its MachineDeployment: "},
		}
		specs := []string{"0:0:shoot.hidden"}
		for _, w := range want {
			specs = append(specs, w[0])
		}
		groups, err := s.open(specs...).Groups(s.Context())
		if err != nil || len(groups) != len(want) {
			s.Fatalf("got %+v, %v", groups, err)
		}
		for i, g := range groups {
			got := fmt.Sprintf("%d to %d", g.Min, g.Max)
			if g.Err != nil {
				got = g.Err.Error()
			}
			if g.ID != want[i][1] || !strings.Contains(got, want[i][2]) {
				s.Errorf("%s: got group %s, %q; want %s, %q", want[i][0], g.ID, got, want[i][1], want[i][2])
			}
		}
	})
}

func TestUnusableArgumentsAreRefused(t *testing.T) {
	for _, groups := range [][]string{nil, {"0:3:web"}, {"shoot.web"}, {"3:1:shoot.web"}} {
		if _, err := New(t.Context(), Config{Control: &rest.Config{}, Target: &rest.Config{}, Nodes: groups}); err == nil || !strings.Contains(err.Error(), "--nodes") {
			t.Errorf("%q: got %v, want an error about --nodes", groups, err)
		}
	}
}

func TestAFailingWatchIsNamedAndThenMends(t *testing.T) {
	onSeed(t, func(s *seed) {
		granted := time.Now().Add(time.Minute)
		s.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/machines") && time.Now().Before(granted) {
				return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
			}
			return next.RoundTrip(r)
		}
		p := s.open()
		if _, err := p.Groups(s.Context()); err == nil || !strings.HasPrefix(err.Error(), "watching Machines: ") {
			s.Errorf("got %v, want the watch's error", err)
		}
		if reading, err := p.Read(s.Context(), "web"); err == nil {
			s.Errorf("got %+v without knowing the machines", reading)
		}
		time.Sleep(3 * time.Minute)
		if reading := s.read(p); len(reading.Instances) != 3 {
			s.Errorf("got %+v, want three machines", reading)
		}
	})
}

func TestSettingsComeFromTheGroupOrItsWorkerPool(t *testing.T) {
	onSeed(t, func(s *seed) {
		p := s.open()
		s.editPool("web", `{metadata: {labels: {shardscaler.dev/shard: blue, shardscaler.dev/mode: up-only}, annotations: {
  autoscaler.gardener.cloud/ignore-daemonsets-utilization: "True", autoscaler.gardener.cloud/scale-down-unneeded-time: 1m,
  autoscaler.gardener.cloud/scale-down-unready-time: 2m}}}`)
		s.edit(machineDeployments, "web", `metadata: {labels: {shardscaler.dev/mode: evacuate}, annotations: {
  autoscaler.gardener.cloud/scale-down-utilization-threshold: "0.3", autoscaler.gardener.cloud/scale-down-gpu-utilization-threshold: "0.4",
  autoscaler.gardener.cloud/scale-down-unneeded-time: 10m0s, autoscaler.gardener.cloud/scale-down-unready-time: "",
  autoscaler.gardener.cloud/max-node-provision-time: soon}}`)

		groups, err := p.Groups(s.Context())
		if want := (provider.Group{ID: "web", Max: 9, Pin: "blue", Mode: "evacuate"}); err != nil || groups[0] != want {
			s.Errorf("got %+v, %v; want %+v", groups, err, want)
		}
		got := s.describe(p)
		want := provider.Options{
			IgnoreDaemonSetsUtilization: new(true), ScaleDownUtilizationThreshold: new(0.3), ScaleDownGPUUtilizationThreshold: new(0.4),
			ScaleDownUnneededTime: &metav1.Duration{Duration: 10 * time.Minute}, ScaleDownUnreadyTime: &metav1.Duration{Duration: 2 * time.Minute},
		}
		if diff := cmp.Diff(want, got.Options); diff != "" {
			s.Errorf("(-want +got):\n%s", diff)
		}
		if got.Warning == nil || !strings.Contains(got.Warning.Error(), "max-node-provision-time") {
			s.Errorf("got warning %v, want one of the malformed time", got.Warning)
		}
	})
}

func TestTemplate(t *testing.T) {
	onSeed(t, func(s *seed) {
		p := s.open()
		s.edit(machineClasses, "web", `nodeTemplate: {architecture: arm64, capacity: {gpu: 2, example.com/fpga: 1}, virtualCapacity: {example.com/seats: 7}}`)
		s.editPool("web", `{metadata: {labels: {team: shop}}, spec: {taints: [{key: shop, effect: NoSchedule}]}}`)
		var want corev1.Node
		expect.NoError(s, yaml.UnmarshalStrict([]byte(`
metadata:
  labels: {team: shop, worker.gardener.cloud/pool: web, kubernetes.io/arch: arm64,
    kubernetes.io/os: linux, node.kubernetes.io/instance-type: large,
    topology.kubernetes.io/region: north, topology.kubernetes.io/zone: north-1}
spec: {taints: [{key: shop, effect: NoSchedule}]}
status:
  capacity: &all {cpu: 4, memory: 16Gi, pods: 110, nvidia.com/gpu: 2, example.com/fpga: 1, example.com/seats: 7}
  allocatable: *all`), &want))
		check := func(when string) {
			s.Helper()
			if diff := cmp.Diff(&want, s.describe(p).Template); diff != "" {
				s.Errorf("%s (-want +got):\n%s", when, diff)
			}
		}
		check("from the class")

		const sibling = `{metadata: {labels: {worker.gardener.cloud/pool: %s, node.kubernetes.io/instance-type: %s, topology.kubernetes.io/zone: north-2}},
  status: {capacity: {memory: 15Gi, pods: 64, nvidia.com/gpu: 0, example.com/seats: 1}, allocatable: {cpu: 3900m, memory: 14Gi, pods: 64}}}`
		s.create(nodes, "Node", "other-pool", fmt.Sprintf(sibling, "batch", "large"))
		s.create(nodes, "Node", "other-type", fmt.Sprintf(sibling, "web", "small"))
		check("with unlike nodes")

		s.create(nodes, "Node", "other-zone", fmt.Sprintf(sibling, "web", "large"))
		expect.NoError(s, yaml.Unmarshal([]byte(`{capacity: {memory: 15Gi, pods: 64}, allocatable: {cpu: 3900m, memory: 14Gi, pods: 64}}`), &want.Status))
		check("with a sibling")

		s.edit(machineClasses, "web", `nodeTemplate: null`)
		if got := s.describe(p).Template; got != nil {
			s.Errorf("got %v from a class that describes no node", got)
		}
	})
}
