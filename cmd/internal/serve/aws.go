package serve

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/cmd/internal/flags"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/aws"
)

func openAWS(ctx context.Context, s *flags.Settings, _ *rest.Config) (provider.Provider, error) {
	return aws.New(ctx, aws.Options{Nodes: s.Nodes, AutoDiscovery: s.AutoDiscovery, CloudConfig: s.CloudConfig, UseStaticInstanceList: s.AWS.StaticInstanceList})
}
