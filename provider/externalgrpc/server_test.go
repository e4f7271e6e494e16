package externalgrpc

import (
	"context"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/shardscaler/shardscaler/internal/expect"
	"github.com/shardscaler/shardscaler/provider"
)

// message is built by field number, so that the tests owe nothing to the generated code.
type message string

func (m message) text(n protowire.Number, value message) message {
	return message(protowire.AppendString(protowire.AppendTag([]byte(m), n, protowire.BytesType), string(value)))
}

func (m message) number(n protowire.Number, value int64) message {
	return message(protowire.AppendVarint(protowire.AppendTag([]byte(m), n, protowire.VarintType), uint64(value)))
}

func (m message) double(n protowire.Number, value float64) message {
	return message(protowire.AppendFixed64(protowire.AppendTag([]byte(m), n, protowire.Fixed64Type), math.Float64bits(value)))
}

// field returns a field's content, or its encoding if it is a number.
func (m message) field(want protowire.Number) message {
	for rest := []byte(m); len(rest) > 0; {
		n, kind, length := protowire.ConsumeField(rest)
		if value := rest[protowire.SizeTag(n):length]; n == want {
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			return message(value)
		}
		rest = rest[length:]
	}
	return ""
}

const empty message = ""

type rawCodec struct{}

func (rawCodec) Name() string                  { return "proto" }
func (rawCodec) Marshal(v any) ([]byte, error) { return []byte(v.(message)), nil }
func (rawCodec) Unmarshal(data []byte, v any) error {
	*v.(*message) = message(data)
	return nil
}

type (
	handler  func(ctx context.Context, request message) (message, error)
	handlers map[string]handler
)

func reply(m message) handler {
	return func(context.Context, message) (message, error) { return m, nil }
}

func fail(code codes.Code) handler {
	return func(context.Context, message) (message, error) { return "", status.Error(code, "as the test wished") }
}

func hang(ctx context.Context, _ message) (message, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

// server answers on loopback, with Unimplemented for a method that has no handler.
type server struct {
	*grpc.Server
	address string

	mu       sync.Mutex
	requests map[string][]message
}

func serve(t *testing.T, methods handlers, options ...grpc.ServerOption) *server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	s := &server{address: listener.Addr().String(), requests: map[string][]message{}}
	s.Server = grpc.NewServer(append(options, grpc.ForceServerCodec(rawCodec{}), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var request message
		if err := stream.RecvMsg(&request); err != nil {
			return err
		}
		method, _ := grpc.MethodFromServerStream(stream)
		method = strings.TrimPrefix(method, "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/")
		s.mu.Lock()
		s.requests[method] = append(s.requests[method], request)
		s.mu.Unlock()
		if methods[method] == nil {
			return status.Error(codes.Unimplemented, method)
		}
		answer, err := methods[method](stream.Context(), request)
		if err != nil {
			return err
		}
		return stream.SendMsg(answer)
	}))...)
	go func() { _ = s.Serve(listener) }()
	t.Cleanup(s.Stop)
	return s
}

func (s *server) got(method string) []message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests[method])
}

func (s *server) connect(t *testing.T) *Provider {
	t.Helper()
	return connect(t, "address: "+s.address+"\ngrpc_timeout: 1m", provider.Options{})
}

func connect(t *testing.T, config string, defaults provider.Options) *Provider {
	t.Helper()
	p, err := New(writeFile(t, config), Options{Defaults: defaults, RefreshInterval: scanInterval})
	expect.NoError(t, err)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
