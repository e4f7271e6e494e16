// Package externalgrpc is the client of Cluster Autoscaler's externalgrpc
// protocol. It works with servers from before and after that protocol's 1.35 change.
package externalgrpc

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/externalgrpc/internal/protos"
	"github.com/shardscaler/shardscaler/provider/internal/yamlfile"
)

// The protocol has no paging, so a large group's instances come in one reply.
const maxReplySize = 64 << 20

// Provider reaches node groups through an externalgrpc server.
type Provider struct {
	conn      *grpc.ClientConn
	client    protos.CloudProviderClient
	defaults  provider.Options
	refresher *refresher
	gpuLabel  atomic.Pointer[string]
}

var _ provider.Provider = (*Provider)(nil)

// New reads the configuration file; the connection is made on first use.
// The server is offered the defaults as the base of each group's options.
func New(configPath string, defaults provider.Options) (*Provider, error) {
	c, err := yamlfile.Read[config](configPath)
	if err != nil {
		return nil, err
	}
	conn, err := dial(c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", configPath, err)
	}
	p := &Provider{conn: conn, client: protos.NewCloudProviderClient(conn), defaults: defaults}
	p.refresher = &refresher{call: p.refresh}
	return p, nil
}

// Close ends the connection and the calls on it. It tells the server nothing,
// because other replicas may still be using it.
func (p *Provider) Close() error { return p.conn.Close() }

func (p *Provider) refresh(ctx context.Context) error {
	if _, err := p.client.Refresh(ctx, &protos.RefreshRequest{}); !unimplemented(err) {
		return err
	}
	return nil
}

func dial(c config) (*grpc.ClientConn, error) {
	host, err := c.host()
	if err != nil {
		return nil, err
	}
	timeout, err := c.timeout()
	if err != nil {
		return nil, err
	}
	credentials, err := c.credentials(host)
	if err != nil {
		return nil, err
	}
	// By default gRPC would stay away from a restarted server for up to two minutes.
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 100*time.Millisecond, 2*time.Second
	return grpc.NewClient(c.Address,
		grpc.WithTransportCredentials(credentials),
		grpc.WithUnaryInterceptor(within(timeout)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplySize)),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
		// This drops a connection whose peer has vanished. Servers hang up on pings under five minutes apart.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 6 * time.Minute, Timeout: 20 * time.Second}),
		// Changes are deltas: one sent twice is made twice.
		grpc.WithDisableRetry(),
		grpc.WithDisableServiceConfig(),
	)
}

func within(timeout time.Duration) grpc.UnaryClientInterceptor {
	return func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return invoke(ctx, method, request, reply, conn, options...)
	}
}

func unimplemented(err error) bool { return status.Code(err) == codes.Unimplemented }
