package externalgrpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/shardscaler/shardscaler/internal/recovery"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/externalgrpc/internal/protos"
)

// Describe returns a group's template, options, GPU label and price. All four are optional
// in the protocol, so one that fails or hangs costs none of the others.
func (p *Provider) Describe(ctx context.Context, group string) (d provider.Description, err error) {
	err = p.refresher.after(provider.AllowCached(ctx), func() (err error) {
		d, err = p.describe(ctx, group)
		return err
	})
	return d, err
}

func (p *Provider) describe(ctx context.Context, group string) (provider.Description, error) {
	var (
		d                                           provider.Description
		templateErr, priceErr, optionsErr, labelErr error
		calls                                       sync.WaitGroup
	)
	calls.Go(func() {
		defer recovery.Into(&templateErr) // The caller cannot, on this goroutine.
		d.Template, templateErr = p.template(ctx, group)
		d.HourlyPrice, priceErr = ifImplemented(p, "price of "+group, func() (float64, error) { return p.hourlyPrice(ctx, d.Template) })
	})
	calls.Go(func() {
		defer recovery.Into(&optionsErr)
		d.Options, optionsErr = ifImplemented(p, "options of "+group, func() (provider.Options, error) { return p.options(ctx, group) })
	})
	d.GPULabel, labelErr = p.cachedGPULabel(ctx)
	calls.Wait()
	if status.Code(templateErr) == codes.Unavailable && status.Code(optionsErr) == codes.Unavailable ||
		errors.Is(ctx.Err(), context.Canceled) {
		return provider.Description{}, cmp.Or(ctx.Err(), templateErr)
	}
	if optionsErr != nil {
		optionsErr = fmt.Errorf("reading the options: %w", optionsErr)
	}
	if err := errors.Join(labelErr, priceErr); err != nil {
		klog.FromContext(ctx).Error(err, "Could not read the GPU label or a node's price", "group", group)
	}
	d.Warning = errors.Join(templateErr, optionsErr)
	d.ReadFailures = provider.ReadFailures{
		Options:     optionsErr != nil,
		GPULabel:    labelErr != nil,
		HourlyPrice: templateErr != nil || priceErr != nil,
	}
	return d, nil
}

// declinedFor is how long a call that the server does not implement is left out.
const declinedFor = time.Minute

// ifImplemented returns the zero value for a call that the server does not implement.
func ifImplemented[T any](p *Provider, name string, call func() (T, error)) (T, error) {
	var none T
	if _, declined := p.declined.Get(name); declined {
		return none, nil
	}
	answer, err := call()
	if unimplemented(err) {
		p.declined.Set(name, nil, declinedFor)
		return none, nil
	}
	return answer, err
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
	if err != nil {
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
