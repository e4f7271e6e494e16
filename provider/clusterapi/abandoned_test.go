package clusterapi

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/internal/kube/kubetest"
)

func TestARefusedRemovalTakesItsMarkBack(t *testing.T) {
	eachCase(t, map[string]int{"forbidden": http.StatusForbidden, "throttled": http.StatusTooManyRequests}, func(c *cluster, status int) {
		p := c.open()
		c.intercept(func(request *http.Request, send kubetest.Transport) (*http.Response, error) {
			if resizes(request) {
				return answer(status, "")
			}
			return send(request)
		})
		err := p.Apply(c.Context(), web, removing(c.read(p, web), "b"))
		if !errors.Is(err, provider.ErrRefused) || errors.Is(err, provider.ErrTransient) != (status == http.StatusTooManyRequests) {
			c.Errorf("got %v", err)
		}
		c.expect("3 []")
	})
}

func TestAMarkIsSweptOnceItsSizeCannotLand(t *testing.T) {
	onCluster(t, func(c *cluster) {
		config := c.config()
		config.SettleTime = 5 * time.Minute
		p := c.openWith(c.Context(), config)
		c.loseResizes()
		for range 2 { // The second call's mark has a time of its own.
			if err := p.Apply(c.Context(), web, removing(c.read(p, web), "a")); err == nil || errors.Is(err, provider.ErrRefused) {
				c.Fatalf("got %v, want an open outcome", err)
			}
			time.Sleep(config.SettleTime - time.Second)
			c.expect("3 [a]")
		}
		time.Sleep(2 * sweepEvery)
		c.expect("3 []")
	})
}

func TestWhichMarksASweepLeaves(t *testing.T) {
	type sweep struct {
		prepare func(*cluster, *Config)
		want    string
	}
	eachCase(t, map[string]sweep{
		"a crashed replica's":      {func(*cluster, *Config) {}, "3 []"},
		"in a group left alone":    {func(c *cluster, _ *Config) { c.annotate(deploymentKind, "web", defaultAPIGroup+"/"+maxSizeName, "0") }, "3 []"},
		"a person's":               {func(c *cluster, _ *Config) { c.annotate(machineKind, "b", markKey, "yes") }, "3 [b]"},
		"with the controller away": {func(c *cluster, _ *Config) { c.edit(deploymentKind, "web", `spec: {replicas: 2}`) }, "2 [a]"},
		"in another Cluster":       {func(_ *cluster, config *Config) { config.AutoDiscovery = []string{"clusterapi:clusterName=other"} }, "3 [a]"},
		"in a dry run":             {func(_ *cluster, config *Config) { config.DryRun = true }, "3 [a]"},
	}, func(c *cluster, s sweep) {
		c.annotate(machineKind, "a", markKey, newMark())
		config := c.config()
		s.prepare(c, &config)
		c.openWith(c.Context(), config)
		time.Sleep(2 * defaultSettleTime)
		c.expect(s.want)
	})
}

func TestASweepCannotClearTheMarkOfANewRemoval(t *testing.T) {
	onCluster(t, func(c *cluster) {
		c.annotate(machineKind, "a", markKey, newMark())
		p := c.open()
		c.before(marks, func() { expect.NoError(c, p.Apply(c.Context(), web, removing(c.read(p, web), "a"))) })
		time.Sleep(3 * defaultSettleTime)
		c.expect("2 [a]")
	})
}
