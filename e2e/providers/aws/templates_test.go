//go:build e2e

package aws

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider/aws"
)

func TestEachKindOfGroupIsDescribedOrRefused(t *testing.T) {
	t.Parallel()
	const tag, policy = "each-kind", "MixedInstancesPolicy.LaunchTemplate."
	tags := map[string]string{tag: "true"}
	createTemplate(t, "base")
	mixed := func(weight string) map[string]string {
		return map[string]string{
			policy + "LaunchTemplateSpecification.LaunchTemplateName": "base", policy + "LaunchTemplateSpecification.Version": "$Latest",
			policy + "Overrides.member.1.InstanceType": "g5.xlarge",
			policy + "Overrides.member.2.InstanceType": "g5.12xlarge", policy + "Overrides.member.2.WeightedCapacity": weight,
		}
	}
	createGroupFrom(t, "mixed", tags, mixed("1"))
	createGroupFrom(t, "weighted", tags, mixed("4"))
	expect.NoError(t, ask("autoscaling", "CreateLaunchConfiguration", map[string]string{"LaunchConfigurationName": "old", "InstanceType": "c6g.large", "ImageId": image}, nil))
	createGroupFrom(t, "configured", tags, map[string]string{"LaunchConfigurationName": "old"})
	createManagedGroup(t, "managed", tag)

	admin := newFront()
	admin.allowAll = true
	cloud := admin.open(t, aws.Options{AutoDiscovery: []string{"asg:tag=" + tag + "=true"}})
	groups, err := cloud.Groups(t.Context())
	expect.NoError(t, err)
	got := map[string]string{}
	for _, g := range groups {
		if g.Err != nil {
			got[g.ID] = g.Err.Error()
			continue
		}
		description, err := cloud.Describe(t.Context(), g.ID)
		expect.NoError(t, err)
		expect.NoError(t, description.Warning)
		node, has := description.Template, description.Template.Status.Allocatable
		got[g.ID] = fmt.Sprintf("%s cpu=%s gpu=%s pool=%s", node.Labels[corev1.LabelArchStable], has.Cpu(), has.Name("nvidia.com/gpu", ""), node.Labels["pool"])
		for _, taint := range node.Spec.Taints {
			got[g.ID] += " " + taint.ToString()
		}
	}
	if diff := cmp.Diff(map[string]string{
		"configured": "arm64 cpu=2 gpu=0 pool=configured",
		"managed":    "amd64 cpu=4 gpu=0 pool=from-eks team=ml:NoSchedule",
		"mixed":      "amd64 cpu=4 gpu=1 pool=mixed",
		"weighted":   "weighted capacity is not supported: an instance type has weight 4, so its desired capacity is not a number of instances",
	}, got); diff != "" {
		t.Errorf("groups (-want +got):\n%s", diff)
	}
}

// createManagedGroup also makes the Auto Scaling group, as EKS would and moto does not.
func createManagedGroup(t *testing.T, name, tag string) {
	t.Helper()
	const role = "arn:aws:iam::123456789012:role/test"
	_, err := post("eks", "/clusters", "application/json", fmt.Sprintf(`{"name": "prod", "roleArn": %q, "resourcesVpcConfig": {}}`, role))
	expect.NoError(t, err)
	_, err = post("eks", "/clusters/prod/node-groups", "application/json", fmt.Sprintf(`{"nodegroupName": %q, "nodeRole": %q, "subnets": ["subnet-1"],
		"labels": {"pool": "from-eks"}, "taints": [{"key": "team", "value": "ml", "effect": "NO_SCHEDULE"}]}`, name, role))
	expect.NoError(t, err)
	createGroup(t, name, map[string]string{tag: "true", "eks:cluster-name": "prod", "eks:nodegroup-name": name})
}
