// Package expander asks a server that speaks Cluster Autoscaler's gRPC expander protocol which groups to buy from.
// The planner words the questions (plan/scaleup/consult.go), and never waits for an answer.
package expander

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/proto"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/shardscaler/shardscaler/loop/config"
	"github.com/shardscaler/shardscaler/loop/internal/expander/internal/protos"
	"github.com/shardscaler/shardscaler/loop/internal/plan/scaleup"
)

// maxMessageSize is Cluster Autoscaler's limit on a reply. It bounds requests too.
const maxMessageSize = 128 << 20

// Client calls one server.
type Client struct {
	options config.GRPCExpander
	pods    typedcorev1.PodsGetter
}

// NewClient checks the options. It makes no request.
func NewClient(o config.GRPCExpander, pods typedcorev1.PodsGetter) (*Client, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	c := &Client{o, pods}
	conn, err := c.dial()
	if err != nil {
		return nil, err
	}
	return c, conn.Close()
}

// dial is for one call. Calls are few, and so a renewed certificate or a restarted server is used at once.
func (c *Client) dial() (*grpc.ClientConn, error) {
	security, err := credentials.NewClientTLSFromFile(c.options.Cert, "")
	if err != nil {
		return nil, fmt.Errorf("--grpc-expander-cert must name a file of PEM certificates: %w", err)
	}
	conn, err := grpc.NewClient(c.options.URL,
		grpc.WithTransportCredentials(security), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageSize)))
	if err != nil {
		return nil, fmt.Errorf("--grpc-expander-url: %w", err)
	}
	return conn, nil
}

// Choose returns the IDs of the offered groups that the server prefers. None, without an error, means that it wants no purchase.
func (c *Client) Choose(ctx context.Context, offers []scaleup.Offer) (chosen []string, err error) {
	request, err := c.request(ctx, offers)
	if err != nil {
		return nil, err
	}
	if size := proto.Size(request); size > maxMessageSize {
		return nil, fmt.Errorf("the request would exceed %d MiB", maxMessageSize>>20)
	}
	conn, err := c.dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	reply, err := protos.NewExpanderClient(conn).BestOptions(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, option := range reply.GetOptions() {
		id := option.GetNodeGroupId()
		if slices.ContainsFunc(offers, func(o scaleup.Offer) bool { return o.Group.ID == id }) {
			chosen = append(chosen, id)
		}
	}
	if len(chosen) == 0 && len(reply.GetOptions()) > 0 {
		return nil, fmt.Errorf("it chose only groups that were not offered, such as %.100q", reply.GetOptions()[0].GetNodeGroupId())
	}
	return chosen, nil
}
