// Package flags turns Cluster Autoscaler's command line, and our few additions, into settings.
package flags

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shardscaler/shardscaler/loop/config"
)

// Settings is everything that the command line says.
type Settings struct {
	config.Options
	Address                    string
	CloudProvider, CloudConfig string
	// Nodes and AutoDiscovery say which groups to scale, in words that are the provider's to read.
	Nodes, AutoDiscovery []string
	API                  API
	AWS                  AWS
	ClusterAPI           ClusterAPI
	MCM                  MCM
	Logging              Logging
	Profiling, Version   bool
	// ExposeStatusPage serves the status page beyond loopback.
	ExposeStatusPage bool
}

// API says how to reach the API server.
type API struct {
	Kubeconfig, Server string
	QPS                float32
	Burst              int
	ContentType        string
	UserAgent          string
}

// Parse reads the autoscaler's arguments. It returns pflag.ErrHelp when asked for Usage.
func Parse(args []string) (*Settings, error) { return parseOver(config.Defaults(), args) }

// Check is Parse for the arguments of a replica that is not started here.
func Check(args []string) (config.Options, error) {
	s, err := Parse(args)
	if err != nil {
		return config.Options{}, err
	}
	return s.Options, nil
}

func parseOver(base config.Options, args []string) (*Settings, error) {
	s := &Settings{Options: base}
	set := s.define()
	if err := parseAll(set, args); err != nil {
		return nil, err
	}
	if err := cmp.Or(checkSigns(set), s.chooseBands(set), s.Logging.finish(set)); err != nil {
		return nil, err
	}
	ignoredNames, whyIgnored := ignoredFlags(set)
	s.IgnoredFlags, s.FlagProblems = ignoredNames, slices.Concat(s.ineffectiveFlags(set), replacedLists(set, args))
	s.Logging.Warnings = slices.Concat(whyIgnored, s.FlagProblems)

	host, _ := os.Hostname()
	s.Election.Name = cmp.Or(os.Getenv("POD_NAME"), host)
	s.Election.Namespace = cmp.Or(s.Election.Namespace, s.Namespace)
	s.Election.DiscoveryInterval = s.ScanInterval
	return s, s.Validate()
}

// Usage lists the flags that have an effect.
func Usage() string {
	set := (&Settings{Options: config.Defaults()}).define()
	set.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Hidden || !honoured(f) })
	return set.FlagUsagesWrapped(120) + "\nCluster Autoscaler's other flags are parsed too: see docs/reference/flags.md.\n"
}

func (s *Settings) define() *pflag.FlagSet {
	set := pflag.NewFlagSet("shardscaler", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SortFlags = false
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	s.defineProcess(set)
	s.defineOwnership(set)
	defineScaleUp(set, &s.Options)
	defineHealth(set, &s.Options)
	defineScaleDown(set, &s.Options)
	defineDrains(set, &s.Options)
	s.defineDropIn(set)
	s.AWS.define(set)
	s.ClusterAPI.define(set)
	s.MCM.define(set)
	s.Logging.define(set)
	defineRefused(set)
	defineIgnored(set)
	defineRenamed(set)
	return set
}

func (s *Settings) defineProcess(set *pflag.FlagSet) {
	set.BoolVar(&s.Version, "version", false, "Print the version and exit.")
	set.StringVar(&s.CloudProvider, "cloud-provider", "", "Where nodes come from: aws, clusterapi, externalgrpc, mcm or sim.")
	set.StringVar(&s.CloudConfig, "cloud-config", "", "The provider's configuration file.")
	set.StringArrayVar(&s.Nodes, "nodes", nil, "A node group as min:max:name, for aws and mcm. May be repeated.")
	set.StringArrayVar(&s.AutoDiscovery, "node-group-auto-discovery", nil, "Which groups to find, as asg:tag=... or clusterapi:... May be repeated.")
	set.StringVar(&s.API.Kubeconfig, "kubeconfig", "", "The kubeconfig file. Without one, the pod's service account is used.")
	set.StringVar(&s.API.Server, "kubernetes", "", "The API server's address, in place of the kubeconfig's.")
	set.Float32Var(&s.API.QPS, "kube-client-qps", 500, "Requests a second to the API server, besides Leases and events.")
	set.IntVar(&s.API.Burst, "kube-client-burst", 500, "Requests in one burst to the API server.")
	set.StringVar(&s.API.ContentType, "kube-api-content-type", runtime.ContentTypeProtobuf, "The encoding of requests to the API server.")
	set.StringVar(&s.API.UserAgent, "user-agent", "cluster-autoscaler", "The user agent of requests to the API server.")
	set.StringVar(&s.Namespace, "namespace", s.Namespace, "The namespace of the configuration's ConfigMaps.")
	set.StringVar(&s.Address, "address", ":8085", "Where to serve /metrics, /health-check and /readyz.")
	set.BoolVar(&s.ExposeStatusPage, "expose-status-page", false, "Serve the status page to whoever reaches --address, not only to loopback. It has no login.")
	set.DurationVar(&s.ScanInterval, "scan-interval", s.ScanInterval, "The longest that a loop sleeps. Events wake it sooner.")
	set.DurationVar(&s.Liveness.MaxInactivity, "max-inactivity", s.Liveness.MaxInactivity, "Fail the health check after this long without a pass.")
	set.DurationVar(&s.Liveness.MaxFailing, "max-failing-time", s.Liveness.MaxFailing, "Fail the health check after this long without a successful pass.")
	set.DurationVar(&s.Liveness.MaxStartup, "max-startup-time", s.Liveness.MaxStartup, "Fail the health check if the first lists take this long, and longer than those two.")
}

func (s *Settings) defineOwnership(set *pflag.FlagSet) {
	e := &s.Election
	definer{set}.flag(&s.DryRun, "dry-run", "Write nothing, and report what would be bought, removed and replaced. It needs only read access.")
	set.IntVar(&s.Shards, "shards", s.Shards, "How many shards unpinned groups hash to. Give every replica the same.")
	set.StringVar(&e.Namespace, "state-namespace", "", "The namespace of the Leases and the shared state (default: --namespace).")
	set.DurationVar(&s.Provider.SettleTime, "settle-time", s.Provider.SettleTime, "How long a provider call whose outcome is unknown may still take effect.")
	set.BoolVar(&e.Elect, "leader-elect", e.Elect, "Share the work through Leases. False is for a lone replica.")
	set.DurationVar(&e.LeaseDuration, "leader-elect-lease-duration", e.LeaseDuration, "How long a silent replica keeps its shards.")
	set.DurationVar(&e.RenewDeadline, "leader-elect-renew-deadline", e.RenewDeadline, "How long a replica works on without renewing its member Lease.")
	set.DurationVar(&e.RetryPeriod, "leader-elect-retry-period", e.RetryPeriod, "The time between renewals of a member Lease.")
}
