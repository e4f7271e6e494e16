package aws

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// maxSpotTypes keeps the request for spot prices small.
const maxSpotTypes = 100

// zonePrices has a product's latest spot price in each zone that sells it.
type zonePrices map[string]spotPrice

type spotPrice struct {
	amount float64
	since  time.Time
}

// meanOver suits a group, which spreads its instances evenly over its zones. It is zero if none of them sells the product.
func (z zonePrices) meanOver(zones []string) float64 {
	var sum, count float64
	for _, zone := range zones {
		if price, sold := z[zone]; sold {
			sum += price.amount
			count++
		}
	}
	return sum / max(count, 1)
}

func (c *cloud) spotPrices(ctx context.Context, wanted []product) (map[product]zonePrices, error) {
	var names []types.InstanceType
	descriptions := []string{"Linux/UNIX", "Linux/UNIX (Amazon VPC)"}
	for _, each := range wanted {
		names = append(names, types.InstanceType(each.instanceType))
	}
	if slices.ContainsFunc(wanted, func(p product) bool { return p.windows }) {
		descriptions = append(descriptions, "Windows", "Windows (Amazon VPC)")
	}
	slices.Sort(names)
	prices := map[product]zonePrices{}
	for some := range slices.Chunk(slices.Compact(names), maxSpotTypes) {
		// The history begins with the last change before its start, which is the price in force.
		query := &ec2.DescribeSpotPriceHistoryInput{InstanceTypes: some, ProductDescriptions: descriptions, StartTime: new(time.Now())}
		if err := c.readSpotHistory(ctx, query, prices); err != nil {
			return nil, priceError(ctx, "spot prices", "ec2:DescribeSpotPriceHistory", err)
		}
	}
	return prices, nil
}

func (c *cloud) readSpotHistory(ctx context.Context, query *ec2.DescribeSpotPriceHistoryInput, into map[product]zonePrices) error {
	for {
		call, cancel := context.WithTimeout(ctx, priceCallTimeout)
		page, err := c.api.describeSpotPrices(call, query)
		cancel()
		if err != nil {
			return err
		}
		for _, change := range page.SpotPriceHistory {
			amount, err := strconv.ParseFloat(sdk.ToString(change.SpotPrice), 64)
			if err != nil || amount <= 0 {
				continue
			}
			sold := product{string(change.InstanceType), strings.HasPrefix(string(change.ProductDescription), "Windows")}
			if into[sold] == nil {
				into[sold] = zonePrices{}
			}
			if zone, since := sdk.ToString(change.AvailabilityZone), sdk.ToTime(change.Timestamp); !since.Before(into[sold][zone].since) {
				into[sold][zone] = spotPrice{amount, since}
			}
		}
		query.NextToken = page.NextToken
		if sdk.ToString(query.NextToken) == "" {
			return nil
		}
	}
}
