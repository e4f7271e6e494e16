package aws

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

const (
	templateVersions = "DescribeLaunchTemplateVersions"
	instanceTypes    = "DescribeInstanceTypes"
	matchTypes       = "GetInstanceTypesFromInstanceRequirements"
)

var fromTemplate = element("LaunchTemplate", element("LaunchTemplateId", "lt-1"), element("LaunchTemplateName", "base"), element("Version", "$Latest"))

func templateWith(data ...any) string {
	return element("launchTemplateVersionSet", element("item", element("launchTemplateData", data...)))
}

func describe(t *testing.T, p provider.Provider) provider.Description {
	t.Helper()
	description, err := p.Describe(t.Context(), "g")
	expect.NoError(t, err)
	return description
}

func hardware(node *corev1.Node) string {
	if node == nil {
		return "none"
	}
	has := node.Status.Allocatable
	return fmt.Sprint(node.Labels[corev1.LabelInstanceTypeStable], " ", node.Labels[corev1.LabelArchStable], " ", has.Cpu(), " ", has.Memory(), " ", has.Name(gpuResource, ""))
}

func TestWhereTheInstanceTypeComesFrom(t *testing.T) {
	requirements := element("InstanceRequirements", element("VCpuCount", element("Min", 8)), element("MemoryMiB", element("Min", 4096)),
		element("AcceleratorCount", element("Min", 2)), element("AllowedInstanceTypes", element("member", "g4dn.*")))
	ownRequirements := element("instanceRequirements", element("vCpuCount", element("min", 8)), element("memoryMiB", element("min", 0)))
	for name, test := range map[string]struct {
		group, template, want string
		// asks has parameters that some call must have had.
		asks []string
	}{
		"a launch configuration": {element("LaunchConfigurationName", "old"), "", "c5.large amd64 2 4Gi 0", []string{"LaunchConfigurationNames.member.1=old"}},
		"a launch template":      {fromTemplate, element("instanceType", "m6g.large"), "m6g.large arm64 2 8Gi 0", []string{"LaunchTemplateId=lt-1", "LaunchTemplateVersion.1=%24Latest"}},
		"the first override":     {mixed(element("InstanceType", "p3.8xlarge"), element("InstanceType", "m5.large")), "", "p3.8xlarge amd64 32 244Gi 4", nil},
		"no override":            {mixed(), element("instanceType", "m5.large"), "m5.large amd64 2 8Gi 0", []string{"LaunchTemplateName=base", "LaunchTemplateVersion.1=%24Default"}},
		"the group's attributes": {
			mixed(requirements), element("instanceType", "m5.large") + element("imageId", "ami-1"), "g4dn.12xlarge amd64 8 4Gi 2",
			[]string{"ImageId.1=ami-1", "ArchitectureType.1=x86_64", "InstanceRequirements.AllowedInstanceType.1=g4dn.%2A", "InstanceRequirements.VCpuCount.Min=8"},
		},
		"the template's attributes": {fromTemplate, ownRequirements + element("imageId", "ami-1"), "g4dn.12xlarge amd64 8 192Gi 4", nil},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, g := newStub(0)
			g.xml = test.group
			s.replies = map[string]string{
				"DescribeLaunchConfigurations": element("LaunchConfigurations", element("member", element("InstanceType", "c5.large"))),
				templateVersions:               templateWith(test.template),
				"DescribeImages":               element("imagesSet", element("item", element("architecture", "x86_64"), element("virtualizationType", "hvm"))),
				matchTypes:                     element("instanceTypeSet", element("item", element("instanceType", "g4dn.12xlarge"))),
			}
			description := describe(t, s.replica(t, Options{Nodes: []string{"0:1:g"}}))
			expect.NoError(t, description.Warning)
			expect.Equal(t, "hardware", hardware(description.Template), test.want)
			var asked string
			for _, call := range s.calls("") {
				asked += call.form.Encode() + "\n"
			}
			for _, parameter := range test.asks {
				if !strings.Contains(asked, parameter) {
					t.Errorf("no %s among:\n%s", parameter, asked)
				}
			}
		})
	}
}

func TestWhereTheSizeComesFrom(t *testing.T) {
	described := element("instanceTypeSet", element("item", element("vCpuInfo", element("defaultVCpus", 6)), element("memoryInfo", element("sizeInMiB", 3072)),
		element("processorInfo", element("supportedArchitectures", element("item", "arm64"))),
		element("gpuInfo", element("gpus", element("item", element("count", 0)), element("item", element("count", 2))))))
	for name, test := range map[string]struct {
		instanceType  string
		static        bool
		fault         http.HandlerFunc
		want, warning string
		calls         int
	}{
		"listed":        {"m5.xlarge", false, nil, "m5.xlarge amd64 4 16Gi 0", "", 0},
		"part of a GPU": {"g6f.large", false, nil, "g6f.large amd64 2 8Gi 1", "", 0},
		"new":           {"z9.new", false, nil, "z9.new arm64 6 3Gi 3", "", 1},
		"static":        {"z9.new", true, nil, "none", "--aws-use-static-instance-list", 0},
		"denied":        {"z9.new", false, failWith(403, "UnauthorizedOperation"), "none", "UnauthorizedOperation", 1},
		"unreachable":   {"z9.new", false, hang, "none", "deadline", 1},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, g := newStub(0)
			g.xml, s.replies[instanceTypes], s.faults[instanceTypes] = mixed(element("InstanceType", test.instanceType)), described, test.fault
			description := describe(t, s.replica(t, Options{AutoDiscovery: anyGroups.AutoDiscovery, UseStaticInstanceList: test.static}))
			expect.Equal(t, "hardware", hardware(description.Template), test.want)
			expect.Equal(t, "calls", len(s.calls(instanceTypes)), test.calls)
			if test.warning != "" {
				mentions(t, description.Warning, "z9.new is not in the built-in list", test.warning)
			}
		})
	}
}

func TestEveryBuiltInSizeIsWhole(t *testing.T) {
	for line := range strings.Lines(builtIn) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		m, listed := builtInSize(strings.Fields(line)[0])
		if !listed || m.cpus <= 0 || m.memoryMiB <= 0 || m.arch != "amd64" && m.arch != "arm64" {
			t.Errorf("got %+v from %q", m, line)
		}
	}
}

func TestTagsAndEKSShapeTheTemplate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(0)
		maps.Copy(g.tags, map[string]string{
			labelTags + "team": "tag", labelTags + "example.com/disk": "ssd", labelTags: "nameless",
			taintTags + "dedicated": "tag:NoSchedule", taintTags + "spot": ":PreferNoSchedule", taintTags + "broken": "NoSchedule",
			resourceTags + "ephemeral-storage": "100Gi", resourceTags + "pods": "58", resourceTags + "cpu": "lots",
			optionTags + "scaledownunneededtime": "90s", optionTags + "scaledownunreadytime": "soon",
			"eks:cluster-name": "prod", "eks:nodegroup-name": "web",
		})
		s.replies["DescribeNodegroup"] = `{"nodegroup": {"nodegroupName": "web", "capacityType": "SPOT", "labels": {"team": "eks"},
			"taints": [{"key": "dedicated", "value": "eks", "effect": "NO_SCHEDULE"}, {"key": "bare", "effect": "NO_EXECUTE"}],
			"tags": {"` + resourceTags + `pods": "29"}}}`
		d := describe(t, s.replica(t, anyGroups))
		expect.Equal(t, "labels", d.Template.Labels, map[string]string{
			"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "m5.xlarge",
			"topology.kubernetes.io/region": region, "topology.kubernetes.io/zone": zone, "topology.ebs.csi.aws.com/zone": zone,
			"eks.amazonaws.com/nodegroup": "web", "eks.amazonaws.com/capacityType": "SPOT", "team": "eks", "example.com/disk": "ssd",
		})
		expect.Equal(t, "taints", d.Template.Spec.Taints, []corev1.Taint{
			{Key: "spot", Effect: "PreferNoSchedule"}, {Key: "dedicated", Value: "eks", Effect: "NoSchedule"}, {Key: "bare", Effect: "NoExecute"},
		})
		has := d.Template.Status.Allocatable
		expect.Equal(t, "resources", fmt.Sprint(has.Cpu(), has.StorageEphemeral(), has.Pods()), "4 100Gi 29")
		declared := d.DeclaredResources
		expect.Equal(t, "declared resources", fmt.Sprint(len(declared), declared.StorageEphemeral(), declared.Pods()), "2 100Gi 29")
		expect.Equal(t, "options", d.Options, provider.Options{ScaleDownUnneededTime: &metav1.Duration{Duration: 90 * time.Second}})
		expect.Equal(t, "GPU label", d.GPULabel, "k8s.amazonaws.com/accelerator")
		expect.Equal(t, "path", s.calls("DescribeNodegroup")[0].form.Get("Path"), "/clusters/prod/node-groups/web")
		mentions(t, d.Warning, `taint/broken is "NoSchedule"`, `resources/cpu is "lots"`, `scaledownunreadytime is "soon"`)

		s.fail("DescribeNodegroup", failWith(403, "AccessDeniedException"))
		d = describe(t, s.replica(t, anyGroups))
		expect.Equal(t, "a label, with EKS denied", d.Template.Labels["team"], "tag")
		mentions(t, d.Warning, "lacks the labels and taints from EKS", "AccessDeniedException")
	})
}

func TestLookupsAreRememberedAndOutlastFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, g := newStub(0)
		g.xml, g.tags[optionTags+"ignoredaemonsetsutilization"] = fromTemplate, "True"
		p := s.replica(t, anyGroups)
		after := func(pause time.Duration) string {
			for range pause / (10 * time.Second) {
				time.Sleep(10 * time.Second)
				describe(t, p)
			}
			return hardware(describe(t, p).Template)
		}

		s.fail(templateVersions, failWith(403, "UnauthorizedOperation"))
		d := describe(t, p)
		expect.Equal(t, "options without a template", d.Options, provider.Options{IgnoreDaemonSetsUtilization: new(true)})
		mentions(t, d.Warning, "no template", templateVersions)
		expect.Equal(t, "denied", after(lookupRetry/2), "none")

		s.fail(templateVersions, nil)
		s.replies[templateVersions] = templateWith(element("instanceType", "m5.large"))
		expect.Equal(t, "allowed", after(lookupRetry), "m5.large amd64 2 8Gi 0")
		expect.Equal(t, "calls", len(s.calls(templateVersions)), 2)
		s.replies[templateVersions] = templateWith(element("instanceType", "c5.large"))
		expect.Equal(t, "a new version", after(launchTTL), "c5.large amd64 2 4Gi 0")
		s.fail(templateVersions, failWith(503, "RequestLimitExceeded"))
		expect.Equal(t, "throttled", after(launchTTL), "c5.large amd64 2 4Gi 0")
	})
}

func TestOnlyALastingRefusalByEKSGivesATemplateWithoutItsTaints(t *testing.T) {
	for name, test := range map[string]struct {
		fault    http.HandlerFunc
		template bool
	}{
		"denied":       {failWith(403, "AccessDeniedException"), true},
		"not found":    {failWith(404, "ResourceNotFoundException"), true},
		"throttled":    {failWith(429, "TooManyRequestsException"), false},
		"broken":       {failWith(500, "ServerException"), false},
		"an old token": {failWith(403, "ExpiredTokenException"), false},
		"unreachable":  {failWith(noRoute, ""), false},
		"hung":         {hang, false},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, g := newStub(0)
			g.tags["eks:cluster-name"], g.tags["eks:nodegroup-name"], g.tags[resourceTags+"example.com/fuse"] = "prod", "web", "1"
			s.fail("DescribeNodegroup", test.fault)
			d := describe(t, s.replica(t, anyGroups))
			expect.Equal(t, "has a template", d.Template != nil, test.template)
			expect.Equal(t, "declared resources", len(d.DeclaredResources), 1)
			mentions(t, d.Warning, "DescribeNodegroup")
		})
	}
}

func TestAnImageParameterIsResolvedOnlyWhereItIsNeeded(t *testing.T) {
	requirements := element("instanceRequirements", element("vCpuCount", element("min", 2)), element("memoryMiB", element("min", 0)))
	for name, test := range map[string]struct {
		hardware string
		allowed  bool
		want     string
	}{
		"requirements":             {requirements, true, "m6g.large arm64 2 8Gi 0"},
		"requirements, no permit":  {requirements, false, "none"},
		"instance type, no permit": {element("instanceType", "m5.large"), false, "m5.large amd64 2 8Gi 0"},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, g := newStub(0)
			g.xml = fromTemplate
			s.replies["DescribeImages"] = element("imagesSet", element("item", element("architecture", "arm64"), element("virtualizationType", "hvm")))
			s.replies[matchTypes] = element("instanceTypeSet", element("item", element("instanceType", "m6g.large")))
			s.fail(templateVersions, func(w http.ResponseWriter, r *http.Request) {
				image := "resolve:ssm:/golden/ami"
				if r.Form.Get("ResolveAlias") == "true" {
					image = "ami-7"
					if !test.allowed {
						failWith(403, "UnauthorizedOperation")(w, r)
						return
					}
				}
				fmt.Fprint(w, element(templateVersions+"Response", templateWith(test.hardware, element("imageId", image))))
			})
			d := describe(t, s.replica(t, anyGroups))
			expect.Equal(t, "hardware", hardware(d.Template), test.want)
			if test.allowed {
				expect.Equal(t, "image", s.calls("DescribeImages")[0].form.Get("ImageId.1"), "ami-7")
			} else if d.Template == nil {
				mentions(t, d.Warning, "resolve:ssm:/golden/ami", "ssm:GetParameters")
			}
		})
	}
}
