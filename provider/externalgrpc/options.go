package externalgrpc

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/durationpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/externalgrpc/internal/protos"
)

func (p *Provider) options(ctx context.Context, group string) (provider.Options, error) {
	request := &protos.NodeGroupAutoscalingOptionsRequest{Id: group, Defaults: encodeOptions(p.defaults)}
	reply, err := p.client.NodeGroupGetOptions(ctx, request)
	if err != nil {
		return provider.Options{}, err
	}
	if reply.GetNodeGroupAutoscalingOptions() == nil {
		return provider.Options{}, nil
	}
	return overrides(reply.GetNodeGroupAutoscalingOptions(), p.defaults)
}

func encodeOptions(o provider.Options) *protos.NodeGroupAutoscalingOptions {
	wire := &protos.NodeGroupAutoscalingOptions{
		ScaleDownUtilizationThreshold:    ptr.Deref(o.ScaleDownUtilizationThreshold, 0),
		ScaleDownGpuUtilizationThreshold: ptr.Deref(o.ScaleDownGPUUtilizationThreshold, 0),
		ZeroOrMaxNodeScaling:             ptr.Deref(o.ZeroOrMaxNodeScaling, false),
		IgnoreDaemonSetsUtilization:      ptr.Deref(o.IgnoreDaemonSetsUtilization, false),
	}
	wire.ScaleDownUnneededDuration, wire.ScaleDownUnneededTime = encodeDuration(o.ScaleDownUnneededTime)
	wire.ScaleDownUnreadyDuration, wire.ScaleDownUnreadyTime = encodeDuration(o.ScaleDownUnreadyTime)
	wire.MaxNodeProvisionDuration, wire.MaxNodeProvisionTime = encodeDuration(o.MaxNodeProvisionTime)
	return wire
}

// overrides returns what the server changed. It answers with every option, and
// the ones that it merely echoed must not pass for the group's own.
func overrides(wire *protos.NodeGroupAutoscalingOptions, sent provider.Options) (provider.Options, error) {
	unneeded, unneededErr := decodeDuration("the unneeded time", wire.GetScaleDownUnneededDuration(),
		wire.GetScaleDownUnneededTime(), sent.ScaleDownUnneededTime)
	unready, unreadyErr := decodeDuration("the unready time", wire.GetScaleDownUnreadyDuration(),
		wire.GetScaleDownUnreadyTime(), sent.ScaleDownUnreadyTime)
	provision, provisionErr := decodeDuration("the provision time", wire.GetMaxNodeProvisionDuration(),
		wire.GetMaxNodeProvisionTime(), sent.MaxNodeProvisionTime)
	if err := cmp.Or(unneededErr, unreadyErr, provisionErr,
		checkAmount("the utilisation threshold", wire.GetScaleDownUtilizationThreshold()),
		checkAmount("the GPU utilisation threshold", wire.GetScaleDownGpuUtilizationThreshold()),
	); err != nil {
		return provider.Options{}, err
	}
	if provision != nil && provision.Duration == 0 {
		provision = nil // No node comes in no time, so the server left this out.
	}
	return provider.Options{
		ScaleDownUtilizationThreshold: changed(new(wire.GetScaleDownUtilizationThreshold()), sent.ScaleDownUtilizationThreshold),
		ScaleDownGPUUtilizationThreshold: changed(new(wire.GetScaleDownGpuUtilizationThreshold()),
			sent.ScaleDownGPUUtilizationThreshold),
		ZeroOrMaxNodeScaling:        changed(new(wire.GetZeroOrMaxNodeScaling()), sent.ZeroOrMaxNodeScaling),
		IgnoreDaemonSetsUtilization: changed(new(wire.GetIgnoreDaemonSetsUtilization()), sent.IgnoreDaemonSetsUtilization),
		ScaleDownUnneededTime:       changed(unneeded, sent.ScaleDownUnneededTime),
		ScaleDownUnreadyTime:        changed(unready, sent.ScaleDownUnreadyTime),
		MaxNodeProvisionTime:        changed(provision, sent.MaxNodeProvisionTime),
	}, nil
}

// changed returns got unless it is what was sent. An unset default is sent as zero.
func changed[T comparable](got, sent *T) *T {
	var zero T
	if got == nil || *got == ptr.Deref(sent, zero) {
		return nil
	}
	return got
}

// encodeDuration returns a duration in the protocol's new and old forms. It
// never leaves one out, since a server may read the old form without a nil check.
func encodeDuration(d *metav1.Duration) (*durationpb.Duration, []byte) {
	value := ptr.Deref(d, metav1.Duration{})
	old, _ := value.Marshal() // Encoding an integer cannot fail.
	return durationpb.New(value.Duration), old
}

// decodeDuration returns nil if neither form is there. A server may fill in one
// form and leave the other zero, or edit one and echo the other.
func decodeDuration(name string, current *durationpb.Duration, old []byte, sent *metav1.Duration) (*metav1.Duration, error) {
	if current == nil && old == nil {
		return nil, nil
	}
	var d metav1.Duration
	if err := d.Unmarshal(old); err != nil {
		return nil, fmt.Errorf("%s is not an encoded Duration: %w", name, err)
	}
	echoed := sent != nil && current.AsDuration() == sent.Duration
	if d.Duration == 0 || current.AsDuration() != 0 && !echoed {
		d.Duration = current.AsDuration()
	}
	return &d, checkAmount(name, d.Seconds())
}
