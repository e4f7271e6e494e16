package serve

import (
	"context"
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/rest"

	"github.com/shardscaler/shardscaler/cmd/internal/flags"
	"github.com/shardscaler/shardscaler/internal/kubeconfig"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/mcm"
	"github.com/shardscaler/shardscaler/provider/nodespec"
)

func openMCM(ctx context.Context, s *flags.Settings, api *rest.Config) (provider.Provider, error) {
	config, err := mcmConfig(s, api, rest.InClusterConfig)
	if err != nil {
		return nil, err
	}
	return mcm.New(ctx, config)
}

// checkMCM asks for no namespace, which may come from the environment.
func checkMCM(s *flags.Settings) error {
	specs, err := nodespec.Parse(s.Nodes)
	if err == nil && len(specs) == 0 {
		return errors.New("--cloud-provider=mcm needs --nodes")
	}
	return err
}

// mcmConfig reads the environment as Gardener's fork of Cluster Autoscaler does,
// for which the pod's own cluster wins over CONTROL_KUBECONFIG.
func mcmConfig(s *flags.Settings, api *rest.Config, inCluster func() (*rest.Config, error)) (mcm.Config, error) {
	load := func(source, file string) (*rest.Config, error) {
		if file == "" {
			return rest.CopyConfig(api), nil
		}
		config, err := kubeconfig.Load("", file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		return config, nil
	}
	control, err := inCluster()
	switch {
	case s.CloudConfig != "":
		control, err = load("--cloud-config", s.CloudConfig)
	case err != nil:
		control, err = load("CONTROL_KUBECONFIG", os.Getenv("CONTROL_KUBECONFIG"))
	}
	if err != nil {
		return mcm.Config{}, err
	}
	target, err := load("TARGET_KUBECONFIG", os.Getenv("TARGET_KUBECONFIG"))
	if err != nil {
		return mcm.Config{}, err
	}
	control.QPS, control.Burst, control.UserAgent = s.MCM.Control.QPS, s.MCM.Control.Burst, api.UserAgent
	target.QPS, target.Burst, target.UserAgent = s.MCM.Target.QPS, s.MCM.Target.Burst, api.UserAgent
	control, target = readOnlyInDryRun(s, control), readOnlyInDryRun(s, target)
	return mcm.Config{Control: control, Target: target, Nodes: s.Nodes, Namespace: os.Getenv("CONTROL_NAMESPACE")}, nil
}
