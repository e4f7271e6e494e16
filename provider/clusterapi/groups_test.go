package clusterapi

import (
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube/kubetest"
)

const (
	minKey = defaultAPIGroup + "/" + minSizeName
	maxKey = defaultAPIGroup + "/" + maxSizeName
)

func (c *cluster) groups(filters ...string) []provider.Group {
	c.Helper()
	config := c.config()
	config.AutoDiscovery = filters
	groups, err := c.openWith(c.Context(), config).Groups(c.Context())
	expect.NoError(c, err)
	return groups
}

func TestGroupsOfEveryKind(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.annotate(deploymentKind, "web", minKey, " 2\r\n")
		c.edit(deploymentKind, "web", `metadata: {labels: {shardscaler.dev/shard: blue}, annotations: {shardscaler.dev/shard: red, shardscaler.dev/mode: up-only}}`)
		c.addGroup(setKind, "lone", 0)
		c.addGroup(poolKind, "pool", 0)
		c.annotate(poolKind, "pool", pausedKey, "")
		c.create(deploymentKind, "unscaled", `spec: {replicas: 1}`)
		want := []provider.Group{
			{ID: web, Min: 2, Max: 9, Pin: "blue", Mode: "up-only"},
			{ID: "MachinePool/fleet/pool", Max: 9, Mode: "paused"},
			{ID: "MachineSet/fleet/lone", Max: 9},
		}
		if diff := cmp.Diff(want, c.groups()); diff != "" {
			c.Error(diff)
		}
	})
}

func TestOneMalformedGroupSpoilsNoOther(t *testing.T) {
	type fault struct{ edit, want string }
	eachCase(t, map[string]fault{
		"no number":        {`metadata: {annotations: {` + maxKey + `: many}}`, `max-size is "many"`},
		"negative":         {`metadata: {annotations: {` + minKey + `: "-1"}}`, `min-size is "-1"`},
		"huge":             {`metadata: {annotations: {` + maxKey + `: "99999999999"}}`, "want a whole number"},
		"in reverse":       {`metadata: {annotations: {` + minKey + `: "10"}}`, "below the minimum of 10"},
		"only a minimum":   {`metadata: {annotations: {` + minKey + `: "1", ` + maxKey + `: null}}`, "below the minimum of 1"},
		"of another shape": {`spec: {template: {spec: {taints: none}}}`, "MachineSet cannot be read"},
	}, func(c *cluster, f fault) {
		c.addGroup(setKind, "bad", 0)
		c.edit(setKind, "bad", f.edit)
		groups := c.groups()
		if len(groups) != 2 || groups[0].Err != nil || groups[1].ID != "MachineSet/fleet/bad" || groups[1].Err == nil || !strings.Contains(groups[1].Err.Error(), f.want) {
			c.Errorf("got %+v, want web, and an error with %q", groups, f.want)
		}
	})
}

func TestFilters(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.addGroup(setKind, "gpu", 0)
		c.edit(setKind, "gpu", `{metadata: {labels: {tier: gpu, cluster.x-k8s.io/cluster-name: lab}}, spec: {clusterName: null}}`)
		for filters, want := range map[string]string{
			"clusterapi:":                                           "web gpu",
			"clusterapi:clusterName=shop":                           "web",
			"clusterapi:clusterName=lab":                            "gpu",
			"clusterapi:namespace=fleet, tier = gpu,":               "gpu",
			"clusterapi:clusterName=shop,tier=gpu":                  "",
			"clusterapi:clusterName=shop;clusterapi:tier=gpu":       "web gpu",
			"clusterapi:namespace=other":                            "",
			"clusterapi:namespace=other;clusterapi:namespace=fleet": "",
		} {
			var names []string
			for _, g := range c.groups(strings.Split(filters, ";")...) {
				names = append(names, path.Base(g.ID))
			}
			if got := strings.Join(names, " "); got != want {
				c.Errorf("%s: got %q, want %q", filters, got, want)
			}
		}
	})
}

func TestFaultsAtTheStart(t *testing.T) {
	type fault struct {
		change func(*Config)
		want   string
	}
	filter := func(value string) func(*Config) { return func(c *Config) { c.AutoDiscovery = []string{value} } }
	eachCase(t, map[string]fault{
		"another provider's filter": {filter("asg:tag=a"), "want clusterapi:key=value"},
		"a bare key":                {filter("clusterapi:tier"), `want key=value, not "tier"`},
		"no label":                  {filter("clusterapi:a b=c"), `"a b"`},
		"no namespace":              {filter("clusterapi:namespace=$(NAMESPACE)"), "not the name of a namespace"},
		"no such API":               {func(c *Config) { c.APIGroup = "none.test" }, "cannot use the API none.test of"},
		"no such version":           {func(c *Config) { c.APIVersion = "v9" }, "cannot use the API cluster.x-k8s.io/v9 of"},
	}, func(c *cluster, f fault) {
		config := c.config()
		f.change(&config)
		if _, err := New(c.Context(), config); err == nil || !strings.Contains(err.Error(), f.want) {
			c.Errorf("got %v, want %q", err, f.want)
		}
	})
}

func TestAForbiddenWatchIsNoEmptyList(t *testing.T) {
	onCluster(t, func(c *cluster) {
		config := c.config()
		server := config.Management.Transport
		config.Management.Transport = kubetest.Transport(func(request *http.Request) (*http.Response, error) {
			if strings.HasSuffix(request.URL.Path, "/machinepools") {
				return answer(http.StatusForbidden, "")
			}
			return server.RoundTrip(request)
		})
		if groups, err := c.openWith(c.Context(), config).Groups(c.Context()); err == nil || !strings.Contains(err.Error(), "watching machinepools") {
			c.Errorf("got %v and %v", groups, err)
		}
	})
}
