package externalgrpc

import (
	"context"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/externalgrpc/internal/protos"
)

// Describe returns a group's template, options, GPU label and price. A group can
// be scaled without the last two, so a failure to get them is only logged.
func (p *Provider) Describe(ctx context.Context, group string) (provider.Description, error) {
	_ = p.refresher.wait(ctx)
	template, err := p.template(ctx, group)
	if err != nil {
		return provider.Description{}, err
	}
	options, err := p.options(ctx, group)
	if err != nil {
		return provider.Description{}, fmt.Errorf("reading the options: %w", err)
	}
	description := provider.Description{Template: template, Options: options}
	if description.GPULabel, err = p.cachedGPULabel(ctx); err != nil {
		klog.FromContext(ctx).Error(err, "Could not read the GPU label")
	}
	if description.HourlyPrice, err = p.hourlyPrice(ctx, template); err != nil {
		klog.FromContext(ctx).Error(err, "Could not read a node's price", "group", group)
	}
	return description, ctx.Err()
}

func (p *Provider) template(ctx context.Context, group string) (*corev1.Node, error) {
	reply, err := p.client.NodeGroupTemplateNodeInfo(ctx, &protos.NodeGroupTemplateNodeInfoRequest{Id: group})
	if err != nil && !unimplemented(err) {
		return nil, fmt.Errorf("reading the template: %w", err)
	}
	encoded := reply.GetNodeBytes()
	if len(encoded) == 0 {
		encoded = reply.GetNodeInfo()
	}
	if len(encoded) == 0 {
		return nil, nil
	}
	var node corev1.Node
	if err := node.Unmarshal(encoded); err != nil {
		return nil, fmt.Errorf("the template is not an encoded Node: %w", err)
	}
	return &node, nil
}

func (p *Provider) cachedGPULabel(ctx context.Context) (string, error) {
	if label := p.gpuLabel.Load(); label != nil {
		return *label, nil
	}
	reply, err := p.client.GPULabel(ctx, &protos.GPULabelRequest{})
	if err != nil && !unimplemented(err) {
		return "", err
	}
	p.gpuLabel.Store(new(reply.GetLabel()))
	return reply.GetLabel(), nil
}

func (p *Provider) hourlyPrice(ctx context.Context, node *corev1.Node) (float64, error) {
	if node == nil {
		return 0, nil
	}
	request := &protos.PricingNodePriceRequest{Node: &protos.ExternalGrpcNode{
		ProviderID: node.Spec.ProviderID, Name: node.Name, Labels: node.Labels, Annotations: node.Annotations,
	}}
	start := time.Now().Truncate(time.Second)
	request.StartTimestamp, request.StartTime = encodeTime(start)
	request.EndTimestamp, request.EndTime = encodeTime(start.Add(time.Hour))
	reply, err := p.client.PricingNodePrice(ctx, request)
	if err != nil && !unimplemented(err) {
		return 0, err
	}
	if err := checkAmount("the price", reply.GetPrice()); err != nil {
		return 0, err
	}
	return reply.GetPrice(), nil
}

// encodeTime returns a time in the protocol's new and old forms.
func encodeTime(t time.Time) (*timestamppb.Timestamp, []byte) {
	old, _ := (&metav1.Time{Time: t}).Marshal() // Encoding two integers cannot fail.
	return timestamppb.New(t), old
}

func checkAmount(name string, value float64) error {
	if value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("the server gave %v as %s", value, name)
	}
	return nil
}
