// Package config holds a replica's settings: those fixed at start, and those
// of the live ConfigMap.
//
// It is no API: it is exported only for cmd and e2e, and its Go names may change in any release.
package config

import (
	"time"

	"github.com/shardscaler/shardscaler/coordinator"
	"github.com/shardscaler/shardscaler/shard/ledger"
)

// Options are the settings that are fixed at start, grouped by the part that reads them.
// The coordinator stores them in shardscaler-setup for the commands of any version, so no JSON key may change.
type Options struct {
	// Namespace holds the ConfigMaps that people write. The shared state is in Election.Namespace.
	Namespace string              `json:"Namespace"`
	Election  coordinator.Options `json:"Election"`
	Shards    int                 `json:"Shards"`
	// ScanInterval is the longest that any loop sleeps.
	ScanInterval time.Duration `json:"ScanInterval"`
	// Pods below this priority neither add nor hold nodes.
	ExpendableBelow int `json:"ExpendableBelow"`
	// PrePullImage is the helper image of the DaemonSets that keep images on nodes. Empty means the built-in one.
	PrePullImage string `json:"PrePullImage"`
	// PerGroupMetrics adds Cluster Autoscaler's series for each group.
	PerGroupMetrics bool `json:"PerGroupMetrics"`
	// DryRun makes a lone replica that writes nothing, and reports what it would do.
	DryRun bool `json:"DryRun"`
	// IgnoredFlags names the given flags of Cluster Autoscaler that never have an effect here. They are no mistake.
	IgnoredFlags []string `json:"IgnoredFlags,omitempty"`
	// FlagProblems has a message for each flag that its value, or the other flags, leave without effect.
	FlagProblems []string `json:"FlagProblems,omitempty"`

	Group     Group     `json:"Group"`
	Limits    Limits    `json:"Limits"`
	Health    Health    `json:"Health"`
	Demand    Demand    `json:"Demand"`
	ScaleUp   ScaleUp   `json:"ScaleUp"`
	Buffers   Buffers   `json:"Buffers"`
	ScaleDown ScaleDown `json:"ScaleDown"`
	Rules     Rules     `json:"Rules"`
	Eviction  Eviction  `json:"Eviction"`
	Marks     Marks     `json:"Marks"`
	Provider  Provider  `json:"Provider"`
	Liveness  Liveness  `json:"Liveness"`
	Guard     Guard     `json:"Guard"`
	Status    Status    `json:"Status"`
	Events    Events    `json:"Events"`
}

// Limits bound the cluster as a whole.
type Limits struct {
	// MaxNodes is unlimited when zero.
	MaxNodes  int   `json:"MaxNodes"`
	Cores     Range `json:"Cores"`
	MemoryGiB Range `json:"MemoryGiB"`
	// GPUs is keyed by the type of GPU.
	GPUs map[string]Range `json:"GPUs"`
	// CapacityQuotas adds the limits of those objects.
	CapacityQuotas bool `json:"CapacityQuotas,omitempty"`
}

// Range is inclusive at both ends.
type Range struct {
	Min int64 `json:"Min"`
	Max int64 `json:"Max"`
}

// Health says which nodes are usable, and how many may not be.
type Health struct {
	// A node with one of these taints is still starting.
	StartupTaints        []string `json:"StartupTaints"`
	StartupTaintPrefixes []string `json:"StartupTaintPrefixes"`
	// StatusTaints come and go on a working node, and say nothing about new ones.
	StatusTaints []string `json:"StatusTaints"`
	// InterruptionTaints say that a node is about to be lost, as the well-known ones do.
	InterruptionTaints []string `json:"InterruptionTaints,omitempty"`
	// Scaling halts when unready nodes exceed both of these.
	OKUnreadyCount    int     `json:"OKUnreadyCount"`
	MaxUnreadyPercent float64 `json:"MaxUnreadyPercent"`
	// NeedsReadyNode halts it too while no node is ready.
	NeedsReadyNode bool `json:"NeedsReadyNode"`
}

// Demand says which pending pods may cause a purchase.
type Demand struct {
	NewPodDelay time.Duration `json:"NewPodDelay"`
	// Schedulers restricts demand to their pods, unless it is empty.
	Schedulers []string `json:"Schedulers"`
	// Bypassed are the schedulers whose pods are demand before they have been tried.
	Bypassed []string `json:"Bypassed"`
	Requests Requests `json:"Requests,omitzero"`
}

// Requests says how ProvisioningRequests are served.
type Requests struct {
	Enabled bool `json:"Enabled"`
	// ProcessorInstance, if set, restricts them to the capacity checks that name it.
	ProcessorInstance string `json:"ProcessorInstance"`
	// The pause after an attempt that found no room doubles from InitialBackoff to MaxBackoff.
	InitialBackoff time.Duration `json:"InitialBackoff"`
	MaxBackoff     time.Duration `json:"MaxBackoff"`
}

// ScaleUp says how groups are chosen.
type ScaleUp struct {
	// Expanders is a comma-separated chain.
	Expanders      string       `json:"Expanders"`
	Balance        Balance      `json:"Balance"`
	MaxNodesAtOnce int          `json:"MaxNodesAtOnce"`
	EnforceMinSize bool         `json:"EnforceMinSize"`
	GRPC           GRPCExpander `json:"GRPC,omitzero"`
}

// GRPCExpander is the server that the expander grpc asks.
type GRPCExpander struct {
	URL string `json:"URL"`
	// Cert names the file of certificates that the server is verified with.
	Cert string `json:"Cert"`
}

// Buffers says what is done with CapacityBuffers.
type Buffers struct {
	KeepRoom    bool `json:"KeepRoom"`
	WriteStatus bool `json:"WriteStatus"`
}

// Balance says which groups are similar, and so kept at like sizes.
type Balance struct {
	Enabled bool `json:"Enabled"`
	// IgnoreLabels are not compared, on top of the built-in ones.
	IgnoreLabels []string `json:"IgnoreLabels"`
	// OnlyLabels, if there are any, are all that is compared. Both groups must have each.
	OnlyLabels []string `json:"OnlyLabels"`
	// The share by which memory capacity, allocatable resources, and what static pods leave of those may differ.
	MemoryRatio      float64 `json:"MemoryRatio"`
	AllocatableRatio float64 `json:"AllocatableRatio"`
	FreeRatio        float64 `json:"FreeRatio"`
}

// ScaleDown says when and how many nodes may go.
type ScaleDown struct {
	Enabled           bool          `json:"Enabled"`
	UnreadyEnabled    bool          `json:"UnreadyEnabled"`
	DelayAfterDelete  time.Duration `json:"DelayAfterDelete"`
	DelayAfterFailure time.Duration `json:"DelayAfterFailure"`
	// DelayPerGroup confines DelayAfterDelete to the group that shrank.
	DelayPerGroup bool `json:"DelayPerGroup"`
	// MaxRemovals bounds the nodes on their way out, and MaxDrains those of them with pods to move.
	MaxRemovals int `json:"MaxRemovals"`
	MaxDrains   int `json:"MaxDrains"`
}

// Rules says which pods must not be moved.
type Rules struct {
	SkipSystemPods        bool `json:"SkipSystemPods"`
	SkipLocalStorage      bool `json:"SkipLocalStorage"`
	SkipCustomControllers bool `json:"SkipCustomControllers"`
	// SystemPodTimeout is the age at which SkipSystemPods stops protecting a pod.
	SystemPodTimeout time.Duration `json:"SystemPodTimeout"`
	MinReplicas      int           `json:"MinReplicas"`
}

// Eviction says how a node is emptied.
type Eviction struct {
	DelayAfterTaint time.Duration `json:"DelayAfterTaint"`
	// RetryFor is how long a refused eviction is tried again.
	RetryFor time.Duration `json:"RetryFor"`
	// Bands is sorted by priority, and has at least one entry.
	Bands            []Band `json:"Bands"`
	DaemonsFromEmpty bool   `json:"DaemonsFromEmpty"`
	DaemonsFromBusy  bool   `json:"DaemonsFromBusy"`
	// MaxDeletionDelay bounds the wait for a node's delay-deletion annotations.
	MaxDeletionDelay time.Duration `json:"MaxDeletionDelay"`
}

// Band is the pods from one priority up to the next band's. They are evicted
// together, after those of the bands below.
type Band struct {
	Priority int32         `json:"Priority"`
	MaxGrace time.Duration `json:"MaxGrace"`
}

// Marks says what is written on nodes that are to go.
type Marks struct {
	Cordon bool `json:"Cordon"`
	// SoftTaints is how many soft taints a replica may add or remove in one scan interval.
	SoftTaints int `json:"SoftTaints"`
}

// Provider says how far a provider is trusted.
type Provider struct {
	// SettleTime is how long after its start a call may still take effect.
	SettleTime time.Duration `json:"SettleTime"`
	// CallTimeout is the limit on one call that the provider's own configuration sets, or zero.
	CallTimeout time.Duration        `json:"CallTimeout,omitempty"`
	Backoff     ledger.BackoffPolicy `json:"Backoff"`
}

// MaxLag is how old a reading without a version may be.
func (p Provider) MaxLag() time.Duration { return p.SettleTime / 6 }

// AllowCallsOf makes room for calls that take so long. A change gets half of the settle time.
func (p *Provider) AllowCallsOf(timeout time.Duration) {
	p.CallTimeout, p.SettleTime = timeout, max(p.SettleTime, 2*timeout)
}

// Liveness says when the health check fails.
type Liveness struct {
	MaxInactivity time.Duration `json:"MaxInactivity"`
	MaxFailing    time.Duration `json:"MaxFailing"`
	MaxStartup    time.Duration `json:"MaxStartup"`
	// StartNeedsProvider is true if the process exits at its start while the provider is away.
	// The check then passes during an outage, since a restart would begin a crash loop.
	StartNeedsProvider bool `json:"StartNeedsProvider,omitempty"`
}

// Guard says where a Cluster Autoscaler would hold its Lease. While one does, a replica stands by.
type Guard struct {
	// Lease is its name. Empty turns the guard off.
	Lease string `json:"Lease"`
	// Namespace is a second place to look, besides Options.Namespace.
	Namespace string `json:"Namespace"`
}

// Status says what becomes of Cluster Autoscaler's status ConfigMap.
type Status struct {
	Write bool `json:"Write"`
	// ConfigMap is its name, which events about groups refer to even if it is not written.
	ConfigMap string `json:"ConfigMap"`
}

// Events says what becomes of Kubernetes events.
type Events struct {
	// Record is false for a replica that must write none.
	Record bool `json:"Record"`
}
