package aws

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
)

// api is every call that the provider makes. It holds methods and not their clients: once a client
// can be reached from an interface value, a paginator's too, the linker keeps all its operations.
type api struct {
	describeGroups         scalingCall[autoscaling.DescribeAutoScalingGroupsInput, autoscaling.DescribeAutoScalingGroupsOutput]
	describeActivities     scalingCall[autoscaling.DescribeScalingActivitiesInput, autoscaling.DescribeScalingActivitiesOutput]
	describeRefreshes      scalingCall[autoscaling.DescribeInstanceRefreshesInput, autoscaling.DescribeInstanceRefreshesOutput]
	describeConfigurations scalingCall[autoscaling.DescribeLaunchConfigurationsInput, autoscaling.DescribeLaunchConfigurationsOutput]
	setCapacity            scalingCall[autoscaling.SetDesiredCapacityInput, autoscaling.SetDesiredCapacityOutput]
	terminate              scalingCall[autoscaling.TerminateInstanceInAutoScalingGroupInput, autoscaling.TerminateInstanceInAutoScalingGroupOutput]

	describeTemplates  ec2Call[ec2.DescribeLaunchTemplateVersionsInput, ec2.DescribeLaunchTemplateVersionsOutput]
	describeImages     ec2Call[ec2.DescribeImagesInput, ec2.DescribeImagesOutput]
	describeTypes      ec2Call[ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]
	matchTypes         ec2Call[ec2.GetInstanceTypesFromInstanceRequirementsInput, ec2.GetInstanceTypesFromInstanceRequirementsOutput]
	describeSpotPrices ec2Call[ec2.DescribeSpotPriceHistoryInput, ec2.DescribeSpotPriceHistoryOutput]

	describeNodegroup func(context.Context, *eks.DescribeNodegroupInput, ...func(*eks.Options)) (*eks.DescribeNodegroupOutput, error)
	getProducts       func(context.Context, *pricing.GetProductsInput, ...func(*pricing.Options)) (*pricing.GetProductsOutput, error)
}

type (
	scalingCall[In, Out any] func(context.Context, *In, ...func(*autoscaling.Options)) (*Out, error)
	ec2Call[In, Out any]     func(context.Context, *In, ...func(*ec2.Options)) (*Out, error)
)

func newAPI(account sdk.Config, pricingRegion string) api {
	scaling, compute := autoscaling.NewFromConfig(account), ec2.NewFromConfig(account)
	priceList := pricing.NewFromConfig(account, func(o *pricing.Options) { o.Region = pricingRegion })
	return api{
		describeGroups:         scaling.DescribeAutoScalingGroups,
		describeActivities:     scaling.DescribeScalingActivities,
		describeRefreshes:      scaling.DescribeInstanceRefreshes,
		describeConfigurations: scaling.DescribeLaunchConfigurations,
		setCapacity:            scaling.SetDesiredCapacity,
		terminate:              scaling.TerminateInstanceInAutoScalingGroup,
		describeTemplates:      compute.DescribeLaunchTemplateVersions,
		describeImages:         compute.DescribeImages,
		describeTypes:          compute.DescribeInstanceTypes,
		matchTypes:             compute.GetInstanceTypesFromInstanceRequirements,
		describeSpotPrices:     compute.DescribeSpotPriceHistory,
		describeNodegroup:      eks.NewFromConfig(account).DescribeNodegroup,
		getProducts:            priceList.GetProducts,
	}
}
