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

// launch is what a group says about the instances that it launches. The first
// of instanceType, requirements, configuration and template that is set decides.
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

func launchOf(wire types.AutoScalingGroup) launch {
	l := launch{configuration: sdk.ToString(wire.LaunchConfigurationName)}
	template := wire.LaunchTemplate
	if policy := wire.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		template = cmp.Or(policy.LaunchTemplate.LaunchTemplateSpecification, template)
	}
	if overrides := overridesOf(wire); len(overrides) > 0 {
		first := overrides[0]
		if first.InstanceType != nil {
			return launch{instanceType: *first.InstanceType}
		}
		template = cmp.Or(first.LaunchTemplateSpecification, template)
		if first.InstanceRequirements != nil {
			text, _ := json.Marshal(first.InstanceRequirements) // It holds only numbers and text.
			l.requirements = string(text)
		}
	}
	if template != nil {
		l.template = launchTemplate{
			sdk.ToString(template.LaunchTemplateId), sdk.ToString(template.LaunchTemplateName),
			cmp.Or(sdk.ToString(template.Version), "$Default"),
		}
	}
	return l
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
