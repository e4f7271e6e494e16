package aws

import (
	"cmp"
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
	input := &ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{l.template.version}}
	if l.template.id != "" {
		input.LaunchTemplateId = &l.template.id
	} else {
		input.LaunchTemplateName = &l.template.name
	}
	found, err := c.api.describeTemplates(ctx, input)
	if err != nil {
		return machine{}, err
	}
	which := fmt.Sprintf("version %s of launch template %s", l.template.version, cmp.Or(l.template.name, l.template.id))
	if len(found.LaunchTemplateVersions) == 0 || found.LaunchTemplateVersions[0].LaunchTemplateData == nil {
		return machine{}, fmt.Errorf("%s does not exist", which)
	}
	data := found.LaunchTemplateVersions[0].LaunchTemplateData
	switch {
	case l.requirements != "":
		return c.machineOfRequirements(ctx, []byte(l.requirements), sdk.ToString(data.ImageId))
	case data.InstanceType != "":
		return c.sizeOf(ctx, string(data.InstanceType))
	case data.InstanceRequirements != nil:
		requirements, _ := json.Marshal(data.InstanceRequirements) // It holds only numbers and text.
		return c.machineOfRequirements(ctx, requirements, sdk.ToString(data.ImageId))
	}
	return machine{}, fmt.Errorf("%s has neither an instance type nor requirements", which)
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
		return "", fmt.Errorf("the architecture of image %q is unknown: instance requirements need an AMI's ID", imageID)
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
		if query.NextToken = page.NextToken; sdk.ToString(query.NextToken) == "" {
			return "", errors.New("no instance type meets the group's requirements")
		}
	}
}
