package aws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func (c *cloud) machineOfTemplate(ctx context.Context, l launch) (machine, error) {
	version, err := c.describeVersion(ctx, l.template, false)
	if err != nil {
		return machine{}, err
	}
	data := version.LaunchTemplateData
	m, err := c.machineOfData(ctx, l, data)
	m.spot = data.InstanceMarketOptions != nil && data.InstanceMarketOptions.MarketType == types.MarketTypeSpot
	return m, err
}

func (c *cloud) machineOfData(ctx context.Context, l launch, data *types.ResponseLaunchTemplateData) (machine, error) {
	requirements := []byte(l.requirements)
	switch {
	case l.requirements != "":
	case data.InstanceType != "":
		return c.sizeOf(ctx, string(data.InstanceType))
	case data.InstanceRequirements != nil:
		requirements, _ = json.Marshal(data.InstanceRequirements) // It holds only numbers and text.
	default:
		return machine{}, fmt.Errorf("%s has neither an instance type nor requirements", l.template)
	}
	// Resolving takes another permission, so it is asked for only here, where the image matters.
	if image := sdk.ToString(data.ImageId); strings.HasPrefix(image, "resolve:ssm:") {
		resolved, err := c.describeVersion(ctx, l.template, true)
		if err != nil {
			return machine{}, fmt.Errorf("resolving image %s, which needs ssm:GetParameters: %w", image, stableError(err))
		}
		data = resolved.LaunchTemplateData
	}
	return c.machineOfRequirements(ctx, requirements, sdk.ToString(data.ImageId))
}

// describeVersion reads a launch template. With resolveImage, EC2 replaces a Systems Manager parameter by the AMI's ID.
func (c *cloud) describeVersion(ctx context.Context, template launchTemplate, resolveImage bool) (*types.LaunchTemplateVersion, error) {
	input := &ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{template.version}}
	if resolveImage {
		input.ResolveAlias = new(true)
	}
	if template.id != "" {
		input.LaunchTemplateId = &template.id
	} else {
		input.LaunchTemplateName = &template.name
	}
	found, err := c.api.describeTemplates(ctx, input)
	if err != nil {
		return nil, err
	}
	if len(found.LaunchTemplateVersions) == 0 || found.LaunchTemplateVersions[0].LaunchTemplateData == nil {
		return nil, fmt.Errorf("%s does not exist", template)
	}
	return &found.LaunchTemplateVersions[0], nil
}

// machineOfRequirements is the first type that meets them, cut down to their minimums,
// since AWS may launch any such type.
func (c *cloud) machineOfRequirements(ctx context.Context, requirements []byte, imageID string) (machine, error) {
	var want types.InstanceRequirementsRequest
	if err := json.Unmarshal(requirements, &want); err != nil {
		return machine{}, fmt.Errorf("reading the instance requirements: %w", err)
	}
	name, err := c.firstMatch(ctx, &want, imageID)
	if err != nil {
		return machine{}, err
	}
	m, err := c.sizeOf(ctx, name)
	m.fromRequirements = true
	cut := func(have *int64, least *int32) {
		if sdk.ToInt32(least) > 0 {
			*have = min(*have, int64(*least))
		}
	}
	// The SDK has refused to ask without these two.
	cut(&m.cpus, want.VCpuCount.Min)
	cut(&m.memoryMiB, want.MemoryMiB.Min)
	if want.AcceleratorCount != nil {
		cut(&m.gpus, want.AcceleratorCount.Min)
	}
	return m, err
}

func (c *cloud) firstMatch(ctx context.Context, want *types.InstanceRequirementsRequest, imageID string) (string, error) {
	if !strings.HasPrefix(imageID, "ami-") {
		return "", fmt.Errorf("the architecture of image %q is unknown: instance requirements need an AMI's ID, or a parameter that holds one", imageID)
	}
	images, err := c.api.describeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{imageID}})
	if err != nil {
		return "", err
	}
	if len(images.Images) == 0 {
		return "", fmt.Errorf("image %s does not exist", imageID)
	}
	query := &ec2.GetInstanceTypesFromInstanceRequirementsInput{
		InstanceRequirements: want,
		ArchitectureTypes:    []types.ArchitectureType{types.ArchitectureType(images.Images[0].Architecture)},
		VirtualizationTypes:  []types.VirtualizationType{images.Images[0].VirtualizationType},
	}
	for {
		page, err := c.api.matchTypes(ctx, query)
		if err != nil {
			return "", err
		}
		if len(page.InstanceTypes) > 0 {
			return sdk.ToString(page.InstanceTypes[0].InstanceType), nil
		}
		query.NextToken = page.NextToken
		if sdk.ToString(query.NextToken) == "" {
			return "", errors.New("no instance type meets the group's requirements")
		}
	}
}
