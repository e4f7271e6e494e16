package externalgrpc

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/externalgrpc/internal/protos"
	"github.com/shardscaler/shardscaler/provider/providertest"
)

func TestConformance(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	c := &oneGroup{}
	server := grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		return handle(ctx, request)
	}))
	protos.RegisterCloudProviderServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	locked := func(change func()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		change()
	}
	providertest.Run(t, providertest.Cloud{
		Open: func() provider.Provider {
			return connect(t, "address: "+listener.Addr().String()+"\ngrpc_timeout: 1m", provider.Options{})
		},
		Group:         "g",
		NodeOf:        func(instance string) string { return "node-" + instance },
		Resize:        func(size int) { locked(func() { c.add(size - len(c.instances)) }) },
		LoseNextReply: func() { locked(func() { c.loseReply = true }) },
		RunOutOfStock: func() { locked(func() { c.outOfStock = true }) },
		Deltas:        true,
	})
}

// oneGroup is a server whose machines come and go at once.
type oneGroup struct {
	protos.UnimplementedCloudProviderServer

	mu                    sync.Mutex
	instances             []*protos.Instance
	made                  int
	loseReply, outOfStock bool
}

func (c *oneGroup) add(count int) {
	for range count {
		state := &protos.InstanceStatus{InstanceState: protos.InstanceStatus_instanceRunning}
		if c.outOfStock {
			state.InstanceState = protos.InstanceStatus_instanceCreating
			state.ErrorInfo = &protos.InstanceErrorInfo{ErrorCode: "empty", InstanceErrorClass: outOfResourcesClass}
		}
		c.made++
		c.instances = append(c.instances, &protos.Instance{Id: fmt.Sprint(c.made), Status: state})
	}
}

// reply is what a proxy says when it loses the server in the middle of a call.
func (c *oneGroup) reply() error {
	if c.loseReply {
		c.loseReply = false
		return status.Error(codes.Unavailable, "connection lost")
	}
	return nil
}

func (*oneGroup) Refresh(context.Context, *protos.RefreshRequest) (*protos.RefreshResponse, error) {
	return &protos.RefreshResponse{}, nil
}

func (*oneGroup) NodeGroups(context.Context, *protos.NodeGroupsRequest) (*protos.NodeGroupsResponse, error) {
	return &protos.NodeGroupsResponse{NodeGroups: []*protos.NodeGroup{{Id: "g", MaxSize: 8}}}, nil
}

func (*oneGroup) NodeGroupTemplateNodeInfo(context.Context, *protos.NodeGroupTemplateNodeInfoRequest) (*protos.NodeGroupTemplateNodeInfoResponse, error) {
	capacity := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("16Gi")}
	node, err := (&corev1.Node{Status: corev1.NodeStatus{Capacity: capacity}}).Marshal()
	return &protos.NodeGroupTemplateNodeInfoResponse{NodeBytes: node}, err
}

func (c *oneGroup) NodeGroupTargetSize(context.Context, *protos.NodeGroupTargetSizeRequest) (*protos.NodeGroupTargetSizeResponse, error) {
	return &protos.NodeGroupTargetSizeResponse{TargetSize: int32(len(c.instances))}, nil
}

func (c *oneGroup) NodeGroupNodes(context.Context, *protos.NodeGroupNodesRequest) (*protos.NodeGroupNodesResponse, error) {
	return &protos.NodeGroupNodesResponse{Instances: slices.Clone(c.instances)}, nil
}

func (c *oneGroup) NodeGroupIncreaseSize(_ context.Context, request *protos.NodeGroupIncreaseSizeRequest) (*protos.NodeGroupIncreaseSizeResponse, error) {
	c.add(int(request.GetDelta()))
	return &protos.NodeGroupIncreaseSizeResponse{}, c.reply()
}

func (c *oneGroup) NodeGroupDeleteNodes(_ context.Context, request *protos.NodeGroupDeleteNodesRequest) (*protos.NodeGroupDeleteNodesResponse, error) {
	for _, node := range request.GetNodes() {
		i := slices.IndexFunc(c.instances, func(i *protos.Instance) bool { return i.GetId() == node.GetProviderID() })
		if i < 0 {
			return nil, status.Error(codes.NotFound, node.GetProviderID())
		}
		c.instances = slices.Delete(c.instances, i, i+1)
	}
	return &protos.NodeGroupDeleteNodesResponse{}, c.reply()
}
