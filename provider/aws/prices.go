package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/smithy-go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/provider"
)

var _ provider.Pricer = (*cloud)(nil)

// product is what AWS puts a price on.
type product struct {
	instanceType string
	windows      bool
}

// purchase is how a group buys its instances.
type purchase struct {
	// launchable are the types that the next instance may have, and running those of the present ones.
	launchable, running []string
	// spotShare is the share of the instances that are spot, from 0 to 1.
	spotShare float64
	windows   bool
	zones     []string
}

// purchaseOf has what the group itself says. Its launch template or configuration may add to that.
func purchaseOf(wire types.AutoScalingGroup) purchase {
	p := purchase{zones: wire.AvailabilityZones}
	for _, override := range overridesOf(wire) {
		if override.InstanceType != nil {
			p.launchable = append(p.launchable, *override.InstanceType)
		}
	}
	for _, instance := range wire.Instances {
		if name := sdk.ToString(instance.InstanceType); name != "" && !slices.Contains(p.running, name) {
			p.running = append(p.running, name)
		}
	}
	if policy := wire.MixedInstancesPolicy; policy != nil && policy.InstancesDistribution != nil {
		p.spotShare = spotShareAt(max(1, sdk.ToInt32(wire.MaxSize)), policy.InstancesDistribution)
	}
	return p
}

// spotShareAt is asked about the group's maximum size. A share that moved with the present size
// would make each replacement change the prices that it was planned on.
func spotShareAt(size int32, distribution *types.InstancesDistribution) float64 {
	if distribution.OnDemandPercentageAboveBaseCapacity == nil {
		return 0
	}
	aboveBase := max(0, size-sdk.ToInt32(distribution.OnDemandBaseCapacity))
	return float64(aboveBase) / float64(size) * float64(100-*distribution.OnDemandPercentageAboveBaseCapacity) / 100
}

func (p purchase) products() (products []product) {
	for _, name := range slices.Concat(p.launchable, p.running) {
		products = append(products, product{name, p.windows})
	}
	return products
}

// Prices asks only for what the groups can buy, so a cluster without spot needs no permission for it.
// The error is that of the first group that has one, and of each service that failed.
func (c *cloud) Prices(ctx context.Context, names []string) (map[string]provider.Price, error) {
	purchases, groupErr := c.purchases(ctx, names)
	var wantOnDemand, wantSpot []product
	for _, name := range slices.Sorted(maps.Keys(purchases)) {
		p := purchases[name]
		if p.spotShare < 1 {
			wantOnDemand = append(wantOnDemand, p.products()...)
		}
		if p.spotShare > 0 {
			wantSpot = append(wantSpot, p.products()...)
		}
	}
	onDemand, onDemandErr := c.onDemandPrices(ctx, wantOnDemand)
	spot, spotErr := c.spotPrices(ctx, wantSpot)

	prices := map[string]provider.Price{}
	for _, name := range slices.Sorted(maps.Keys(purchases)) {
		p := purchases[name]
		unanswered := func(wanted product) bool {
			_, answered := onDemand[wanted]
			return p.spotShare < 1 && !answered || p.spotShare > 0 && spotErr != nil
		}
		if slices.ContainsFunc(p.products(), unanswered) {
			continue
		}
		if price := p.price(onDemand, spot); price.Hourly > 0 {
			prices[name] = price
		} else {
			groupErr = cmp.Or(groupErr, fmt.Errorf("group %s: AWS lists no price for %s", name, p.launchable[0]))
		}
	}
	return prices, inOneLine(onDemandErr, spotErr, groupErr)
}

// purchases leaves out the groups whose instance type cannot be found, and returns the first such fault.
func (c *cloud) purchases(ctx context.Context, names []string) (purchases map[string]purchase, first error) {
	purchases = map[string]purchase{}
	for some := range slices.Chunk(names, maxNames) {
		groups, err := c.describeNamed(ctx, some)
		if err != nil {
			return purchases, priceError(ctx, "reading the groups", "autoscaling:DescribeAutoScalingGroups", err)
		}
		for _, name := range some {
			if groups[name].check() != nil {
				continue // Discovery reports it.
			}
			p, err := c.completePurchase(ctx, groups[name])
			if err != nil {
				first = cmp.Or(first, fmt.Errorf("group %s: %w", name, err))
				continue
			}
			purchases[name] = p
		}
	}
	return purchases, first
}

func (c *cloud) completePurchase(ctx context.Context, g *group) (purchase, error) {
	described := provider.Description{DeclaredResources: corev1.ResourceList{}}
	if err := c.addTemplate(ctx, g, &described); described.Template == nil {
		return purchase{}, err
	}
	m, err := c.machines.get(ctx, g.launches[0])
	p := g.purchase
	p.windows = described.Template.Labels[corev1.LabelOSStable] == "windows"
	if m.spot {
		p.spotShare = 1
	}
	if len(p.launchable) == 0 {
		p.launchable = []string{m.instanceType}
		if m.fromRequirements {
			// Hundreds of types may meet them. Those that AWS has chosen so far are the best guide.
			p.launchable = append(p.launchable, p.running...)
		}
	}
	return p, err
}

// price blends the two markets. A type that lacks a price in either cannot be bought there, and is left out.
func (p purchase) price(onDemand map[product]float64, spot map[product]zonePrices) provider.Price {
	var price provider.Price
	byType := map[string]float64{}
	for _, each := range p.products() {
		fixed, moving := onDemand[each], spot[each].meanOver(p.zones)
		if p.spotShare < 1 && fixed == 0 || p.spotShare > 0 && moving == 0 {
			continue
		}
		// AWS's own prices have six decimals.
		byType[each.instanceType] = math.Round(((1-p.spotShare)*fixed+p.spotShare*moving)*1e6) / 1e6
		if slices.Contains(p.launchable, each.instanceType) {
			price.Hourly = max(price.Hourly, byType[each.instanceType])
		}
	}
	if len(byType) > 1 {
		price.ByInstanceType = byType
	}
	return price
}

// priceError words a failed call for the person who must mend it, and the same way each time.
func priceError(ctx context.Context, what, action string, err error) error {
	_, answered := errors.AsType[smithy.APIError](err)
	switch {
	case denied(err) || codeOf(err) == "UnauthorizedOperation":
		return fmt.Errorf("%s: the IAM policy does not allow %s", what, action)
	case answered:
		return fmt.Errorf("%s: %w", what, stableError(err))
	}
	klog.FromContext(ctx).V(2).Info("A call for prices got no answer", "action", action, "cause", err)
	return fmt.Errorf("%s: %s got no answer that could be read: check the route to its endpoint, or see the cause with -v=2", what, action)
}

// inOneLine is errors.Join for a text that status shows.
func inOneLine(errs ...error) (joined error) {
	for _, err := range errs {
		if joined != nil && err != nil {
			joined = fmt.Errorf("%w; %w", joined, err)
		} else {
			joined = cmp.Or(joined, err)
		}
	}
	return joined
}
