package serve

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/cmd/internal/flags"
	"github.com/shardscaler/shardscaler/loop"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/aws"
	"github.com/shardscaler/shardscaler/provider/clusterapi"
	"github.com/shardscaler/shardscaler/provider/externalgrpc"
	"github.com/shardscaler/shardscaler/provider/sim"
)

// opener makes a provider for the cluster at api, and fits the settings to it. Whatever it starts ends with ctx.
type opener func(ctx context.Context, s *flags.Settings, api *rest.Config) (provider.Provider, error)

type cloudProvider struct {
	open opener
	// check finds those of open's errors that the flags alone show.
	check func(*flags.Settings) error
}

var providers = map[string]cloudProvider{
	"aws":          {openAWS, func(s *flags.Settings) error { return aws.CheckSelection(s.Nodes, s.AutoDiscovery) }},
	"clusterapi":   {openClusterAPI, func(s *flags.Settings) error { return clusterapi.CheckAutoDiscovery(s.AutoDiscovery) }},
	"externalgrpc": {fromCloudConfig(openExternalGRPC), checkCloudConfig},
	"mcm":          {openMCM, checkMCM},
	"sim":          {fromCloudConfig(openSim), checkCloudConfig},
}

func providerOf(s *flags.Settings) (cloudProvider, error) {
	chosen, known := providers[s.CloudProvider]
	if !known {
		return chosen, fmt.Errorf("--cloud-provider is %q: use one of %s", s.CloudProvider,
			strings.Join(slices.Sorted(maps.Keys(providers)), ", "))
	}
	return chosen, nil
}

func openProvider(ctx context.Context, s *flags.Settings, api *rest.Config) (provider.Provider, error) {
	chosen, err := providerOf(s)
	if err != nil {
		return nil, err
	}
	return chosen.open(ctx, s, readOnlyInDryRun(s, api))
}

// CheckProvider says why a replica's arguments would open no provider. It reads no file, and makes no request.
func CheckProvider(args []string) error {
	s, err := flags.Parse(args)
	if err != nil {
		return err
	}
	chosen, err := providerOf(s)
	if err != nil {
		return err
	}
	return chosen.check(s)
}

func checkCloudConfig(s *flags.Settings) error {
	if s.CloudConfig == "" {
		return fmt.Errorf("--cloud-provider=%s needs --cloud-config", s.CloudProvider)
	}
	return nil
}

// readOnlyInDryRun is for every cluster that a provider talks to.
func readOnlyInDryRun(s *flags.Settings, api *rest.Config) *rest.Config {
	if s.DryRun {
		return loop.ReadOnly(api)
	}
	return api
}

// fromCloudConfig is for providers that take all their settings from that file.
func fromCloudConfig(open func(*flags.Settings, *rest.Config) (provider.Provider, error)) opener {
	return func(_ context.Context, s *flags.Settings, api *rest.Config) (provider.Provider, error) {
		if err := checkCloudConfig(s); err != nil {
			return nil, err
		}
		cloud, err := open(s, api)
		if err != nil {
			return nil, fmt.Errorf("--cloud-config: %w", err)
		}
		return cloud, nil
	}
}

func openExternalGRPC(s *flags.Settings, _ *rest.Config) (provider.Provider, error) {
	cloud, err := externalgrpc.New(s.CloudConfig, externalgrpc.Options{
		Defaults: s.Group.Options(), RefreshInterval: min(s.ScanInterval, s.Provider.MaxLag()),
	})
	if err != nil {
		return nil, err
	}
	given := s.Provider.SettleTime
	s.Provider.AllowCallsOf(cloud.Timeout())
	if s.Provider.SettleTime != given {
		klog.InfoS("The settle time is raised to twice grpc_timeout", "settleTime", s.Provider.SettleTime)
	}
	return cloud, nil
}

func openSim(s *flags.Settings, api *rest.Config) (provider.Provider, error) {
	client, err := kubernetes.NewForConfig(api)
	if err != nil {
		return nil, err
	}
	return sim.Open(client, s.Election.Namespace, s.CloudConfig)
}

func openAWS(ctx context.Context, s *flags.Settings, _ *rest.Config) (provider.Provider, error) {
	return aws.New(ctx, aws.Options{
		Nodes:                 s.Nodes,
		AutoDiscovery:         s.AutoDiscovery,
		CloudConfig:           s.CloudConfig,
		UseStaticInstanceList: s.AWS.StaticInstanceList,
	})
}
