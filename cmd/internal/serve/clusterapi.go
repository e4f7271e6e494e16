package serve

import (
	"context"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/cmd/internal/flags"
	"github.com/shardscaler/shardscaler/internal/kubeconfig"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/clusterapi"
)

func openClusterAPI(ctx context.Context, s *flags.Settings, api *rest.Config) (provider.Provider, error) {
	config, err := clusterAPIConfig(s, api, rest.InClusterConfig)
	if err != nil {
		return nil, err
	}
	s.Liveness.StartNeedsProvider = true
	return clusterapi.New(ctx, config)
}

func clusterAPIConfig(s *flags.Settings, api *rest.Config, inCluster func() (*rest.Config, error)) (_ clusterapi.Config,
	err error) {
	management := rest.CopyConfig(api)
	if s.CloudConfig != "" {
		if management, err = kubeconfig.Load("", s.CloudConfig); err != nil {
			return clusterapi.Config{}, fmt.Errorf("--cloud-config: %w", err)
		}
	} else if s.ClusterAPI.CloudConfigAuthoritative {
		if management, err = inCluster(); err != nil {
			return clusterapi.Config{}, fmt.Errorf("outside a pod, --clusterapi-cloud-config-authoritative needs --cloud-config: %w", err)
		}
	}
	management.QPS, management.Burst, management.UserAgent = api.QPS, api.Burst, api.UserAgent
	env := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	return clusterapi.Config{
		Management: readOnlyInDryRun(s, management), Workload: api, AutoDiscovery: s.AutoDiscovery, SettleTime: s.Provider.SettleTime, DryRun: s.DryRun,
		APIGroup: env("CAPI_GROUP"), APIVersion: env("CAPI_VERSION"), Architecture: env("CAPI_SCALE_ZERO_DEFAULT_ARCH"),
	}, nil
}
