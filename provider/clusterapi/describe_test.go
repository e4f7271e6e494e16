package clusterapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube/kubetest"
)

func (c *cluster) addInfrastructure(api string) {
	c.create(templateKind, "large", `spec: {}`)
	c.setStatus(templateKind, "large", `{capacity: {cpu: 4, memory: 16Gi, nvidia.com/gpu: "1"}, nodeInfo: {architecture: arm64}}`)
	c.edit(deploymentKind, "web", `spec: {template: {spec: {infrastructureRef: {`+api+`, kind: TestMachineTemplate, name: large}}}}`)
}

func (c *cluster) describeWith(annotations map[string]string) provider.Description {
	c.Helper()
	for name, value := range annotations {
		c.annotate(deploymentKind, "web", capacityPrefix+name, value)
	}
	config := c.config()
	config.Architecture = "s390x"
	description, err := c.openWith(c.Context(), config).Describe(c.Context(), web)
	expect.NoError(c, err)
	return description
}

func (c *cluster) expectTemplate(d provider.Description, manifest string) {
	c.Helper()
	want := &corev1.Node{}
	expect.NoError(c, yaml.UnmarshalStrict([]byte(manifest), want))
	want.Status.Allocatable = want.Status.Capacity
	if diff := cmp.Diff(want, d.Template); diff != "" || d.Warning != nil {
		c.Error(diff, d.Warning)
	}
}

func TestTheDefaultArchitectureIsOneThatNodesHave(t *testing.T) {
	for given, want := range map[string]string{"": "amd64", "x86_64": "amd64", "arm64": "arm64"} {
		if got := knownArchitecture(given); got != want {
			t.Errorf("got %q for %q, want %q", got, given, want)
		}
	}
}

func TestTemplateFromTheInfrastructure(t *testing.T) {
	eachCase(t, map[string]string{"v1beta2": "apiGroup: " + infraAPI.Group, "v1beta1": "apiVersion: " + infraAPI.String()}, func(c *cluster, api string) {
		c.addInfrastructure(api)
		c.expectTemplate(c.describeWith(map[string]string{"memory": "15Gi"}), `
metadata: {labels: {kubernetes.io/arch: arm64, kubernetes.io/os: linux}}
status: {capacity: {cpu: 4, memory: 15Gi, nvidia.com/gpu: 1, pods: 110}}`)
	})
}

func TestTemplateFromAnnotations(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.edit(deploymentKind, "web", `spec: {template: {
  metadata: {labels: {stays: "on", evilnode.cluster.x-k8s.io/a: b, node-role.kubernetes.io/web: "", my.node.cluster.x-k8s.io/tier: old}},
  spec: {metadata: {labels: {node-restriction.kubernetes.io/pci: "true"}},
    taints: [{key: a, value: old, effect: NoSchedule, propagation: Always}, {key: a, effect: NoExecute}]}}}`)
		d := c.describeWith(map[string]string{
			"cpu": "4", "memory": " 16G\n", "ephemeral-disk": "100Gi", "maxPods": "58", "gpu-type": "amd.com/gpu", "gpu-count": "2",
			"labels": "my.node.cluster.x-k8s.io/tier=new,\r\n  empty=,", "taints": "a=new:NoSchedule, b:PreferNoSchedule",
			"dra-driver": "gpu.test", "csi-driver": "ebs = 25, nfs=0",
		})
		c.expectTemplate(d, `
metadata: {labels: {kubernetes.io/arch: s390x, kubernetes.io/os: linux, node-role.kubernetes.io/web: "",
  my.node.cluster.x-k8s.io/tier: new, node-restriction.kubernetes.io/pci: "true", empty: ""}}
spec: {taints: [{key: a, effect: NoExecute}, {key: a, value: new, effect: NoSchedule}, {key: b, effect: PreferNoSchedule}]}
status: {capacity: {cpu: 4, memory: 16G, ephemeral-storage: 100Gi, pods: 58, amd.com/gpu: 2}}`)
		if len(d.Devices) != 1 || d.Devices[0].Driver != "gpu.test" || len(d.Devices[0].Devices) != 2 || !cmp.Equal(d.AttachLimits, map[string]int{"ebs": 25}) {
			c.Errorf("got devices %v and limits %v", d.Devices, d.AttachLimits)
		}
	})
}

func TestMalformedAnnotationsAreNamedAndLeftOut(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.addInfrastructure("apiGroup: " + infraAPI.Group)
		c.annotate(deploymentKind, "web", "cluster.x-k8s.io/autoscaling-options-scaledownunneededtime", "soon")
		c.annotate(deploymentKind, "web", "cluster.x-k8s.io/autoscaling-options-scaledownutilizationthreshold", "0.7")
		d := c.describeWith(map[string]string{
			"cpu": "-2", "memory": "16GB", "labels": "bare,good=yes", "taints": "a=b:Never", "csi-driver": "ebs", "dra-driver": "gpu.test", "gpu-count": "1000000000",
		})
		for _, want := range []string{`cpu has "-2"`, `"16GB"`, `"bare"`, `"a=b:Never"`, `"ebs"`, `"1000000000"`, `"soon"`} {
			if d.Warning == nil || !strings.Contains(d.Warning.Error(), want) {
				c.Errorf("got the warning %v, want it to name %s", d.Warning, want)
			}
		}
		if node := d.Template; node.Status.Capacity.Cpu().Value() != 4 || node.Labels["good"] != "yes" || node.Spec.Taints != nil || *d.Options.ScaleDownUtilizationThreshold != 0.7 {
			c.Errorf("got %+v", d)
		}
	})
}

func TestAnInfrastructureTemplateThatCannotBeRead(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.addInfrastructure("apiGroup: " + infraAPI.Group)
		code := http.StatusForbidden
		c.intercept(func(request *http.Request, send kubetest.Transport) (*http.Response, error) {
			if strings.HasSuffix(request.URL.Path, "/large") {
				return answer(code, "")
			}
			return send(request)
		})
		if d := c.describeWith(nil); d.Template != nil || d.Warning == nil || !strings.Contains(d.Warning.Error(), "testmachinetemplates") {
			c.Errorf("got %+v, want no template and a warning that says why", d)
		}
		c.annotate(deploymentKind, "web", minKey, "1")
		if d := c.describeWith(nil); d.Warning != nil {
			c.Errorf("got %v for a group that is never empty", d.Warning)
		}
		if d := c.describeWith(map[string]string{"cpu": "2", "memory": "4Gi"}); d.Template == nil {
			c.Error("got no template from the annotations")
		}
		code = http.StatusServiceUnavailable
		if d, err := c.open().Describe(c.Context(), web); err == nil {
			c.Errorf("got %+v, which would replace a fuller template", d)
		}
	})
}

func TestDescribingAgainCostsOneRequest(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.addInfrastructure("apiGroup: " + infraAPI.Group)
		p := c.open()
		_, err := p.Describe(c.Context(), web)
		expect.NoError(c, err)
		var paths []string
		c.intercept(func(request *http.Request, send kubetest.Transport) (*http.Response, error) {
			paths = append(paths, request.URL.Path)
			return send(request)
		})
		if d, err := p.Describe(c.Context(), web); err != nil || d.Template == nil || len(paths) != 1 {
			c.Errorf("got %+v and %v, from the requests %v", d, err, paths)
		}
	})
}
