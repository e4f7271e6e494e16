// Package aws scales EC2 Auto Scaling groups, those of EKS managed node groups included.
//
// It is exported only for the other parts of shardscaler. It is no API, and may change in any release.
package aws

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/config"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/shardscaler/shardscaler/provider"
)

// How long answers are remembered. A template's default version can move; hardware does not change.
const launchTTL, sizeTTL = 5 * time.Minute, 24 * time.Hour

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
	histories keyedStore[string, history]
	// Activities and rollouts are asked about one group at a time, each within a rate limit.
	activityLimiter, rolloutLimiter *rate.Limiter

	machines   lookupCache[launch, machine]
	versions   lookupCache[launchTemplate, templateVersion]
	sizes      lookupCache[string, machine]
	nodegroups lookupCache[nodegroup, *ekstypes.Nodegroup]

	// pricingRegion is empty where there is no Pricing API.
	pricingRegion string
	priceLimiter  *rate.Limiter
	// listPrices has the on-demand price of each product. A lookupCache would hide that a refresh has failed.
	listPrices *cache.Expiring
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
	var overrides endpoints
	if options.CloudConfig != "" {
		overrides, err = readEndpoints(options.CloudConfig)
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
		region: account.Region, selection: selection, staticSizes: options.UseStaticInstanceList,
		activityLimiter: rate.NewLimiter(groupCallsPerSecond, groupCallBurst),
		rolloutLimiter:  rate.NewLimiter(groupCallsPerSecond, groupCallBurst),
		pricingRegion:   pricingRegion(account.Region, overrides),
		priceLimiter:    rate.NewLimiter(priceCallsPerSecond, priceCallBurst),
		listPrices:      cache.NewExpiring(),
	}
	c.api = newAPI(account, c.pricingRegion)
	c.batcher.describe = c.describeNamed
	c.batcher.limiter = rate.NewLimiter(batchesPerSecond, batchBurst)
	c.machines.init(c.fetchMachine, launchTTL)
	c.versions.init(c.fetchVersion, launchTTL)
	c.sizes.init(c.fetchSize, sizeTTL)
	c.nodegroups.init(c.fetchNodegroup, launchTTL)
	return c, nil
}
