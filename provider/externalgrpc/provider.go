// Package externalgrpc is the client of Cluster Autoscaler's externalgrpc
// protocol. It works with servers from before and after that protocol's 1.35 change.
//
// It is exported only for the other parts of shardscaler. It is no API, and may change in any release.
package externalgrpc

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/shardscaler/shardscaler/provider"
	"github.com/shardscaler/shardscaler/provider/externalgrpc/internal/protos"
	"github.com/shardscaler/shardscaler/provider/internal/yamlfile"
)

const (
	defaultTimeout = 5 * time.Second
	// The protocol has no paging, so a large group's instances come in one reply.
	maxReplySize = 64 << 20
	flowWindow   = 1 << 20
)

// Provider reaches node groups through an externalgrpc server.
type Provider struct {
	conn      *grpc.ClientConn
	client    protos.CloudProviderClient
	timeout   time.Duration
	defaults  provider.Options
	refresher *refresher
	gpuLabel  atomic.Pointer[string]
	// declined has the optional calls that the server has lately not implemented.
	declined *cache.Expiring
}

var _ provider.Provider = (*Provider)(nil)

// Options are the settings that do not come from the configuration file.
type Options struct {
	// Defaults are offered to the server as the base of each group's options.
	Defaults provider.Options
	// RefreshInterval is how old the server's last Refresh may be, for discovery and before a change.
	RefreshInterval time.Duration
}

// New reads the configuration file; the connection is made on first use.
func New(configPath string, o Options) (*Provider, error) {
	c, err := yamlfile.Read[config](configPath)
	if err != nil {
		return nil, err
	}
	p, err := open(c, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", configPath, err)
	}
	return p, nil
}

func open(c config, o Options) (*Provider, error) {
	host, err := c.host()
	if err != nil {
		return nil, err
	}
	timeout, err := c.timeout()
	if err != nil {
		return nil, err
	}
	handshakes, err := newHandshaker(c, host)
	if err != nil {
		return nil, err
	}
	conn, err := dial(c.Address, handshakes, cmp.Or(timeout, defaultTimeout))
	if err != nil {
		return nil, err
	}
	p := &Provider{conn: conn, client: protos.NewCloudProviderClient(conn), timeout: timeout, defaults: o.Defaults}
	p.declined = cache.NewExpiring()
	p.refresher = &refresher{call: p.refresh, interval: o.RefreshInterval, connections: handshakes.connections.Load}
	return p, nil
}

// Timeout returns the file's grpc_timeout, or zero if it has none.
func (p *Provider) Timeout() time.Duration { return p.timeout }

// Close ends the connection and the calls on it. It tells the server nothing,
// because other replicas may still be using it.
func (p *Provider) Close() error { return p.conn.Close() }

func (p *Provider) refresh(ctx context.Context) error {
	if _, err := p.client.Refresh(ctx, &protos.RefreshRequest{}); !unimplemented(err) {
		return err
	}
	return nil
}

func dial(address string, security credentials.TransportCredentials, timeout time.Duration) (*grpc.ClientConn, error) {
	// By default gRPC would stay away from a restarted server for up to two minutes.
	reconnect := backoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 100*time.Millisecond, 2*time.Second
	return grpc.NewClient(address,
		grpc.WithTransportCredentials(security),
		grpc.WithUnaryInterceptor(withTimeout(timeout)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplySize)),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
		// This drops a connection whose peer has vanished. Servers hang up on pings under five minutes apart.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 6 * time.Minute, Timeout: 20 * time.Second}),
		// With a window that it may resize, gRPC follows nearly every reply with a ping.
		grpc.WithStaticStreamWindowSize(flowWindow), grpc.WithStaticConnWindowSize(flowWindow),
		// Changes are deltas: one sent twice is made twice.
		grpc.WithDisableRetry(),
		grpc.WithDisableServiceConfig(),
	)
}

func withTimeout(timeout time.Duration) grpc.UnaryClientInterceptor {
	return func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker,
		options ...grpc.CallOption) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return invoke(ctx, method, request, reply, conn, options...)
	}
}

// unimplemented also knows the plain errors in which Cluster Autoscaler's example server says so.
func unimplemented(err error) bool {
	answer := status.Convert(err)
	return answer.Code() == codes.Unimplemented ||
		answer.Code() == codes.Unknown && (answer.Message() == "Not implemented" || answer.Message() == "GetOptions not implemented")
}
