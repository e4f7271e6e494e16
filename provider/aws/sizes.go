package aws

import (
	"context"
	_ "embed" // For the list of instance types.
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// builtIn has a line for each instance type, below comments that say how to refresh it.
//
//go:embed instance-types.txt
var builtIn string

// machine is the hardware of an instance, and what its launch template or configuration says of buying it.
type machine struct {
	instanceType, arch    string
	cpus, memoryMiB, gpus int64
	// fromRequirements means that instanceType is only one of those that meet them.
	fromRequirements bool
	spot             bool
}

// sizeOf asks EC2 only about types that are newer than the built-in list.
func (c *cloud) sizeOf(ctx context.Context, instanceType string) (machine, error) {
	m, listed := builtInSize(instanceType)
	if listed {
		return m, nil
	}
	err := errors.New("--aws-use-static-instance-list forbids asking EC2")
	if !c.staticSizes {
		m, err = c.sizes.get(ctx, instanceType)
	}
	if err != nil {
		return m, fmt.Errorf("instance type %s is not in the built-in list: %w", instanceType, err)
	}
	return m, nil
}

func builtInSize(instanceType string) (m machine, listed bool) {
	_, figures, listed := strings.Cut(builtIn, "\n"+instanceType+" ")
	m.instanceType = instanceType
	_, err := fmt.Sscan(figures, &m.cpus, &m.memoryMiB, &m.gpus, &m.arch)
	return m, listed && err == nil
}

func (c *cloud) fetchSize(ctx context.Context, instanceType string) (machine, error) {
	found, err := c.api.describeTypes(ctx, &ec2.DescribeInstanceTypesInput{
		InstanceTypes: []types.InstanceType{types.InstanceType(instanceType)},
	})
	if err != nil {
		return machine{}, err
	}
	for _, info := range found.InstanceTypes {
		if info.VCpuInfo == nil || info.MemoryInfo == nil || info.ProcessorInfo == nil {
			continue
		}
		m := machine{
			instanceType: instanceType,
			arch:         "amd64",
			cpus:         int64(sdk.ToInt32(info.VCpuInfo.DefaultVCpus)),
			memoryMiB:    sdk.ToInt64(info.MemoryInfo.SizeInMiB),
		}
		if slices.Contains(info.ProcessorInfo.SupportedArchitectures, types.ArchitectureTypeArm64) {
			m.arch = "arm64"
		}
		if info.GpuInfo != nil {
			for _, gpu := range info.GpuInfo.Gpus {
				m.gpus += int64(max(1, sdk.ToInt32(gpu.Count))) // A fraction of a GPU is counted as 0.
			}
		}
		return m, nil
	}
	return machine{}, errors.New("EC2 did not describe it")
}
