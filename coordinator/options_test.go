package coordinator

import (
	"strings"
	"testing"
	"time"
)

func TestInvalidOptionsNameTheirFlag(t *testing.T) {
	for flag, spoil := range map[string]func(*Options){
		"POD_NAME":                      func(o *Options) { o.Name = "" },
		"--scan-interval":               func(o *Options) { o.DiscoveryInterval = 0 },
		"--state-namespace":             func(o *Options) { o.Namespace = "" },
		"--leader-elect-retry-period":   func(o *Options) { o.RetryPeriod = -time.Second },
		"--leader-elect-renew-deadline": func(o *Options) { o.RenewDeadline = 2400 * time.Millisecond },
		"--leader-elect-lease-duration": func(o *Options) { o.LeaseDuration = o.RenewDeadline },
	} {
		options := defaults("a")
		spoil(&options)
		if err := options.Validate(); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("got %v, want an error about %s", err, flag)
		}
	}
}

func TestALoneReplicaNeedsNoTimings(t *testing.T) {
	if err := (Options{Name: "a", DiscoveryInterval: time.Second}).Validate(); err != nil {
		t.Error(err)
	}
}

// A Lease counts in whole seconds, so this duration must not become zero.
func TestTimingsBelowASecond(t *testing.T) {
	simulate(t, func(_ *testing.T, c *cluster) {
		c.listing.set(listing{groups: groups(2)})
		for _, name := range []string{"a", "b"} {
			options := defaults(name)
			options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = 900*time.Millisecond, 600*time.Millisecond, 300*time.Millisecond
			c.start(options)
		}
		c.settles(promptly, c.all...)
		c.staysQuiet()
		c.all[0].crash()
		c.settles(time.Second+promptly, c.all[1])
	})
}
