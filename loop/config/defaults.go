package config

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shardscaler/shardscaler/coordinator"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// maxHashedShards keeps Lease renewals to a rate that any API server bears.
const maxHashedShards = 256

// Defaults returns Cluster Autoscaler's defaults, and ours for what it lacks.
// The replica's name and the state's namespace are left for the caller.
func Defaults() Options {
	return Options{
		Namespace: "kube-system",
		Election: coordinator.Options{
			Elect: true, LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
			DiscoveryInterval: 10 * time.Second,
		},
		Shards:          16,
		ScanInterval:    10 * time.Second,
		ExpendableBelow: -10,
		Group: Group{
			ScaleDownUtilizationThreshold:    Setting[float64]{Value: 0.5},
			ScaleDownGPUUtilizationThreshold: Setting[float64]{Value: 0.5},
			ScaleDownUnneededTime:            Setting[time.Duration]{Value: 10 * time.Minute},
			ScaleDownUnreadyTime:             Setting[time.Duration]{Value: 20 * time.Minute},
			ScaleDownDelayAfterAdd:           Setting[time.Duration]{Value: 10 * time.Minute},
			MaxNodeProvisionTime:             Setting[time.Duration]{Value: 15 * time.Minute},
			MaxNodeStartupTime:               Setting[time.Duration]{Value: 15 * time.Minute},
			Consolidation:                    Setting[provider.Consolidation]{Value: provider.ConsolidationRemove},
			MinSaving:                        Setting[float64]{Value: 0.1},
		},
		Limits: Limits{Cores: Range{Max: 320_000}, MemoryGiB: Range{Max: 6_400_000}},
		Health: Health{OKUnreadyCount: 3, MaxUnreadyPercent: 45},
		Demand: Demand{Requests: Requests{InitialBackoff: time.Minute, MaxBackoff: 10 * time.Minute}},
		ScaleUp: ScaleUp{
			Expanders: "least-waste", MaxNodesAtOnce: 1000,
			Balance: Balance{MemoryRatio: 0.015, AllocatableRatio: 0.05, FreeRatio: 0.05},
		},
		Buffers:   Buffers{KeepRoom: true, WriteStatus: true},
		ScaleDown: ScaleDown{Enabled: true, UnreadyEnabled: true, DelayAfterFailure: 3 * time.Minute, MaxRemovals: 10, MaxDrains: 1},
		Rules:     Rules{SkipSystemPods: true, SkipLocalStorage: true, SkipCustomControllers: true, SystemPodTimeout: time.Hour},
		Eviction: Eviction{
			DelayAfterTaint: 5 * time.Second, RetryFor: 2 * time.Minute, Bands: []Band{{MaxGrace: 10 * time.Minute}},
			DaemonsFromBusy: true, MaxDeletionDelay: 2 * time.Minute,
		},
		Marks: Marks{Cordon: true, SoftTaints: 10},
		Provider: Provider{
			SettleTime: time.Minute,
			Backoff:    ledger.BackoffPolicy{Initial: 5 * time.Minute, Max: 30 * time.Minute, Reset: 3 * time.Hour},
		},
		Liveness: Liveness{MaxInactivity: 10 * time.Minute, MaxFailing: 15 * time.Minute, MaxStartup: 20 * time.Minute},
		Guard:    Guard{Lease: "cluster-autoscaler"},
		Status:   Status{Write: true, ConfigMap: "cluster-autoscaler-status"},
		Events:   Events{Record: true},
	}
}

// Validate returns the first fault, in terms of the command line.
func (o *Options) Validate() error {
	switch {
	case o.Shards < 1 || o.Shards > maxHashedShards:
		return fmt.Errorf("--shards must be between 1 and %d", maxHashedShards)
	case o.ScanInterval <= 0:
		return errors.New("--scan-interval must be positive")
	case o.Provider.SettleTime < time.Second:
		return errors.New("--settle-time must be at least 1s")
	case o.Provider.Backoff.Initial <= 0 || o.Provider.Backoff.Max <= 0:
		return errors.New("--initial-node-group-backoff-duration and --max-node-group-backoff-duration must be positive")
	case o.Group.MaxNodeProvisionTime.Value <= 0:
		return errors.New("--max-node-provision-time must be positive")
	case o.ScaleDown.MaxRemovals < 1:
		return errors.New("--max-scale-down-parallelism must be at least 1; --scale-down-enabled=false turns scale-down off")
	case len(o.Eviction.Bands) == 0:
		return errors.New("--drain-priority-config needs at least one entry")
	case len(o.ScaleUp.Balance.IgnoreLabels) > 0 && len(o.ScaleUp.Balance.OnlyLabels) > 0:
		return errors.New("--balancing-label and --balancing-ignore-label cannot be used together")
	case o.Guard.Lease != "" && len(validation.IsDNS1123Subdomain(o.Guard.Lease)) > 0:
		return fmt.Errorf("--leader-elect-resource-name (%q) is not a valid name for a Lease", o.Guard.Lease)
	case o.Guard.Namespace != "" && len(validation.IsDNS1123Label(o.Guard.Namespace)) > 0:
		return fmt.Errorf("--leader-elect-resource-namespace (%q) is not a valid name for a namespace", o.Guard.Namespace)
	case len(validation.IsDNS1123Subdomain(o.Status.ConfigMap)) > 0:
		return fmt.Errorf("--status-config-map-name (%q) is not a valid name for a ConfigMap", o.Status.ConfigMap)
	}
	return o.Election.Validate()
}

// Validate is for options whose expanders include grpc.
func (o GRPCExpander) Validate() error {
	if o.URL == "" || o.Cert == "" {
		return errors.New("--expander=grpc needs both --grpc-expander-url and --grpc-expander-cert")
	}
	if strings.HasPrefix(o.URL, "http://") || strings.HasPrefix(o.URL, "https://") {
		return fmt.Errorf("--grpc-expander-url is %q: want host:port, without a scheme", o.URL)
	}
	return nil
}
