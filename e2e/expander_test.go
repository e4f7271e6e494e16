//go:build e2e

package e2e

import (
	"bytes"
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
	certutil "k8s.io/client-go/util/cert"

	"github.com/shardscaler/shardscaler/internal/expect"
)

// startExpander returns the flags for a gRPC expander that chooses one group. It hangs on a request that does not name that group.
func startExpander(t *testing.T, choice string) []string {
	cert, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	expect.NoError(t, err)
	file := filepath.Join(t.TempDir(), "ca.crt")
	expect.NoError(t, os.WriteFile(file, cert, 0o600))
	answer := func(_ any, call grpc.ServerStream) error {
		var message emptypb.Empty
		if err := call.RecvMsg(&message); err != nil {
			return err
		}
		if !bytes.Contains(message.ProtoReflect().GetUnknown(), []byte(choice)) {
			<-call.Context().Done()
			return call.Context().Err()
		}
		// The reply's options and an option's group are both field 1.
		first := protowire.AppendTag(nil, 1, protowire.BytesType)[:1:1]
		message.ProtoReflect().SetUnknown(protowire.AppendBytes(first, protowire.AppendString(first, choice)))
		return call.SendMsg(&message)
	}
	security := credentials.NewServerTLSFromCert(new(expect.Must(tls.X509KeyPair(cert, key))))
	server := grpc.NewServer(grpc.Creds(security), grpc.UnknownServiceHandler(answer))
	listener := expect.Must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return []string{"--expander=grpc,least-waste", "--grpc-expander-url=" + listener.Addr().String(), "--grpc-expander-cert=" + file}
}

func TestTheGRPCExpanderChoosesAndIsDoneWithoutWhenItHangs(t *testing.T) {
	s := newStory(t,
		group("web-small", ownShard, inPool("web")), group("web-large", ownShard, inPool("web"), cores("32")),
		group("db-small", ownShard, inPool("db")), group("db-large", ownShard, inPool("db"), cores("32")))
	s.start(2, startExpander(t, "web-large")...)

	s.deploy(4, app("db", onPool("db")))
	s.deploy(4, app("web", onPool("web")))
	s.settles(running("web").is(4), bought("web-large").is(1), running("db").is(4), bought("db-small").is(1), bought("*").is(2),
		event("ExpanderFailed", "without the gRPC expander"))
}
