package aws

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

const getProducts, spotHistory = "GetProducts", "DescribeSpotPriceHistory"

// listPrices has, by type, system and tenancy, what the stub's Pricing API charges.
var listPrices = map[string]string{
	"m5.large Linux Shared": "0.1000000000", "m5.large Linux Dedicated": "0.11", "m5.large Linux Host": "0.00",
	"m5.large Windows Shared": "0.19", "m5.xlarge Linux Shared": "0.2", "c5.large Linux Shared": "0.08",
	"m5.metal Linux Dedicated": "5", "m5.metal Linux Host": "0.00",
}

// servePriceList answers with one tenancy on each page.
func servePriceList(w http.ResponseWriter, r *http.Request) {
	var query struct {
		Filters   []struct{ Field, Value string }
		NextToken string
	}
	_ = json.NewDecoder(r.Body).Decode(&query)
	asked := map[string]string{}
	for _, filter := range query.Filters {
		asked[filter.Field] = filter.Value
		r.Form.Set(filter.Field, filter.Value)
	}
	tenancies, currency := []string{"Dedicated", "Shared", "Host"}, "USD"
	if strings.HasPrefix(asked["regionCode"], "cn-") {
		currency = "CNY"
	}
	page, _ := strconv.Atoi(query.NextToken)
	var reply struct {
		PriceList []string
		NextToken string `json:",omitempty"`
	}
	if amount, sold := listPrices[asked["instanceType"]+" "+asked["operatingSystem"]+" "+tenancies[page]]; sold {
		reply.PriceList = []string{fmt.Sprintf(`{"product": {"attributes": {"tenancy": %q}}, "terms": {
			"Reserved": {"S.R": {"priceDimensions": {"S.R.D": {"pricePerUnit": {%[2]q: "900"}}}}},
			"OnDemand": {"S.T": {"priceDimensions": {"S.T.D": {"unit": "Hrs", "pricePerUnit": {%[2]q: %[3]q}}}}}}}`, tenancies[page], currency, amount)}
	}
	if page+1 < len(tenancies) {
		reply.NextToken = strconv.Itoa(page + 1)
	}
	_ = json.NewEncoder(w).Encode(reply)
}

// serveSpotHistory answers with one change of price on each page.
func serveSpotHistory(w http.ResponseWriter, r *http.Request) {
	changes := slices.DeleteFunc([][5]string{
		{"m5.large", "Linux/UNIX", zone, "0.030000", "1999-12-31"}, {"m5.large", "Linux/UNIX", zone, "0.9", "1999-12-30"},
		{"m5.large", "Linux/UNIX", otherZone, "0.05", "1999-12-31"}, {"m5.large", "Linux/UNIX", "eu-west-1c", "0.7", "1999-12-31"},
		{"m5.large", "Windows", zone, "0.12", "1999-12-31"}, {"c5.large", "Linux/UNIX", zone, "0.02", "1999-12-31"},
	}, func(change [5]string) bool {
		return !slices.Contains(members(r.Form, "InstanceType.%d"), change[0]) || !slices.Contains(members(r.Form, "ProductDescription.%d"), change[1])
	})
	var item, next string
	page, _ := strconv.Atoi(r.Form.Get("NextToken"))
	if page < len(changes) {
		c := changes[page]
		item = element("item", element("instanceType", c[0]), element("productDescription", c[1]), element("availabilityZone", c[2]),
			element("spotPrice", c[3]), element("timestamp", c[4]+"T00:00:00.000Z"))
		next = strconv.Itoa(page + 1)
	}
	fmt.Fprint(w, element(spotHistory+"Response", element("spotPriceHistorySet", item), element("nextToken", next)))
}

func pricedStub(groupXML string) (*stub, *asg) {
	s, g := newStub(0)
	g.xml = groupXML
	s.faults[getProducts], s.faults[spotHistory] = servePriceList, serveSpotHistory
	return s, g
}

// distributed is a mixed-instances policy. The group's maximum is 10.
func distributed(base, onDemandPercent int, names ...string) string {
	var overrides []string
	for _, name := range names {
		overrides = append(overrides, element("InstanceType", name))
	}
	distribution := element("InstancesDistribution",
		element("OnDemandBaseCapacity", base), element("OnDemandPercentageAboveBaseCapacity", onDemandPercent))
	return strings.Replace(mixed(overrides...), "<LaunchTemplate>", distribution+"<LaunchTemplate>", 1)
}

func pricesOf(t *testing.T, p provider.Provider, groups ...string) (map[string]provider.Price, error) {
	return p.(provider.Pricer).Prices(t.Context(), groups)
}

func TestThePriceOfEachKindOfGroup(t *testing.T) {
	large, spotMarket := element("instanceType", "m5.large"), element("instanceMarketOptions", element("marketType", "spot"))
	configured := element("LaunchConfigurationName", "old")
	for name, test := range map[string]struct {
		group, launch string
		windows       bool
		want          float64
		byType        map[string]float64
	}{
		"a template":             {group: fromTemplate, launch: large, want: 0.1},
		"a spot template":        {group: fromTemplate, launch: large + spotMarket, want: 0.04},
		"a configuration":        {group: configured, want: 0.08},
		"a spot configuration":   {group: configured, launch: element("SpotPrice", "0.5"), want: 0.02},
		"bare metal":             {group: mixed(element("InstanceType", "m5.metal")), want: 5},
		"Windows":                {group: fromTemplate, launch: large, windows: true, want: 0.19},
		"Windows on spot":        {group: distributed(0, 0, "m5.large"), windows: true, want: 0.12},
		"a base and a share":     {group: distributed(2, 25, "m5.large"), want: 0.064},
		"a base above the limit": {group: distributed(20, 0, "m5.large"), want: 0.1},
		"several types":          {group: distributed(0, 0, "c5.large", "m5.large"), want: 0.04, byType: map[string]float64{"c5.large": 0.02, "m5.large": 0.04}},
		"a type is not sold":     {group: distributed(0, 50, "m5.xlarge", "c5.large"), want: 0.05},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, g := pricedStub(test.group)
			s.replies[templateVersions] = templateWith(test.launch)
			s.replies["DescribeLaunchConfigurations"] = element("LaunchConfigurations", element("member", element("InstanceType", "c5.large"), test.launch))
			if test.windows {
				g.tags[labelTags+"kubernetes.io/os"] = "windows"
			}
			prices, err := pricesOf(t, s.replica(t, anyGroups), "g")
			expect.NoError(t, err)
			expect.Equal(t, "the price", prices["g"], provider.Price{Hourly: test.want, ByInstanceType: test.byType})
		})
	}
}

func TestAnInstanceOfAnEarlierTypeHasItsOwnPrice(t *testing.T) {
	inFakeTime(t, "", func(t *testing.T) {
		s, g := pricedStub(distributed(0, 100, "m5.large"))
		g.instances["i-0"], g.instanceType = "InService", "m5.xlarge"
		prices, err := pricesOf(t, s.replica(t, anyGroups), "g")
		expect.NoError(t, err)
		expect.Equal(t, "the next one and the old one", []float64{prices["g"].Hourly, prices["g"].Of("m5.xlarge")}, []float64{0.1, 0.2})
		expect.Equal(t, "calls for spot prices", len(s.calls(spotHistory)), 0)
	})
}

func TestAFailedLookupIsNamedAndSpoilsNoOtherPrice(t *testing.T) {
	noAnswer := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(noRoute) }
	for name, test := range map[string]struct {
		action       string
		fault        http.HandlerFunc
		want, priced string
	}{
		"denied on-demand": {getProducts, failWith(400, "AccessDeniedException"), "does not allow pricing:GetProducts", "spot"},
		"denied spot":      {spotHistory, failWith(403, "UnauthorizedOperation"), "does not allow ec2:DescribeSpotPriceHistory", "g"},
		"no route":         {getProducts, noAnswer, "pricing:GetProducts got no answer", "spot"},
		"hanging":          {spotHistory, hang, "ec2:DescribeSpotPriceHistory got no answer", "g"},
		"throttled":        {getProducts, failWith(400, "ThrottlingException"), "ThrottlingException", "spot"},
	} {
		inFakeTime(t, name, func(t *testing.T) {
			s, _ := pricedStub(distributed(0, 100, "m5.large", "c5.large"))
			s.groups["spot"], s.groups["both"] = newASG("s", 0), newASG("b", 0)
			s.groups["spot"].xml, s.groups["both"].xml = distributed(0, 0, "m5.large"), distributed(0, 50, "m5.large")
			s.fail(test.action, test.fault)
			p := s.replica(t, anyGroups)
			prices, err := pricesOf(t, p, "both", "g", "gone", "spot")
			mentions(t, err, test.want)
			expect.Equal(t, "only "+test.priced+" is priced", len(prices) == 1 && prices[test.priced].Hourly > 0, true)
			_, again := pricesOf(t, p, "both", "g", "gone", "spot")
			expect.Equal(t, "the error the next time", fmt.Sprint(again), fmt.Sprint(err))
		})
	}
}

func TestListPricesAreAskedForTwiceADay(t *testing.T) {
	inFakeTime(t, "", func(t *testing.T) {
		s, _ := pricedStub(distributed(0, 100, "m5.large", "c5.large"))
		p := s.replica(t, anyGroups)
		_, err := pricesOf(t, p, "g")
		expect.NoError(t, err)
		first := len(s.calls(getProducts))
		s.fail(getProducts, failWith(400, "AccessDeniedException"))
		time.Sleep(11 * time.Hour)
		_, err = pricesOf(t, p, "g")
		expect.NoError(t, err)
		time.Sleep(2 * time.Hour)
		_, err = pricesOf(t, p, "g")
		mentions(t, err, "does not allow")
		expect.Equal(t, "denied calls", len(s.calls(getProducts))-first, 1)
	})
}

func TestAGroupWithNoPriceAtAllIsNamed(t *testing.T) {
	inFakeTime(t, "", func(t *testing.T) {
		s, _ := pricedStub(distributed(0, 0, "m5.xlarge"))
		_, err := pricesOf(t, s.replica(t, anyGroups), "g")
		mentions(t, err, "group g: AWS lists no price for m5.xlarge")
	})
}

func TestEachPartitionIsAskedForItsOwnPrices(t *testing.T) {
	for own, asked := range map[string]string{
		"us-west-2": "us-east-1", "eu-west-1": "eu-central-1", "ap-east-1": "ap-south-1", "cn-north-1": "cn-northwest-1", "us-gov-west-1": "",
	} {
		inFakeTime(t, own, func(t *testing.T) {
			t.Setenv("AWS_REGION", own)
			s, _ := pricedStub(distributed(0, 100, "m5.large"))
			s.groups["spot"] = newASG("s", 0)
			s.groups["spot"].xml = distributed(0, 0, "m5.large")
			prices, err := pricesOf(t, s.replica(t, anyGroups), "g", "spot")
			expect.Equal(t, "the spot price", prices["spot"].Hourly, 0.04)
			if asked == "" {
				mentions(t, err, "region us-gov-west-1 has no Pricing API")
				expect.Equal(t, "calls", len(s.calls(getProducts)), 0)
				return
			}
			expect.NoError(t, err)
			call := s.calls(getProducts)[0]
			expect.Equal(t, "the on-demand price", prices["g"].Hourly, 0.1)
			expect.Equal(t, "the region asked about", call.form.Get("regionCode"), own)
			expect.Equal(t, "signed for "+asked, strings.Contains(call.header.Get("Authorization"), "/"+asked+"/pricing/"), true)
		})
	}
}

func TestThePricingClientUsesTheEndpointThatIsSet(t *testing.T) {
	for _, overridden := range []string{"", region, "eu-central-1"} {
		s, _ := pricedStub(distributed(0, 100, "m5.large"))
		s.listen(t)
		options, priced := anyGroups, s
		if overridden != "" {
			groups := os.Getenv("AWS_ENDPOINT_URL")
			priced, _ = pricedStub("")
			priced.listen(t)
			text := fmt.Sprintf("[ServiceOverride \"p\"]\nService = pricing\nRegion = %s\nURL = %s\n", overridden, os.Getenv("AWS_ENDPOINT_URL"))
			t.Setenv("AWS_ENDPOINT_URL", groups)
			options.CloudConfig = filepath.Join(t.TempDir(), "cloud.conf")
			expect.NoError(t, os.WriteFile(options.CloudConfig, []byte(text), 0o600))
		}
		p, err := New(t.Context(), options)
		expect.NoError(t, err)
		_, err = pricesOf(t, p, "g")
		expect.NoError(t, err)
		expect.Equal(t, "pages served with an override for "+overridden, len(priced.calls(getProducts)), 3)
	}
}
