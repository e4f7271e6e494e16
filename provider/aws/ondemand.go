package aws

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	"github.com/aws/aws-sdk-go-v2/service/pricing/types"
)

const (
	// onDemandTTL is long, since list prices change a few times a year.
	onDemandTTL = 12 * time.Hour
	// priceCallTimeout bounds a call for prices, with the SDK's retries.
	priceCallTimeout = 20 * time.Second
	// The Pricing API is asked about one product at a time, within this rate limit.
	priceCallsPerSecond, priceCallBurst = 2, 5
)

// pricingRegions has, by the start of a region's name, where its partition serves the Pricing API.
// The first match counts. GovCloud has no such endpoint.
var pricingRegions = []struct{ prefix, region string }{
	{"us-gov-", ""},
	{"cn-", "cn-northwest-1"},
	{"eusc-", "eusc-de-east-1"},
	{"us-iso-", "us-iso-east-1"},
	{"us-isob-", "us-isob-east-1"},
	{"us-isof-", "us-isof-south-1"},
	{"eu-isoe-", "eu-isoe-west-1"},
	{"eu-", "eu-central-1"},
	{"ap-", "ap-south-1"},
}

// pricingRegion returns the region to ask for the prices of the given one, or "" if there is none.
func pricingRegion(region string, overrides endpoints) string {
	if _, overridden := overrides[[2]string{serviceKey(pricing.ServiceID), region}]; overridden {
		return region
	}
	for _, served := range pricingRegions {
		if strings.HasPrefix(region, served.prefix) {
			return served.region
		}
	}
	return "us-east-1"
}

// onDemandPrices has an entry for each product that AWS answered about, which is zero if it is not sold.
// It stops asking at the first failure, since the other calls would fail too.
func (c *cloud) onDemandPrices(ctx context.Context, wanted []product) (prices map[product]float64, err error) {
	prices = map[product]float64{}
	for _, each := range wanted {
		if known, cached := c.listPrices.Get(each); cached {
			prices[each] = known.(float64)
			continue
		}
		if err != nil {
			continue
		}
		var amount float64
		if amount, err = c.fetchOnDemand(ctx, each); err == nil {
			prices[each] = amount
			c.listPrices.Set(each, amount, onDemandTTL)
		}
	}
	return prices, err
}

func (c *cloud) fetchOnDemand(ctx context.Context, wanted product) (float64, error) {
	if c.pricingRegion == "" {
		return 0, fmt.Errorf("on-demand prices: region %s has no Pricing API, so give them in the live configuration", c.region)
	}
	query := &pricing.GetProductsInput{ServiceCode: new("AmazonEC2"), Filters: productFilters(c.region, wanted), MaxResults: sdk.Int32(100)}
	byTenancy := map[string]float64{}
	for {
		page, err := c.productPage(ctx, query)
		if err != nil {
			return 0, priceError(ctx, "on-demand prices", "pricing:GetProducts", err)
		}
		for _, text := range page.PriceList {
			var entry priceListEntry
			if err := json.Unmarshal([]byte(text), &entry); err != nil {
				return 0, fmt.Errorf("on-demand prices: the entry for %s cannot be read: %w", wanted.instanceType, err)
			}
			tenancy := entry.Product.Attributes.Tenancy
			byTenancy[tenancy] = max(byTenancy[tenancy], entry.hourly())
		}
		query.NextToken = page.NextToken
		if sdk.ToString(query.NextToken) == "" {
			// A bare-metal type may be listed only as dedicated.
			return cmp.Or(byTenancy["Shared"], byTenancy["Dedicated"]), nil
		}
	}
}

func (c *cloud) productPage(ctx context.Context, query *pricing.GetProductsInput) (*pricing.GetProductsOutput, error) {
	ctx, cancel := context.WithTimeout(ctx, priceCallTimeout)
	defer cancel()
	if err := c.priceLimiter.Wait(ctx); err != nil {
		return nil, err
	}
	return c.api.getProducts(ctx, query)
}

// productFilters select an instance that runs, has no licensed software beyond its system, and is not reserved.
func productFilters(region string, wanted product) (filters []types.Filter) {
	fields := map[string]string{
		"regionCode": region, "instanceType": wanted.instanceType, "operatingSystem": "Linux",
		"preInstalledSw": "NA", "capacitystatus": "Used", "marketoption": "OnDemand",
	}
	if wanted.windows {
		// The operation tells the price with a licence from the one for those who bring their own.
		fields["operatingSystem"], fields["operation"] = "Windows", "RunInstances:0002"
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		filters = append(filters, types.Filter{Type: types.FilterTypeTermMatch, Field: new(field), Value: new(fields[field])})
	}
	return filters
}

// priceListEntry is the part of the format aws_v1 that is read.
type priceListEntry struct {
	Product struct {
		Attributes struct{ Tenancy string }
	}
	Terms struct {
		OnDemand map[string]struct {
			PriceDimensions map[string]struct{ PricePerUnit map[string]string }
		}
	}
}

// hourly is in the partition's own currency, which is CNY in China.
func (e *priceListEntry) hourly() (amount float64) {
	for _, term := range e.Terms.OnDemand {
		for _, dimension := range term.PriceDimensions {
			per := dimension.PricePerUnit
			if parsed, err := strconv.ParseFloat(cmp.Or(per["CNY"], per["USD"], per["EUR"]), 64); err == nil {
				amount = max(amount, parsed)
			}
		}
	}
	return amount
}
