package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// launch is one way in which a group launches instances, or that in which an instance was launched. The first
// of instanceType, requirements, configuration and template that is set decides the hardware.
type launch struct {
	instanceType string
	// requirements is JSON, which can be compared, and read into EC2's type of the same fields.
	requirements  string
	configuration string
	template      launchTemplate
}

type launchTemplate struct{ id, name, version string }

func (t launchTemplate) String() string {
	return fmt.Sprintf("version %s of launch template %s", t.version, cmp.Or(t.name, t.id))
}

func newLaunchTemplate(wire *types.LaunchTemplateSpecification) launchTemplate {
	if wire == nil {
		return launchTemplate{}
	}
	return launchTemplate{
		sdk.ToString(wire.LaunchTemplateId), sdk.ToString(wire.LaunchTemplateName), cmp.Or(sdk.ToString(wire.Version), "$Default"),
	}
}

// launchesOf returns one launch for each override of a mixed instances policy, or else the group's only one.
func launchesOf(wire types.AutoScalingGroup) []launch {
	template := wire.LaunchTemplate
	if policy := wire.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		template = cmp.Or(policy.LaunchTemplate.LaunchTemplateSpecification, template)
	}
	var launches []launch
	for _, override := range overridesOf(wire) {
		l := launch{
			instanceType: sdk.ToString(override.InstanceType),
			template:     newLaunchTemplate(cmp.Or(override.LaunchTemplateSpecification, template)),
		}
		if override.InstanceRequirements != nil {
			text, _ := json.Marshal(override.InstanceRequirements) // It holds only numbers and text.
			l.requirements = string(text)
		}
		launches = append(launches, l)
	}
	if len(launches) == 0 {
		return []launch{{configuration: sdk.ToString(wire.LaunchConfigurationName), template: newLaunchTemplate(template)}}
	}
	return launches
}

func overridesOf(wire types.AutoScalingGroup) []types.LaunchTemplateOverrides {
	if policy := wire.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		return policy.LaunchTemplate.Overrides
	}
	return nil
}

// fetchMachine finds out what a launch yields.
func (c *cloud) fetchMachine(ctx context.Context, l launch) (machine, error) {
	switch {
	case l.instanceType != "":
		return c.sizeOf(ctx, l.instanceType)
	case l.configuration == "":
		return c.machineOfTemplate(ctx, l)
	}
	found, err := c.api.describeConfigurations(ctx, &autoscaling.DescribeLaunchConfigurationsInput{
		LaunchConfigurationNames: []string{l.configuration},
	})
	if err != nil {
		return machine{}, err
	}
	if len(found.LaunchConfigurations) == 0 {
		return machine{}, fmt.Errorf("launch configuration %s does not exist", l.configuration)
	}
	configuration := found.LaunchConfigurations[0]
	m, err := c.sizeOf(ctx, sdk.ToString(configuration.InstanceType))
	m.spot = sdk.ToString(configuration.SpotPrice) != ""
	return m, err
}
