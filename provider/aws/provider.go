// Package aws scales EC2 Auto Scaling groups, those of EKS managed node groups included.
package aws

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/config"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"golang.org/x/time/rate"

	"github.com/shardscaler/shardscaler/provider"
)

// How long answers are remembered. A template's default version can move; hardware does not change.
const launchLife, sizeLife = 5 * time.Minute, 24 * time.Hour

// Options are the values of --nodes, --node-group-auto-discovery, --cloud-config and --aws-use-static-instance-list.
type Options struct {
	Nodes, AutoDiscovery  []string
	CloudConfig           string
	UseStaticInstanceList bool
}

// cloud reaches the Auto Scaling groups of one account and region.
type cloud struct {
	api         api
	region      string
	selection   selection
	staticSizes bool

	batcher   batcher
	histories shelf[string, history]
	// Activities and rollouts are asked about one group at a time, each within a budget.
	activityPace, rolloutPace *rate.Limiter

	machines   memo[launch, machine]
	sizes      memo[string, machine]
	nodegroups memo[nodegroup, *ekstypes.Nodegroup]
}

// New takes the region and credentials from wherever the AWS SDK finds them. It does not call the services yet.
func New(ctx context.Context, options Options) (provider.Provider, error) {
	// Deployments that set no region rely on instance metadata, as Cluster Autoscaler long did.
	return open(ctx, options, config.WithEC2IMDSRegion())
}

func open(ctx context.Context, options Options, loading ...func(*config.LoadOptions) error) (provider.Provider, error) {
	selection, err := parseSelection(options.Nodes, options.AutoDiscovery)
	if err != nil {
		return nil, err
	}
	if options.CloudConfig != "" {
		overrides, err := readEndpoints(options.CloudConfig)
		if err != nil {
			return nil, fmt.Errorf("--cloud-config: %w", err)
		}
		loading = append(loading, overrides.install)
	}
	account, err := config.LoadDefaultConfig(ctx, loading...)
	if err != nil {
		return nil, fmt.Errorf("reading AWS_REGION and the other AWS settings: %w", err)
	}
	account.APIOptions = append(account.APIOptions, middleware.AddUserAgentKey("shardscaler"))

	c := &cloud{
		api: newAPI(account), region: account.Region, selection: selection, staticSizes: options.UseStaticInstanceList,
		activityPace: rate.NewLimiter(inquiriesPerSecond, inquiryBurst), rolloutPace: rate.NewLimiter(inquiriesPerSecond, inquiryBurst),
	}
	c.batcher.describe, c.batcher.pace = c.describeNamed, rate.NewLimiter(batchesPerSecond, batchBurst)
	c.machines.init(c.fetchMachine, launchLife)
	c.sizes.init(c.fetchSize, sizeLife)
	c.nodegroups.init(c.fetchNodegroup, launchLife)
	return c, nil
}
